//! `wordchoir suite`

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;
use candle_core::Device;
use indicatif::{ProgressBar, ProgressFinish};
use rayon::ThreadPool;

use super::job_args::{JobArgs, SeedArgs};
use super::progress::{create_progress_bar, format_event, log_line, show_progress};
use super::{scoreboard, slurm};
use crate::commands::suite::{
    Outcome, Suite, Trial, TrialFilter, count_concurrent_trials, list_built_in_names, run_on_devices,
};
use crate::error::Result;
use crate::nn::create_worker_pool;
use crate::progress::{Event, Observer};
use crate::selftrain::Job;

#[derive(clap::Args, Debug)]
#[command(after_help = "Examples:
  wordchoir suite conll2017 --data conll2017 --out runs --sizes low
  wordchoir suite transfer2019 --data 2019 --out runs --seeds 1,2,3
  wordchoir suite g2p2020 --data 2020 --out runs --threads 4 --slurm | sbatch")]
pub struct Args {
    #[arg(help = format!("A suite file, or a built-in suite: {}", list_built_in_names()))]
    config: String,
    /// The shared task's directory, or the directory that holds it
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// For the runs, the predictions and the scores
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Do only every Nth trial. Count I from 0 or from 1
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = parse_shard)]
    shard: (usize, usize),
    /// Run nothing, and print a Slurm array script for the trials that are not done. Each task gets --threads cores, or 2
    #[arg(long, conflicts_with = "shard")]
    slurm: bool,
    /// Only these of the suite's languages
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    languages: Vec<String>,
    /// Only these of its sizes
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    sizes: Vec<String>,
    /// Only these of its recipes
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    recipes: Vec<String>,
    /// Repeat each trial with each of these seeds, and show the mean and the standard deviation
    #[arg(long, value_name = "N,...", value_delimiter = ',', conflicts_with = "seed")]
    seeds: Vec<u64>,
    #[command(flatten)]
    seed: SeedArgs,
    #[command(flatten)]
    job: JobArgs,
}

fn parse_shard(text: &str) -> std::result::Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    numbers.filter(|&(index, count)| count > 0 && index <= count).ok_or("write I/N with I at most N, as in 3/10")
}

pub fn run(args: Args) -> anyhow::Result<()> {
    ensure!(HashSet::<&u64>::from_iter(&args.seeds).len() == args.seeds.len(), "--seeds lists a seed more than once");
    let base = Job { seed: args.seed.seed, ..args.job.create_job(args.out)? };
    let filter = TrialFilter { languages: args.languages, sizes: args.sizes, recipes: args.recipes };
    let trials = Suite::load(&args.config)?.list_trials(&args.data, &filter, &args.seeds, &base)?;
    if args.slurm {
        let core_count = if base.threads == 0 { 2 } else { base.threads };
        return slurm::write_script(
            &mut io::stdout().lock(),
            &trials,
            core_count,
            args.job.device.choice.get_gpu_ordinal(),
        );
    }
    // Shard N and shard 0 are the same one.
    let (shard_number, shard_count) = args.shard;
    let shard_index = (shard_number + shard_count - 1) % shard_count;
    let indices: Vec<usize> = (shard_index..trials.len()).step_by(shard_count).collect();
    let devices = args.job.device.choice.open_devices((shard_index, shard_count), indices.len())?;
    let workers = Arc::new(create_worker_pool(base.threads)?);
    let trials_per_device = count_concurrent_trials(devices[0].is_cuda(), workers.current_num_threads());
    let is_concurrent = trials_per_device > 1 && indices.len() > 1;
    let bar = is_concurrent.then(|| create_progress_bar().with_finish(ProgressFinish::AndClear));
    bar.iter().for_each(|bar| bar.set_length(indices.len() as u64));
    let mut results = run_on_devices(&indices, &devices, trials_per_device, |index, device| {
        run_trial(&trials, index, (device, &workers), bar.as_ref())
    });
    drop(bar);
    let failure_count = results.values().filter(|result| result.is_err()).count();
    // Other shards' outcomes are read last, so that as many as possible have finished.
    let get_outcome =
        |(index, trial)| (trial, results.remove(&index).map_or_else(|| Trial::read_outcome(trial), Result::ok));
    let rows: Vec<_> = trials.iter().enumerate().map(get_outcome).collect();
    scoreboard::write_table(&mut io::stdout().lock(), &rows)?;
    ensure!(
        failure_count == 0,
        "{failure_count} of {} trials failed, as shown above. Runs with other settings need another --out",
        trials.len()
    );
    Ok(())
}

/// Concurrent trials share `suite_bar`, which counts the finished ones, and each of their lines starts with the trial's number.
fn run_trial(
    trials: &[Trial],
    index: usize,
    (device, workers): (&Device, &Arc<ThreadPool>),
    suite_bar: Option<&ProgressBar>,
) -> Result<Outcome> {
    let (trial, number) = (&trials[index], index + 1);
    let prefix = suite_bar.map_or(String::new(), |_| format!("trial {number}: "));
    let log = |line: String| log_line(suite_bar.unwrap_or(&ProgressBar::hidden()), &line);
    log(format!("trial {number} of {}: {}", trials.len(), trial.job.out.display()));
    let run = |observe: Observer| {
        trial.run(device, workers, &|event| {
            if !matches!(event, Event::Trained { .. }) {
                observe(event);
            }
        })
    };
    let result = match suite_bar {
        Some(_) => run(&|event| format_event(event).into_iter().for_each(|line| log(format!("{prefix}{line}")))),
        None => show_progress(run),
    };
    suite_bar.inspect(|bar| bar.inc(1));
    result.inspect_err(|error| {
        let causes: Vec<String> = anyhow::Chain::new(error).map(ToString::to_string).collect();
        log(format!("{prefix}error: {}", causes.join(": ")));
    })
}
