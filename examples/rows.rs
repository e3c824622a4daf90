//! Trains, evaluates and fills a paradigm from rows in memory: `cargo run --release --example rows`

use wordchoir::eval::{EvaluateOptions, evaluate};
use wordchoir::{Device, Job, MemoryTable, Model, ReadOptions};

fn create_table(verbs: &[&str]) -> MemoryTable {
    let cells = [("ed", "V;PST"), ("s", "V;PRS;3;SG"), ("ing", "V;PROG")];
    MemoryTable::new(verbs.iter().flat_map(|&verb| {
        cells.map(|(ending, features)| [verb.to_owned(), format!("{verb}{ending}"), features.to_owned()])
    }))
}

fn main() -> wordchoir::Result<()> {
    let mut reading = ReadOptions::default();
    let job = Job {
        train: vec![reading.add_table("train", create_table(&["walk", "jump", "kick", "lift", "melt", "pull"]))],
        reading,
        config: Some("single".into()),
        settings: vec!["member.type=rules".into()],
        out: "models/example-rows".into(),
        ..Job::default()
    };
    wordchoir::train(&job, &Device::Cpu, &|_event| ())?;
    let model = Model::load(&job.out, 0, &Device::Cpu)?;

    let gold = create_table(&["talk", "pump"]);
    let predicted = model.predict_rows(&gold.clone().into(), 1)?;
    let predicted = MemoryTable::new(predicted.into_iter().map(|row| [row.source, row.target, row.features]));
    let mut options = EvaluateOptions::default();
    options.gold = options.reading.add_table("gold", gold);
    options.predicted = options.reading.add_table("predicted", predicted);
    println!("accuracy: {}", evaluate(&options)?.scores.accuracy);

    for row in model.fill(&MemoryTable::new([["pick", "", "V"]]).into(), &|_event| ())? {
        println!("{}\t{}\t{}", row.target, row.features, row.get_origin());
    }
    Ok(())
}
