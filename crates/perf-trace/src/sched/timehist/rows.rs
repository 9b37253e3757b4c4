//! The rows as perf's text.

use std::io::Write;

use perf_session::{StackFrame, printable_text};

use super::{Row, Timehist, TimehistOptions, shown_frames};
use crate::sched::follower::Action;
use crate::sched::stay::Figure;
use crate::sched::threads::Threads;

/// perf widens the column for good when a name needs it, and cuts those that are longer still.
pub(super) const NAME_WIDTH: usize = 30;
const WIDER_NAME_WIDTH: usize = 31;

/// Where a row for a switch has its three times, the others have nothing.
const TIMES_WIDTH: usize = 34;

impl<W: Write> Timehist<'_, W> {
    pub(super) fn write_heading(&mut self) {
        let &TimehistOptions { cpu_marks, priority, pre_migration, state, .. } = self.options;
        let digits: String =
            (0..=self.cpu_count).filter_map(|cpu| char::from_digit(cpu % 16, 16)).collect();
        let columns = [
            (true, "           time", "", 15),
            (true, "   cpu", "", 6),
            (cpu_marks, &digits, "", digits.len()),
            (true, "task name", "[tid/pid]", NAME_WIDTH),
            (priority, "prio", "", 8),
            (true, "wait time", "   (msec)", 9),
            (true, "sch delay", "   (msec)", 9),
            (true, " run time", "   (msec)", 9),
            (pre_migration, "pre-mig time", "   (msec)", 9),
            (state, "state", "", 5),
        ];
        let mut lines = [const { String::new() }; 3];
        for (position, &(_, title, unit, width)) in columns.iter().filter(|it| it.0).enumerate() {
            let gap = " ".repeat(position.min(2));
            for (line, cell) in lines.iter_mut().zip([title, unit, &"-".repeat(width)]) {
                *line += &format!("{gap}{cell:<width$}");
            }
        }
        for line in lines {
            self.lines.format(format_args!("{}\n", line.trim_end()));
        }
    }

    #[inline]
    pub(super) fn write_row(&mut self, row: &Row<'_>, threads: &Threads<'_>) {
        let (switch, wait, options) = (row.switch, &row.switch.ended.wait, self.options);
        let thread = &threads[switch.ended.thread];
        self.write_time_and_cpu(row.time, switch.cpu);
        if options.cpu_marks {
            self.write_cpu_mark(switch.cpu, if thread.is_idle() { "i" } else { "s" });
        }
        self.write_name(if thread.is_idle() { "<idle>" } else { &thread.label });
        if options.priority {
            self.lines.format(format_args!(" {:<8} ", switch.priority));
        }
        self.write_figure(wait.off_cpu);
        self.write_figure(wait.delay);
        self.write_figure(row.run);
        if options.pre_migration {
            let is_known = wait.delay.known().is_some();
            let before = Figure::Known(wait.before_migration);
            self.write_figure(if is_known { before } else { wait.delay });
        }
        if options.state {
            self.lines.spaces(5);
            self.lines.text.extend([if thread.is_idle() { b'I' } else { switch.state.0 }, b' ']);
        }
        if options.next {
            let name = printable_text(switch.next.name());
            self.lines.padded(&format!(" next: {name}[{}]", switch.next.tid), self.name_width + 1);
        } else if options.wakeups {
            self.lines.spaces(self.name_width + 2);
        }
        if let Some(stack) = row.stack {
            self.lines.push("   ");
            for (position, frame) in shown_frames(stack, options.max_stack).enumerate() {
                self.lines.push(if position == 0 { "" } else { " <- " });
                self.lines.push(&function_name(frame));
            }
        }
        self.lines.push("\n");
    }

    pub(super) fn write_wakeup(&mut self, wakeup: &Action, threads: &Threads<'_>) {
        self.write_time_and_cpu(wakeup.time, wakeup.cpu);
        if self.options.cpu_marks {
            self.write_cpu_mark(wakeup.cpu, " ");
        }
        self.write_actor(wakeup, threads);
        self.lines.format(format_args!("awakened: {}\n", threads[wakeup.subject].label));
    }

    pub(super) fn write_migration(
        &mut self,
        migration: &Action,
        (from, to): (u32, u32),
        threads: &Threads<'_>,
    ) {
        self.write_time_and_cpu(migration.time, migration.cpu);
        if self.options.cpu_marks {
            self.lines.push(" ");
            self.write_cpu_mark(migration.cpu, "m");
            self.lines.push(" ");
        }
        self.write_actor(migration, threads);
        let subject = &threads[migration.subject].label;
        self.lines.format(format_args!("migrated: {subject} cpu {from} => {to}\n"));
    }

    fn write_actor(&mut self, action: &Action, threads: &Threads<'_>) {
        self.write_name(action.actor.map_or("?", |actor| &threads[actor].label));
        self.lines.spaces(TIMES_WIDTH);
        self.make_room_for(&threads[action.subject].label);
    }

    #[inline]
    fn write_time_and_cpu(&mut self, time: u64, cpu: u32) {
        self.lines.seconds(time, 15);
        let [a, b, c, d] = [1000, 100, 10, 1].map(|unit| b'0' + (cpu / unit % 10) as u8);
        self.lines.text.extend_from_slice(&[b' ', b'[', a, b, c, d, b']', b' ']);
    }

    fn write_cpu_mark(&mut self, cpu: u32, mark: &str) {
        self.cpu_count = self.cpu_count.max(cpu);
        self.lines.spaces(1 + cpu as usize);
        self.lines.padded(mark, (self.cpu_count - cpu) as usize + 2);
    }

    #[inline]
    fn make_room_for(&mut self, name: &str) {
        self.name_width = name.len().clamp(self.name_width, WIDER_NAME_WIDTH);
    }

    #[inline]
    fn write_name(&mut self, name: &str) {
        self.make_room_for(name);
        self.lines.push(" ");
        self.lines.padded(name, self.name_width);
        self.lines.push(" ");
    }

    /// As in perf, a time that was never recorded is zero.
    #[inline(always)]
    fn write_figure(&mut self, figure: Figure) {
        match figure {
            Figure::Known(nanoseconds) => self.lines.milliseconds(nanoseconds, 10),
            Figure::Unrecorded => self.lines.push("     0.000"),
            Figure::Spoilt => self.lines.push("         ?"),
        }
        self.lines.push(" ");
    }
}

pub(super) fn function_name(frame: &StackFrame) -> String {
    if frame.function.is_some() { frame.label() } else { "[unknown]".into() }
}
