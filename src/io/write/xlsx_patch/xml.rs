//! Edits an XML document by replacing ranges of its text, so that the rest keeps its bytes.

use std::io;
use std::ops::Range;

use roxmltree::{Document, Node};

pub fn parse_xml(text: &str) -> io::Result<Document<'_>> {
    Document::parse(text).map_err(io::Error::other)
}

/// Iterates over the child elements with the local name `name`.
pub fn iter_children<'a, 'input>(
    parent: Node<'a, 'input>,
    name: &'static str,
) -> impl Iterator<Item = Node<'a, 'input>> {
    parent.children().filter(move |child| child.tag_name().name() == name)
}

pub fn find_child<'a, 'input>(parent: Node<'a, 'input>, name: &'static str) -> io::Result<Node<'a, 'input>> {
    iter_children(parent, name)
        .next()
        .ok_or_else(|| io::Error::other(format!("the input workbook has no {name} element")))
}

pub fn parse_attribute(element: Node, name: &str) -> Option<usize> {
    element.attribute(name)?.parse().ok()
}

fn get_qualified_name<'input>(element: Node<'_, 'input>) -> &'input str {
    let tag = &element.document().input_text()[element.range().start + 1..];
    tag.split(|c: char| c.is_whitespace() || c == '/' || c == '>').next().unwrap_or(tag)
}

/// Returns the namespace prefix of `element` with its colon, or `""`.
pub fn get_prefix<'input>(element: Node<'_, 'input>) -> &'input str {
    get_qualified_name(element).strip_suffix(element.tag_name().name()).unwrap_or("")
}

/// Escapes markup, and the control characters that XML forbids in the notation of xlsx.
pub fn escape_text(text: &str) -> String {
    let mut output = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '&' | '<' | '>' | '"' => output += &format!("&#{};", u32::from(c)),
            '\0'..' ' | '\u{FFFE}' | '\u{FFFF}' if c != '\n' && c != '\t' => {
                output += &format!("_x{:04X}_", u32::from(c))
            }
            _ => output.push(c),
        }
    }
    output
}

/// Collects edits whose ranges do not overlap. Insertions at one offset keep their order.
pub struct XmlEditor<'input> {
    text: &'input str,
    edits: Vec<(Range<usize>, String)>,
}

impl<'input> XmlEditor<'input> {
    pub fn new(text: &'input str) -> Self {
        Self { text, edits: Vec::new() }
    }

    pub fn replace(&mut self, range: Range<usize>, replacement: impl Into<String>) {
        self.edits.push((range, replacement.into()));
    }

    pub fn insert(&mut self, offset: usize, text: impl Into<String>) {
        self.replace(offset..offset, text);
    }

    /// An empty-element tag can be extended only once.
    pub fn append_children(&mut self, parent: Node, children: &str) {
        let Range { start, end } = parent.range();
        match self.text[start..end].rfind("</").filter(|_| !self.text[..end].ends_with("/>")) {
            Some(offset) => self.insert(start + offset, children),
            None => self.replace(end - 2..end, format!(">{children}</{}>", get_qualified_name(parent))),
        }
    }

    pub fn finish(mut self) -> String {
        self.edits.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut output, mut offset) = (String::with_capacity(self.text.len()), 0);
        for (range, replacement) in self.edits {
            output += &self.text[offset..range.start.max(offset)];
            output += &replacement;
            offset = range.end.max(offset);
        }
        output + &self.text[offset..]
    }
}
