//! Reads the scheduler's tracepoints, whose fields are looked up once for the whole recording.

use perf_session::{Event, Recording};
use perfdata_format::{EventKind, SampleType};
use tracepoint_format::{Field, Format, Printer};

use super::Error;
use super::stay::{Context, State};

/// The bits of `common_flags` that say where an event happened.
const IN_HARD_INTERRUPT: u64 = 0x08;
const IN_SOFT_INTERRUPT: u64 = 0x10;

/// The kernel has a dozen. Only damage makes more.
const MAX_STATES: usize = 64;

/// A thread, as a tracepoint tells of it.
#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    pub(super) tid: i32,
    /// Ends at a NUL, if it has one.
    padded_name: &'a [u8],
}

pub(super) enum SchedulerEvent<'a> {
    Switch { previous: Task<'a>, state: State, next: Task<'a>, priorities: [i32; 2] },
    Wakeup { task: Task<'a>, priority: i32, queue: u32, context: Context },
    Migration { task: Task<'a>, priority: i32, from: u32, to: u32 },
    Runtime { task: Task<'a>, nanoseconds: u64 },
}

pub(super) struct Decoder {
    /// By event.
    layouts: Vec<Option<Layout>>,
}

enum Layout {
    Switch { previous: TaskFields, next: TaskFields, priorities: [Field; 2], states: Box<States> },
    Wakeup { task: TaskFields, priority: Field, queue: Field, flags: Field },
    Migration { task: TaskFields, priority: Field, from: Field, to: Field },
    Runtime { task: TaskFields, nanoseconds: Field },
}

struct TaskFields {
    tid: Field,
    name: Field,
}

/// The bits of `prev_state` change between kernels, so each value's letter is asked of `print fmt`.
struct States {
    field: Field,
    printer: Option<Printer>,
    known: Vec<(u64, State)>,
}

impl<'a> Task<'a> {
    pub(super) fn name(&self) -> &'a [u8] {
        &self.padded_name[..memchr::memchr(0, self.padded_name).unwrap_or(self.padded_name.len())]
    }
}

impl Decoder {
    pub(super) fn new(recording: &Recording) -> Result<Self, Error> {
        let mut layouts = Vec::new();
        let mut names = Vec::new();
        let has_waking = has_event(recording, "sched_waking");
        for event in &recording.events {
            // An event that was recorded twice tells everything twice.
            let format =
                format_of(recording, event).filter(|format| !names.contains(&format.name()));
            names.extend(format.map(Format::name));
            let layout =
                format.map(|format| Layout::new(recording, format, has_waking)).transpose();
            let incomplete = |lack| Error::Incomplete { event: event.name.clone(), lack };
            let layout = layout.map_err(incomplete)?.flatten();
            if let Some(lack) = layout.as_ref().and_then(|_| lack_in_samples(event)) {
                return Err(incomplete(lack.into()));
            }
            layouts.push(layout);
        }
        if names.contains(&"sched_switch") { Ok(Self { layouts }) } else { Err(Error::NoSwitches) }
    }

    /// Whether the event at this position is one that [`decode`](Self::decode) reads.
    #[inline]
    pub(super) fn knows(&self, event: usize) -> bool {
        matches!(self.layouts.get(event), Some(Some(_)))
    }

    #[inline(always)]
    pub(super) fn decode<'a>(&mut self, event: usize, raw: &'a [u8]) -> Option<SchedulerEvent<'a>> {
        Some(match self.layouts.get_mut(event)?.as_mut()? {
            Layout::Switch { previous, next, priorities: [first, second], states } => {
                SchedulerEvent::Switch {
                    previous: previous.read(raw)?,
                    state: states.read(raw)?,
                    next: next.read(raw)?,
                    priorities: [first.integer(raw)? as i32, second.integer(raw)? as i32],
                }
            }
            Layout::Wakeup { task, priority, queue, flags } => SchedulerEvent::Wakeup {
                task: task.read(raw)?,
                priority: priority.integer(raw)? as i32,
                queue: queue.integer(raw)? as u32,
                context: match flags.integer(raw)? {
                    flags if flags & IN_HARD_INTERRUPT != 0 => Context::Interrupt,
                    flags if flags & IN_SOFT_INTERRUPT != 0 => Context::SoftInterrupt,
                    _ => Context::Thread,
                },
            },
            Layout::Migration { task, priority, from, to } => SchedulerEvent::Migration {
                task: task.read(raw)?,
                priority: priority.integer(raw)? as i32,
                from: from.integer(raw)? as u32,
                to: to.integer(raw)? as u32,
            },
            Layout::Runtime { task, nanoseconds } => SchedulerEvent::Runtime {
                task: task.read(raw)?,
                nanoseconds: nanoseconds.integer(raw)?,
            },
        })
    }
}

impl Layout {
    /// The error names a field that is missing.
    fn new(
        recording: &Recording,
        format: &Format,
        has_waking: bool,
    ) -> Result<Option<Self>, String> {
        let field = |name: &str| format.field(name).cloned().ok_or(format!("the field {name}"));
        let task = |prefix: &str| {
            let (tid, name) = (field(&format!("{prefix}pid"))?, field(&format!("{prefix}comm"))?);
            Ok::<_, String>(TaskFields { tid, name })
        };
        Ok(Some(match format.name() {
            "sched_switch" => Self::Switch {
                previous: task("prev_")?,
                next: task("next_")?,
                priorities: [field("prev_prio")?, field("next_prio")?],
                states: Box::new(States {
                    field: field("prev_state")?,
                    printer: recording
                        .tracing_data
                        .as_ref()
                        .and_then(|data| data.printer(format.id())),
                    known: Vec::new(),
                }),
            },
            // Both tell of each wake-up, and only the earlier is sure to happen in the waker.
            "sched_wakeup" if has_waking => return Ok(None),
            "sched_waking" | "sched_wakeup" | "sched_wakeup_new" => Self::Wakeup {
                task: task("")?,
                priority: field("prio")?,
                queue: field("target_cpu")?,
                flags: field("common_flags")?,
            },
            "sched_migrate_task" => Self::Migration {
                task: task("")?,
                priority: field("prio")?,
                from: field("orig_cpu")?,
                to: field("dest_cpu")?,
            },
            "sched_stat_runtime" => {
                Self::Runtime { task: task("")?, nanoseconds: field("runtime")? }
            }
            _ => return Ok(None),
        }))
    }
}

impl TaskFields {
    #[inline(always)]
    fn read<'a>(&self, raw: &'a [u8]) -> Option<Task<'a>> {
        Some(Task { tid: self.tid.integer(raw)? as i32, padded_name: self.name.bytes(raw)? })
    }
}

impl States {
    #[inline]
    fn read(&mut self, raw: &[u8]) -> Option<State> {
        let value = self.field.integer(raw)?;
        match self.known.iter().find(|(known, _)| *known == value) {
            Some(&(_, state)) => Some(state),
            None => self.learn(value, raw),
        }
    }

    #[cold]
    fn learn(&mut self, value: u64, raw: &[u8]) -> Option<State> {
        const LABEL: &[u8] = b"prev_state=";
        // The rest is blanked, so that a thread's name cannot pass for the label.
        let mut blank = vec![0; raw.len()];
        let place = self.field.offset()..self.field.offset() + self.field.size();
        blank.get_mut(place.clone())?.copy_from_slice(raw.get(place)?);
        let mut text = Vec::new();
        self.printer.iter().for_each(|printer| printer.print(&blank, &(), &mut text));
        let letter = memchr::memmem::find(&text, LABEL).and_then(|at| text.get(at + LABEL.len()));
        let state = match letter {
            Some(&letter) if letter.is_ascii_alphabetic() => State(letter),
            _ if value == 0 => State::RUNNABLE,
            _ => State::UNKNOWN,
        };
        if self.known.len() < MAX_STATES {
            self.known.push((value, state));
        }
        Some(state)
    }
}

/// The recording's event for this tracepoint of the scheduler.
pub(super) fn find_event<'r>(recording: &'r Recording, name: &str) -> Option<&'r Event> {
    let is_it = |event: &&Event| format_of(recording, event).is_some_and(|it| it.name() == name);
    recording.events.iter().find(is_it)
}

pub(super) fn has_event(recording: &Recording, name: &str) -> bool {
    find_event(recording, name).is_some()
}

pub(super) fn has_wakeups(recording: &Recording) -> bool {
    has_event(recording, "sched_waking") || has_event(recording, "sched_wakeup")
}

/// Whether this tracepoint was recorded with call stacks.
pub(super) fn has_stacks_at(recording: &Recording, name: &str) -> bool {
    let has_chain = |event: &Event| event.attr.sample_type.contains(SampleType::CALLCHAIN);
    find_event(recording, name).is_some_and(has_chain)
}

/// Whether any switches or wake-ups were recorded with call stacks.
pub fn has_stacks(recording: &Recording) -> bool {
    ["sched_switch", "sched_waking", "sched_wakeup"].iter().any(|it| has_stacks_at(recording, it))
}

fn format_of<'r>(recording: &'r Recording, event: &Event) -> Option<&'r Format> {
    let format = recording.tracing_data.as_ref()?.format(event.attr.config)?;
    (event.attr.kind == EventKind::TRACEPOINT && format.system() == "sched").then_some(format)
}

fn lack_in_samples(event: &Event) -> Option<&'static str> {
    let needs = [
        (SampleType::TIME, "their time"),
        (SampleType::CPU, "their CPU"),
        (SampleType::RAW, "the tracepoint's fields"),
    ];
    let lacking = needs.into_iter().find(|&(field, _)| !event.attr.sample_type.contains(field));
    lacking.map(|(_, words)| words)
}
