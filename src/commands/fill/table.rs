//! Completes a paradigm table in memory.

use std::collections::{BTreeMap, HashMap};

use super::cells::{CellFiller, CellForms};
use super::known_features::KnownFeatures;
use super::paradigms::FillCounts;
use crate::error::Result;
use crate::inference::{Answer, TrainedRun};
use crate::io::{CellFilling, CellState, ExportedForm, ParadigmTable, TableCell};
use crate::task::{Item, Row, normalize_whitespace};

pub struct CompletedTable {
    /// The new contents of each of `ParadigmTable::cells`, or `None` where it stays as it is.
    pub fillings: Vec<Option<CellFilling>>,
    pub counts: FillCounts,
    /// Notes for the user on the cells that stay empty.
    pub notes: Vec<String>,
    /// The part of speech that the run has for each cell, where the table omits it.
    implied_tags: Vec<Option<String>>,
}

/// Fills the empty cells, and predicts again those that are still model-labelled, with up to `max_count` answers each.
pub fn complete_table(run: &TrainedRun, table: &ParadigmTable, max_count: usize) -> Result<CompletedTable> {
    let gold = run.directory.read_gold()?;
    let known = KnownFeatures::new(gold.iter_rows().chain(&gold.pseudo_labeled));
    let parse_features = |text: &str| run.predictor.vocabulary.normalize_item(&Item::new("", text)).features;
    let mut resolved_sets = HashMap::new();
    let (mut given_rows, mut pending_cells, mut items, mut implied_tags) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut counts = FillCounts { paradigm_count: table.count_lemmas(), ..FillCounts::default() };
    // A column with a given form can be learned from it, whether or not the run has its features.
    let get_column = |cell| (table.get_label(cell), table.get_part_of_speech(cell), false);
    let given_cells = table.cells.iter().filter(|cell| matches!(cell.state, CellState::Given(_)));
    let mut skip_reasons: HashMap<_, _> = given_cells.map(|cell| (get_column(cell), None)).collect();
    let mut skip_reason_counts = BTreeMap::new();
    for (index, cell) in table.cells.iter().enumerate() {
        let item = run.predictor.vocabulary.normalize_item(&cell.query.item);
        let (features, implied_tag) =
            resolved_sets.entry(&cell.query.item.features).or_insert_with(|| known.resolve_set(&item.features));
        let item = Item { features: features.clone(), ..item };
        implied_tags.push(implied_tag.clone());
        match &cell.state {
            CellState::Given(forms) => {
                given_rows.extend(forms.iter().map(|form| Row { item: item.clone(), target: form.clone() }))
            }
            CellState::Excluded | CellState::Predicted { has_remark: true, .. } => {}
            CellState::Empty | CellState::Predicted { .. } => {
                let (label, part_of_speech) = (table.get_label(cell), table.get_part_of_speech(cell));
                let skip_reason =
                    skip_reasons.entry((label, part_of_speech, cell.is_other_word_class)).or_insert_with(|| {
                        find_skip_reason(
                            &known,
                            cell,
                            &parse_features(label),
                            part_of_speech.map(|name| (name, parse_features(name))),
                        )
                    });
                match skip_reason {
                    Some(cause) => *skip_reason_counts.entry(cause.clone()).or_insert(0_usize) += 1,
                    None => {
                        counts.replaced_count += usize::from(cell.state != CellState::Empty);
                        pending_cells.push(index);
                        items.push(item);
                    }
                }
            }
        }
    }
    counts.gold_count = given_rows.len();
    let filler = CellFiller::new(run, &given_rows)?;

    let mut fillings: Vec<Option<CellFilling>> = table.cells.iter().map(|_| None).collect();
    // A wider beam can change the best answer, which must not depend on the output format.
    let wider_cells = if max_count > 1 { filler.fill_cells(&items, max_count)? } else { Vec::new() };
    let mut wider_cells = wider_cells.into_iter();
    for (index, forms) in pending_cells.into_iter().zip(filler.fill_cells(&items, 1)?) {
        let wider_forms = wider_cells.next();
        fillings[index] = Some(match forms {
            CellForms::Gold(forms) => {
                counts.gold_count += forms.len();
                CellFilling::Gold(forms)
            }
            CellForms::Predicted(answers) => {
                counts.predicted_count += 1;
                CellFilling::Predicted(add_alternatives(&answers[0], wider_forms))
            }
        });
    }
    let notes =
        skip_reason_counts.iter().map(|(cause, count)| format!("cells not filled, because {cause}: {count}")).collect();
    Ok(CompletedTable { fillings, counts, notes: [table.notes.clone(), notes].concat(), implied_tags })
}

/// Returns `best`, and then the other answers of `wider_forms`, with probabilities that sum to at most 1.
fn add_alternatives(best: &Answer, wider_forms: Option<CellForms>) -> Vec<(String, f32)> {
    let mut answers = vec![(best.target.clone(), best.probability)];
    if let Some(CellForms::Predicted(mut others)) = wider_forms {
        others.retain(|other| other.target != best.target);
        let total: f32 = others.iter().map(|other| other.probability).sum();
        let scale = ((1.0 - best.probability) / total).min(1.0);
        answers.extend(others.into_iter().map(|other| (other.target, other.probability * scale)));
    }
    answers
}

/// Returns why `cell` must not be predicted. `part_of_speech` is that of its row, as text and as features.
fn find_skip_reason(
    known: &KnownFeatures,
    cell: &TableCell,
    label_features: &[String],
    part_of_speech: Option<(&str, Vec<String>)>,
) -> Option<String> {
    let features = known.translate_features(label_features);
    if let Some(cause) = features.iter().find_map(|feature| known.check_feature(feature).err()) {
        return Some(cause.to_string());
    }
    let class_features = part_of_speech.map(|(name, features)| (name, known.translate_features(&features)));
    match class_features.filter(|(_, tags)| tags.iter().all(|tag| known.check_feature(tag).is_ok())) {
        Some((name, tags)) => (!known.have_cooccurred(&tags, &features))
            .then(|| format!("the run has no {name} with the features of their column")),
        None => cell.is_other_word_class.then(|| "their column is for another part of speech".into()),
    }
}

impl CompletedTable {
    /// Lists the given and the filled forms of `table`. A prediction with a remark is in doubt, and is left out.
    pub fn list_forms(&self, table: &ParadigmTable) -> Vec<ExportedForm> {
        let mut forms = Vec::new();
        for ((cell, filling), implied_tag) in table.cells.iter().zip(&self.fillings).zip(&self.implied_tags) {
            let cell_forms: Vec<(&String, Option<f32>)> = match (filling, &cell.state) {
                (Some(CellFilling::Predicted(answers)), _) => vec![(&answers[0].0, Some(answers[0].1))],
                (Some(CellFilling::Gold(variants)), _) | (None, CellState::Given(variants)) => {
                    variants.iter().map(|form| (form, None)).collect()
                }
                (None, _) => continue,
            };
            let features = implied_tag
                .iter()
                .cloned()
                .chain([table.format_features_without_class(cell)])
                .collect::<Vec<_>>()
                .join(";");
            forms.extend(cell_forms.into_iter().map(|(form, probability)| ExportedForm {
                lemma: normalize_whitespace(&cell.query.source),
                form: form.clone(),
                features: features.clone(),
                inflection_class: table.get_inflection_class(cell).map(String::from),
                probability,
            }));
        }
        forms
    }
}
