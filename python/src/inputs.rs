//! Converts the arguments that describe input: files, rows in memory, and reading options.

use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{anyhow, bail};
use pyo3::prelude::*;
use wordchoir::{MemoryTable, ReadOptions};

pub fn parse_option<T: FromStr<Err: Display>>(name: &str, value: &str) -> anyhow::Result<T> {
    value.parse().map_err(|cause| anyhow!("invalid {name} {value:?}: {cause}"))
}

/// Keyword arguments, as pairs of a name and a value. A name may repeat.
#[derive(FromPyObject)]
pub struct ReadArguments(Vec<(String, String)>);

impl ReadArguments {
    pub fn parse(self) -> anyhow::Result<ReadOptions> {
        let mut options = ReadOptions::default();
        for (name, value) in self.0 {
            match name.as_str() {
                "encoding" => options.encoding = Some(parse_option(&name, &value)?),
                "columns" => options.columns = Some(parse_option(&name, &value)?),
                "task" => options.task = Some(parse_option(&name, &value)?),
                "phones" => options.phones = Some(parse_option(&name, &value)?),
                "sheet" => options.sheet = Some(value),
                "missing_value" => options.missing_values.push(value),
                "literal_value" => options.literal_values.push(value),
                _ => bail!("unknown option {name:?}"),
            }
        }
        Ok(options)
    }
}

#[derive(FromPyObject)]
pub enum Table {
    /// An optional header, and the rows.
    Rows(Option<Vec<String>>, Vec<Vec<String>>),
    File(PathBuf),
}

impl Table {
    /// Returns the path that reads this table with `reading`. Messages call rows in memory `name`.
    pub fn register(self, name: &str, reading: &mut ReadOptions) -> PathBuf {
        match self {
            Self::File(path) => path,
            Self::Rows(None, rows) => reading.add_table(name, MemoryTable::new(rows)),
            Self::Rows(Some(header), rows) => reading.add_table(name, MemoryTable::new(rows).with_header(header)),
        }
    }

    pub fn register_all(tables: Vec<Self>, name: &str, reading: &mut ReadOptions) -> Vec<PathBuf> {
        let table_count = tables.len();
        let format_name = |index| if table_count == 1 { name.into() } else { format!("{name}[{index}]") };
        tables.into_iter().enumerate().map(|(index, table)| table.register(&format_name(index), reading)).collect()
    }
}
