//! `wordchoir check`: describes how a labeled file is read, and lists its suspicious rows.

use std::io::{self, Write};
use std::path::PathBuf;

use crate::dataset::validation::{
    SymbolInventories, SymbolInventory, Warning, check_training_table, find_training_overlap, find_warnings,
};
use crate::io::{Table, read_table, read_table_with_layout};

use super::read_args::ReadArgs;

#[derive(clap::Args, Debug)]
#[command(after_help = "Example:
  wordchoir check verbs.tsv --dev more-verbs.tsv")]
pub struct Args {
    /// A labelled file
    file: PathBuf,
    /// A dev or test file, to list its rows that are also in FILE
    #[arg(long, value_name = "FILE")]
    dev: Option<PathBuf>,
    #[command(flatten)]
    reading: ReadArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let options = args.reading.to_options()?;
    let table = read_table(&args.file, &options)?;
    let dev = args
        .dev
        .map(|dev| read_table_with_layout(&dev, &options.with_reference_rows(&table.rows), &table.layout))
        .transpose()?;
    let out = &mut io::stdout().lock();
    writeln!(out, "{}", table.format_summary())?;
    let SymbolInventories { source, features, target } = SymbolInventories::from_table(&table);
    let task = table.layout.task;
    let inventories = [
        (if task.has_phone_targets() { "letters".into() } else { format!("{} letters", task.source_name) }, source),
        (
            if task.has_phone_targets() { task.target_name.into() } else { format!("{} letters", task.target_name) },
            target,
        ),
    ];
    for (name, inventory) in
        inventories.into_iter().chain((!features.is_empty()).then(|| ("features".into(), features)))
    {
        print_inventory(out, &name, inventory)?;
    }
    print_warnings(out, &table, &find_warnings(&table))?;
    if let Err(error) = check_training_table(&table) {
        writeln!(out, "train would stop: {error}")?;
    }
    if let Some(dev) = dev {
        writeln!(out, "\n{}", dev.format_summary())?;
        print_warnings(out, &dev, &find_training_overlap(&table, &dev))?;
    }
    Ok(())
}

fn print_inventory(out: &mut impl Write, name: &str, inventory: SymbolInventory) -> io::Result<()> {
    let symbols: Vec<_> = inventory.into_keys().collect();
    writeln!(out, "{name} ({}): {}", symbols.len(), symbols.join(" "))
}

fn print_warnings(out: &mut impl Write, table: &Table, warnings: &[Warning]) -> io::Result<()> {
    if warnings.is_empty() {
        return writeln!(out, "nothing looks wrong");
    }
    warnings.iter().try_for_each(|warning| writeln!(out, "{}, {warning}", table.path.display()))
}
