//! An ablation of the method on one trained pool: single members, votes, cross-scoring and the search.

use serde::{Deserialize, Serialize};

use crate::ensemble::{CandidateSet, Combination, Ensemble};
use crate::error::Result;
use crate::eval::{GoldTargets, compute_t_test_p_value};
use crate::history::MemberRecord;
use crate::inference::{EnsembleDecoder, Predictor, TrainedRun};
use crate::task::Row;

/// Accuracies of a run's first round, before any self-training, as percentages.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Stages {
    pub mean_member: f64,
    /// This and the next two combine the whole pool.
    pub vote: f64,
    pub weighted_vote: f64,
    pub cross_scored: f64,
    /// The round's mask, combined as the recipe says.
    pub searched: f64,
    /// The member with the highest dev accuracy.
    #[serde(default)]
    pub best_member: Option<f64>,
    /// The p-value of a t-test of the members' accuracies against that of their vote.
    #[serde(default)]
    pub vote_p: Option<f64>,
}

/// The members predict every row of `gold`, even one whose item is in training.
pub fn measure_stages(run: &TrainedRun, gold: &[Row]) -> Result<Stages> {
    let Predictor { vocabulary, beam_width, workers, ensemble: final_ensemble, .. } = &run.predictor;
    let round = run.directory.read_round(0)?;
    let members = round.members.iter().map(|record| run.load_pool_member(record)).collect::<Result<Vec<_>>>()?;
    let decoder = EnsembleDecoder {
        members: members.iter().collect(),
        beam_width: *beam_width,
        combination: Combination::CrossScore,
        exits_early: false,
        reranker: run.predictor.reranker.as_deref(),
    };
    let inputs: Vec<_> = gold.iter().map(|row| vocabulary.encode_item(&row.item)).collect();
    let candidate_sets = workers.install(|| decoder.decode_inputs(&inputs))?;

    let answers = GoldTargets::new(vocabulary.task, gold);
    let compute_accuracy = |combination, is_selected: &dyn Fn(usize) -> bool| {
        let mask: Vec<bool> = round.members.iter().map(|member| is_selected(member.number)).collect();
        let ensemble = Ensemble::new(round.members.iter().map(MemberRecord::get_vote_weight), combination)
            .with_evidence_weights(final_ensemble.evidence_weights)
            .apply_mask(&mask);
        let is_correct = |(Row { item, .. }, candidates): &(&Row, &CandidateSet)| {
            let best = ensemble.find_best_target(candidates);
            best.is_some_and(|best| {
                answers.is_correct(item, &vocabulary.decode_target(item, &candidates.targets[best]))
            })
        };
        100.0 * gold.iter().zip(&candidate_sets).filter(is_correct).count() as f64 / gold.len() as f64
    };
    let compute_alone = |member: &MemberRecord| compute_accuracy(Combination::Vote, &|number| number == member.number);
    let member_accuracies: Vec<f64> = round.members.iter().map(compute_alone).collect();
    let vote = compute_accuracy(Combination::Vote, &|_| true);
    let best_on_dev = round.members.iter().rev().max_by(|a, b| a.get_vote_weight().total_cmp(&b.get_vote_weight()));
    Ok(Stages {
        mean_member: member_accuracies.iter().sum::<f64>() / members.len() as f64,
        best_member: best_on_dev.map(compute_alone),
        vote_p: compute_t_test_p_value(&member_accuracies, vote),
        vote,
        weighted_vote: compute_accuracy(Combination::WeightedVote, &|_| true),
        cross_scored: compute_accuracy(Combination::CrossScore, &|_| true),
        searched: compute_accuracy(final_ensemble.combination, &|number| round.mask.contains(&number)),
    })
}
