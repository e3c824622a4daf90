//! Size limits on input files.

/// Maximum length of a source or a target, in NFD code points or phones.
pub const MAX_SYMBOLS: usize = 256;
/// Maximum number of features in a row.
pub const MAX_FEATURES: usize = 64;
/// Maximum length of a row's feature text.
pub const MAX_FEATURE_BYTES: usize = 2048;
/// Maximum length of a line, after decoding to UTF-8.
pub const MAX_LINE_BYTES: usize = 64 << 10;
/// Maximum size of a text file that is loaded into memory. Queries are streamed, and have no limit.
pub const MAX_FILE_BYTES: u64 = 256 << 20;
/// Maximum size of a workbook file, before decompression.
pub const MAX_WORKBOOK_BYTES: u64 = 32 << 20;
