//! Reads the files of `--related`.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::augment::prepare_related_rows;
use crate::dataset::validation::check_training_table;
use crate::dataset::{GoldRows, Vocabulary};
use crate::error::{Error, Result};
use crate::io::{Layout, ReadOptions, detect_file_task, read_table_with_layout};
use crate::progress::{Event, Observer};
use crate::rng::{RngStream, Seed};
use crate::task::Row;

/// The maximum number of related rows, from all files together. A member's steps cover about this many.
const MAX_ROW_COUNT: usize = 20_000;

/// A file repeats the gold rows if at least this fraction of either is in the other.
const MAX_OVERLAP_FRACTION: f64 = 0.9;

/// Returns a sample of the rows of each file in `paths`, prepared for joint training with `gold`.
pub fn read_related_rows(
    paths: &[PathBuf],
    (options, layout): (&ReadOptions, &Layout),
    gold: &GoldRows,
    seed: Seed,
    observe: Observer,
) -> Result<Vec<Row>> {
    let (mut related, mut vocabulary) = (Vec::new(), None);
    for (index, path) in paths.iter().enumerate() {
        // An explicit task settles what detection would have to guess.
        let detected_task = options.task.or_else(|| detect_file_task(path, options));
        if let Some(task) = detected_task.filter(|&task| task != layout.task) {
            let (found, expected) = (task.display_name, layout.task.display_name);
            return Err(Error::RelatedTask { path: path.clone(), found, expected });
        }
        let mut table = read_table_with_layout(path, options, layout)?.require_gold_rows()?;
        check_training_table(&table)?;
        for (rows, role) in [(&gold.train, "training"), (&gold.dev, "dev")] {
            if let Some(row_count) = count_repeated_rows(rows, &table.rows) {
                return Err(Error::RelatedRepeatsGold { path: path.clone(), row_count, role });
            }
        }
        table.notes.push("a related language".into());
        let vocabulary = vocabulary.get_or_insert_with(|| Vocabulary::from_rows(layout.task, &gold.train));
        table.notes.extend(describe_missing_features(&vocabulary.features, &table.rows));
        let (summary, row_count) = (table.format_summary(), table.rows.len());
        let (limits, rng) = ((index, MAX_ROW_COUNT / paths.len()), &mut seed.create_rng(RngStream::Related, index));
        let rows = prepare_related_rows(table.rows, limits, (&gold.train, vocabulary), rng);
        let usage = if rows.len() < row_count { format!(", of which {} rows are used", rows.len()) } else { "".into() };
        observe(Event::Read(&format!("{summary}{usage}")));
        related.extend(rows);
    }
    Ok(related)
}

/// A warning if `related` lacks at least half of `own_features`, which suggests another notation.
fn describe_missing_features(own_features: &[String], related: &[Row]) -> Option<String> {
    let features: HashSet<&String> = related.iter().flat_map(|row| &row.item.features).collect();
    let missing: Vec<&String> = own_features.iter().filter(|feature| !features.contains(feature)).collect();
    let (example, missing_count, own_count) = (missing.first()?, missing.len(), own_features.len());
    (2 * missing_count >= own_count).then(|| {
        format!("it lacks {missing_count} of the {own_count} training features, such as {example}, and helps more with the same feature names")
    })
}

/// The number of distinct rows in both lists, if that is nearly all of either. Cognates explain a smaller overlap.
fn count_repeated_rows(gold: &[Row], related: &[Row]) -> Option<usize> {
    let gold: HashSet<_> = gold.iter().map(|row| (&row.item, &row.target)).collect();
    let repeated: HashSet<_> =
        related.iter().map(|row| (&row.item, &row.target)).filter(|row| gold.contains(row)).collect();
    let min_count = MAX_OVERLAP_FRACTION * gold.len().min(related.len()) as f64;
    Some(repeated.len()).filter(|&count| count > 0 && count as f64 >= min_count)
}
