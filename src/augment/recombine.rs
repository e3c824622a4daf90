//! Generates unlabeled items by combining each training lemma with the cells of its paradigm.

use rand::Rng;
use rand::seq::index;

use super::paradigms::{Paradigm, Paradigms};
use crate::task::Item;

/// Samples at most `max_items` distinct combinations, in random order. The result may include some of `items`.
pub fn recombine(items: &[&Item], max_items: usize, rng: &mut impl Rng) -> Vec<Item> {
    let Paradigms { paradigms, .. } = Paradigms::infer(items);
    // The cross product may be too large to materialize, so indices into it are sampled.
    let mut starts = vec![0];
    for Paradigm { lemmas, cells, .. } in &paradigms {
        starts.push(starts[starts.len() - 1] + lemmas.len() * cells.len());
    }
    let item_count = starts[paradigms.len()];
    let create_item = |item_index: usize| {
        let paradigm_index = starts.partition_point(|&start| start <= item_index) - 1;
        let (Paradigm { lemmas, cells, .. }, item_index) =
            (&paradigms[paradigm_index], item_index - starts[paradigm_index]);
        Item { source: lemmas[item_index / cells.len()].clone(), features: cells[item_index % cells.len()].clone() }
    };
    index::sample(rng, item_count, max_items.min(item_count)).into_iter().map(create_item).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::augment::get_part_of_speech;
    use crate::rng::{RngStream, Seed};

    fn collect_recombined(items: &[Item], max_items: usize) -> BTreeSet<Item> {
        recombine(&items.iter().collect::<Vec<_>>(), max_items, &mut Seed(0).create_rng(RngStream::Unlabeled, 0))
            .into_iter()
            .collect()
    }

    #[test]
    fn lemmas_are_combined_only_with_cells_of_their_word_class() {
        let items = [("cat", "N;PL"), ("dog", "N;SG"), ("run", "V;PST"), ("sit", "V.PTCP;PRS")]
            .map(|(lemma, features)| Item::new(lemma, features));
        let new_items = [("cat", "N;SG"), ("dog", "N;PL"), ("sit", "V;PST"), ("run", "V.PTCP;PRS")]
            .map(|(lemma, features)| Item::new(lemma, features));
        assert_eq!(collect_recombined(&items, 100), items.iter().chain(&new_items).cloned().collect());
        assert_eq!(collect_recombined(&items, 3).len(), 3);
        assert_eq!(collect_recombined(&[Item::new("cat", "Noun;pl"), Item::new("run", "verb;past")], 100).len(), 2);
    }

    #[test]
    fn gender_is_inherent_for_nouns_but_not_for_adjectives() {
        let mut items = vec![Item::new("big", "ADJ;FEM"), Item::new("big", "ADJ;MASC"), Item::new("red", "ADJ;FEM")];
        for noun in 0..20 {
            let gender = ["FEM", "MASC"][noun % 2];
            items.extend(
                (0..2).map(|case| {
                    Item::new(&format!("{gender}{noun}"), &format!("N;{gender};CASE{}", (noun + case) % 3))
                }),
            );
        }
        let recombined = collect_recombined(&items, 1000);
        assert!(recombined.contains(&Item::new("red", "ADJ;MASC")));
        let nouns: Vec<_> = recombined.iter().filter(|item| get_part_of_speech(item) == Some("N")).collect();
        assert_eq!(nouns.len(), 20 * 3);
        assert!(nouns.iter().all(|noun| noun.features.iter().any(|gender| noun.source.starts_with(gender))));

        let paradigms = Paradigms::infer(&items.iter().collect::<Vec<_>>());
        let get_first_cell =
            |lemma, features| paradigms.get_cells(&[&Item::new(lemma, features)]).map(|cells| cells[0].join(";"));
        assert_eq!(get_first_cell("new", "N;MASC").unwrap(), "CASE0;MASC;N");
        assert_eq!(get_first_cell("FEM0", "N").unwrap(), "CASE0;FEM;N");
        assert!(get_first_cell("new", "N").unwrap_err().ends_with("FEM, MASC"));
    }
}
