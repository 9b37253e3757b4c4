//! The header's lines about how the recording was made.

use std::time::{Duration, UNIX_EPOCH};

use perf_session::Recording;
use perfdata_format::{BpfProgram, ByteOrder, ClockReference, FeatureId};

use crate::attr_text;
use crate::event_list::group_text;

/// The lines for a feature, if it has any.
pub(super) fn describe(id: FeatureId, recording: &Recording) -> Option<Vec<String>> {
    let features = &recording.metadata.features;
    let or_empty = |lines: Vec<String>, text: &str| {
        if lines.is_empty() { vec![text.to_owned()] } else { lines }
    };
    Some(match id {
        FeatureId::CMDLINE => {
            let words = features.command_line.iter().flatten();
            vec![words.fold("cmdline : ".to_owned(), |line, word| {
                line + &word.replace('\'', "\\'") + " "
            })]
        }
        FeatureId::EVENT_DESC => events(recording),
        FeatureId::BRANCH_STACK => vec!["contains samples with branch stack".to_owned()],
        FeatureId::AUXTRACE => vec!["contains AUX area data (e.g. instruction trace)".to_owned()],
        FeatureId::STAT => vec!["contains stat data".to_owned()],
        FeatureId::GROUP_DESC => {
            let groups = recording.groups().into_iter().filter(|group| group.len() > 1);
            groups.map(|group| format!("group: {}", group_text(group))).collect()
        }
        FeatureId::SAMPLE_TIME => {
            let times = features.sample_times.as_ref()?;
            vec![
                format!("time of first sample : {}", microseconds(times.first)),
                format!("time of last sample : {}", microseconds(times.last)),
                format!(
                    "sample duration : {:10.3} ms",
                    times.last.saturating_sub(times.first) as f64 / 1e6
                ),
            ]
        }
        FeatureId::CLOCKID => vec![format!(
            "clockid frequency: {} MHz",
            1000u64.checked_div(features.clock_resolution?)?
        )],
        FeatureId::CLOCK_DATA => clock(features.clock_reference.as_ref()?),
        FeatureId::DIR_FORMAT => {
            vec![format!("directory data version : {}", features.directory_format?)]
        }
        FeatureId::BPF_PROG_INFO => {
            let programs = features.bpf_programs.iter().flatten();
            let lines =
                programs.filter_map(|program| bpf_program(program, recording.metadata.byte_order));
            or_empty(lines.collect(), "bpf_prog_info empty")
        }
        FeatureId::BPF_BTF => or_empty(
            features.btf.iter().flatten().map(|btf| format!("btf info of id {}", btf.id)).collect(),
            "btf info empty",
        ),
        FeatureId::COMPRESSED => {
            let compression = features.compression.as_ref()?;
            vec![format!(
                "compressed : Zstd, level = {}, ratio = {}",
                compression.level, compression.ratio
            )]
        }
        _ => return None,
    })
}

fn events(recording: &Recording) -> Vec<String> {
    let lines = recording.events.iter().zip(&recording.metadata.events).map(|(event, stored)| {
        let mut line = format!("event : name = {}, ", event.name);
        if !stored.ids.is_empty() {
            line += &format!(
                ", id = {{ {} }}",
                stored.ids.iter().map(u64::to_string).collect::<Vec<_>>().join(", ")
            );
        }
        attr_text::settings(event)
            .iter()
            .fold(line, |line, (name, value)| format!("{line}, {name} = {value}"))
    });
    lines.collect()
}

fn microseconds(time: u64) -> String {
    format!("{}.{:06}", time / 1_000_000_000, time % 1_000_000_000 / 1000)
}

fn clock(reference: &ClockReference) -> Vec<String> {
    let name = match reference.clockid {
        0 => "realtime",
        1 => "monotonic",
        4 => "monotonic_raw",
        7 => "boottime",
        11 => "tai",
        _ => "(not found)",
    };
    let date =
        super::local_time(UNIX_EPOCH + Duration::from_nanos(reference.wall_time), "%F %T%.6f");
    let (seconds, nanoseconds) =
        (reference.clock_time / 1_000_000_000, reference.clock_time % 1_000_000_000);
    vec![
        format!("clockid: {name} ({})", reference.clockid),
        format!(
            "reference time: {date} = {} (TOD) = {seconds}.{nanoseconds:09} ({name})",
            microseconds(reference.wall_time)
        ),
    ]
}

fn bpf_program(program: &BpfProgram, order: ByteOrder) -> Option<String> {
    let (id, tag, name) = (program.id(order)?, u64::from_be_bytes(program.tag()?), program.name()?);
    let suffix = if name.is_empty() { String::new() } else { format!("_{}", name.escape_ascii()) };
    let functions = program
        .functions(order)?
        .into_iter()
        .map(|(address, size)| format!(" addr {address:#x} size {size}"));
    Some(format!(
        "bpf_prog_info {id}: bpf_prog_{tag:016x}{suffix}{}",
        functions.collect::<Vec<_>>().join(",")
    ))
}
