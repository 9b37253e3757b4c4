//! The analysis: samples to calls, and calls to lines and sums.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use foldhash::HashMap;
use perf_session::{
    Analysis, Architecture, Batch, BatchItem, BatchOptions, BatchSample, FieldValue, Recording,
    Session, SideRecord, printable_text,
};
use perfdata_format::{ByteOrder, LossCause, Record, RecordKind};

use super::abi::{Abis, Width};
use super::call::{Call, Caller};
use super::decode::Decoder;
use super::details::Details;
use super::faults::{Fault, FaultKind, Mappings};
use super::lines::{self, JsonLines, Lines, OtherEvent, TextLines};
use super::pairing::{Hit, Pairing};
use super::roles::{self, Role};
use super::summary::{Summary, ThreadSums};
use super::switch::Switch;
use super::{Error, Trace};
use crate::sleepers::Sleeper;

/// A trace may go on for days, and recursion brings ever new stacks.
const MAX_STACKS: usize = 100_000;

/// It is shared, so that a live trace can write while no batch comes.
pub(super) struct Tracer<'t, W> {
    state: Mutex<State<'t, W>>,
    needs_names: bool,
}

pub(super) struct State<'t, W> {
    options: &'t Trace,
    abis: Arc<Abis>,
    order: ByteOrder,
    roles: Vec<Role>,
    switch: Switch,
    pairing: Pairing,
    /// Followed only if faults are shown.
    mappings: Option<Mappings>,
    lines: Box<dyn Lines + 't>,
    text: String,
    out: W,
    lines_left: u64,
    summary: Summary,
    /// The position in the summary of each thread that has not ended.
    positions: HashMap<i32, usize>,
    latest_time: u64,
    /// Set for a live trace, whose end is later than its last record.
    clock: Option<fn() -> u64>,
}

impl<'t, W: Write + Send> Tracer<'t, W> {
    pub(super) fn new(
        options: &'t Trace,
        recording: &Recording,
        clock: Option<fn() -> u64>,
        out: W,
    ) -> Result<Self, Error> {
        let machine = recording.metadata.features.arch.as_deref();
        let architecture =
            machine.map_or_else(Architecture::of_this_program, Architecture::of_machine);
        let abis = Arc::new(Abis::of(architecture));
        options.calls.check(abis.get(Width::Native), architecture)?;
        let lines: Box<dyn Lines> = if options.json {
            Box::new(JsonLines { options })
        } else {
            Box::new(TextLines::new(options, recording, clock.is_some()))
        };
        let roles = roles::of_events(options, recording)?;
        let shows_faults =
            !options.no_lines && roles.iter().any(|role| matches!(role, Role::Fault(_)));
        let state = State {
            options,
            order: recording.metadata.byte_order,
            roles,
            switch: Switch::new(options, recording)?,
            mappings: shows_faults.then(Mappings::default),
            pairing: Pairing::new(Arc::clone(&abis), roles::has_monotonic_times(recording)),
            abis,
            lines,
            text: String::new(),
            out,
            lines_left: options.max_lines.unwrap_or(u64::MAX),
            summary: Summary::default(),
            positions: HashMap::default(),
            latest_time: 0,
            clock,
        };
        let shows_stacks = !options.no_lines && recording.events.iter().any(roles::has_stacks);
        if (options.max_frames.is_some() || options.min_frames > 0) && !shows_stacks {
            log::warn!("the recording has no stacks to show");
        }
        Ok(Self { state: Mutex::new(state), needs_names: shows_stacks || shows_faults })
    }

    /// Reads the session to its end, or to the last line that is wanted.
    pub(super) fn run(&self, session: Session) -> Result<Summary, Error> {
        let outcome = session.analyze(&mut &*self);
        let mut state = self.lock();
        if state.has_enough() {
            state.out.flush().map_err(perf_session::Error::Output)?;
        } else {
            state.summary.lost_records = outcome?.health.lost;
            state.finish().map_err(perf_session::Error::Output)?;
        }
        Ok(std::mem::take(&mut state.summary))
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, State<'t, W>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<W: Write + Send> Analysis for &Tracer<'_, W> {
    const SIDE_RECORDS: &'static [RecordKind] = &[
        RecordKind::LOST,
        RecordKind::COMM,
        RecordKind::FORK,
        RecordKind::EXIT,
        RecordKind::MMAP,
        RecordKind::MMAP2,
    ];

    fn options(&self) -> BatchOptions {
        let mut options = BatchOptions::default();
        options.no_names = !self.needs_names;
        options.max_stacks = Some(MAX_STACKS);
        options
    }

    fn batch(&mut self, batch: Batch) -> io::Result<()> {
        let mut state = self.lock();
        for item in batch.items() {
            match item {
                BatchItem::Sample(sample) => state.sample(&sample),
                BatchItem::SideRecord(side) => state.side_record(&side),
                _ => {}
            }
            if state.has_enough() {
                state.write()?;
                return Err(io::Error::other("the last line that was wanted has been written"));
            }
        }
        state.write()
    }
}

impl<W: Write> State<'_, W> {
    pub(super) fn has_enough(&self) -> bool {
        self.lines_left == 0
    }

    pub(super) fn add_sleepers(&mut self, sleepers: Vec<Sleeper>, time: u64) {
        let hidden = &self.options.hidden_processes;
        let is_shown = |sleeper: &Sleeper| !hidden.contains(&sleeper.pid.cast_unsigned());
        for sleeper in sleepers.into_iter().filter(is_shown).filter(|_| !self.options.no_calls) {
            self.pairing.add_sleeper(sleeper, time);
        }
    }

    /// Shows each call that has been going on for `wait`, once.
    pub(super) fn announce_waiting(&mut self, now: u64, wait: Duration) -> io::Result<()> {
        let options = self.options;
        if options.no_lines || options.only_failures || self.has_enough() || !self.switch.is_on {
            return Ok(());
        }
        let wait = wait.max(options.longer_than.unwrap_or_default());
        let time = now.saturating_sub(wait.as_nanos() as u64);
        for call in self.pairing.open_calls() {
            let abi = self.abis.get(call.width);
            let is_due = call.entry.as_ref().is_some_and(|entry| {
                !entry.was_announced && entry.time < time && options.calls.has(call.name, abi)
            });
            if is_due
                && is_on_chosen_cpu(&call.caller, options)
                && lines::is_deep_call(call, options)
            {
                self.lines.waiting_call(call, Decoder { abi, order: self.order }, &mut self.text);
                call.entry.iter_mut().for_each(|entry| entry.was_announced = true);
            }
        }
        self.write()
    }

    fn sample(&mut self, sample: &BatchSample<'_>) {
        let role = self.roles[sample.event.index];
        let is_hidden = self.options.hidden_processes.contains(&sample.pid.cast_unsigned());
        if is_hidden {
            return;
        }
        let has_switched = self.switch.turn(sample.event.index);
        if role == Role::Ignored {
            return;
        }
        if role == Role::Details {
            let raw = sample.recorded().raw.unwrap_or_default();
            if let Some(details) = Details::parse(raw, self.order) {
                self.pairing.add_details(sample.tid, details);
            }
            return;
        }
        let time = sample.time.unwrap_or(0);
        self.latest_time = self.latest_time.max(time);
        self.lines.note_time(time);
        let (pid, tid, cpu) = (sample.pid, sample.tid, sample.cpu);
        let caller = Caller { pid, tid, comm: sample.comm.to_vec(), cpu };
        let is_on = if has_switched { self.options.show_switches } else { self.switch.is_on };
        let is_kept = is_on && is_on_chosen_cpu(&caller, self.options);
        match role {
            Role::Entry | Role::Exit => self.entry_or_exit(sample, role, caller),
            Role::Fault(kind) if is_kept => self.fault(sample, kind, caller),
            Role::RunTime if is_kept => self.add_run_time(sample, &caller),
            Role::Other if is_kept && lines::is_deep_event(sample.stack, self.options) => {
                let event = OtherEvent::of(sample, caller, roles::has_stacks(sample.event));
                self.lines.event(&event, &mut self.text);
                self.lines_left -= 1;
            }
            _ => {}
        }
    }

    fn fault(&mut self, sample: &BatchSample<'_>, kind: FaultKind, caller: Caller) {
        let sums = self.sums_of(&caller);
        match kind {
            FaultKind::Minor => sums.minor_faults += 1,
            FaultKind::Major => sums.major_faults += 1,
        }
        if let Some(mappings) = &self.mappings
            && lines::is_deep_event(sample.stack, self.options)
        {
            self.lines.fault(&Fault::of(sample, kind, caller, mappings), &mut self.text);
            self.lines_left -= 1;
        }
    }

    /// A thread that wakes another may bring the time of a third up to date, on that one's CPU.
    fn add_run_time(&mut self, sample: &BatchSample<'_>, caller: &Caller) {
        let [tid, running_tid, time] =
            ["pid", "common_pid", "runtime"].map(|name| integer(sample.field(name)).unwrap_or(0));
        let sums = if tid == running_tid {
            self.sums_of(caller)
        } else if let Some(&position) = self.positions.get(&(tid as i32)) {
            &mut self.summary.threads[position]
        } else {
            return;
        };
        sums.run_time = sums.run_time.saturating_add_signed(time);
    }

    fn entry_or_exit(&mut self, sample: &BatchSample<'_>, role: Role, caller: Caller) {
        let (pid, tid, time) = (sample.pid, sample.tid, sample.time.unwrap_or(0));
        if self.options.show_samples && !self.options.json {
            let [name, comm] = [sample.event.name.as_bytes(), sample.comm].map(printable_text);
            let (milliseconds, cpu) = (time as f64 / 1e6, sample.cpu.unwrap_or(0));
            self.text += &format!("{name:>22} {milliseconds:10.3} {comm} {pid}/{tid} [{cpu}]\n");
        }
        let stack = roles::has_stacks(sample.event).then(|| Arc::clone(sample.stack));
        let hit = integer(sample.field("id")).map(|number| Hit { caller, time, number, stack });
        match (hit, sample.field(if role == Role::Entry { "args" } else { "ret" })) {
            (Some(hit), Some(FieldValue::Array(values))) => {
                let mut values = values.iter().map(|value| integer(Some(value)).unwrap_or(0));
                let registers = std::array::from_fn(|_| values.next().unwrap_or(0).cast_unsigned());
                self.pairing.enter(hit, registers);
            }
            (Some(hit), Some(FieldValue::Signed(result))) => self.pairing.leave(hit, result),
            // A sample that cannot be understood is as bad as a lost one.
            _ => self.pairing.note_loss(),
        }
        self.take_ended_calls();
        if let Some(&position) = self.positions.get(&tid) {
            sample.comm.clone_into(&mut self.summary.threads[position].comm);
        }
    }

    fn side_record(&mut self, side: &SideRecord<'_>) {
        self.mappings.iter_mut().for_each(|mappings| mappings.follow(&side.record));
        match &side.record {
            Record::Lost(_) if LossCause::from_misc(side.misc) == LossCause::TrackingBufferFull => {
            }
            Record::Lost(lost) => {
                self.pairing.note_loss();
                self.take_ended_calls();
                self.summary.lost_records = self.summary.lost_records.saturating_add(lost.lost);
                if lost.lost > 0 && !self.options.no_lines {
                    self.lines.loss(side.time, lost.lost, &mut self.text);
                }
            }
            Record::Fork(task) if !task.is_preexisting => {
                self.positions.remove(&task.tid);
                self.pairing.set_width(task.pid, self.pairing.width_of(task.ppid));
            }
            Record::Exit(task) => {
                self.pairing.end_thread(task.tid, task.time);
                self.take_ended_calls();
            }
            // Every process has this, and a 64-bit one has it far up.
            Record::Mmap(mapping) if mapping.filename == b"[vdso]" => {
                let is_narrow = u32::try_from(mapping.addr).is_ok();
                if is_narrow && self.clock.is_some() && !self.options.calls.is_default() {
                    log::warn!(
                        "process {} is a 32-bit one. The kernel picks calls by their 64-bit \
                         numbers, so trace all calls to see those of it",
                        mapping.pid
                    );
                }
                let width = if is_narrow { Width::Narrow } else { Width::Native };
                self.pairing.set_width(mapping.pid, width);
            }
            _ => {}
        }
    }

    fn take_ended_calls(&mut self) {
        let mut ended = std::mem::take(&mut self.pairing.ended);
        for call in ended.drain(..) {
            let abi = self.abis.get(call.width);
            let is_kept = self.switch.is_on && is_on_chosen_cpu(&call.caller, self.options);
            if !is_kept || self.has_enough() || !self.options.calls.has(call.name, abi) {
                continue;
            }
            if self.is_shown(&call) {
                self.lines.call(&call, Decoder { abi, order: self.order }, &mut self.text);
                self.lines_left -= 1;
            }
            self.sums_of(&call.caller).add(&call);
        }
        self.pairing.ended = ended;
    }

    fn sums_of(&mut self, Caller { pid, tid, comm, .. }: &Caller) -> &mut ThreadSums {
        let threads = &mut self.summary.threads;
        let position = *self.positions.entry(*tid).or_insert_with(|| {
            threads.push(ThreadSums::new(*pid, *tid, comm));
            threads.len() - 1
        });
        &mut threads[position]
    }

    fn is_shown(&self, call: &Call) -> bool {
        let is_slow = self.options.longer_than.is_none_or(|least| {
            call.least_duration().is_some_and(|duration| u128::from(duration) > least.as_nanos())
        });
        let has_chosen_result = !self.options.only_failures || call.error().is_some();
        !self.options.no_lines
            && is_slow
            && has_chosen_result
            && lines::is_deep_call(call, self.options)
    }

    fn finish(&mut self) -> io::Result<()> {
        self.pairing.finish(self.clock.map_or(self.latest_time, |now| now()));
        self.take_ended_calls();
        self.write()
    }

    fn write(&mut self) -> io::Result<()> {
        let written = self.out.write_all(self.text.as_bytes());
        self.text.clear();
        written.and_then(|()| self.out.flush())
    }
}

fn is_on_chosen_cpu(caller: &Caller, options: &Trace) -> bool {
    options.cpus.as_ref().is_none_or(|cpus| caller.cpu.is_some_and(|cpu| cpus.contains(cpu)))
}

fn integer(value: Option<FieldValue<'_>>) -> Option<i64> {
    match value? {
        FieldValue::Signed(number) => Some(number),
        FieldValue::Unsigned(number) => Some(number.cast_signed()),
        _ => None,
    }
}
