//! Adds shaded copies of a workbook's cell formats.

use std::collections::HashMap;
use std::io;

use roxmltree::{Document, Node};

use super::xml::{XmlEditor, escape_text, find_child, get_prefix, iter_children, parse_attribute};

/// The built-in number format for text, which prevents `-ing` from becoming a formula when its cell is edited.
const TEXT_FORMAT_ID: usize = 49;

pub struct Styles<'a, 'input> {
    fill_list: Node<'a, 'input>,
    format_list: Node<'a, 'input>,
    formats: Vec<Node<'a, 'input>>,
    shades: &'a [&'static str],
    /// Whether each fill of the input has the color of one of `shades`. The fills for `shades` follow them.
    is_shade_fill: Vec<bool>,
    new_formats: Vec<String>,
    derived_styles: HashMap<(usize, Option<&'static str>), usize>,
}

impl<'a, 'input> Styles<'a, 'input> {
    pub fn new(document: &'a Document<'input>, shades: &'a [&'static str]) -> io::Result<Self> {
        let root = document.root_element();
        let (fill_list, format_list) = (find_child(root, "fills")?, find_child(root, "cellXfs")?);
        let has_shade = |fill: Node| {
            fill.descendants().filter_map(|node| node.attribute("rgb")).any(|color| shades.contains(&color))
        };
        Ok(Self {
            fill_list,
            format_list,
            formats: iter_children(format_list, "xf").collect(),
            shades,
            is_shade_fill: iter_children(fill_list, "fill").map(has_shade).collect(),
            new_formats: Vec::new(),
            derived_styles: HashMap::new(),
        })
    }

    fn get_fill(&self, style: usize) -> Option<usize> {
        parse_attribute(*self.formats.get(style)?, "fillId")
    }

    pub fn is_shaded(&self, style: usize) -> bool {
        self.get_fill(style).is_some_and(|fill| self.is_shade_fill.get(fill) == Some(&true))
    }

    /// Returns the index of a text format like `style`, with `shade` in place of any earlier shade.
    pub fn derive_style(&mut self, style: usize, shade: Option<&'static str>) -> usize {
        if let Some(&derived) = self.derived_styles.get(&(style, shade)) {
            return derived;
        }
        let fill = match self.shades.iter().position(|&color| Some(color) == shade) {
            Some(index) => self.is_shade_fill.len() + index,
            None => self.get_fill(style).filter(|_| !self.is_shaded(style)).unwrap_or(0),
        };
        let (base, prefix) = (self.formats.get(style), get_prefix(self.format_list));
        let kept_attributes: String = (base.iter().flat_map(|format| format.attributes()))
            .filter(|attribute| !["fillId", "applyFill", "numFmtId", "applyNumberFormat"].contains(&attribute.name()))
            .map(|attribute| format!(r#" {}="{}""#, attribute.name(), escape_text(attribute.value())))
            .collect();
        let text = self.format_list.document().input_text();
        let children: String =
            base.iter().flat_map(|format| format.children()).map(|child| &text[child.range()]).collect();
        let attributes = format!(r#"fillId="{fill}" applyFill="1" numFmtId="{TEXT_FORMAT_ID}" applyNumberFormat="1""#);
        let derived = self.formats.len() + self.new_formats.len();
        self.new_formats.push(format!("<{prefix}xf {attributes}{kept_attributes}>{children}</{prefix}xf>"));
        self.derived_styles.insert((style, shade), derived);
        derived
    }

    /// Returns the text of the styles part.
    pub fn finish(self) -> String {
        let (mut editor, prefix) = (XmlEditor::new(self.fill_list.document().input_text()), get_prefix(self.fill_list));
        let format_fill = |color| {
            let pattern = format!(
                r#"<{prefix}patternFill patternType="solid"><{prefix}fgColor rgb="{color}"/></{prefix}patternFill>"#
            );
            format!("<{prefix}fill>{pattern}</{prefix}fill>")
        };
        let new_fills: Vec<String> = self.shades.iter().map(format_fill).collect();
        for (list, old_count, new_elements) in [
            (self.fill_list, self.is_shade_fill.len(), new_fills),
            (self.format_list, self.formats.len(), self.new_formats),
        ] {
            if let Some(count) = list.attribute_node("count") {
                editor.replace(count.range_value(), (old_count + new_elements.len()).to_string());
            }
            editor.append_children(list, &new_elements.concat());
        }
        editor.finish()
    }
}
