//! The list of member types. Everything else about a type is in its own file.

use serde::Serialize;
use serde::de::Error;
use toml::Table;

use super::member_type::{MemberType, TypeKeys};
use super::{attention, lattice, monotonic, pair_ngram, rules, tagger, transformer};

/// Defines [`Architecture`] from lines of the form `"value of the type key" => Variant(Settings)`.
macro_rules! define_architectures {
    ($($name:literal => $variant:ident($settings:ty),)+) => {
        /// A member type with its settings.
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(untagged)]
        pub enum Architecture {
            $($variant($settings),)+
        }

        impl Architecture {
            /// The name and the recipe keys of every type.
            pub fn list_types() -> Vec<(&'static str, TypeKeys)> {
                vec![$(($name, <$settings>::get_keys())),+]
            }

            /// Reads the settings of the type `name` from a member's flat table of recipe keys.
            pub fn from_table(name: &str, table: Table) -> Result<Self, toml::de::Error> {
                match name {
                    $($name => table.try_into().map(Self::$variant),)+
                    _ => Err(Error::unknown_variant(name, &[$($name),+])),
                }
            }

            /// The value of the recipe key `type`.
            pub fn get_name(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $name,)+
                }
            }

            pub(super) fn as_member_type(&self) -> &dyn MemberType {
                match self {
                    $(Self::$variant(settings) => settings,)+
                }
            }
        }
    };
}

define_architectures! {
    "attention" => Attention(attention::AttentionSettings),
    "monotonic" => Monotonic(monotonic::MonotonicSettings),
    "lattice" => Lattice(lattice::LatticeSettings),
    "transformer" => Transformer(transformer::TransformerSettings),
    "tagger" => Tagger(tagger::TaggerSettings),
    "pair-ngram" => PairNgram(pair_ngram::PairNgramSettings),
    "rules" => Rules(rules::RulesSettings),
}
