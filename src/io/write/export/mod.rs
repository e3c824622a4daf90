//! Writes completed paradigms in the formats of other tools.

mod hunspell;
mod paralex;
mod unimorph;

pub use hunspell::write_hunspell;
pub use paralex::write_paralex;
pub use unimorph::write_unimorph;

use std::io::Write;
use std::path::{Path, PathBuf};

use super::output_file::OutputFile;
use crate::io::error::FileError;

/// One form of a completed paradigm.
pub struct ExportedForm {
    pub lemma: String,
    pub form: String,
    /// The features as the user writes them, without `inflection_class`.
    pub features: String,
    /// The declension or conjugation that a paradigm table gives.
    pub inflection_class: Option<String>,
    /// The confidence of a prediction. `None` for a gold form.
    pub probability: Option<f32>,
}

/// Writes files that belong together. If the overwrite rule refuses one, none is written.
fn write_files(files: &[(PathBuf, Vec<u8>)], force: bool) -> Result<(), FileError> {
    let stage_file = |path: &Path, bytes: &[u8]| {
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let mut output = OutputFile::open(Some(path), force)?;
        output.write_all(bytes).map(|()| output)
    };
    let mut outputs = Vec::new();
    for (path, bytes) in files {
        outputs.push((path, stage_file(path, bytes).map_err(FileError::wrap_write_error(path))?));
    }
    // An existing file is refused only when it is committed, if it is longer than the new bytes.
    outputs.sort_by_key(|(_, output)| !matches!(output, OutputFile::Existing(_)));
    outputs.into_iter().try_for_each(|(path, output)| output.commit(None).map_err(FileError::wrap_write_error(path)))
}
