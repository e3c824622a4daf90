//! Seeded property tests: written rows round-trip, and no corruption of a file causes a panic.
//! `WORDCHOIR_FUZZ_CASES` sets the number of corrupted files.

use std::fs;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use crate::dataset::validation::find_warnings;
use crate::eval::evaluate_files;
use crate::io::*;
use crate::task::{Item, Row, TaskSpec};

fn create_seeded_config(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

fn get_fuzz_case_count() -> u32 {
    std::env::var("WORDCHOIR_FUZZ_CASES").map_or(500, |cases| cases.parse().unwrap())
}

/// Words with the characters that are special in CSV, XML or a spreadsheet.
const WORD: &str = "[-'=+@\"<#]{0,2}[a-cé\u{301}я中,&_]{1,6}( [a-c]{2,3})?";

fn generate_tables() -> impl Strategy<Value = (Layout, Vec<(String, String, String)>)> {
    use Column::{Features, Source, Target};
    let inflection = (WORD, "[NV](;[A-C1-3]{1,3}|;ACC\\([12],PL\\)){1,3}", WORD);
    let g2p = (WORD, "", "[a-cʃ@=]ː?( [a-cʃ@2\",]){2,5}");
    let generate_table = |task, rows, columns: Vec<Vec<Column>>| {
        let create_layout = move |columns| Layout { columns, ..Layout::standard(task) };
        (select(columns).prop_map(create_layout), prop::collection::vec(rows, 1..8))
    };
    prop_oneof![
        generate_table(
            TaskSpec::INFLECTION,
            inflection,
            vec![vec![Source, Target, Features], vec![Source, Features, Target], vec![Features, Source, Target]]
        ),
        generate_table(TaskSpec::G2P, g2p, vec![vec![Source, Target]]),
    ]
}

const SEED_FILES: [&str; 7] = [
    "käsi\tkädet\tN;NOM;PL\nolla\t\tV;NOM(1,SG)\nolla\ten ole\tV;NEG\tx\n",
    "Title\r\n\r\nLemma;Form;Tags\r\nox;oxen;\"N;PL\"\r\n'-a;;V\r\n",
    "ox\tpos=N,num=PL\toxen\nax\tpos=N\tax\n",
    ";;; notes\nA(1)  EY1 # x\n#HASH  HH AE1 SH\n",
    "ox\t0.9\t1\tɒ k s\neu\t2\n",
    "word,ipa,notes\ncheap,ˈt͡ʃiːp,\"a\nb\"\n",
    "the 90\nice cream 5\n",
];
const INSERTIONS: [&str; 20] = [
    "", "\t", "\n", "\r", " ", ",", ";", "\"", "(", ")", "#", "=", "0.5", "1", "\0", "\u{FEFF}", "\u{361}", "\u{A0}",
    "word", "\tform\t",
];

/// Generates edits: an offset, a number of bytes to delete there, and text to insert.
fn generate_edits() -> impl Strategy<Value = Vec<(Index, usize, &'static str)>> {
    prop::collection::vec(
        (any::<Index>(), prop_oneof![4 => Just(0), 2 => 0..4_usize, 1 => 0..40_usize], select(&INSERTIONS[..])),
        1..6,
    )
}

proptest! {
    #![proptest_config(create_seeded_config(150))]

    #[test]
    fn written_rows_round_trip(
        (layout, cells) in generate_tables(),
        name in select(&["out.tsv", "out.csv", "out.xlsx"][..]),
        confidence in prop::option::of(0.0..=1.0_f32),
    ) {
        let directory = TempDir::new()?;
        let (path, options) = (directory.path().join(name), ReadOptions::default());
        let mut writer = Writer::create(Some(&path), false, &layout, confidence.map(|_| "confidence").as_slice())?;
        let (mut queries, mut rows) = (Vec::new(), Vec::new());
        for (source, features, target) in cells {
            let query = Query { item: Item::new(&source, &features), source, features };
            writer.write_prediction(&query, &target, confidence.map(Cell::Probability).as_slice())?;
            rows.push(Row { item: query.item.clone(), target });
            queries.push(query);
        }
        writer.finish()?;
        let table = read_table_with_layout(&path, &options, &layout)?;
        prop_assert_eq!((table.rows, &table.layout), (rows, &layout));
        let actual_queries = read_queries(Some(&path), &options, &layout)?.collect::<Result<Vec<_>, _>>()?;
        prop_assert_eq!(actual_queries, queries);
    }

    #[test]
    fn item_round_trips_through_query_text(source in "\\PC{0,8}", features in "[AB1é(),; ]{0,16}") {
        let query = Query::from(Item::new(&source, &features));
        prop_assert_eq!(Item::new(&query.source, &query.features), query.item);
    }
}

proptest! {
    #![proptest_config(create_seeded_config(get_fuzz_case_count()))]

    #[test]
    fn damaged_files_yield_valid_rows_or_an_error(
        contents in select(&SEED_FILES[..]),
        name in select(&["rows", "rows", "rows", "rows.csv", "rows.csv", "rows.xlsx"][..]),
        edits in generate_edits(),
    ) {
        let directory = TempDir::new()?;
        let (path, options) = (directory.path().join(name), ReadOptions::default());
        let mut bytes = contents.as_bytes().to_vec();
        if name.ends_with("xlsx") {
            let mut writer = Writer::create(Some(&path), false, &Layout::standard(TaskSpec::G2P), &[])?;
            writer.write_prediction(&Item::new("ox", "").into(), "o k s", &[])?;
            writer.finish()?;
            bytes = fs::read(&path)?;
        }
        for (offset, deleted_count, inserted) in edits {
            let start = offset.index(bytes.len() + 1);
            bytes.splice(start..bytes.len().min(start + deleted_count), inserted.bytes());
        }
        fs::write(&path, bytes)?;
        if let Ok(table) = read_table(&path, &options) {
            for row in &table.rows {
                prop_assert!(!row.item.source.is_empty() && !row.target.is_empty());
                prop_assert_eq!(row.item.features.is_empty(), !table.layout.task.has_features);
            }
            prop_assert!(find_warnings(&table).iter().all(|warning| table.line_numbers.contains(&warning.line)));
            drop(evaluate_files(&path, &path, &options));
        }
        for layout in [TaskSpec::INFLECTION, TaskSpec::G2P].map(Layout::standard) {
            drop(read_unlabeled(&path, &options, &layout));
            read_queries(Some(&path), &options, &layout).into_iter().flatten().for_each(drop);
        }
    }
}
