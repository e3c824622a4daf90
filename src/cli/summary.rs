//! Prints the summary of a finished run.

use std::io::{self, Write};
use std::path::Path;

use super::shell;
use crate::commands::estimates::describe_estimates;
use crate::eval::format_percentage;
use crate::history::Summary;

pub fn write_summary(out: &mut impl Write, summary: &Summary, directory: &Path) -> io::Result<()> {
    writeln!(out, "\nround  rows added  new members  mean member  whole pool  chosen  ensemble")?;
    for round in &summary.rounds {
        let [mean, pool, ensemble] = [round.mean_member, round.whole_pool, round.expected].map(format_percentage);
        let marker = if round.round == summary.best { "  kept" } else { "" };
        let (index, row_count, member_count, mask_size) =
            (round.round, round.added_rows, round.members.len(), round.mask.len());
        writeln!(
            out,
            "{index:>5}  {row_count:>10}  {member_count:>11}  {mean:>11}  {pool:>10}  {mask_size:>6}  {ensemble:>8}{marker}"
        )?;
    }
    writeln!(out, "\nMembers chosen:")?;
    let widths = summary.iter_selected_members().map(|(_, member)| member.settings.to_string().len());
    let width = widths.fold(21, usize::max);
    for (round, member) in summary.iter_selected_members() {
        writeln!(
            out,
            "  {:03}  round {round}  {:<width$} {:>6}",
            member.number,
            member.settings,
            format_percentage(member.accuracy.filter(|_| summary.has_dev_scores() && !member.settings.is_inverse))
        )?;
    }
    writeln!(out)?;
    write_estimates(out, summary, directory)
}

/// Prints the expected accuracies, and the command that predicts from `directory`.
pub fn write_estimates(out: &mut impl Write, summary: &Summary, directory: &Path) -> io::Result<()> {
    describe_estimates(summary).iter().try_for_each(|line| writeln!(out, "{line}"))?;
    writeln!(
        out,
        "Next: {}",
        shell::quote_command(["wordchoir".as_ref(), "predict".as_ref(), directory, "FILE".as_ref()])
    )
}
