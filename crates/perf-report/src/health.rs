//! `report --health`: the whole account of how good a recording's data is.

use std::io::{self, Write};

use perf_session::{Error, Finding, Health, Scrutiny, Session, Summary};
use serde_json::json;

/// How [`write_health`] writes the account.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HealthFormat {
    /// The totals, then each fault and its remedy.
    Text,
    /// One object with the same content.
    Json,
}

/// Unwinds and names every selected sample, and writes what is wrong with them.
pub fn write_health(
    mut session: Session,
    format: HealthFormat,
    mut out: impl Write,
) -> Result<Summary, Error> {
    session.options_mut().scrutiny = Scrutiny::Whole;
    let (summary, _) = session.run(|| (), |()| Ok(()))?;
    match format {
        HealthFormat::Text => write_text(&summary, &mut out),
        HealthFormat::Json => write_json(&summary, &mut out),
    }
    .and_then(|()| out.flush())
    .map_err(Error::Output)?;
    Ok(summary)
}

fn totals(summary: &Summary) -> [(&'static str, u64); 8] {
    let health: &Health = &summary.health;
    [
        ("samples", health.samples),
        ("lost_records", health.lost),
        ("damaged_records", summary.damaged_records()),
        ("throttles", health.throttles),
        ("stacks", health.stacks),
        ("cut_stacks", health.cut_stacks.iter().map(|cut| cut.count).sum()),
        ("frames", health.frames),
        ("unknown_frames", health.unknown_frames.iter().map(|unknown| unknown.count).sum()),
    ]
}

fn write_text(summary: &Summary, out: &mut impl Write) -> io::Result<()> {
    let is_whole = if summary.is_whole() { "yes" } else { "no" };
    writeln!(out, "{is_whole:>12}  whole file")?;
    for (name, count) in totals(summary) {
        writeln!(out, "{count:12}  {}", name.replace('_', " "))?;
    }
    for Finding { count, problem, remedy, .. } in summary.health.findings() {
        writeln!(out, "\n{count:12}  {problem}\n{:12}  To mend it, {remedy}.", "")?;
    }
    Ok(())
}

fn write_json(summary: &Summary, out: &mut impl Write) -> io::Result<()> {
    let findings = summary.health.findings().into_iter().map(|finding| {
        let Finding { code, count, binary, problem, remedy, is_notable, .. } = finding;
        json!({
            "code": code, "count": count, "binary": binary,
            "problem": problem, "remedy": remedy, "notable": is_notable,
        })
    });
    let mut account =
        json!({ "whole_file": summary.is_whole(), "findings": Vec::from_iter(findings) });
    for (name, count) in totals(summary) {
        account[name] = count.into();
    }
    writeln!(out, "{account:#}")
}
