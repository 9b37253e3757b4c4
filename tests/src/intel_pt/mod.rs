//! Recordings as `record -e intel_pt//u` makes them, with the truth that a decoder must find.
//!
//! Few machines that run tests have Intel PT, so the packets come from single-stepping a program,
//! by the rules in Intel's manual. The instructions are real. Their timing, the scheduling of the
//! threads, transactions and power events are made up. No code is shared with the decoder.

mod clock;
mod file;
mod header;
mod kinds;
mod packet;
mod scheduler;
mod stream;
mod tracer;
mod truth;

use std::path::Path;

pub use self::kinds::kinds;
use self::scheduler::Scheduler;
pub use self::truth::{Branch, Instruction, Truth};
use crate::SteppedRun;

/// The process, and its first thread. Later threads count up from it.
pub const PID: i32 = 4242;
const CPUS: usize = 2;

/// How to record. The default is `record --per-thread -e intel_pt/tsc=0,mtc=0/u`.
#[derive(Clone, Copy, Debug)]
pub struct TraceRecording {
    /// What has a trace of its own.
    pub buffers: Buffers,
    /// Which packets tell the time.
    pub timing: Timing,
    /// Whether a return to where its call was made takes one bit.
    pub compresses_returns: bool,
    /// Whether addresses take each form that can hold them in turn, and not the shortest.
    pub varies_addresses: bool,
    /// Whether a TNT packet holds up to 47 branches, and not 6.
    pub has_long_tnt: bool,
    /// Whether a TIP packet waits for the TNT packet that is being filled. perf cannot decode this
    /// together with [`Timing::Cyc`].
    pub defers_tips: bool,
    /// Whether a FUP packet gives the address of each PTWRITE instruction.
    pub locates_ptwrites: bool,
    /// Whether CPUs sleep and change their speed, in system calls and in user code.
    pub has_power_events: bool,
    /// Whether some stretches of code run as transactions, of which every third aborts.
    pub has_transactions: bool,
    /// The bytes between synchronisation points.
    pub psb_period: u64,
    /// How many instructions a thread runs before it leaves its CPU.
    pub time_slice: u64,
    /// How the trace gets into `AUXTRACE` records.
    pub draining: Draining,
    /// What goes missing now and then.
    pub loss: Option<Loss>,
}

/// What has a trace of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Buffers {
    /// Each thread.
    PerThread,
    /// Each of two CPUs, with `SWITCH` records, as an ordinary user gets.
    PerCpu,
    /// Each of two CPUs, with `SWITCH_CPU_WIDE` records, as root gets.
    PerCpuWithAllSwitches,
}

/// The finest packet that tells the time. Each comes with those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timing {
    /// None does, and no record has a time.
    Timeless,
    /// TSC, at each synchronisation point.
    Tsc,
    /// MTC, three times in a microsecond, with TMA.
    Mtc,
    /// CYC, which counts cycles.
    Cyc,
}

/// How the trace gets into `AUXTRACE` records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Draining {
    /// All of it, in records of about this many bytes, which end between packets.
    WholePackets(usize),
    /// The same, but a record may end inside a packet. perf cannot decode this.
    SplitPackets(usize),
    /// As with `--snapshot`. Snapshots overlap if `size` is more than `period`.
    Snapshots {
        /// The bytes of trace from one snapshot to the next.
        period: usize,
        /// How many of the latest bytes a snapshot has.
        size: usize,
    },
}

/// Why a stretch of the trace is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// The CPU dropped packets, and says so with OVF.
    Overflow,
    /// The kernel's buffer was full, and an `AUX` record says that it is truncated.
    FullBuffer,
    /// Bytes that are no packet took its place, up to a synchronisation point.
    Damage,
}

impl Default for TraceRecording {
    fn default() -> Self {
        TraceRecording {
            buffers: Buffers::PerThread,
            timing: Timing::Timeless,
            compresses_returns: true,
            varies_addresses: false,
            has_long_tnt: false,
            defers_tips: false,
            locates_ptwrites: true,
            has_power_events: false,
            has_transactions: false,
            psb_period: 256,
            time_slice: 3000,
            draining: Draining::WholePackets(1024),
            loss: None,
        }
    }
}

impl TraceRecording {
    /// What `record -e intel_pt//u` does for root, with short periods to suit a short program.
    pub fn per_cpu() -> Self {
        let (buffers, timing) = (Buffers::PerCpuWithAllSwitches, Timing::Mtc);
        TraceRecording { buffers, timing, ..Self::default() }
    }

    /// Writes the recording of `run` to `path`.
    #[track_caller]
    pub fn write(&self, run: &SteppedRun, path: &Path) -> Truth {
        let mut scheduler = Scheduler::new(self, run, path);
        let mut truth = Truth::default();
        scheduler.run_program(&mut truth);
        scheduler.finish();
        truth
    }

    /// Writes a recording in which the program executes itself whenever it ends, until it has
    /// taken at least so many branches.
    #[track_caller]
    pub fn write_repeated(&self, run: &SteppedRun, branches: u64, path: &Path) {
        let mut scheduler = Scheduler::new(self, run, path);
        let mut taken = 0;
        while taken < branches {
            let mut truth = Truth::default();
            scheduler.run_program(&mut truth);
            taken += truth.branches.len() as u64;
        }
        scheduler.finish();
    }
}
