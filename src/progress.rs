//! The events that a run reports to its caller.

use std::path::Path;
use std::time::Duration;

use crate::history::RoundRecord;
use crate::io::{FileError, UnlabeledList};

/// Receives each [`Event`], from any worker thread.
pub type Observer<'a> = &'a (dyn Fn(Event) + Sync);

/// Something that happened during a run. Work is counted in training rows, or their equivalent in time.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A labeled file was read. The text says how.
    Read(&'a str),
    /// The file of unlabeled items was read.
    Listed {
        /// The file.
        path: &'a Path,
        /// The number of valid items in it.
        items: usize,
        /// The number of invalid entries, which are skipped.
        skipped_count: usize,
        /// The line and the cause of the first invalid entry.
        first_error: Option<&'a FileError>,
    },
    /// The run directory holds an unfinished attempt at this run.
    Resuming,
    /// The run directory holds this run, finished.
    AlreadyFinished,
    /// Some dev items are ignored because they are also training items.
    Overlap {
        /// Their number.
        items: usize,
    },
    /// There is no usable dev file, so training items are held out.
    HeldOut {
        /// Their number, which is 0 if there are too few training items.
        items: usize,
    },
    /// The items for self-training were collected.
    Unlabelled {
        /// Their number. If it is 0, the run has one round.
        items: usize,
    },
    /// Self-training is skipped because the task needs a word list and none was given.
    NoWordList,
    /// More work was planned. The total is the sum of these events.
    Planned {
        /// An estimate of its amount.
        work: u64,
    },
    /// Some planned work was done.
    Worked {
        /// Its amount.
        work: u64,
    },
    /// Some planned work is unnecessary because its result is stored, or because self-training stopped early.
    Skipped {
        /// Its amount.
        work: u64,
    },
    /// A member finished training.
    Trained {
        /// The member's name in the run directory.
        name: &'a str,
        /// Its type and direction.
        description: &'a str,
        /// The number of optimizer steps, which is 0 for a count-based member.
        step_count: usize,
        /// The number of rows in those steps.
        row_count: u64,
        /// The wall time.
        time: Duration,
        /// The floating-point operations of its matrix products on the CPU.
        flop_count: u64,
    },
    /// A member's gradient became NaN or infinite, so the member is discarded.
    Diverged {
        /// The member's name.
        name: &'a str,
        /// Its type and direction.
        description: &'a str,
    },
    /// The GPU ran out of memory, so fewer members train concurrently.
    ConcurrencyReduced {
        /// The new limit.
        member_count: usize,
    },
    /// Some members do not fit on the GPU even alone, so they train on the CPU.
    CpuFallback {
        /// Their number.
        member_count: usize,
    },
    /// The GPU launches each kernel separately, which is slower than replaying a CUDA graph.
    EagerSteps {
        /// Why replay is unavailable.
        cause: &'a str,
    },
    /// Cross-validation begins.
    CrossValidating {
        /// The number of folds.
        fold_count: usize,
    },
    /// A round finished.
    Round(&'a RoundRecord),
    /// The ensemble labeled items for the next round.
    Labelled {
        /// The number of items labeled.
        sampled: usize,
        /// The number of those that the next round trains on.
        kept: usize,
    },
    /// Those labels would teach the members too little, so no further round runs.
    StoppedEarly {
        /// The number of labels with which an average member disagrees.
        correction_count: f64,
        /// The number that the recipe requires.
        min_correction_count: f64,
    },
}

impl<'a> Event<'a> {
    /// Returns the [`Event::Listed`] for `list`, which was read from `path`.
    pub(crate) fn from_list(path: &'a Path, list: &'a UnlabeledList) -> Self {
        let UnlabeledList { queries, skipped_count, first_error } = list;
        Self::Listed { path, items: queries.len(), skipped_count: *skipped_count, first_error: first_error.as_ref() }
    }
}
