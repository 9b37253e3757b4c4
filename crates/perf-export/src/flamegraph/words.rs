//! What is said above the boxes.

use perf_session::{Event, Weight};

use super::figures::Figures;
use super::label::text_of;
use super::stacks::Stacks;
use super::tree::Tree;
use crate::frame_kind::FrameKind;
use crate::weight_field;

/// What an event's weights count. Those in `ns` are shown as times.
pub(super) fn unit(event: &Event) -> String {
    let unit = match weight_field::description(event) {
        Some(field) => format!("in {field}"),
        None if event.counts_time() => "ns".into(),
        None => event.name.clone(),
    };
    text_of(unit.as_bytes())
}

/// Words to follow an amount of time, which alone would not say what it was spent on.
pub(super) fn measure(event: &Event) -> String {
    let name = text_of(event.name.as_bytes());
    match event.wait() {
        _ if unit(event) != "ns" => String::new(),
        Some(wait) => format!("{} ({name})", FrameKind::of_wait(wait).description()),
        None if name == "wall-time" => "of wall time".into(),
        None if event.attr.config > 1 || !name.contains("clock") => format!("of {name}"),
        None => format!("on a CPU ({name})"),
    }
}

/// The amount of an event and, for wall time, what it was spent on.
pub(super) fn summary(stacks: &Stacks<'_>, figures: &Figures) -> String {
    let event = &stacks.sides[figures.side].profile.recording.events[figures.event];
    let Weight { samples, period } = figures.all;
    let amount = match unit(event).as_str() {
        "ns" if period >= 1_000_000_000 => {
            format!("{:.2} s {}", period as f64 / 1e9, measure(event))
        }
        "ns" => format!("{:.2} ms {}", period as f64 / 1e6, measure(event)),
        unit => format!("{} {unit}", grouped(period)),
    };
    let plural = if samples == 1 { "" } else { "s" };
    let mut summary = format!("{} sample{plural} · {amount}", grouped(samples));
    let [blocked, runnable] =
        [FrameKind::Blocked, FrameKind::Runnable].map(|kind| figures.weight_of(stacks, kind));
    if blocked > 0 || runnable > 0 {
        let running = period.saturating_sub(blocked).saturating_sub(runnable);
        let [running, blocked, runnable] =
            [running, blocked, runnable].map(|it| percent(it, period));
        summary += &format!(
            ": {running:.2}% on a CPU, {blocked:.2}% blocked, {runnable:.2}% waiting for a CPU"
        );
    }
    summary
}

/// What is wrong with the data, and what was folded, a line each.
pub(super) fn notes(stacks: &Stacks<'_>, tree: &Tree) -> Vec<String> {
    let headings: &[&str] = if stacks.sides.len() == 1 {
        &["Warning"]
    } else {
        &["Earlier recording", "Later recording"]
    };
    let mut notes = Vec::new();
    for (side, heading) in stacks.sides.iter().zip(headings) {
        let line = |note: &String| text_of(format!("{heading}: {note}").as_bytes());
        notes.extend(side.profile.notes().iter().map(line));
    }
    notes.extend(folding_note(stacks, tree));
    notes
}

fn folding_note(stacks: &Stacks<'_>, tree: &Tree) -> Option<String> {
    let folded = || stacks.all.iter().zip(&tree.folded_frames).filter(|(_, frames)| **frames > 0);
    let frames: u64 = folded().map(|(_, &frames)| u64::from(frames)).sum();
    let events: usize = stacks.sides.iter().map(|side| side.events.len()).sum();
    let share = 100.0 * folded().map(|(stack, _)| stack.share).sum::<f64>() / events as f64;
    (frames > 0).then(|| {
        format!(
            "To keep this file small, the {} narrowest frames are [folded] into their parents, in \
             stacks with {share:.2}% of the weight. Totals are exact",
            grouped(frames)
        )
    })
}

pub(super) fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

/// `1234567` as `1,234,567`.
pub(super) fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}
