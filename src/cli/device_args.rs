//! The options that select the device and the number of threads.

use std::io::{self, Write};
use std::str::FromStr;

use candle_core::Device;

use crate::device::{GpuError, count_gpus, describe_device, open_backend, open_gpu};

/// The largest value of `--threads`.
pub const MAX_THREAD_COUNT: i64 = 1024;

#[derive(clap::Args, Debug)]
pub struct DeviceArgs {
    /// Worker threads; the results do not depend on it [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_THREAD_COUNT))]
    threads: Option<u16>,
    /// auto, cpu or cuda[:N]. auto takes a GPU if the build and the machine have one that works
    #[arg(long = "device", value_name = "DEVICE", default_value = "auto")]
    pub choice: DeviceChoice,
}

/// The value of `--device`.
#[derive(Clone, Copy, Debug)]
pub enum DeviceChoice {
    Auto,
    Cpu,
    /// Any GPU, or the one with this number.
    Cuda(Option<usize>),
}

impl FromStr for DeviceChoice {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let parse_numbered = || Some(DeviceChoice::Cuda(Some(name.strip_prefix("cuda:")?.parse().ok()?)));
        match name {
            "auto" => Ok(DeviceChoice::Auto),
            "cpu" => Ok(DeviceChoice::Cpu),
            "cuda" => Ok(DeviceChoice::Cuda(None)),
            _ => parse_numbered().ok_or("choose auto, cpu or cuda[:N]"),
        }
    }
}

impl DeviceArgs {
    /// Zero means one thread for each core.
    pub fn get_thread_count(&self) -> usize {
        self.threads.map_or(0, usize::from)
    }
}

impl DeviceChoice {
    /// The ordinal of the GPU, if one is required.
    pub(super) fn get_gpu_ordinal(self) -> Option<usize> {
        if let DeviceChoice::Cuda(ordinal) = self { Some(ordinal.unwrap_or(0)) } else { None }
    }

    /// Opens and checks one device.
    pub fn open_device(self) -> anyhow::Result<Device> {
        Ok(self.open_devices((0, 1), 1)?.swap_remove(0))
    }

    /// Opens and checks from one to `max_count` devices, and names each GPU on standard error.
    /// Unless a GPU's number was given, the machine's GPUs are divided among the shards. `shard` is (index, count).
    pub(super) fn open_devices(self, shard: (usize, usize), max_count: usize) -> anyhow::Result<Vec<Device>> {
        let open = |ordinal| open_gpu(ordinal).and_then(|device| open_backend(&device).map(|_| device));
        select_devices(self, count_gpus, (shard, max_count), open, &mut io::stderr())
    }
}

/// Errors from `log` are ignored, so that they cannot abort a run.
fn select_devices(
    choice: DeviceChoice,
    count_gpus: impl Fn() -> Result<usize, GpuError>,
    ((shard_index, shard_count), max_count): ((usize, usize), usize),
    open: impl Fn(usize) -> Result<Device, GpuError>,
    log: &mut impl Write,
) -> anyhow::Result<Vec<Device>> {
    let list_ordinals = |count: usize| (shard_index % count.max(1)..count).step_by(shard_count).collect();
    let ordinals: Vec<usize> = match choice {
        DeviceChoice::Cpu => Vec::new(),
        DeviceChoice::Cuda(Some(ordinal)) => vec![ordinal],
        DeviceChoice::Cuda(None) => list_ordinals(count_gpus()?.max(1)),
        DeviceChoice::Auto => list_ordinals(count_gpus().unwrap_or_else(|error| {
            if matches!(&error, GpuError::NoDevice(cause) if !cause.contains("CUDA_ERROR_NO_DEVICE")) {
                let _ = writeln!(log, "warning: {error}");
            }
            0
        })),
    };
    let mut devices = Vec::new();
    for ordinal in ordinals {
        match open(ordinal) {
            Ok(device) => {
                let _ = writeln!(log, "using {}", describe_device(&device));
                devices.push(device);
            }
            Err(error) if matches!(choice, DeviceChoice::Auto) => {
                let _ = writeln!(log, "warning: not using cuda:{ordinal}: {error}");
            }
            Err(error) => return Err(error.into()),
        }
        if devices.len() >= max_count {
            break;
        }
    }
    Ok(if devices.is_empty() { vec![Device::Cpu] } else { devices })
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    /// On a machine with three GPUs, returns the numbers of those that were opened, the device count and the log.
    fn select(
        choice: &str,
        range: ((usize, usize), usize),
        broken: &[usize],
    ) -> anyhow::Result<(Vec<usize>, usize, String)> {
        let (opened, mut log) = (RefCell::new(Vec::new()), Vec::new());
        let open = |ordinal| {
            if broken.contains(&ordinal) {
                return Err(GpuError::Failed { ordinal, cause: "its compute capability is 7.0".into() });
            }
            opened.borrow_mut().push(ordinal);
            Ok(Device::Cpu)
        };
        let devices = select_devices(choice.parse().unwrap(), || Ok(3), range, open, &mut log)?;
        Ok((opened.into_inner(), devices.len(), String::from_utf8(log)?))
    }

    #[test]
    fn shards_divide_the_gpus_unless_one_is_named() -> anyhow::Result<()> {
        assert_eq!(select("cuda", ((0, 1), 10), &[])?.0, [0, 1, 2]);
        assert_eq!(select("cuda", ((0, 2), 10), &[])?.0, [0, 2]);
        assert_eq!(select("cuda", ((1, 2), 10), &[])?.0, [1]);
        assert_eq!(select("cuda", ((5, 8), 10), &[])?.0, [2]);
        assert_eq!(select("cuda:1", ((0, 2), 10), &[])?.0, [1]);
        assert_eq!(select("cpu", ((0, 1), 10), &[])?, (vec![], 1, String::new()));
        Ok(())
    }

    #[test]
    fn auto_skips_a_broken_gpu_and_cuda_fails_on_it() -> anyhow::Result<()> {
        assert_eq!(select("auto", ((0, 1), 1), &[0])?.0, [1]);
        let (opened, device_count, log) = select("auto", ((0, 1), 1), &[0, 1, 2])?;
        assert!(opened.is_empty() && device_count == 1 && log.contains("not using cuda:2") && log.contains("7.0"));
        assert!(select("cuda", ((0, 1), 1), &[0]).is_err());
        Ok(())
    }
}
