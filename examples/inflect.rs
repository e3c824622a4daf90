//! Trains on the sample, and inflects a new word: `cargo run --release --example inflect`

use wordchoir::{Device, Item, Job, Predictor};

fn main() -> wordchoir::Result<()> {
    let job = Job {
        train: vec!["data/inflection-train.tsv".into()],
        settings: vec!["rounds=0".into(), "member.steps=300".into()],
        out: "models/example".into(),
        ..Job::default()
    };
    wordchoir::train(&job, &Device::Cpu, &|_event| ())?;

    let predictor = Predictor::load(&job.out, 0, &Device::Cpu)?;
    for prediction in predictor.predict(&[Item::new("talo", "N;GEN;PL")], 1)? {
        let best = &prediction.answers[0];
        println!("{} ({:.2})", best.target, best.probability);
    }
    Ok(())
}
