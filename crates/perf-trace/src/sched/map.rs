//! A line for each switch, with a column for each CPU that says who has it.

use std::io::{self, Write};

use perf_session::{Session, Summary};
use serde_json::json;

use super::follower::{Loss, Switch, View, follow};
use super::scheduler::Scheduler;
use super::text::{Lines, named};
use super::threads::{ByThread, Thread, ThreadId, Threads, entry};
use super::{Error, Selection};

/// The two characters that stand for a thread.
type Symbol = [u8; 2];

const IDLE: Symbol = *b". ";
const UNSELECTED: Symbol = *b"- ";
const NOT_SEEN: Symbol = *b"  ";
const LOST: Symbol = *b"? ";

const THREAD_COLOUR: &str = "\x1b[34m";
const CPU_COLOUR: &str = "\x1b[41m";

/// What [`write_map`] shows.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MapOptions {
    /// Only switches on these CPUs, and to or from these threads, get a line.
    pub selection: Selection,
    /// Only threads with these names.
    pub names: Vec<String>,
    /// Takes a thread whose name has one of `names` in it.
    pub partial_names: bool,
    /// Has columns only for the CPUs that have switched, in the order in which they did.
    pub compact: bool,
    /// Colours these threads, or all of these processes, with a terminal's escapes.
    pub coloured_tasks: Vec<i32>,
    /// Colours the columns of these CPUs.
    pub coloured_cpus: Vec<u32>,
    /// Writes a JSON object on a line for each switch.
    pub json: bool,
}

/// Writes the lines of `perf sched map`.
pub fn write_map(
    session: Session,
    options: &MapOptions,
    out: impl Write + Send,
) -> Result<Summary, Error> {
    let mut map = Map {
        options,
        lines: Lines::new(out),
        columns: Vec::new(),
        cells: Vec::new(),
        legends: ByThread::default(),
        symbol_count: 0,
        has_been_idle: false,
    };
    let ending = follow(session, &options.selection, &mut map);
    // The lines before a fault in the recording are good.
    let written = map.lines.write_all();
    let summary = ending?.summary;
    written.map(|()| summary).map_err(Error::output)
}

struct Map<'s, W> {
    options: &'s MapOptions,
    lines: Lines<W>,
    /// The CPU of each.
    columns: Vec<u32>,
    /// By CPU.
    cells: Vec<Option<Cell>>,
    legends: ByThread<Legend>,
    symbol_count: usize,
    has_been_idle: bool,
}

#[derive(Clone, Copy)]
struct Cell {
    symbol: Symbol,
    is_coloured: bool,
}

#[derive(Default)]
struct Legend {
    symbol: Option<Symbol>,
    /// Which of the thread's names has been shown.
    naming: Option<u32>,
}

impl<W: Write> Map<'_, W> {
    fn has_all_threads(&self) -> bool {
        self.options.names.is_empty() && self.options.selection.has_all_threads()
    }

    fn is_selected(&self, thread: &Thread) -> bool {
        let MapOptions { names, partial_names, .. } = self.options;
        let matches =
            |name: &String| thread.name == *name || *partial_names && thread.name.contains(name);
        thread.is_selected && (names.is_empty() || names.iter().any(matches))
    }

    /// A0 to Z0, then A1, and after Z9 from the start again.
    fn cell_of(&mut self, id: ThreadId, thread: &Thread) -> Cell {
        let symbol = if thread.is_idle() {
            IDLE
        } else if self.is_selected(thread) {
            *self.legends.entry(id).symbol.get_or_insert_with(|| {
                let number = self.symbol_count;
                self.symbol_count += 1;
                [b'A' + (number % 26) as u8, b'0' + (number / 26 % 10) as u8]
            })
        } else {
            UNSELECTED
        };
        let is_listed = |&task: &i32| task == thread.tid || Some(task) == thread.pid;
        Cell { symbol, is_coloured: self.options.coloured_tasks.iter().any(is_listed) }
    }

    /// Says whether the CPU is new.
    fn add_column(&mut self, cpu: u32) -> bool {
        let is_new = entry(&mut self.cells, cpu).is_none();
        if !self.options.compact {
            self.columns.extend(self.columns.len() as u32..=cpu);
        } else if is_new {
            self.columns.push(cpu);
        }
        is_new
    }

    /// All but the line's end. `own` is the cell of the CPU that switched.
    fn write_columns(&mut self, switch: &Switch<'_>, own: Cell) {
        self.lines.push("  ");
        for &cpu in &self.columns {
            let unseen = Cell { symbol: NOT_SEEN, is_coloured: false };
            let (mark, cell) = if cpu == switch.cpu {
                (b'*', own)
            } else {
                (b' ', self.cells[cpu as usize].unwrap_or(unseen))
            };
            let is_cpu_coloured = self.options.coloured_cpus.contains(&cpu);
            self.lines.push(if is_cpu_coloured { CPU_COLOUR } else { "" });
            self.lines.push(if cell.is_coloured { THREAD_COLOUR } else { "" });
            self.lines.text.extend([mark, cell.symbol[0], cell.symbol[1], b' ']);
            self.lines.push(if is_cpu_coloured || cell.is_coloured { "\x1b[m" } else { "" });
        }
        self.lines.push("  ");
        self.lines.seconds(switch.time, 12);
        self.lines.push(" secs ");
    }

    /// Says what a symbol stands for, unless that has been said.
    fn write_legend(&mut self, id: ThreadId, thread: &Thread, symbol: Symbol) {
        let is_new = if thread.is_idle() {
            !std::mem::replace(&mut self.has_been_idle, true)
        } else {
            self.legends.entry(id).naming.replace(thread.namings) != Some(thread.namings)
        };
        if is_new {
            self.lines.text.extend(symbol);
            self.lines.format(format_args!(" => {}:{}", thread.name, thread.tid));
        }
    }

    fn write_json(&mut self, switch: &Switch<'_>, threads: &Threads<'_>) {
        self.lines.json(&json!({
            "type": "switch",
            "time_ns": switch.time,
            "cpu": switch.cpu,
            "thread": named(&threads[switch.ended.thread]),
            "next": named(&threads[switch.begun.thread]),
        }));
    }
}

impl<W: Write + Send> View for Map<'_, W> {
    const SHOWS_DELAYS: bool = false;

    fn switch(&mut self, switch: &Switch<'_>, scheduler: &Scheduler<'_>) {
        let (&Switch { time, cpu, ended, begun, .. }, options) = (switch, self.options);
        let (previous, next) = (&scheduler.threads[ended.thread], &scheduler.threads[begun.thread]);
        let is_new_cpu = self.add_column(cpu);
        let cell = self.cell_of(begun.thread, next);
        self.cells[cpu as usize] = Some(cell);
        if !options.selection.has_cpu(cpu) || !options.selection.has_time(time) {
            return;
        }
        let shows_arrival = self.is_selected(next);
        let shows_departure = !self.has_all_threads() && self.is_selected(previous);
        if options.json {
            if shows_arrival || shows_departure {
                self.write_json(switch, &scheduler.threads);
            }
            return;
        }
        if shows_arrival {
            self.write_columns(switch, cell);
            self.write_legend(begun.thread, next, cell.symbol);
            if options.compact && is_new_cpu {
                self.lines.format(format_args!(" (CPU {cpu})"));
            }
            self.lines.push("\n");
        }
        let has_symbol = self.legends.get(ended.thread).is_some_and(|it| it.symbol.is_some());
        if shows_departure && has_symbol {
            self.write_columns(switch, Cell { symbol: UNSELECTED, is_coloured: false });
            self.lines.push("\n");
        }
    }

    fn loss(&mut self, loss: &Loss) {
        for (cpu, cell) in (0..).zip(&mut self.cells) {
            if cell.is_some() && loss.cpu.is_none_or(|lossy| lossy == cpu) {
                *cell = Some(Cell { symbol: LOST, is_coloured: false });
            }
        }
        if self.options.selection.has_time(loss.time) {
            self.lines.loss(loss, self.options.json);
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.lines.write_some()
    }
}
