//! What `perf-cli probe` prints, in perf's layout.

use std::io::Write;

use anyhow::{Result, bail, ensure};
use code_image::{Escape, drives_terminal, escape_controls};
use event_spec::AddedProbe;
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

/// `-D --bootconfig`: a line for each event, with all of its places. Such a line has no letter for
/// the kind of probe, so a return probe says so in its place.
pub(super) fn boot_configuration(probes: &[ProbeDefinition], out: &mut impl Write) -> Result<()> {
    let quoted = |probe: &ProbeDefinition| {
        let ProbePlace::Kernel(place) = &probe.place else {
            bail!("--bootconfig is for probes in the kernel; leave it out");
        };
        let suffix = if probe.kind == ProbeKind::Return { "%return" } else { "" };
        let words = [format!("{place}{suffix}")].into_iter().chain(probe.arguments.clone());
        let text = Vec::from_iter(words).join(" ");
        ensure!(
            !text.contains(drives_terminal) && !text.contains('\''),
            "{text:?} cannot be quoted"
        );
        Ok(format!("'{text}'"))
    };
    for places in probes.chunk_by(|one, next| one.event == next.event) {
        let values = places.iter().map(quoted).collect::<Result<Vec<_>>>()?;
        writeln!(
            out,
            "ftrace.event.kprobes.{}.probe = {}",
            printable(&places[0].event),
            values.join(", ")
        )?;
    }
    Ok(())
}

pub(super) fn added(probes: &[AddedProbe], target: &Target, is_dry_run: bool) -> String {
    let verb = if is_dry_run { "Would add" } else { "Added" };
    let mut text = format!("{verb} new event{}:", if probes.len() == 1 { "" } else { "s" });
    for AddedProbe { definition: probe, text: typed, .. } in probes {
        let mut place = place(probe, Some(target));
        // Scripts look for the name that they gave, which may be one of a function's several.
        if let Some(point) = plain_point(typed) {
            let end = place.find(" in ").or_else(|| place.find(" with ")).unwrap_or(place.len());
            place.replace_range(..end, point);
        }
        text += &format!("\n{}", line(probe, &place));
    }
    if let Some(last) = probes.last().filter(|_| !is_dry_run) {
        text += "\n\nYou can now use it in all perf tools, such as:\n\n";
        text += &format!("\tperf-cli record -e {} -aR sleep 1\n", last.definition.tracepoint());
    }
    text
}

/// A line of `-l`.
pub(super) fn summary(probe: &ProbeDefinition, target: Option<&Target>) -> String {
    line(probe, &place(probe, target))
}

fn line(probe: &ProbeDefinition, place: &str) -> String {
    format!("  {:<20} (on {})", probe.tracepoint().to_string(), printable(place))
}

fn place(probe: &ProbeDefinition, target: Option<&Target>) -> String {
    target.and_then(|target| target.describe(probe)).unwrap_or_else(|| bare_place(probe))
}

/// The place in a probe's text, unless it is a pattern, whose matches are better told apart.
fn plain_point(typed: &str) -> Option<&str> {
    let word =
        typed.split_whitespace().next().filter(|word| !word.contains(['*', '?', '[', ';']))?;
    word.rsplit('=').next()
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
    escape_controls(text, Escape::Fixed(char::REPLACEMENT_CHARACTER), &['\t'])
}
