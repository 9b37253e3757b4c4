//! The `brcntr` field: how often each event of a group occurred between one branch and the next.

use perf_session::{Event, Recording, printable};
use perfdata_format::BranchSampleType;

use crate::digits::Line;

/// How the CPU packs a branch's counts into one word.
#[derive(Clone, Copy)]
pub(crate) struct CounterLayout {
    /// The bits of each count.
    pub(crate) width: u32,
    /// How many counts there is room for.
    pub(crate) capacity: u32,
}

/// The counts that come with the branches of one event's samples.
#[derive(Clone, Copy)]
pub(crate) struct BranchCounters {
    width: u32,
    /// How many of the recording's counted events come before those of its group.
    first: usize,
    count: usize,
}

impl CounterLayout {
    /// None for a CPU that has no such counters.
    pub(crate) fn of(recording: &Recording) -> Option<Self> {
        let width = recording.cpu_capability("branch_counter_width")?;
        let capacity = recording.cpu_capability("branch_counter_nr")?;
        // A count is written as that many letters, so a damaged width must not be believed.
        (1..=8).contains(&width).then_some(Self { width, capacity })
    }
}

impl BranchCounters {
    pub(crate) fn of(event: &Event, recording: &Recording) -> Option<Self> {
        let CounterLayout { width, .. } =
            CounterLayout::of(recording).filter(|_| is_counted(&event))?;
        let has_event = |group: &&[Event]| group.iter().any(|member| member.index == event.index);
        let group = recording.groups().into_iter().find(has_event)?;
        Some(Self {
            width,
            first: recording.events[..group[0].index].iter().filter(is_counted).count(),
            count: group.iter().filter(is_counted).count().min((u64::BITS / width) as usize),
        })
    }

    /// Writes each event's letter as often as it occurred.
    pub(crate) fn write(self, packed: u64, line: &mut Vec<u8>) {
        line.text(b" br_cntr: ");
        let (start, saturated) = (line.len(), (1 << self.width) - 1);
        for position in 0..self.count {
            let count = packed >> (position as u32 * self.width) & saturated;
            line.text(abbreviation(self.first + position).repeat(count as usize).as_bytes());
            if count == saturated {
                line.push(b'+');
            }
        }
        if line.len() == start {
            line.push(b'-');
        }
        line.push(b' ');
    }
}

/// Says what the letters stand for.
pub(crate) fn legend(recording: &Recording) -> Vec<u8> {
    let mut text = b"# Branch counter abbr list:\n".to_vec();
    for (position, event) in recording.events.iter().filter(is_counted).enumerate() {
        text.text(b"# ");
        text.text(&printable(event.name.as_bytes()));
        text.format(format_args!(" = {}\n", abbreviation(position)));
    }
    text.text(b"# '-' No event occurs\n");
    text.text(b"# '+' Event occurrences may be lost due to branch counter saturated\n");
    text
}

fn is_counted(event: &&Event) -> bool {
    event.attr.branch_sample_type.contains(BranchSampleType::COUNTERS)
}

/// A to Z, then A1 to Z1, and so on.
fn abbreviation(position: usize) -> String {
    let letter = char::from(b'A' + (position % 26) as u8);
    match position / 26 {
        0 => letter.to_string(),
        round => format!("{letter}{round}"),
    }
}
