//! Runs one case of `benches/interfaces.py` through the Rust API, with its tables in memory.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use serde::Deserialize;
use wordchoir::eval::{EvaluateOptions, evaluate};
use wordchoir::{AugmentOptions, Device, InputOptions, Job, MemoryTable, Model, ReadOptions};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Deserialize)]
struct Case {
    operation: String,
    /// The path of each tab-separated input, by parameter name.
    tables: HashMap<String, PathBuf>,
    run: PathBuf,
    task: Option<String>,
    settings: Vec<String>,
    count: usize,
}

fn main() -> anyhow::Result<()> {
    let case: Case = serde_json::from_str(&std::env::args().nth(1).context("expected a case as JSON")?)?;
    let task = case.task.map(|name| name.parse().map_err(|cause| anyhow!("{cause}"))).transpose()?;
    let (mut reading, mut paths) = (ReadOptions { task, ..ReadOptions::default() }, HashMap::new());
    for (name, path) in &case.tables {
        let table = MemoryTable::new(std::fs::read_to_string(path)?.lines().map(|line| line.split('\t')));
        paths.insert(name.as_str(), reading.add_table(name, table));
    }
    let input = InputOptions { path: paths.remove("input"), reading: reading.clone(), ..InputOptions::default() };
    let load_model = |directory: &Path| Model::load(directory, 1, &Device::Cpu);
    let result_count = match case.operation.as_str() {
        "train" => {
            let job = Job {
                train: Vec::from_iter(paths.remove("train")),
                related: Vec::from_iter(paths.remove("related")),
                target_words: paths.remove("target_words"),
                settings: case.settings,
                out: case.run,
                seed: 1,
                threads: 1,
                reading,
                ..Job::default()
            };
            wordchoir::train(&job, &Device::Cpu, &|_| ())?.rounds.len()
        }
        "evaluate" => {
            let [gold, predicted] = ["gold", "predicted"].map(|name| paths.remove(name).unwrap_or_default());
            evaluate(&EvaluateOptions { gold, predicted, reading, ..EvaluateOptions::default() })?.scores.rows
        }
        "predict_rows" => load_model(&case.run)?.predict_rows(&input, case.count)?.len(),
        "fill" => load_model(&case.run)?.fill(&input, &|_| ())?.len(),
        "fill_table" => load_model(&case.run)?.fill_table(&input, &|_| ())?.len(),
        "augment" => {
            let options =
                AugmentOptions { max_item_count: case.count, min_confidence: 0.0, ..AugmentOptions::default() };
            load_model(&case.run)?.augment(&input, &options, &|_| ())?.len()
        }
        operation => bail!("unknown operation {operation:?}"),
    };
    println!("{result_count}");
    Ok(())
}
