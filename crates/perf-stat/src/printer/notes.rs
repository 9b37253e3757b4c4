//! What follows the counts: doubts about metrics, the times, and top-down's conclusion.

use std::collections::BTreeMap;

use perf_session::printable_text;

use super::figure::mean_and_error;
use crate::metrics::{Bottleneck, Value};
use crate::{Counts, Metrics};

/// Each doubt once, after the metrics that it is about.
pub(super) fn of_values<'a>(values: impl Iterator<Item = &'a Value<'a>>) -> Vec<String> {
    by_doubt(values.filter_map(|value| Some((value.full_name(), value.doubt()?))))
}

pub(super) fn of_left_out(metrics: &Metrics) -> Vec<String> {
    by_doubt(
        metrics.left_out.iter().map(|(name, why)| (name.clone(), format!("no figure, as {why}"))),
    )
}

fn by_doubt(doubts: impl Iterator<Item = (String, String)>) -> Vec<String> {
    let mut names = BTreeMap::<String, Vec<String>>::new();
    for (name, doubt) in doubts {
        let list = names.entry(doubt).or_default();
        if !list.contains(&name) {
            list.push(name);
        }
    }
    let note = |(doubt, names): (String, Vec<String>)| format!("{}: {doubt}", names.join(" "));
    names.into_iter().map(|entry| printable_text(note(entry).as_bytes())).collect()
}

pub(super) fn times(runs: &[Counts], has_table: bool) -> String {
    let seconds = runs.iter().map(|run| run.elapsed.as_secs_f64());
    let (mean, error) = mean_and_error(seconds.clone());
    match runs {
        [Counts { cpu_time: Some([user, system]), .. }] => format!(
            "{mean:18.9} seconds time elapsed\n\n{:18.9} seconds user\n{:18.9} seconds sys\n\n\n",
            user.as_secs_f64(),
            system.as_secs_f64()
        ),
        [] | [_] => format!("{mean:18.9} seconds time elapsed\n\n"),
        _ => {
            let table = if has_table { table(seconds, mean) } else { String::new() };
            let spread = 100.0 * error / mean.max(f64::MIN_POSITIVE);
            format!(
                "{table}{mean:18.9} +- {error:.9} seconds time elapsed  ( +-{spread:6.2}% )\n\n"
            )
        }
    }
}

fn table(seconds: impl Iterator<Item = f64>, mean: f64) -> String {
    let row = |seconds: f64| {
        let deviation = seconds - mean;
        let marks = (deviation.abs() / seconds * 20.0).min(100.0) as usize + 1;
        format!("{seconds:18.9} ({deviation:+.9}) {}\n", "#".repeat(marks))
    };
    let rows: String = seconds.map(row).collect();
    format!("       # Table of individual measurements:\n{rows}\n       # Final result:\n")
}

/// `record_command` gives the command that samples an event.
pub(super) fn conclusion(
    bottleneck: &Bottleneck<'_>,
    record_command: &dyn Fn(&str) -> String,
) -> String {
    let place = bottleneck.core.map(|core| format!(" on {core}")).unwrap_or_default();
    let among = if bottleneck.is_partial { ", of what could be measured," } else { "" };
    let (finding, purpose) = match bottleneck.loss {
        Some((name, share, description)) => (
            format!("The bottleneck{place}{among} is {name}, at {share:.1}%. {description}."),
            "To find the code behind it:",
        ),
        None => (
            format!(
                "No kind of stall{place}{among} stands out, so the gain is in running fewer instructions."
            ),
            "To find the code that runs most:",
        ),
    };
    let lines =
        [finding, purpose.to_owned(), format!("  {}", record_command(bottleneck.sampled_event))];
    lines.iter().map(|line| format!(" {}\n", printable_text(line.as_bytes()))).collect::<String>()
        + "\n"
}
