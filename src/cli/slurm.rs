//! A Slurm array script for the trials of a suite that are not done.

use std::io::{self, Write};

use super::shell;
use crate::commands::suite::Trial;

/// Slurm's default limit on an array index. With more trials than this, a task runs several.
const MAX_TASK_COUNT: usize = 1000;

pub fn write_script(
    out: &mut impl Write,
    trials: &[Trial],
    core_count: usize,
    gpu_ordinal: Option<usize>,
) -> anyhow::Result<()> {
    anyhow::ensure!(
        gpu_ordinal.unwrap_or(0) == 0,
        "Slurm chooses each task's GPU, so give --device cuda with no number"
    );
    let task_count = trials.len().min(MAX_TASK_COUNT);
    let is_pending =
        |task: &usize| trials.iter().skip(task - 1).step_by(task_count).any(|trial| trial.read_outcome().is_none());
    let pending_tasks: Vec<usize> = (1..=task_count).filter(is_pending).collect();
    anyhow::ensure!(!pending_tasks.is_empty(), "every trial is done. Leave out --slurm to see the table");
    writeln!(io::stderr(), "{} of {task_count} tasks are left to do. Give this script to sbatch", pending_tasks.len())?;

    let format_range =
        |run: &[usize]| if run.len() == 1 { run[0].to_string() } else { format!("{}-{}", run[0], run[run.len() - 1]) };
    let array = pending_tasks.chunk_by(|a, b| a + 1 == *b).map(format_range).collect::<Vec<_>>().join(",");
    let gres = if gpu_ordinal.is_some() { "#SBATCH --gres=gpu:1\n" } else { "" };
    let directory = shell::quote_command([std::env::current_dir()?]);
    let command = shell::quote_command(std::env::args_os().filter(|word| word != "--slurm"));
    Ok(writeln!(
        out,
        "#!/bin/sh
#SBATCH --job-name=wordchoir
#SBATCH --array={array}
#SBATCH --cpus-per-task={core_count}
{gres}#SBATCH --requeue
cd {directory} || exit
exec {command} --shard \"$SLURM_ARRAY_TASK_ID/{task_count}\""
    )?)
}
