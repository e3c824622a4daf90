//! Keeps a run's files no more readable than the files that its rows came from.

use std::fs::Permissions;
use std::path::Path;

/// The permission bits that all regular files among `paths` share, plus read and write for the owner.
/// Returns `None` if everyone can read all of them, so that the umask alone applies.
#[cfg(unix)]
pub fn read_common_permissions(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Option<Permissions> {
    use std::os::unix::fs::PermissionsExt;

    let files = paths.into_iter().filter_map(|path| path.as_ref().metadata().ok()).filter(|file| file.is_file());
    let mode = files.fold(0o644, |mode, file| mode & file.permissions().mode()) | 0o600;
    (mode != 0o644).then(|| Permissions::from_mode(mode))
}

/// On other platforms a new file inherits its directory's access control list.
#[cfg(not(unix))]
pub fn read_common_permissions(_: impl IntoIterator<Item = impl AsRef<Path>>) -> Option<Permissions> {
    None
}
