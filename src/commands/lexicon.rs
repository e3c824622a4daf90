//! `wordchoir lexicon`: writes a pronunciation lexicon in the format of Kaldi and the Montreal Forced Aligner.

use std::collections::HashSet;

use super::files::{FileOptions, check_outside_runs};
use crate::error::{Error, Result};
use crate::inference::{Answer, TrainedRun};
use crate::io::{Cell, Layout, Query, Writer, origin};
use crate::task::{Item, TaskSpec};

/// The lowest probability that the aligner accepts, relative to a word's best variant. Rarer predictions are dropped.
const MIN_RELATIVE_PROBABILITY: f32 = 0.01;
/// Kaldi's `words.txt` lists these symbols, and Kaldi forbids them in a lexicon.
const KALDI_SYMBOLS: [&str; 4] = ["<eps>", "<s>", "</s>", "#0"];

#[derive(Clone, Debug, Default)]
pub struct LexiconOptions<'a> {
    pub files: FileOptions<'a>,
    /// The maximum number of predictions for a word.
    pub nbest: usize,
    /// Puts each variant's probability, relative to the best one's, before its phones.
    pub with_probabilities: bool,
    /// Adds a last column that says whether the row is gold.
    pub with_origin: bool,
}

impl LexiconOptions<'_> {
    fn select_columns<T>(&self, [word, probability, phones, origin]: [T; 4]) -> Vec<T> {
        let (probability, origin) =
            (self.with_probabilities.then_some(probability), self.with_origin.then_some(origin));
        [Some(word), probability, Some(phones), origin].into_iter().flatten().collect()
    }
}

/// Counts of distinct words.
#[derive(Clone, Copy, Debug, Default)]
pub struct LexiconCounts {
    pub gold_count: usize,
    pub predicted_count: usize,
    /// The predicted words with a character that the training rows lack.
    pub unseen_count: usize,
    /// The words whose spaces were written as underscores.
    pub joined_count: usize,
    /// The symbols that Kaldi reserves, which were left out.
    pub reserved_count: usize,
}

/// Writes each word once: a gold word with all its variants, and any other with its best predictions.
pub fn write_lexicon(run: &TrainedRun, options: &LexiconOptions) -> Result<LexiconCounts> {
    let (task, files) = (run.predictor.get_task(), &options.files);
    if !task.has_phone_targets() {
        return Err(Error::WrongTask { found: task.display_name, expected: TaskSpec::G2P.display_name });
    }
    let gold_lookup = run.load_all_gold()?;
    let get_gold = |item: &Item| gold_lookup.get(&gold_lookup.normalize_case(item));
    check_outside_runs(files.output)?;
    let chunks = files.read_chunks(run)?;
    let names = options.select_columns(["word", "probability", "phones", origin::COLUMN_NAME]);
    let layout = Layout::standard(task);
    let mut writer = Writer::with_header(files.output, files.force, &layout, &names)?;
    let (mut counts, mut written_words) = (LexiconCounts::default(), HashSet::new());
    for queries in chunks {
        let mut queries = queries?;
        queries.retain(|query| written_words.insert(format_word(query)));
        counts.reserved_count += queries.extract_if(.., |query| KALDI_SYMBOLS.contains(&&*query.item.source)).count();
        let new_items = queries.iter().map(|query| &query.item).filter(|item| get_gold(item).is_none());
        let predictions = run.predictor.predict(&new_items.cloned().collect::<Vec<_>>(), options.nbest)?;
        counts.unseen_count += predictions.iter().filter(|prediction| prediction.has_unseen).count();
        let mut predictions = predictions.into_iter();
        for query in &queries {
            let gold = get_gold(&query.item);
            *if gold.is_some() { &mut counts.gold_count } else { &mut counts.predicted_count } += 1;
            counts.joined_count += usize::from(query.item.source.contains(' '));
            let answers = gold.map(Vec::from).or_else(|| Some(predictions.next()?.answers)).unwrap_or_default();
            let (word, origin) =
                (format_word(query), if gold.is_some() { origin::GOLD } else { origin::PSEUDO_LABELED });
            let mut written_targets = HashSet::new();
            for Answer { target, probability } in &answers {
                // Variants that differ only in word boundaries have the same phones.
                let target = &layout.format_target(target);
                if !written_targets.insert(target.clone()) {
                    continue;
                }
                let relative_probability = (probability / answers[0].probability).min(1.0);
                if gold.is_some() || relative_probability >= MIN_RELATIVE_PROBABILITY {
                    let probability = Cell::Probability(relative_probability.max(MIN_RELATIVE_PROBABILITY));
                    writer.write_row(&options.select_columns([
                        Cell::Text(&word),
                        probability,
                        Cell::Text(target),
                        Cell::Text(origin),
                    ]))?;
                }
            }
        }
        writer.flush()?;
    }
    writer.finish()?;
    Ok(counts)
}

/// Replaces spaces with underscores, since those tools end a word at the first space.
fn format_word(query: &Query) -> String {
    query.source.split_whitespace().collect::<Vec<_>>().join("_")
}
