//! Writes a file so that it appears complete or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::path::Path;

/// The name prefix of a file that is still being written.
pub const PARTIAL_PREFIX: &str = ".wordchoir-partial-";

/// Copies `contents` to a temporary file in `staging_directory`, then renames that to `path`.
///
/// The temporary name is derived from `path`, so a rerun removes what a killed process left behind.
/// Without `permissions`, the file gets those of any new file.
pub fn write_atomically(
    path: &Path,
    staging_directory: &Path,
    mut contents: impl Read,
    permissions: Option<Permissions>,
) -> io::Result<()> {
    let relative_path = path.strip_prefix(staging_directory).unwrap_or(path);
    let name = format!("{PARTIAL_PREFIX}{:08x}", crc32fast::hash(relative_path.as_os_str().as_encoded_bytes()));
    let partial_path = staging_directory.join(name);
    let _ = fs::remove_file(&partial_path);
    let mut partial = File::create_new(&partial_path)?;
    let result = permissions
        .map_or(Ok(()), |permissions| partial.set_permissions(permissions))
        .and_then(|()| io::copy(&mut contents, &mut partial))
        .and_then(|_| partial.sync_all())
        .and_then(|()| fs::rename(&partial_path, path));
    result.inspect_err(|_| drop(fs::remove_file(&partial_path)))
}

#[test]
fn a_rerun_removes_the_partial_file_of_an_interrupted_write() {
    struct PanickingReader;
    impl Read for PanickingReader {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            panic!("simulated interruption")
        }
    }
    let directory = tempfile::tempdir().unwrap();
    let (directory, path) = (directory.path(), directory.path().join("output"));
    assert!(std::panic::catch_unwind(|| write_atomically(&path, directory, PanickingReader, None)).is_err());
    assert!(!path.exists() && fs::read_dir(directory).unwrap().count() == 1);
    write_atomically(&path, directory, &b"complete"[..], None).unwrap();
    assert!(fs::read(&path).unwrap() == b"complete" && fs::read_dir(directory).unwrap().count() == 1);
}
