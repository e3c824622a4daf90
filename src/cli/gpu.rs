//! `wordchoir gpu`

use std::io::{self, Write};

use crate::device::{CheckScope, TOLERANCE, compare_with_cpu, describe_device, open_driver, open_gpu};
use crate::nn::gpu::Gpu;

#[derive(clap::Args, Debug)]
#[command(after_help = "Example:\n  wordchoir gpu")]
pub struct Args {
    /// Which GPU, counted from 0
    #[arg(value_name = "N", default_value_t = 0)]
    ordinal: usize,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let (device, mut out) = (open_gpu(args.ordinal)?, io::stdout().lock());
    let driver = open_driver(&device, args.ordinal)?;
    let gpu = Gpu::new(driver.clone());
    let comparisons = compare_with_cpu(driver, &gpu, CheckScope::Full)?;
    writeln!(
        out,
        "{}: the largest differences from the CPU; the tolerance is {TOLERANCE:.0e}",
        describe_device(&device)
    )?;
    writeln!(out, "{:<20}{:>9}{:>10}  replay", "member", "training", "decoding")?;
    for comparison in &comparisons {
        let replay = if comparison.is_replay_exact { "exact" } else { "off" };
        let verdict = if comparison.is_within_tolerance() { "ok" } else { "WRONG" };
        writeln!(
            out,
            "{:<20}{:>9.1e}{:>10.1e}  {replay:<8} {verdict}",
            comparison.name, comparison.training, comparison.decoding
        )?;
    }
    if let Some(cause) = gpu.get_replay_failure() {
        writeln!(io::stderr(), "warning: this GPU will run without CUDA graphs, which is slower: {cause}")?;
    }
    anyhow::ensure!(
        comparisons.iter().all(|comparison| comparison.is_within_tolerance()),
        "this GPU cannot be used; give --device cpu"
    );
    Ok(())
}
