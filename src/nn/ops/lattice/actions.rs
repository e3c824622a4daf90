//! The numbering of edit actions.

use crate::dataset::END;

/// How actions are numbered: an insertion of each symbol, a substitution by each, delete, and copy.
#[derive(Clone, Copy, Debug)]
pub struct Actions {
    /// The size of the target alphabet.
    pub symbol_count: usize,
    /// Whether source symbols are target symbols too.
    pub can_copy: bool,
}

impl Actions {
    pub fn count(self) -> usize {
        2 * self.symbol_count + 2
    }

    pub fn insert(self, symbol: u32) -> usize {
        symbol as usize
    }

    pub fn substitute(self, symbol: u32) -> usize {
        self.symbol_count + symbol as usize
    }

    pub fn delete(self) -> usize {
        2 * self.symbol_count
    }

    pub fn copy(self) -> usize {
        2 * self.symbol_count + 1
    }

    /// Sets the entry of each invalid action to `mask_value`. At the end of the source only insertions are valid, and
    /// only there may the target end.
    pub fn mask_invalid(self, values: &mut [f32], is_at_end: bool, mask_value: f32) {
        if is_at_end {
            values[self.symbol_count..].fill(mask_value);
            return;
        }
        values[self.insert(END)] = mask_value;
        values[self.substitute(END)] = mask_value;
        if !self.can_copy {
            values[self.copy()] = mask_value;
        }
    }
}
