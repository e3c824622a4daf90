//! Seeded random number generators. Each purpose has its own stream, so no result depends on the order of work.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seed(pub u64);

/// The purpose of a generator. Stored runs depend on these numbers, so they never change.
#[derive(Clone, Copy)]
pub enum RngStream {
    Split = 0,
    Unlabeled = 1,
    Member = 2,
    Search = 3,
    Labeling = 4,
    Refit = 5,
    Relabeled = 6,
    Dispute = 7,
    Sample = 8,
    CrossValidation = 9,
    Related = 10,
    Completion = 11,
}

impl Seed {
    /// `index` distinguishes the generators of one stream, such as those of each member or round.
    pub fn create_rng(self, stream: RngStream, index: usize) -> ChaCha8Rng {
        let mut rng = ChaCha8Rng::seed_from_u64(self.0);
        rng.set_stream((stream as u64) << 32 | index as u64);
        rng
    }
}

/// The expected values are those of version 0.4.0.
#[test]
fn streams_are_stable_across_versions() {
    use RngStream::*;
    use rand::RngExt;

    let streams = [Split, Unlabeled, Member, Search, Labeling, Refit, Relabeled, Dispute, Sample];
    assert_eq!(
        streams.map(|stream| Seed(1).create_rng(stream, 2).random::<u16>()),
        [30006, 50647, 16481, 33076, 35994, 31168, 51440, 571, 25914]
    );
}
