//! What the caller knows about a file before it is read.

use crate::io::layout::Layout;
use crate::io::options::ReadOptions;
use crate::io::schema::ReadMode;
use crate::task::TaskSpec;

/// The inputs to detection other than the file's contents.
pub struct Hints {
    pub options: ReadOptions,
    /// The layout of a related file. It fixes the task, and breaks ties between column orders.
    pub reference_layout: Option<Layout>,
    pub mode: ReadMode,
}

impl Hints {
    /// Returns the task that the caller specified, if any.
    pub fn get_expected_task(&self) -> Option<TaskSpec> {
        self.reference_layout.as_ref().map(|layout| layout.task).or(self.options.task)
    }

    /// Returns these hints for `task`, without a reference layout.
    pub fn with_task(&self, task: TaskSpec) -> Self {
        Self {
            options: ReadOptions { task: Some(task), ..self.options.clone() },
            reference_layout: None,
            mode: self.mode,
        }
    }

    /// Whether the expected task has features. False if no task is specified.
    pub fn expects_features(&self) -> bool {
        self.get_expected_task().is_some_and(|task| task.has_features)
    }

    /// Whether the expected task has no features. False if no task is specified.
    pub fn excludes_features(&self) -> bool {
        self.get_expected_task().is_some_and(|task| !task.has_features)
    }

    /// Whether the expected task has neither features nor phones, so that text which resembles them is not evidence.
    pub fn expects_plain_text(&self) -> bool {
        self.get_expected_task().is_some_and(TaskSpec::is_plain_text)
    }

    /// Whether the file is input to a task without features, so that a line may be a source alone.
    pub fn is_word_list(&self) -> bool {
        !self.is_gold() && self.reference_layout.is_some() && self.excludes_features()
    }

    pub fn is_gold(&self) -> bool {
        self.mode == ReadMode::Gold
    }
}
