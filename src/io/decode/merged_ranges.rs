//! Merged cells. calamine does not report them for ods, so they are read from the XML.

use std::io::{self, Cursor, Read};
use std::ops::{Range, RangeInclusive};

use calamine::Dimensions;

use crate::io::limits::MAX_FILE_BYTES;

/// In each of `columns`, the value in the first of `rows` applies to all of them. Indices are zero-based.
pub struct MergedRange {
    pub rows: RangeInclusive<usize>,
    pub columns: Range<usize>,
    /// The number of columns across which each of `columns` is merged.
    pub column_span: usize,
}

impl MergedRange {
    /// The columns that the cell in the first of `columns` covers.
    pub fn get_spanned_columns(&self) -> Range<usize> {
        self.columns.start..self.columns.start.saturating_add(self.column_span)
    }
}

impl From<Dimensions> for MergedRange {
    /// `columns` has only the first column, so that a title merged across columns remains one cell.
    fn from(Dimensions { start, end }: Dimensions) -> Self {
        let (column, column_span) = (start.1 as usize, end.1.saturating_sub(start.1) as usize + 1);
        Self { rows: start.0 as usize..=end.0 as usize, columns: column..column + 1, column_span }
    }
}

/// Returns the merged ranges of each sheet of the ods file `bytes`, in document order.
pub fn read_ods_merged_ranges(bytes: &[u8]) -> io::Result<Vec<Vec<MergedRange>>> {
    let mut content = String::new();
    zip::ZipArchive::new(Cursor::new(bytes))?
        .by_name("content.xml")?
        .take(MAX_FILE_BYTES + 1)
        .read_to_string(&mut content)?;
    if content.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("content.xml is larger than {} MiB", MAX_FILE_BYTES >> 20)));
    }
    let mut sheets: Vec<Vec<MergedRange>> = Vec::new();
    let (mut row, mut next_row, mut column) = (0_usize, 0_usize, 0_usize);
    // XML escapes `<` in text and in attribute values, so each one starts a tag.
    for tag in content.split('<') {
        let (name, attributes) = tag.split_at(tag.find([' ', '\t', '\r', '\n', '/', '>']).unwrap_or(tag.len()));
        let get_count = |name| find_attribute(attributes, name).and_then(|value| value.parse().ok()).unwrap_or(1_usize);
        match (name, sheets.last_mut()) {
            ("table:table", _) => {
                sheets.push(Vec::new());
                next_row = 0;
            }
            ("table:table-row", _) => {
                (row, column) = (next_row, 0);
                next_row = row.saturating_add(get_count("table:number-rows-repeated"));
            }
            ("table:table-cell" | "table:covered-table-cell", Some(ranges)) => {
                let columns = column..column.saturating_add(get_count("table:number-columns-repeated"));
                column = columns.end;
                let [row_count, column_span] =
                    ["table:number-rows-spanned", "table:number-columns-spanned"].map(|name| get_count(name).max(1));
                if row_count > 1 || column_span > 1 {
                    ranges.push(MergedRange { rows: row..=row.saturating_add(row_count - 1), columns, column_span });
                }
            }
            _ => {}
        }
    }
    Ok(sheets)
}

/// Returns the raw value of the attribute `name`. `attributes` starts after the element name, and may extend past
/// the end of the tag.
fn find_attribute<'a>(mut attributes: &'a str, name: &str) -> Option<&'a str> {
    loop {
        let (key, rest) = attributes.split_once('=').filter(|(key, _)| !key.contains('>'))?;
        let rest = rest.trim_start();
        let quote = rest.chars().next().filter(|c| matches!(c, '"' | '\''))?;
        let (value, remainder) = rest[1..].split_once(quote)?;
        if key.trim() == name {
            return Some(value);
        }
        attributes = remainder;
    }
}
