//! Case-insensitive tests on file extensions.

use std::path::Path;

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension))
}

pub fn is_spreadsheet(path: &Path) -> bool {
    ["csv", "xlsx", "xlsm", "xls", "ods"].iter().any(|extension| has_extension(path, extension))
}
