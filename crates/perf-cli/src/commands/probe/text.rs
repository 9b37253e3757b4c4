//! What `perf-cli probe` prints, in perf's layout.

use std::io::Write;

use anyhow::Result;
use code_image::drives_terminal;
use probe_resolver::Target;
use tracefs::{ProbeDefinition, ProbeKind, ProbePlace};

/// `-D`. The lines may be on their way to tracefs, so none may hold a line break.
pub(super) fn definitions(probes: &[ProbeDefinition], out: &mut impl Write) -> Result<()> {
    for probe in probes {
        match probe.to_line() {
            Err(error) if probe.to_string().contains(drives_terminal) => return Err(error.into()),
            Err(error) => log::warn!("{error}"),
            Ok(_) => {}
        }
    }
    Ok(probes.iter().try_for_each(|probe| writeln!(out, "{probe}"))?)
}

pub(super) fn added(probes: &[ProbeDefinition], target: &Target, is_dry_run: bool) -> String {
    let verb = if is_dry_run { "Would add" } else { "Added" };
    let mut text = format!("{verb} new event{}:", if probes.len() == 1 { "" } else { "s" });
    for probe in probes {
        text += &format!("\n{}", summary(probe, Some(target)));
    }
    if let Some(last) = probes.last().filter(|_| !is_dry_run) {
        text += "\n\nYou can now use it in all perf tools, such as:\n\n";
        text += &format!("\tperf-cli record -e {} -aR sleep 1\n", last.tracepoint());
    }
    text
}

/// A line of `-l`.
pub(super) fn summary(probe: &ProbeDefinition, target: Option<&Target>) -> String {
    let place = target.and_then(|it| it.describe(probe)).unwrap_or_else(|| bare_place(probe));
    format!("  {:<20} (on {})", probe.tracepoint().to_string(), printable(&place))
}

/// The place as the kernel has it, for code whose symbols are out of reach.
fn bare_place(probe: &ProbeDefinition) -> String {
    let suffix = if probe.kind == ProbeKind::Return { "%return" } else { "" };
    let mut place = match &probe.place {
        ProbePlace::Kernel(place) => format!("{place}{suffix}"),
        ProbePlace::User { path, offset, .. } => {
            format!("{offset:#x}{suffix} in {}", path.display())
        }
    };
    for (index, argument) in probe.arguments.iter().enumerate() {
        place += if index == 0 { " with " } else { " " };
        place += argument.split_once('=').map_or(argument, |(name, _)| name);
    }
    place
}

/// Text from a binary or a source file, which must not drive the terminal.
pub(super) fn printable(text: &str) -> String {
    text.replace(|it: char| drives_terminal(it) && it != '\t', "\u{fffd}")
}
