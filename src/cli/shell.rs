//! Commands for the user to paste into a shell.

use std::ffi::OsStr;

/// Joins `arguments` into one line, quoting each that a shell would otherwise interpret.
pub fn quote_command<W: AsRef<OsStr>>(arguments: impl IntoIterator<Item = W>) -> String {
    let arguments: Vec<String> =
        arguments.into_iter().map(|argument| argument.as_ref().to_string_lossy().into_owned()).collect();
    // Quoting fails only on a NUL, which no argument can hold.
    shlex::try_join(arguments.iter().map(String::as_str)).unwrap_or_default()
}
