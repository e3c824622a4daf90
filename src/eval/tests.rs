//! Tests that need private items. `tests/evaluate.rs` tests the public API.

use std::fs;

use tempfile::TempDir;

use super::Scorer;
use crate::io::ReadOptions;

#[test]
fn official_g2p_scorer_compares_each_row_only_with_its_own_phones() {
    let directory = TempDir::new().unwrap();
    let [gold, predicted] = ["gold", "predicted"].map(|name| directory.path().join(name));
    fs::write(&gold, "either\tiː ð ə\neither\taɪ ð ə\nchat\tt͡ʃ a t\nstrap\ts t r a p\n").unwrap();
    fs::write(&predicted, "either\taɪ ð ə\neither\taɪ ð ə\nchat\tt͡ʃ a t\nstrap\ta p\n").unwrap();
    let (scores, _) =
        Scorer::SigmorphonG2p.score_files(&gold, &predicted, &Default::default(), &ReadOptions::default()).unwrap();
    assert_eq!((scores.rows, scores.wer, scores.per), (4, Some(50.0), Some(400.0 / 14.0)));
}
