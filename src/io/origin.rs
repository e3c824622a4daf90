//! The origin column, which distinguishes gold rows from pseudo-labeled rows in one file.

/// The header of the column.
pub const COLUMN_NAME: &str = "origin";
/// The marker of a gold row.
pub const GOLD: &str = "gold";
/// The marker of a pseudo-labeled row.
pub const PSEUDO_LABELED: &str = "model-labelled";

/// Ignores letter case and punctuation, and accepts the American spelling.
pub(super) fn is_pseudo_label_marker(cell: &str) -> bool {
    cell.to_lowercase().replace(|c: char| !c.is_alphabetic(), "").starts_with("modellabel")
}

pub(super) fn is_origin_marker(cell: &str) -> bool {
    cell.trim().eq_ignore_ascii_case(GOLD) || is_pseudo_label_marker(cell)
}
