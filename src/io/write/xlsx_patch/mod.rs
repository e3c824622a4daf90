//! Edits cells of an existing xlsx file. Its other cells, formats, formulas, notes and sheets keep their bytes.

mod notes;
mod package;
mod styles;
mod xml;

use std::collections::{BTreeMap, HashSet};
use std::io;

use roxmltree::Node;

use crate::io::decode::typed_cells::format_cell_reference;
use crate::io::error::ParseErrorKind;
use package::Package;
use styles::Styles;
use xml::{XmlEditor, escape_text, find_child, get_prefix, iter_children, parse_attribute, parse_xml};

/// A one-based row number and a zero-based column index.
pub type CellPosition = (usize, usize);

#[derive(Default)]
pub struct CellEdit {
    pub text: String,
    /// One of `SheetPatch::shades`.
    pub shade: Option<&'static str>,
    /// It is omitted if the cell has a note of the user's.
    pub note: Option<String>,
    /// The column of an earlier cell in the row, whose format this cell takes.
    pub format_column: Option<usize>,
}

pub struct SheetPatch<'a> {
    pub sheet_name: &'a str,
    /// Each edited row must exist.
    pub edits: &'a BTreeMap<CellPosition, CellEdit>,
    /// The cells that lose a shade and a note from an earlier patch, and keep their text.
    pub reset_cells: &'a HashSet<CellPosition>,
    /// The ARGB colors that patches use.
    pub shades: &'a [&'static str],
    /// Whether a note's text is from an earlier patch.
    pub is_generated_note: fn(&str) -> bool,
}

/// Returns the xlsx file `bytes` with `patch` applied.
pub fn patch_workbook(bytes: &[u8], patch: &SheetPatch) -> io::Result<Vec<u8>> {
    let mut package = Package::open(bytes)?;
    let workbook_part = package.require_related_part("", "officeDocument")?;
    let styles_part = package.require_related_part(&workbook_part, "styles")?;
    let sheet_part = package.find_sheet_part(&workbook_part, patch.sheet_name)?;
    let (sheet_text, styles_text) = (package.read_part(&sheet_part)?, package.read_part(&styles_part)?);
    let (sheet, styles_document) = (parse_xml(&sheet_text)?, parse_xml(&styles_text)?);
    let (mut editor, mut styles) = (XmlEditor::new(&sheet_text), Styles::new(&styles_document, patch.shades)?);
    let root = sheet.root_element();
    // The optional used range would exclude a new column.
    iter_children(root, "dimension").for_each(|dimension| editor.replace(dimension.range(), ""));
    let mut line = 0;
    for row in iter_children(find_child(root, "sheetData")?, "row") {
        line = parse_attribute(row, "r").unwrap_or(line + 1);
        patch_row(row, line, patch, &mut styles, &mut editor)?;
    }
    notes::patch_notes(&mut package, &sheet_part, root, &mut editor, patch)?;
    package.write_part(&sheet_part, editor.finish());
    package.write_part(&styles_part, styles.finish());
    package.finish()
}

/// Parses an A1 reference.
fn parse_position(reference: &str) -> Option<CellPosition> {
    let (letters, digits) = reference
        .split_at(reference.find(|c: char| !c.is_ascii_uppercase()).filter(|&length| (1..=3).contains(&length))?);
    let column = letters.bytes().fold(0, |number, letter| 26 * number + usize::from(letter - b'A') + 1);
    Some((digits.parse().ok()?, column - 1))
}

fn patch_row(
    row: Node,
    line: usize,
    patch: &SheetPatch,
    styles: &mut Styles,
    editor: &mut XmlEditor,
) -> io::Result<()> {
    let mut cells = BTreeMap::new();
    for cell in iter_children(row, "c") {
        let next_column = cells.last_key_value().map_or(0, |(column, _)| column + 1);
        let column = cell.attribute("r").and_then(parse_position).map_or(next_column, |(_, column)| column);
        cells.insert(column, cell);
        if patch.reset_cells.contains(&(line, column))
            && let Some(attribute) = cell.attribute_node("s")
            && let Some(style) = attribute.value().parse().ok().filter(|&style| styles.is_shaded(style))
        {
            editor.replace(attribute.range_value(), styles.derive_style(style, None).to_string());
        }
    }
    let prefix = get_prefix(row);
    for (&(_, column), edit) in patch.edits.range((line, 0)..=(line, usize::MAX)) {
        let reference = format_cell_reference(line, column);
        let old_cell = cells.get(&column);
        if old_cell.is_some_and(|&cell| find_child(cell, "f").is_ok()) {
            return Err(io::Error::other(ParseErrorKind::EmptyFormulaCell(reference)));
        }
        let base_style = match cells.get(&edit.format_column.unwrap_or(column)) {
            Some(&cell) => parse_attribute(cell, "s"),
            None => parse_attribute(row, "s").filter(|&style| style > 0).or_else(|| find_column_style(row, column)),
        };
        let (style, text) = (styles.derive_style(base_style.unwrap_or(0), edit.shade), escape_text(&edit.text));
        let value = format!(r#"<{prefix}is><{prefix}t xml:space="preserve">{text}</{prefix}t></{prefix}is>"#);
        let element = match text.is_empty() {
            true => format!(r#"<{prefix}c r="{reference}" s="{style}"/>"#),
            false => format!(r#"<{prefix}c r="{reference}" s="{style}" t="inlineStr">{value}</{prefix}c>"#),
        };
        match (old_cell, cells.range(column..).next()) {
            (Some(cell), _) => editor.replace(cell.range(), element),
            (None, Some((_, next_cell))) => editor.insert(next_cell.range().start, element),
            (None, None) => editor.append_children(row, &element),
        }
    }
    Ok(())
}

/// Returns the format of the empty cells of `column`, in the sheet of `row`.
fn find_column_style(row: Node, column: usize) -> Option<usize> {
    let mut ranges = iter_children(find_child(row.document().root_element(), "cols").ok()?, "col");
    let is_covered =
        |&range: &Node| (parse_attribute(range, "min")..=parse_attribute(range, "max")).contains(&Some(column + 1));
    parse_attribute(ranges.find(is_covered)?, "style")
}
