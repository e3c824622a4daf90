//! Errors in reading and writing files. Each message states the cause and the remedy.

use std::io;
use std::path::{Path, PathBuf};

use super::limits::{MAX_FEATURE_BYTES, MAX_FEATURES, MAX_LINE_BYTES, MAX_SYMBOLS};

/// A file could not be read, parsed or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// Opening or reading the file failed.
    #[error("cannot read {}", path.display())]
    Read {
        /// The input file.
        path: PathBuf,
        /// The underlying I/O error.
        source: io::Error,
    },
    /// Writing the file failed, or would have replaced an existing file without `--force`.
    #[error("cannot write {}", path.display())]
    Write {
        /// The output file.
        path: PathBuf,
        /// The underlying I/O error.
        source: io::Error,
    },
    /// The contents or the format of the file are invalid.
    #[error("{}{}: {kind}", path.display(), line.map_or(String::new(), |number| format!(", line {number}")))]
    Parse {
        /// The invalid file.
        path: PathBuf,
        /// The one-based line number, or `None` if the error concerns the whole file.
        line: Option<usize>,
        /// The cause.
        kind: ParseErrorKind,
    },
}

impl FileError {
    pub(super) fn wrap_read_error(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Read { path: path.into(), source }
    }

    pub(super) fn wrap_write_error(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Write { path: path.into(), source }
    }

    /// Returns the cause of a parse error, or `None` for an I/O error.
    pub(crate) fn get_kind(&self) -> Option<&ParseErrorKind> {
        match self {
            Self::Parse { kind, .. } => Some(kind),
            _ => None,
        }
    }
}

/// The cause of a [`FileError::Parse`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseErrorKind {
    /// The file has no data rows.
    #[error("the file is empty, or has no data rows")]
    Empty,
    /// A line is invalid in the named encoding.
    #[error("not {0} text; save it as UTF-8 or xlsx, or specify its encoding, as in --encoding latin1")]
    InvalidEncoding(&'static str),
    /// The workbook parser failed with this message.
    #[error("invalid workbook ({0}); save it again as xlsx or CSV")]
    InvalidWorkbook(String),
    /// Any of these sheets could hold the data.
    #[error("select one of the sheets {0:?} with --sheet")]
    AmbiguousSheet(Vec<String>),
    /// A cell holds a date, a boolean or an error value instead of text.
    #[error("a spreadsheet has converted cell {reference} into {value}; format the cell as text and enter it again")]
    NonTextCell {
        /// The cell's A1 reference.
        reference: String,
        /// The value that replaced the text.
        value: String,
    },
    /// The file is in Festival's lexicon format.
    #[error("Festival lexicons are not supported; convert the file to lines of a word, a tab and its phones")]
    FestivalLexicon,
    /// The queries depend on the column with this header, which the training rows lack.
    #[error(
        "the column {0:?} distinguishes the rows, but its values are not features of the training rows; correct them, or name the columns with --columns"
    )]
    UnusedColumn(String),
    /// Most inputs have several different targets.
    #[error(
        "{conflict_count} of {input_count} inputs have conflicting targets, such as {source_text:?} here and on line {first_line}; add the column that distinguishes them, or name the columns with --columns"
    )]
    MostlyConflicting {
        /// The number of inputs with conflicting targets.
        conflict_count: usize,
        /// The number of distinct inputs.
        input_count: usize,
        /// The source of the first conflicting row.
        source_text: String,
        /// The line on which that row's input first occurs.
        first_line: usize,
    },
    /// A target appears to be a missing-value marker that [`ReadOptions`](super::ReadOptions) does not list.
    #[error(
        "the target \"{marker}\" appears to be a missing-value marker (rows affected: {row_count}); pass --missing-value \"{marker}\" to read those rows as unlabelled, or --literal-value \"{marker}\" if it is a real target"
    )]
    UndeclaredMissingValue {
        /// The target, as the file writes it.
        marker: String,
        /// The number of rows with this target.
        row_count: usize,
    },
    /// A feature does not occur in the run's rows.
    #[error("the feature {feature} is not in the run's rows; the nearest known one is {nearest}")]
    UnknownFeature {
        /// The unknown feature.
        feature: String,
        /// The most similar feature of the run.
        nearest: String,
    },
    /// A quoted cell has no closing quote.
    #[error("a quoted cell is never closed; add the closing quote, or save the file with tabs")]
    UnclosedQuote,
    /// A source, target or feature cell spans several lines.
    #[error("a cell contains a line break; remove it, or add the closing quote before it")]
    LineBreakInCell,
    /// This line separates its columns with spaces, which may also occur inside a lemma or a form.
    #[error("{0:?} has spaces between its columns; separate them with tabs")]
    SpaceSeparatedColumns(String),
    /// The end of this line of a word list may be a count or phones, or else part of the word.
    #[error(
        "cannot detect whether {0:?} is one word, or a word and its count or phones; put a tab after the word, or for predict and lexicon pass --columns word, --columns word,skip (a count) or --columns word,phones"
    )]
    AmbiguousWordEnd(String),
    /// The roles of the columns could not be detected. Holds the cells of the first row.
    #[error(
        "cannot detect the roles of the columns {0:?}; add a header, or name them, as in --columns lemma,form,features or --columns word,phones,skip, or for a paradigm table --columns lemma,form,form,form,skip"
    )]
    AmbiguousColumns(Vec<String>),
    /// This cell is outside the detected columns.
    #[error("unexpected cell {0:?}; quote a cell that contains the delimiter, or name the columns with --columns")]
    UnexpectedCell(String),
    /// These features are outside the feature columns.
    #[error(
        "the features {0:?} are not in the same column as on other lines; move them, or name the columns with --columns"
    )]
    MisplacedFeatures(String),
    /// The columns belong to another task.
    #[error("these rows are for {detected}, not {expected}; use another file, or name the columns with --columns")]
    TaskMismatch {
        /// The display name of the task that the columns indicate.
        detected: &'static str,
        /// The display name of the task of the options or of the run.
        expected: &'static str,
    },
    /// A row has an empty source.
    #[error("the lemma or word is missing; add it, or delete the row")]
    MissingSource,
    /// The row with this source has no features, and its task requires them.
    #[error("{0:?} has no features; add them after a tab, or delete the row")]
    MissingFeatures(String),
    /// An item has features, and its task has none.
    #[error("{source_text:?} has features, but {task} items have none; remove them")]
    UnexpectedFeatures {
        /// The item's source.
        source_text: String,
        /// The display name of the run's task.
        task: &'static str,
    },
    /// The header names a form column but no feature column.
    #[error(
        "the header names forms but no features; add a feature column, or pass --task g2p for a lexicon, or --task string"
    )]
    MissingFeatureColumn,
    /// The file appears to be a paradigm table, but its columns of forms are not recognized.
    #[error(
        "cannot detect the header and the columns of forms of this paradigm table; label the columns with glosses such as 1SG.PST, or name them, as in --columns lemma,skip,form,form"
    )]
    ParadigmTable,
    /// A paradigm table has a column for each lemma, and a row for each cell.
    #[error(
        "the lemmas of this paradigm table are in its first row; transpose it, so that each lemma has a row and each cell a column"
    )]
    TransposedParadigmTable,
    /// No column of a paradigm table holds lemmas.
    #[error(
        "this paradigm table has no column of lemmas; add one called lemma, or choose one, as in --columns skip,lemma,form,form"
    )]
    MissingLemmaColumn,
    /// A column of a paradigm table may hold either forms or annotations.
    #[error(
        "cannot detect whether column {reference} ({name:?}) holds forms; label it with a gloss such as 1SG.PST or as a note, or name the columns, as in --columns lemma,skip,form,form"
    )]
    AmbiguousTableColumn {
        /// The column's letters.
        reference: String,
        /// Its label.
        name: String,
    },
    /// The column of forms with these letters has no label.
    #[error("column {0} holds forms, but has no label; write its features in the header")]
    UnlabeledTableColumn(String),
    /// Two columns of a paradigm table have the same features.
    #[error(
        "columns {references} are both {label:?}; give them different labels, or put their variants in one cell as a / b"
    )]
    DuplicateTableColumn {
        /// The letters of the columns, as in `B and D`.
        references: String,
        /// The label of the second.
        label: String,
    },
    /// This label of an upper header row is not above the first column of its group.
    #[error(
        "cannot detect which columns are under {0:?}; merge its cell across them, or move it above the first of them"
    )]
    MisalignedHeader(String),
    /// A row of a paradigm table is the header of a different table.
    #[error("a table with a different header starts here; move it to its own file, or give all rows the same columns")]
    SecondTableHeader,
    /// This cell of a paradigm table gives only a part of one of its variants.
    #[error(
        "{0:?} appears to abbreviate a variant; write each variant in full as a / b, or pass --literal-value {0:?} if it is one form"
    )]
    AbbreviatedVariant(String),
    /// This text in the `model-labelled` column of a paradigm table is not an entry.
    #[error(
        "{0:?} in the model-labelled column is not an entry such as \"1SG.PST: form\"; restore the entry, or delete it to confirm its form"
    )]
    InvalidPredictionList(String),
    /// Entries of the `model-labelled` column have a label that the header lacks, and their column is ambiguous.
    #[error(
        "the model-labelled column lists predictions for {label:?}, but no column has that label, and their forms may belong to column {references}; if you renamed the column, rename {label:?} in the entries too, and if you deleted it, delete its entries"
    )]
    UnknownPredictionLabel {
        /// The label of the entries.
        label: String,
        /// The letters of the columns that have their forms, as in `B or D`.
        references: String,
    },
    /// The cell with this reference is to be filled, but holds a formula.
    #[error(
        "cell {0} of the input has a formula with no result; delete the formula, or recalculate and save the workbook"
    )]
    EmptyFormulaCell(String),
    /// A row of a filled paradigm table would exceed the line limit of the reader.
    #[error("a filled row is longer than {MAX_LINE_BYTES} bytes; write the table as xlsx")]
    FilledRowTooLong,
    /// The output is a directory, but its path has the extension of a file format.
    #[error("a Paralex package is a directory; give --output a path without an extension")]
    ExpectedDirectory,
    /// A CLDF table has the forms of several languages.
    #[error(
        "the table has {language_count} values of Language_ID, such as {examples:?}; keep the rows of one language, or name the columns with --columns to read all rows"
    )]
    SeveralLanguages {
        /// The number of languages.
        language_count: usize,
        /// The first of their identifiers.
        examples: Vec<String>,
    },
    /// A row has an empty target, and its task requires one.
    #[error("{source_text:?} has no {target_name}; fill in the next column, or delete the row")]
    MissingTarget {
        /// The row's source.
        source_text: String,
        /// The task's name for the target column.
        target_name: &'static str,
    },
    /// Every row has an empty target.
    #[error("no row has a form; use a labelled file, or name the columns with --columns")]
    NoTargets,
    /// The origin column holds this unknown value.
    #[error("{0:?} is no origin marker; write gold or model-labelled, or delete the row")]
    InvalidOrigin(String),
    /// Every row is marked as model-labelled.
    #[error("every row is model-labelled; give gold rows")]
    NoGoldRows,
    /// The source or target with this prefix exceeds the symbol limit.
    #[error("{0:?}… has more than {MAX_SYMBOLS} symbols; shorten it, or delete the row")]
    TooManySymbols(String),
    /// A row's features exceed the count limit or the byte limit.
    #[error(
        "the row has more than {MAX_FEATURES} features, or more than {MAX_FEATURE_BYTES} bytes of them; remove some"
    )]
    TooManyFeatures,
    /// A line exceeds the byte limit.
    #[error("the line is longer than {MAX_LINE_BYTES} bytes; write one row per line")]
    LineTooLong,
    /// The file exceeds this size in bytes.
    #[error("the file is larger than {} MiB; use a subset of its rows", .0 >> 20)]
    FileTooLarge(u64),
    /// A line does not have this number of fields, which an official scorer requires.
    #[error(
        "the official scorer expects {0} tab-separated fields; correct the line, or set scorer = \"evaluate\" in the suite"
    )]
    FieldCountMismatch(usize),
    /// The output file exists with different contents, and `--force` is not set.
    #[error("the file exists with different contents; choose another output path, or pass --force to replace it")]
    OutputExists,
    /// The extension of the output path names a format that the command cannot write.
    #[error("cannot write the .{extension} format; use the extension .{}", supported.join(" or ."))]
    UnsupportedOutputFormat {
        /// The extension of the output path.
        extension: &'static str,
        /// The extensions that the command can write.
        supported: &'static [&'static str],
    },
}

impl ParseErrorKind {
    pub(crate) fn at_line(self, path: &Path, line: usize) -> FileError {
        FileError::Parse { path: path.into(), line: Some(line), kind: self }
    }

    pub(super) fn in_file(self, path: &Path) -> FileError {
        FileError::Parse { path: path.into(), line: None, kind: self }
    }
}

/// Fails if `symbol_count`, the length of `text`, exceeds `MAX_SYMBOLS`.
pub fn check_symbol_count(text: &str, symbol_count: usize) -> Result<(), ParseErrorKind> {
    const QUOTED_PREFIX_LENGTH: usize = 24;
    if symbol_count > MAX_SYMBOLS {
        return Err(ParseErrorKind::TooManySymbols(text.chars().take(QUOTED_PREFIX_LENGTH).collect()));
    }
    Ok(())
}
