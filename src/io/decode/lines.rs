//! Decodes bytes into numbered lines. Never blocks on input past the end of a line, so that pipes stay interactive.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::io::error::{FileError, ParseErrorKind};
use crate::io::limits::MAX_LINE_BYTES;
use crate::io::options::Encoding;

pub struct Line {
    pub number: usize,
    pub text: String,
}

/// The lines of a text file, including blank ones and comments, and how the file encodes them.
#[derive(Default)]
pub struct Transcript {
    pub lines: Vec<String>,
    pub is_utf8: bool,
    pub has_bom: bool,
    pub has_crlf: bool,
}

/// An iterator over lines that end in LF, CRLF or CR. Iteration can continue after an invalid line.
pub struct Lines {
    path: PathBuf,
    bytes: Box<dyn BufRead + Send>,
    encoding: &'static encoding_rs::Encoding,
    line_count: usize,
    /// Whether the previous line ended in CR, so that a following LF belongs to it.
    is_after_cr: bool,
    /// Whether the rest of a line that exceeded `MAX_LINE_BYTES` must be discarded.
    is_in_long_line: bool,
    /// It receives each line only if `is_recording`.
    pub transcript: Transcript,
    pub is_recording: bool,
}

impl Lines {
    pub fn new(path: &Path, bytes: impl Read + Send + 'static, encoding: Option<Encoding>) -> Result<Self, FileError> {
        let mut bytes = BufReader::new(bytes);
        let prefix = bytes.fill_buf().map_err(FileError::wrap_read_error(path))?;
        let fallback = encoding.map_or(UTF_8, |encoding| encoding.0);
        let (encoding, bom_length) = encoding_rs::Encoding::for_bom(prefix).unwrap_or((fallback, 0));
        bytes.consume(bom_length);
        // UTF-8 skips the decoder, which would buffer a first_byte line shorter than three bytes.
        let bytes: Box<dyn BufRead + Send> = if encoding == UTF_8 {
            Box::new(bytes)
        } else {
            let decoded = DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(bytes);
            Box::new(BufReader::new(decoded))
        };
        let transcript = Transcript { is_utf8: encoding == UTF_8, has_bom: bom_length > 0, ..Transcript::default() };
        Ok(Self {
            path: path.into(),
            bytes,
            encoding,
            line_count: 0,
            is_after_cr: false,
            is_in_long_line: false,
            transcript,
            is_recording: false,
        })
    }

    /// Returns the bytes of the next line, truncated within one buffer length of `MAX_LINE_BYTES`.
    fn read_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        while line.len() <= MAX_LINE_BYTES {
            let buffer = self.bytes.fill_buf()?;
            let Some(&first_byte) = buffer.first() else {
                // Reading a terminal again after end of file would block.
                self.bytes = Box::new(io::empty());
                return Ok((!line.is_empty()).then_some(line));
            };
            if std::mem::take(&mut self.is_after_cr) && first_byte == b'\n' {
                self.bytes.consume(1);
                self.transcript.has_crlf = true;
                continue;
            }
            let end = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let length = end.unwrap_or(buffer.len());
            if !self.is_in_long_line {
                line.extend(&buffer[..length]);
            }
            self.is_after_cr = buffer.get(length) == Some(&b'\r');
            self.bytes.consume(length + usize::from(end.is_some()));
            if end.is_some() && !std::mem::take(&mut self.is_in_long_line) {
                return Ok(Some(line));
            }
        }
        self.is_in_long_line = true;
        Ok(Some(line))
    }

    fn decode_line(&self, bytes: Vec<u8>) -> Result<String, ParseErrorKind> {
        let encoding_error = ParseErrorKind::InvalidEncoding(self.encoding.name());
        if bytes.contains(&0) {
            return Err(encoding_error);
        }
        if bytes.len() > MAX_LINE_BYTES {
            return Err(ParseErrorKind::LineTooLong);
        }
        let is_lossless = |text: &String| self.encoding == UTF_8 || !text.contains('\u{FFFD}');
        String::from_utf8(bytes).ok().filter(is_lossless).ok_or(encoding_error)
    }
}

impl Iterator for Lines {
    type Item = Result<Line, FileError>;

    fn next(&mut self) -> Option<Self::Item> {
        let bytes = match self.read_line() {
            Ok(bytes) => bytes?,
            Err(error) => {
                self.bytes = Box::new(io::empty());
                return Some(Err(FileError::wrap_read_error(&self.path)(error)));
            }
        };
        self.line_count += 1;
        let number = self.line_count;
        let line = self.decode_line(bytes).map(|text| Line { number, text });
        if self.is_recording {
            self.transcript.lines.push(line.as_ref().map_or(String::new(), |line| line.text.clone()));
        }
        Some(line.map_err(|kind| kind.at_line(&self.path, number)))
    }
}
