//! The records on disk, and their conversion to and from the types that the program works with.
//!
//! A released record never changes, except to gain an optional field. Any other change needs a new format version.
//! Format 2 changed only the manifest and added files, so the other records serve both formats.
//! Recipes and member settings are stored under their recipe keys, which are part of the user interface.

pub mod calibration;
pub mod rounds;
pub mod rows;
pub mod v1;
pub mod v2;

/// The format that this version writes. It reads every format up to this one.
pub const FORMAT: u32 = 2;

/// Defines a stored copy of a fieldless enum, with conversions in both directions.
macro_rules! define_stored_enum {
    ($record:ident, $domain:ty, [$($variant:ident = $name:literal),*]) => {
        #[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
        pub enum $record {
            $(#[serde(rename = $name)] $variant),*
        }

        impl From<$domain> for $record {
            fn from(value: $domain) -> Self {
                match value { $(<$domain>::$variant => Self::$variant),* }
            }
        }

        impl From<$record> for $domain {
            fn from(record: $record) -> Self {
                match record { $($record::$variant => Self::$variant),* }
            }
        }
    };
}
use define_stored_enum;

/// Converts each element.
pub fn convert_all<T: Into<U>, U>(values: impl IntoIterator<Item = T>) -> Vec<U> {
    values.into_iter().map(Into::into).collect()
}
