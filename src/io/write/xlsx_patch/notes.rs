//! Adds and removes the cell notes of a sheet. A note is a text in the comments part, and a shape in a VML drawing.

use std::collections::HashSet;
use std::io;

use roxmltree::Node;

use super::package::{Package, RELATIONSHIP_NAMESPACE, get_relationship_id};
use super::xml::{XmlEditor, escape_text, find_child, get_prefix, iter_children, parse_xml};
use super::{CellPosition, SheetPatch, parse_position};
use crate::io::decode::typed_cells::format_cell_reference;

const COMMENTS_TYPE: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.comments+xml";
const DRAWING_TYPE: &str = "application/vnd.openxmlformats-officedocument.vmlDrawing";
const EMPTY_COMMENTS: &str = r#"<comments xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><authors/><commentList/></comments>"#;
const DRAWING_NAMESPACES: [(&str, &str); 3] = [("v", "vml"), ("o", "office:office"), ("x", "office:excel")];
const SHAPE_ID_PREFIX: &str = "_x0000_s";
const SHAPE_TYPE: &str = r#"<v:shapetype id="_x0000_t202" coordsize="21600,21600" o:spt="202" path="m,l,21600r21600,l21600,xe"><v:stroke joinstyle="miter"/><v:path gradientshapeok="t" o:connecttype="rect"/></v:shapetype>"#;

/// The children of a worksheet that the schema puts after `legacyDrawing`.
const LATER_ELEMENTS: [&str; 9] = [
    "legacyDrawingHF",
    "drawingHF",
    "picture",
    "oleObjects",
    "controls",
    "AlternateContent",
    "webPublishItems",
    "tableParts",
    "extLst",
];

/// `sheet` is the root of `sheet_part`, which `sheet_editor` edits.
pub fn patch_notes(
    package: &mut Package,
    sheet_part: &str,
    sheet: Node,
    sheet_editor: &mut XmlEditor,
    patch: &SheetPatch,
) -> io::Result<()> {
    let (comments_part, comments) = match package.find_related_part(sheet_part, "Type", "comments")? {
        Some(part) => (part.clone(), package.read_part(&part)?),
        None if patch.edits.values().all(|edit| edit.note.is_none()) => return Ok(()),
        None => {
            (package.add_part(sheet_part, "comments", "xl/comments{}.xml", COMMENTS_TYPE)?.0, EMPTY_COMMENTS.into())
        }
    };
    let (comments, changes) = patch_comments(&comments, patch)?;
    package.write_part(&comments_part, comments);

    let drawing_id = iter_children(sheet, "legacyDrawing").find_map(get_relationship_id);
    let (drawing_part, drawing) = match package.find_related_part(sheet_part, "Id", drawing_id.unwrap_or(""))? {
        Some(part) => (part.clone(), package.read_part(&part)?),
        None => {
            let (part, id) =
                package.add_part(sheet_part, "vmlDrawing", "xl/drawings/vmlDrawing{}.vml", DRAWING_TYPE)?;
            let element =
                format!(r#"<{}legacyDrawing xmlns:r="{RELATIONSHIP_NAMESPACE}" r:id="{id}"/>"#, get_prefix(sheet));
            let mut after_data = find_child(sheet, "sheetData")?.next_siblings();
            match after_data.find(|node| LATER_ELEMENTS.contains(&node.tag_name().name())) {
                Some(node) => sheet_editor.insert(node.range().start, element),
                None => sheet_editor.append_children(sheet, &element),
            }
            (part, "<xml></xml>".into())
        }
    };
    package.write_part(&drawing_part, patch_drawing(drawing, &changes));
    Ok(())
}

struct NoteChanges<'a> {
    removed: HashSet<CellPosition>,
    added: Vec<(CellPosition, &'a str)>,
}

fn patch_comments<'a>(text: &str, patch: &SheetPatch<'a>) -> io::Result<(String, NoteChanges<'a>)> {
    let (document, mut editor) = (parse_xml(text)?, XmlEditor::new(text));
    let (authors, list) =
        (find_child(document.root_element(), "authors")?, find_child(document.root_element(), "commentList")?);
    let (mut removed, mut kept) = (HashSet::new(), HashSet::new());
    for comment in iter_children(list, "comment") {
        let Some(position) = comment.attribute("ref").and_then(parse_position) else { continue };
        let runs = comment.descendants().filter(|node| node.tag_name().name() == "t");
        let is_patched = patch.edits.contains_key(&position) || patch.reset_cells.contains(&position);
        if is_patched && (patch.is_generated_note)(&runs.filter_map(|run| run.text()).collect::<String>()) {
            editor.replace(comment.range(), "");
            removed.insert(position);
        } else {
            kept.insert(position);
        }
    }
    let edits = patch.edits.iter().filter(|(position, _)| !kept.contains(*position));
    let added: Vec<_> = edits.filter_map(|(&position, edit)| Some((position, edit.note.as_deref()?))).collect();
    let (prefix, author) = (get_prefix(list), env!("CARGO_PKG_NAME"));
    let author_id =
        iter_children(authors, "author").position(|node| node.text() == Some(author)).unwrap_or_else(|| {
            editor.append_children(authors, &format!("<{prefix}author>{author}</{prefix}author>"));
            iter_children(authors, "author").count()
        });
    let format_comment = |&((line, column), note): &(CellPosition, &str)| {
        let (reference, note) = (format_cell_reference(line, column), escape_text(note));
        let text = format!(r#"<{prefix}text><{prefix}t xml:space="preserve">{note}</{prefix}t></{prefix}text>"#);
        format!(r#"<{prefix}comment ref="{reference}" authorId="{author_id}">{text}</{prefix}comment>"#)
    };
    editor.append_children(list, &added.iter().map(format_comment).collect::<String>());
    Ok((editor.finish(), NoteChanges { removed, added }))
}

fn patch_drawing(mut text: String, changes: &NoteChanges) -> String {
    // Excel's drawing is not well-formed if the text of a control has a line break.
    text = text.replace("<br>", "<br/>");
    if let Ok(document) = parse_xml(&text) {
        let mut editor = XmlEditor::new(&text);
        for shape in iter_children(document.root_element(), "shape") {
            let get_index = |name| {
                shape.descendants().find(|node| node.tag_name().name() == name)?.text()?.trim().parse::<usize>().ok()
            };
            if get_index("Row")
                .zip(get_index("Column"))
                .is_some_and(|(row, column)| changes.removed.contains(&(row.saturating_add(1), column)))
            {
                editor.replace(shape.range(), "");
            }
        }
        text = editor.finish();
    }
    for (prefix, name) in DRAWING_NAMESPACES {
        if !text.contains(&format!("xmlns:{prefix}=")) {
            text = text.replacen("<xml", &format!(r#"<xml xmlns:{prefix}="urn:schemas-microsoft-com:{name}""#), 1);
        }
    }
    let parse_id = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok();
    let max_id = text.split(SHAPE_ID_PREFIX).skip(1).filter_map(parse_id).max().unwrap_or(1024);
    let mut shapes = if text.contains(r#"id="_x0000_t202""#) { String::new() } else { SHAPE_TYPE.into() };
    shapes.extend(
        (u64::from(max_id) + 1..).zip(&changes.added).map(|(id, &(position, note))| format_shape(id, position, note)),
    );
    text.insert_str(text.rfind("</").unwrap_or(text.len()), &shapes);
    text
}

/// A hidden box beside the cell, large enough for `note`.
fn format_shape(id: u64, (line, column): CellPosition, note: &str) -> String {
    const CHARACTERS_PER_ROW: usize = 36;
    let row_count = 1 + note.lines().map(|text| text.chars().count().div_ceil(CHARACTERS_PER_ROW)).sum::<usize>();
    let (row, height) = (line - 1, 15 * row_count);
    let anchor = format!("{}, 10, {row}, 2, {}, 30, {}, 2", column + 1, column + 4, row + row_count);
    format!(
        concat!(
            r##"<v:shape id="{}{}" type="#_x0000_t202" style="position:absolute;width:200pt;height:{}pt;visibility:hidden" "##,
            r##"fillcolor="#ffffe1" o:insetmode="auto"><v:fill color2="#ffffe1"/><v:textbox/><x:ClientData ObjectType="Note">"##,
            "<x:MoveWithCells/><x:SizeWithCells/><x:Anchor>{}</x:Anchor><x:AutoFill>False</x:AutoFill>",
            "<x:Row>{}</x:Row><x:Column>{}</x:Column></x:ClientData></v:shape>"
        ),
        SHAPE_ID_PREFIX, id, height, anchor, row, column
    )
}
