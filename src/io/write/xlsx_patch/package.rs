//! The parts of an xlsx archive, and the relationships between them.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read, Write};

use zip::write::SimpleFileOptions;
use zip::{DateTime, ZipArchive, ZipWriter};

use super::xml::{XmlEditor, find_child, get_prefix, iter_children, parse_xml};
use crate::io::error::ParseErrorKind;
use crate::io::limits::MAX_FILE_BYTES;

pub const RELATIONSHIP_NAMESPACE: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
/// At the default level, compression is the slowest step of writing a large table.
const COMPRESSION_LEVEL: i64 = 2;
const CONTENT_TYPES_PART: &str = "[Content_Types].xml";
const EMPTY_RELATIONSHIPS: &str =
    r#"<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"/>"#;

/// A part is named by its path in the archive. The package itself is named `""`.
pub struct Package<'a> {
    archive: ZipArchive<Cursor<&'a [u8]>>,
    written_parts: BTreeMap<String, String>,
}

fn split_part_name(part: &str) -> (&str, &str) {
    part.split_at(part.rfind('/').map_or(0, |index| index + 1))
}

fn get_relationships_part(part: &str) -> String {
    let (directory, name) = split_part_name(part);
    format!("{directory}_rels/{name}.rels")
}

/// Returns the part that `target` names, in a relationship of `part`.
fn resolve_target(part: &str, target: &str) -> String {
    let directory = if target.starts_with('/') { "" } else { split_part_name(part).0 };
    let mut components = Vec::new();
    for component in directory.split('/').chain(target.split('/')) {
        match component {
            "" | "." => {}
            ".." => drop(components.pop()),
            _ => components.push(component),
        }
    }
    components.join("/")
}

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8]) -> io::Result<Self> {
        Ok(Self { archive: ZipArchive::new(Cursor::new(bytes))?, written_parts: BTreeMap::new() })
    }

    fn has_part(&self, part: &str) -> bool {
        self.written_parts.contains_key(part) || self.archive.index_for_name(part).is_some()
    }

    pub fn read_part(&mut self, part: &str) -> io::Result<String> {
        if let Some(text) = self.written_parts.get(part) {
            return Ok(text.clone());
        }
        let mut text = String::new();
        if self.archive.by_name(part)?.take(MAX_FILE_BYTES + 1).read_to_string(&mut text)? as u64 > MAX_FILE_BYTES {
            return Err(io::Error::other(ParseErrorKind::FileTooLarge(MAX_FILE_BYTES)));
        }
        Ok(text)
    }

    pub fn write_part(&mut self, part: &str, text: String) {
        self.written_parts.insert(part.into(), text);
    }

    fn read_relationships(&mut self, part: &str) -> io::Result<String> {
        let name = get_relationships_part(part);
        if self.has_part(&name) { self.read_part(&name) } else { Ok(EMPTY_RELATIONSHIPS.into()) }
    }

    /// Returns the target of the relationship of `part` whose `attribute` has the last path segment `value`.
    pub fn find_related_part(&mut self, part: &str, attribute: &str, value: &str) -> io::Result<Option<String>> {
        let text = self.read_relationships(part)?;
        let document = parse_xml(&text)?;
        let relationship = iter_children(document.root_element(), "Relationship")
            .find(|node| node.attribute(attribute).and_then(|text| text.rsplit('/').next()) == Some(value));
        Ok(relationship.and_then(|node| node.attribute("Target")).map(|target| resolve_target(part, target)))
    }

    pub fn require_related_part(&mut self, part: &str, kind: &str) -> io::Result<String> {
        let create_error = || io::Error::other(format!("the input workbook has no {kind} part; save it again as xlsx"));
        self.find_related_part(part, "Type", kind)?.ok_or_else(create_error)
    }

    pub fn find_sheet_part(&mut self, workbook_part: &str, sheet_name: &str) -> io::Result<String> {
        let text = self.read_part(workbook_part)?;
        let document = parse_xml(&text)?;
        let mut sheets = iter_children(find_child(document.root_element(), "sheets")?, "sheet");
        let id = sheets.find(|sheet| sheet.attribute("name") == Some(sheet_name)).and_then(get_relationship_id);
        self.find_related_part(workbook_part, "Id", id.unwrap_or(""))?
            .ok_or_else(|| io::Error::other(format!("the input workbook has no sheet {sheet_name:?}")))
    }

    /// Relates `part` to a new part, which the caller must write. Returns its name and the relationship's id.
    /// `name_pattern` has `{}` for a number.
    pub fn add_part(
        &mut self,
        part: &str,
        kind: &str,
        name_pattern: &str,
        content_type: &str,
    ) -> io::Result<(String, String)> {
        let relationships = self.read_relationships(part)?;
        let find_unused = |pattern: &str, is_used: &dyn Fn(&str) -> bool| {
            (1_usize..)
                .map(|number| pattern.replace("{}", &number.to_string()))
                .find(|name| !is_used(name))
                .unwrap_or_default()
        };
        let name = find_unused(name_pattern, &|name| self.has_part(name));
        let id = find_unused("rId{}", &|id| relationships.contains(id));
        let attributes = format!(r#"Relationship Id="{id}" Type="{RELATIONSHIP_NAMESPACE}/{kind}" Target="/{name}""#);
        self.write_part(&get_relationships_part(part), append_to_root(&relationships, &attributes)?);
        let attributes = format!(r#"Override PartName="/{name}" ContentType="{content_type}""#);
        let content_types = append_to_root(&self.read_part(CONTENT_TYPES_PART)?, &attributes)?;
        self.write_part(CONTENT_TYPES_PART, content_types);
        Ok((name, id))
    }

    /// Timestamps are constant, so that equal inputs give equal bytes.
    pub fn finish(mut self) -> io::Result<Vec<u8>> {
        let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
        let options = SimpleFileOptions::default()
            .last_modified_time(DateTime::default())
            .compression_level(Some(COMPRESSION_LEVEL));
        for (part, text) in &self.written_parts {
            writer.start_file(part, options)?;
            writer.write_all(text.as_bytes())?;
        }
        let written_indices: Vec<usize> =
            self.written_parts.keys().filter_map(|part| self.archive.index_for_name(part)).collect();
        for index in (0..self.archive.len()).filter(|index| !written_indices.contains(index)) {
            writer.raw_copy_file(self.archive.by_index_raw(index)?)?;
        }
        Ok(writer.finish()?.into_inner())
    }
}

/// Returns the `r:id` attribute, whose namespace differs between the transitional and the strict format.
pub fn get_relationship_id<'a>(element: roxmltree::Node<'a, '_>) -> Option<&'a str> {
    element.attributes().find(|attribute| attribute.name() == "id").map(|attribute| attribute.value())
}

/// Appends an empty element, whose name and attributes are `tag`, to the root of the document `text`.
fn append_to_root(text: &str, tag: &str) -> io::Result<String> {
    let (document, mut editor) = (parse_xml(text)?, XmlEditor::new(text));
    editor.append_children(document.root_element(), &format!("<{}{tag}/>", get_prefix(document.root_element())));
    Ok(editor.finish())
}
