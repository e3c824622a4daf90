//! Escapes CSV cells that a spreadsheet would evaluate as formulas.
//!
//! A cell that starts with a formula character after any number of apostrophes gets one more apostrophe.
//! The escape is therefore reversible, and leaves a word such as `'bout` unchanged.

fn starts_with_formula(cell: &str) -> bool {
    cell.trim_start_matches('\'').starts_with(['=', '+', '-', '@'])
}

pub fn escape_formula(cell: &str) -> String {
    if starts_with_formula(cell) { format!("'{cell}") } else { cell.to_owned() }
}

pub fn unescape_formula(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| starts_with_formula(rest)).unwrap_or(cell)
}
