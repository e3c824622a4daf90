//! The report's markup.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::analysis::{RunAnalysis, diff_tokens};
use super::chart::{Axis, Series, render_chart};
use crate::commands::estimates::describe_estimates;
use crate::eval::format_percentage;
use crate::history::{RoundRecord, Summary};

const MAX_FEATURE_COUNT: usize = 20;
const MAX_ERROR_COUNT: usize = 50;

pub fn render_page(analysis: &RunAnalysis) -> Markup {
    let RunAnalysis { name, task, training_row_count, summary, predictions } = analysis;
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (name) " · wordchoir" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { bdi { (name) } }
                p { "A wordchoir run for " (task) ", from " (training_row_count) " rows." }
                ul { @for estimate in describe_estimates(summary) { li { (estimate) } } }
                @if !predictions.is_empty() { (render_rounds(summary)) }
                (render_members(analysis))
                @if !predictions.is_empty() {
                    (render_confidence(analysis)) (render_features(analysis)) (render_errors(analysis))
                }
            }
        }
    }
}

fn render_table(names: &[&str], rows: Markup) -> Markup {
    html! { .scroll { table { thead { tr { @for name in names { th { (name) } } } } tbody { (rows) } } } }
}

fn render_rounds(summary: &Summary) -> Markup {
    let create_series = |name, class, get_accuracy: fn(&RoundRecord) -> Option<f64>| Series {
        name,
        class,
        points: summary.rounds.iter().filter_map(|round| Some((round.round as f64, get_accuracy(round)?))).collect(),
    };
    let series = [
        create_series("ensemble", "main", |round| round.expected),
        create_series("mean new member", "other", |round| round.mean_member),
    ];
    let last = summary.rounds.len().max(2) as f64 - 1.0;
    let x_axis = Axis { title: "round", range: 0.0..=last, step: (last / 10.0).ceil() };
    let y_axis = Axis::fit_values("accuracy (%)", series.iter().flat_map(|series| &series.points).map(|point| point.1));
    html! {
        h2 { "Accuracy on the dev items, by round" }
        .columns {
            (render_chart(&x_axis, &y_axis, &series))
            (render_table(&["Round", "Rows added", "Mean member", "Ensemble"], html! {
                @for round in &summary.rounds {
                    tr {
                        td { (round.round) @if round.round == summary.best { " (kept)" } }
                        td { (round.added_rows) } td { (format_percentage(round.mean_member)) } td { (format_percentage(round.expected)) }
                    }
                }
            }))
        }
    }
}

fn render_members(analysis: &RunAnalysis) -> Markup {
    let mask = &analysis.summary.rounds[analysis.summary.best].mask;
    html! {
        h2 { "Members chosen" }
        (render_table(&["Type", "In the pool", "Chosen", "Best alone"], html! {
            @for (kind, members) in analysis.group_members() {
                tr {
                    td { (kind) } td { (members.len()) }
                    td { (members.iter().filter(|member| mask.contains(&member.number)).count()) }
                    td { (format_percentage(members.iter().filter_map(|member| member.accuracy).reduce(f64::max).filter(|_| analysis.summary.has_dev_scores()))) }
                }
            }
        }))
    }
}

fn render_confidence(analysis: &RunAnalysis) -> Markup {
    let groups = analysis.group_by_confidence();
    let points = groups.values().map(|group| (group.compute_mean_confidence(), group.compute_accuracy())).collect();
    let ideal = Series { name: "as stated", class: "ideal", points: vec![(0.0, 0.0), (100.0, 100.0)] };
    let create_axis = |title| Axis { title, range: 0.0..=100.0, step: 20.0 };
    html! {
        h2 { "Accuracy against confidence" }
        p { "These are the dev items, which also selected the ensemble. The estimates at the top do not depend on that selection." }
        .columns {
            (render_chart(&create_axis("confidence (%)"), &create_axis("accuracy (%)"), &[Series { name: "measured", class: "main", points }, ideal]))
            (render_table(&["Confidence", "Items", "Accuracy"], html! {
                @for (from, group) in groups.iter().rev() {
                    tr { td { (from) " to " (from + 10) "%" } td { (group.item_count) } td { (format_percentage(Some(group.compute_accuracy()))) } }
                }
            }))
        }
    }
}

fn render_features(analysis: &RunAnalysis) -> Markup {
    let name = if analysis.task.has_features { "Feature" } else { "Letter" };
    html! {
        h2 { "Errors by " (name.to_lowercase()) }
        p { "Sorted by the number of errors in excess of the overall error rate." }
        (render_table(&[name, "Items", "Errors", "Accuracy"], html! {
            @for (feature, group) in analysis.group_by_feature().iter().take(MAX_FEATURE_COUNT) {
                tr { td { bdi { (feature) } } td { (group.item_count) } td { (group.error_count) } td { (format_percentage(Some(group.compute_accuracy()))) } }
            }
        }))
    }
}

fn render_errors(analysis: &RunAnalysis) -> Markup {
    let tokenizer = analysis.task.target_tokenizer;
    let render_diff = |text: &str, other: &str| {
        html! {
            td.text { bdi {
                @for run in diff_tokens(tokenizer, text, other).chunk_by(|a, b| a.1 == b.1) {
                    @let separator = tokenizer.get_separator();
                    @let tokens = run.iter().map(|token| token.0).collect::<Vec<_>>().join(separator);
                    @if run[0].1 { mark { (tokens) } } @else { (tokens) }
                    (separator)
                }
            } }
        }
    };
    html! {
        h2 { "The worst errors" }
        p { "Of " (analysis.iter_errors().count()) " incorrect predictions, those with the highest confidence. Some may be typos in the gold rows." }
        .errors { (render_table(&["Item", "Gold", "Answer", "Confidence"], html! {
            @for error in analysis.iter_errors().take(MAX_ERROR_COUNT) {
                tr {
                    td.text { bdi { (error.query.source) } " " small { bdi { (error.query.features) } } }
                    (render_diff(&error.gold, &error.answer.target)) (render_diff(&error.answer.target, &error.gold))
                    td { (format_percentage(Some(100.0 * f64::from(error.answer.probability)))) }
                }
            }
        })) }
    }
}
