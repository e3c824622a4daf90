//! Shows a run's progress on standard error: log lines, and on a terminal a progress bar below them.

use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressStyle};

use crate::eval::format_percentage;
use crate::progress::{Event, Observer};

/// Calls `run` with an observer that shows each event, and clears the bar afterwards.
pub fn show_progress<T>(run: impl FnOnce(Observer) -> T) -> T {
    let bar = create_progress_bar();
    let result = run(&|event| match event {
        Event::Planned { work } => bar.set_length(bar.length().unwrap_or(0) + work),
        Event::Worked { work } => bar.inc(work),
        Event::Skipped { work } => bar.dec_length(work),
        event => format_event(event).iter().for_each(|line| log_line(&bar, line)),
    });
    bar.finish_and_clear();
    result
}

pub(super) fn create_progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {elapsed} so far, about {eta} left")
        .expect("the template is valid");
    ProgressBar::no_length().with_style(style)
}

/// Writes `line` above `bar`. A failure to write the log must not abort the run.
pub(super) fn log_line(bar: &ProgressBar, line: &str) {
    drop(bar.suspend(|| writeln!(io::stderr(), "{line}")));
}

/// An observer for a command that has no progress bar.
pub fn log_event(event: Event) {
    drop(format_event(event).map(|line| writeln!(io::stderr(), "{line}")));
}

pub(super) fn format_event(event: Event) -> Option<String> {
    Some(match event {
        Event::Read(description) => description.into(),
        Event::Resuming => "resuming: the members that are already trained are kept".into(),
        Event::AlreadyFinished => "this run is already finished".into(),
        Event::Overlap { items } => format!("{items} dev items are ignored, since they are in training too"),
        Event::Listed { path, items, skipped_count, first_error } => {
            let format_skipped = |error| format!("; invalid entries skipped: {skipped_count}. The first is {error}");
            format!(
                "{}: {items} items without answers{}",
                path.display(),
                first_error.map_or(String::new(), format_skipped)
            )
        }
        Event::HeldOut { items: 0 } => "no item is held out as dev, so the accuracy cannot be estimated".into(),
        Event::HeldOut { items } => format!("{items} training items are held out as dev, and learned from at the end"),
        Event::Unlabelled { items: 0 } => {
            "will not self-train: every item has a gold answer, or a symbol that training lacks".into()
        }
        Event::Unlabelled { items } => format!("{items} unlabelled items to learn from"),
        Event::NoWordList => "will not self-train: that takes a word list, given with --unlabeled".into(),
        Event::Trained { name, description, step_count: 0, time, .. } => {
            format!("member {name} ({description}): counted in {:.1} s", time.as_secs_f64())
        }
        Event::Trained { name, description, step_count, row_count, time, flop_count } => {
            let seconds = time.as_secs_f64();
            let (row_rate, flop_rate) = (row_count as f64 / seconds, flop_count as f64 / 1e9 / seconds);
            let flop_rate = if flop_count > 0 { format!(", {flop_rate:.0} GFLOP/s") } else { String::new() };
            format!(
                "member {name} ({description}): {step_count} steps in {seconds:.1} s, {row_rate:.0} rows/s{flop_rate}"
            )
        }
        Event::Diverged { name, description } => {
            format!("warning: member {name} ({description}) is left out: its gradient became NaN or infinite")
        }
        Event::ConcurrencyReduced { member_count } => {
            format!("the GPU is out of memory, so members now train {member_count} at a time")
        }
        Event::CrossValidating { fold_count } => {
            format!("cross-validating on {fold_count} folds, to estimate accuracy and confidence")
        }
        Event::CpuFallback { member_count } => {
            format!("warning: the GPU is out of memory, so {member_count} of the members train on the CPU")
        }
        Event::EagerSteps { cause } => format!("warning: training without CUDA graphs, which is slower: {cause}"),
        Event::Round(round) => format!(
            "round {}: mean member {}, ensemble {} ({} chosen)",
            round.round,
            format_percentage(round.mean_member),
            format_percentage(round.expected),
            round.mask.len()
        ),
        Event::Labelled { sampled, kept } => {
            format!("labelled {sampled} items, and kept the {kept} that the ensemble agrees on most")
        }
        Event::StoppedEarly { correction_count, min_correction_count } => format!(
            "self-training stops: the labels correct {correction_count:.1} predictions of an average member, \
            and labelling.fewest_corrections requires {min_correction_count:.1}"
        ),
        _ => return None,
    })
}
