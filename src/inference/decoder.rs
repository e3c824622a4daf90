//! Collects and cross-scores the members' candidates for many inputs, in batches across the worker threads.

use candle_core::Result;
use rayon::prelude::*;

use super::reranker::{NeighborCache, Reranker};
use crate::dataset::Input;
use crate::ensemble::{CandidateSet, Combination, EvidenceTerms};
use crate::model::{EncodedBatch, Member};

/// The maximum number of inputs in a batch on the CPU, which keeps a member's states in the L2 cache.
/// On no device does an input's result depend on its batch.
const CPU_BATCH_SIZE: usize = 96;
/// The maximum number of hypotheses in a batch on a GPU.
const GPU_BATCH_SIZE: usize = 1024;

pub struct EnsembleDecoder<'a> {
    pub members: Vec<&'a Member>,
    pub beam_width: usize,
    pub combination: Combination,
    /// Whether later members skip an input once it [allows early exit](CandidateSet::can_exit_early).
    pub exits_early: bool,
    pub reranker: Option<&'a Reranker>,
}

impl EnsembleDecoder<'_> {
    pub fn decode_inputs(&self, inputs: &[Input]) -> Result<Vec<CandidateSet>> {
        let mut candidate_sets = vec![CandidateSet::default(); inputs.len()];
        self.update_candidates(inputs, &mut candidate_sets)?;
        Ok(candidate_sets)
    }

    /// Adds the members and scores that `candidate_sets` lacks, after the pool has grown. Nothing is computed twice.
    pub fn update_candidates(&self, inputs: &[Input], candidate_sets: &mut [CandidateSet]) -> Result<()> {
        let batch_size = if self.members.iter().any(|member| member.backend.is_gpu()) {
            GPU_BATCH_SIZE.div_ceil(self.beam_width)
        } else {
            // Every thread gets the same number of batches.
            let batch_count = inputs.len().div_ceil(CPU_BATCH_SIZE).next_multiple_of(rayon::current_num_threads());
            inputs.len().div_ceil(batch_count.max(1)).max(8)
        };
        let batches = inputs.par_chunks(batch_size).zip(candidate_sets.par_chunks_mut(batch_size)).with_max_len(1);
        batches.try_for_each(|(inputs, candidate_sets)| self.update_batch(inputs, candidate_sets))
    }

    fn update_batch(&self, inputs: &[Input], sets: &mut [CandidateSet]) -> Result<()> {
        let is_cross_scored = self.combination == Combination::CrossScore;
        let (proposer, mut neighbor_cache) =
            (self.reranker.and_then(|reranker| reranker.proposer.as_ref()), NeighborCache::new());
        let mut active_rows: Vec<usize> = (0..inputs.len()).collect();
        // Each member's encoding from the search, which scoring reuses.
        let mut encodings: Vec<Option<EncodedRows>> = self.members.iter().map(|_| None).collect();
        for (member, encoding) in encodings.iter_mut().enumerate().skip(sets[0].get_member_count()) {
            active_rows.retain(|&row| !(self.exits_early && sets[row].can_exit_early(self.members.len())));
            if active_rows.is_empty() {
                return Ok(());
            }
            let mut encoded = EncodedRows::new(self.members[member], inputs, &active_rows)?;
            let active_inputs = Vec::from_iter(active_rows.iter().map(|&row| &inputs[row]));
            // An inverse member has no beam to vary.
            let beam_width = if self.members[member].settings.is_inverse { 1 } else { self.beam_width };
            let lists = match proposer {
                Some(proposer) => {
                    proposer.propose_candidates(&mut encoded.batch, &active_inputs, beam_width, &mut neighbor_cache)?
                }
                None => encoded.batch.decode_nbest(self.beam_width)?,
            };
            for (&row, candidates) in active_rows.iter().zip(lists) {
                sets[row].add_member(candidates);
                sets[row].forbids_early_exit = proposer.is_some();
            }
            *encoding = is_cross_scored.then_some(encoded);
        }
        for (&row, reranker) in active_rows.iter().filter_map(|row| Some((row, self.reranker?))) {
            let CandidateSet { targets, evidence, .. } = &mut sets[row];
            if targets.len() > evidence.len().max(1) {
                evidence.extend(
                    reranker
                        .compute_evidence(&inputs[row], &targets[evidence.len()..])
                        .into_iter()
                        .map(EvidenceTerms::from),
                );
            }
        }
        for (member, encoding) in encodings.into_iter().enumerate().filter(|_| is_cross_scored) {
            let pairs =
                active_rows.iter().flat_map(|&row| (0..sets[row].targets.len()).map(move |target| (row, target)));
            let unscored: Vec<_> =
                pairs.filter(|&(row, target)| sets[row].get_score(member, target).is_none()).collect();
            if unscored.is_empty() {
                continue;
            }
            let encode_unscored = || {
                let rows = unscored.chunk_by(|a, b| a.0 == b.0).map(|pairs| pairs[0].0);
                EncodedRows::new(self.members[member], inputs, &Vec::from_iter(rows))
            };
            let EncodedRows { rows, mut batch } = encoding.map_or_else(encode_unscored, Ok)?;
            let locate_in_batch = |&(row, target): &(usize, usize)| {
                (rows.partition_point(|&encoded_row| encoded_row < row), &sets[row].targets[target][..])
            };
            let scores = batch.score_targets(&unscored.iter().map(locate_in_batch).collect::<Vec<_>>())?;
            for ((row, target), score) in unscored.into_iter().zip(scores) {
                sets[row].set_score(member, target, score);
            }
        }
        Ok(())
    }
}

/// One member's encoding of some inputs of a batch.
struct EncodedRows<'a> {
    /// The indices of those inputs, in ascending order.
    rows: Vec<usize>,
    batch: EncodedBatch<'a>,
}

impl<'a> EncodedRows<'a> {
    fn new(member: &'a Member, inputs: &[Input], rows: &[usize]) -> Result<Self> {
        Ok(Self { rows: rows.to_vec(), batch: member.encode_batch(rows.iter().map(|&row| &inputs[row]))? })
    }
}
