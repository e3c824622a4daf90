//! Rejects a batch size that cannot fit in memory, since a failed allocation aborts the process.

use std::fs;

use super::Recipe;
use super::RecipeError;
use crate::task::Row;

/// Fails if one training step of a member on `rows` needs more memory than this process can have.
pub fn check_batch_memory(recipe: &Recipe, rows: &[Row]) -> Result<(), RecipeError> {
    let count_symbols =
        |row: &Row| row.item.source.chars().count() + recipe.task.target_tokenizer.split(&row.target).len();
    let symbols_per_row = rows.iter().map(count_symbols).sum::<usize>() / rows.len().max(1);
    let Some(limit_bytes) = read_memory_limit() else { return Ok(()) };
    for member in &recipe.members {
        let required_bytes = member.estimate_step_bytes(symbols_per_row);
        if required_bytes > limit_bytes {
            let (required_mib, limit_mib) = (required_bytes >> 20, limit_bytes >> 20);
            return Err(RecipeError::BatchMemory { batch_size: member.get_batch_size(), required_mib, limit_mib });
        }
    }
    Ok(())
}

/// The smaller of the address space limit and the physical memory, in bytes. `None` without Linux's `/proc`.
fn read_memory_limit() -> Option<u64> {
    let read_number = |path: &str, label: &str| {
        let text = fs::read_to_string(path).ok()?;
        text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse::<u64>().ok()
    };
    let physical_bytes = read_number("/proc/meminfo", "MemTotal:").map(|kib| kib << 10);
    physical_bytes.into_iter().chain(read_number("/proc/self/limits", "Max address space")).min()
}
