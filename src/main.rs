//! The `wordchoir` command.

/// Decoding allocates and frees megabytes at a time, which the system allocator would return to the kernel each time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    let (name, value) = wordchoir::cli::GPU_QUEUE_VARIABLE;
    if cfg!(feature = "cuda") && std::env::var_os(name).is_none() {
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var(name, value) };
    }
    wordchoir::cli::run_command_line(std::env::args_os()).into()
}
