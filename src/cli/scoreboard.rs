//! A suite's table: a row for each language, and the mean over the languages of each recipe and size.

use std::io::{self, Write};

use statrs::statistics::Statistics;

use crate::commands::suite::{Outcome, Trial};

const FIGURES: [&str; 10] =
    ["member", "vote", "weighted", "crossed", "searched", "test", "dev", "seconds", "best", "p"];
const LABELS: [&str; 3] = ["recipe", "size", "language"];

type Figures = [Option<f64>; FIGURES.len()];

/// `rows` are ordered by recipe, size, language and seed, and every language has the same seeds.
pub fn write_table(out: &mut impl Write, rows: &[(&Trial, Option<Outcome>)]) -> io::Result<()> {
    let shows_error_rate = rows
        .iter()
        .flat_map(|(_, outcome)| outcome)
        .flat_map(|outcome| &outcome.test)
        .any(|(scores, _)| scores.wer.is_some());
    let mut lines = vec![LABELS.into_iter().chain(FIGURES).map(String::from).collect::<Vec<_>>()];
    let mut seed_count = 1;
    for group in rows.chunk_by(|(a, _), (b, _)| (&a.recipe, &a.size) == (&b.recipe, &b.size)) {
        let (first_trial, _) = group[0];
        let mut push_line = |language: &str, figures_by_seed: &[Figures]| {
            let labels = [&first_trial.recipe, &first_trial.size, language].map(String::from);
            let cells = (0..FIGURES.len()).map(|column| format_figure(figures_by_seed, column));
            lines.push(labels.into_iter().chain(cells).collect());
        };
        seed_count = group.iter().take_while(|(trial, _)| trial.language == first_trial.language).count();
        let list_trial_figures = |(_, outcome): &(_, Option<Outcome>)| {
            outcome.as_ref().map(|outcome| list_figures(outcome, shows_error_rate)).unwrap_or_default()
        };
        let figures: Vec<Figures> = group.iter().map(list_trial_figures).collect();
        for (trials, figures_by_seed) in group.chunks(seed_count).zip(figures.chunks(seed_count)) {
            push_line(&trials[0].0.language, figures_by_seed);
        }
        let compute_seed_mean = |seed_index: usize| -> Figures {
            std::array::from_fn(|column| {
                let values = collect_column(figures.iter().skip(seed_index).step_by(seed_count), column);
                values.filter(|_| FIGURES[column] != "p").map(Statistics::mean)
            })
        };
        push_line("mean", &(0..seed_count).map(compute_seed_mean).collect::<Vec<_>>());
    }

    let measure = if shows_error_rate { "Word error rate" } else { "Accuracy" };
    writeln!(out, "{measure} (%). From member to searched: the first round on the test rows. Test: the finished run.")?;
    if seed_count > 1 {
        writeln!(out, "Each figure is the mean over {seed_count} seeds, and ± is their standard deviation.")?;
    }
    writeln!(out)?;
    let measure_width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..lines[0].len()).map(measure_width).collect();
    for line in &lines {
        let pad_cell = |(column, (cell, &width))| {
            if column < LABELS.len() { format!("{cell:<width$}") } else { format!("{cell:>width$}") }
        };
        writeln!(out, "| {} |", line.iter().zip(&widths).enumerate().map(pad_cell).collect::<Vec<_>>().join(" | "))?;
    }
    Ok(())
}

/// `None` if any of `figures` lacks a value in `column`, so that no mean is over only some trials.
fn collect_column<'a>(figures: impl IntoIterator<Item = &'a Figures>, column: usize) -> Option<Vec<f64>> {
    figures.into_iter().map(|figures| figures[column]).collect()
}

/// The mean over the seeds, with the sample standard deviation for the finished run's scores.
fn format_figure(figures_by_seed: &[Figures], column: usize) -> String {
    match (collect_column(figures_by_seed, column).as_deref(), FIGURES[column]) {
        (Some([value]), _) => format!("{value:.2}"),
        (None, _) | (_, "p") => "-".into(),
        (Some(values), "test" | "dev") => format!("{:.2} ± {:.2}", values.mean(), values.std_dev()),
        (Some(values), _) => format!("{:.2}", values.mean()),
    }
}

fn list_figures(outcome: &Outcome, shows_error_rate: bool) -> Figures {
    let to_measure = |accuracy: f64| if shows_error_rate { 100.0 - accuracy } else { accuracy };
    let test_figures = outcome.test.as_ref().map(|(scores, stages)| {
        [stages.mean_member, stages.vote, stages.weighted_vote, stages.cross_scored, stages.searched, scores.accuracy]
            .map(to_measure)
            .map(Some)
    });
    let [member, vote, weighted, crossed, searched, test] = test_figures.unwrap_or_default();
    let (best, p) = outcome
        .test
        .as_ref()
        .map(|(_, stages)| (stages.best_member.map(to_measure), stages.vote_p))
        .unwrap_or_default();
    [member, vote, weighted, crossed, searched, test, outcome.expected.map(to_measure), outcome.seconds, best, p]
}
