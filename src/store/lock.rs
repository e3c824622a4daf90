//! Gives one process exclusive write access to a run directory.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;

use super::RunDirectory;
use super::error::{Result, StoreError};
use super::file_names::MANIFEST;
use crate::atomic_file::PARTIAL_PREFIX;

const LOCK: &str = ".lock";

/// Locks `directory`, which must be new, empty or a run's, and removes the partial files of an interrupted writer.
pub fn lock_directory(directory: &Path) -> Result<File> {
    let list_names = || fs::read_dir(directory)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>();
    let is_partial = |name: &OsString| name.to_string_lossy().starts_with(PARTIAL_PREFIX);
    if directory.is_file() {
        return Err(StoreError::Occupied(directory.into()));
    }
    let names = fs::create_dir_all(directory).and_then(|()| list_names()).map_err(StoreError::writing(directory))?;
    if names.iter().any(|name| name == MANIFEST) {
        RunDirectory::open(directory)?;
    } else if names.iter().any(|name| name != LOCK && !is_partial(name)) {
        return Err(StoreError::Occupied(directory.into()));
    }
    let lock = File::create(directory.join(LOCK)).map_err(StoreError::writing(&directory.join(LOCK)))?;
    check_lock_result(lock.try_lock(), directory)?;
    let remove_partial_files = |names: Vec<OsString>| {
        names.into_iter().filter(is_partial).try_for_each(|name| fs::remove_file(directory.join(name)))
    };
    list_names().and_then(remove_partial_files).map_err(StoreError::writing(directory))?;
    Ok(lock)
}

/// On a file system without locks, the run proceeds unlocked.
fn check_lock_result(result: std::result::Result<(), TryLockError>, directory: &Path) -> Result<()> {
    match result {
        Err(TryLockError::WouldBlock) => Err(StoreError::Busy(directory.into())),
        Err(TryLockError::Error(error)) if error.kind() != ErrorKind::Unsupported => {
            Err(StoreError::writing(&directory.join(LOCK))(error))
        }
        _ => Ok(()),
    }
}

#[cfg(target_os = "linux")]
#[test]
fn only_a_file_system_without_locks_is_used_unlocked() {
    const ENOSYS: i32 = 38;
    const EIO: i32 = 5;
    let check_error =
        |code| check_lock_result(Err(TryLockError::Error(io::Error::from_raw_os_error(code))), Path::new("run"));
    assert!(check_error(ENOSYS).is_ok() && check_error(EIO).is_err());
}
