//! Data augmentation: unlabeled items for self-training, hallucinated stems, and the rows of related languages.

mod copy_unseen;
mod hallucinate;
mod paradigms;
mod recombine;
mod related;
mod splice;
mod transliterate;
mod unlabeled;
mod word_classes;

pub use copy_unseen::prepare_string_examples;
pub use hallucinate::Hallucinator;
pub use paradigms::{Paradigms, has_partial_paradigms};
pub use recombine::recombine;
pub use related::prepare_related_rows;
pub use splice::Splicer;
pub use unlabeled::{filter_new_items, select_items_to_label};
pub use word_classes::get_part_of_speech;
