//! States a run's expected accuracy in words, for the summary and the report.

use statrs::statistics::Statistics;

use crate::dataset::QueryKind;
use crate::ensemble::AccuracyEstimate;
use crate::history::{MemberRecord, Summary};

/// Returns one sentence on the related rows, if the run has any, and one for each kind of query.
pub fn describe_estimates(summary: &Summary) -> Vec<String> {
    describe_related_gain(summary).into_iter().chain(describe_accuracies(summary)).collect()
}

/// Compares the members of round 0 that trained on related rows with the same members without them.
fn describe_related_gain(summary: &Summary) -> Option<String> {
    let (joint, alone): (Vec<_>, Vec<_>) =
        summary.rounds.first()?.members.iter().partition(|member| member.settings.uses_related_rows());
    joint.first()?;
    let list_accuracies = |joint: &&MemberRecord| {
        let is_counterpart = |alone: &&&MemberRecord| {
            let (alone, joint) = (&alone.settings, &joint.settings);
            (&alone.architecture, alone.direction) == (&joint.architecture, joint.direction)
        };
        joint.accuracy.zip(alone.iter().find(is_counterpart)?.accuracy).filter(|_| summary.has_dev_scores())
    };
    let (with_related, without): (Vec<f64>, Vec<f64>) = joint.iter().filter_map(list_accuracies).unzip();
    let gain = if without.is_empty() {
        "unknown".into()
    } else {
        let (with_related, without) = (with_related.mean(), without.mean());
        let (difference, item_count) = (with_related - without, summary.dev_items);
        format!(
            "{difference:+.1} points for a member ({with_related:.1}% against {without:.1}% on {item_count} dev items)"
        )
    };
    let chosen = || summary.iter_selected_members().map(|(_, member)| member.settings.uses_related_rows());
    let (joint_count, chosen_count) = (chosen().filter(|&is_joint| is_joint).count(), chosen().count());
    Some(format!("Gain from related rows: {gain}; {joint_count} of the {chosen_count} chosen members use them"))
}

fn describe_accuracies(summary: &Summary) -> Vec<String> {
    let Some(estimates) = &summary.estimates else {
        let origin = if summary.held_out { "held-out" } else { "dev" };
        return vec![match summary.rounds[summary.best].expected {
            Some(accuracy) => {
                format!("Expected accuracy on items like its {} {origin} items: {accuracy:.1}%", summary.dev_items)
            }
            None => "Expected accuracy: unknown, with no dev items".into(),
        }];
    };
    let describe = |&kind: &QueryKind| {
        let sources = format!("{}s", summary.task.source_name.trim_end_matches('s'));
        let (queries, units) = match kind {
            QueryKind::NewSource => (format!("new {sources}"), sources),
            QueryKind::KnownSource => (format!("new cells of known {sources}"), "cells".into()),
            QueryKind::NewFeatureSet => ("new feature sets".into(), "feature sets".into()),
        };
        let figure = match estimates.iter().find(|estimate| estimate.kind == kind) {
            Some(AccuracyEstimate { accuracy, interval: (low, high), unit_count, .. }) => {
                format!(
                    "{accuracy:.1}%, likely {:.0} to {:.0} (from {unit_count} held-out {units})",
                    low.floor(),
                    high.ceil()
                )
            }
            None => "unknown, with too few such items held out".into(),
        };
        format!("Expected accuracy on {queries}: {figure}")
    };
    QueryKind::list(summary.task.has_features).iter().map(describe).collect()
}
