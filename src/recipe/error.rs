//! Why a recipe cannot be used.

use super::built_in::list_built_in_names;

/// The reason that a recipe cannot be loaded or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RecipeError {
    /// The name is neither a built-in recipe nor a readable file.
    #[error("{name} is neither a recipe file nor a built-in recipe ({})", list_built_in_names())]
    NotFound {
        /// The name or path that was given.
        name: String,
        /// The error from reading `name` as a file.
        source: std::io::Error,
    },
    /// The recipe is not valid TOML, has an unknown key or an invalid value, or does not support the task.
    #[error("{name}: {cause}")]
    Invalid {
        /// The recipe's name or path, followed by the `--set` overrides that were applied.
        name: String,
        /// A description of the invalid key or value.
        cause: String,
    },
    /// A `--set` override does not have the form `KEY=VALUE`.
    #[error("--set {0}: write KEY=VALUE, as in --set member.hidden=64")]
    MalformedOverride(
        /// The text of the override.
        String,
    ),
    /// The run has related rows, and no member of the recipe can use them.
    #[error("--related needs a neural member, and the recipe has only count-based ones")]
    NoNeuralMember,
    /// One training step would need more memory than the process can allocate.
    #[error(
        "member.batch={batch_size} needs about {required_mib} MiB on these rows, and the memory limit is {limit_mib} MiB; lower member.batch or member.hidden"
    )]
    BatchMemory {
        /// The value of `member.batch`.
        batch_size: usize,
        /// The estimated memory of one step, in MiB.
        required_mib: u64,
        /// The smaller of the physical memory and the address space limit, in MiB.
        limit_mib: u64,
    },
}
