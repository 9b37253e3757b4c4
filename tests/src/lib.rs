//! Runs `perf-cli`, real perfs and known workloads for the end-to-end tests.
//!
//! A test states its [`needs!`], makes a [`Scratch`] folder, and runs commands in it. Whatever
//! goes wrong panics with the command and its output, so tests handle no errors.
//!
//! ```
//! use harness::{Need, Scratch, needs, workload};
//!
//! needs!(Need::CCompiler);
//! let scratch = Scratch::new();
//! let outcome = scratch.command(workload("hot.c")).words("--millis 1 --exit 3").run();
//! outcome.assert_status(3);
//! ```

pub mod arm_spe;
mod branches;
mod browser;
mod command;
pub mod ebpf;
mod false_sharing;
mod guest;
pub mod intel_pt;
mod machine;
pub mod memory;
pub mod mutation;
mod need;
mod outcome;
mod peer;
pub mod protobuf;
mod running;
mod runtime;
pub mod sched;
mod scratch;
mod steps;
mod sys;
mod table_text;
mod terminal;
mod wheel;
mod workload;
mod workspace;

pub use branches::BranchRecording;
pub use browser::{Browser, Engine, Screen};
pub use command::Command;
pub use guest::{Arch, NEWER_SUITE};
pub use machine::{Machine, OpenedEvent};
pub use need::{
    LEFT_OUT_LOG_VARIABLE, NODE_MODULES, Need, SKIP_LOG_VARIABLE, may_run, test_may_run,
};
pub use nix::sys::signal::Signal;
pub use outcome::Outcome;
pub use peer::{
    PERF2BOLT, PUPPETEER, Peer, SEMVER_CHECKS_VERSION, cargo_flamegraph, cargo_semver_checks,
    hotspot_parser, inferno_collapse, llvm_profgen, puppeteer_prefix, with_tracefs,
};
pub use running::Running;
pub use runtime::{Runtime, SYSTEM_PYTHON};
pub use scratch::Scratch;
pub use steps::SteppedRun;
pub use sys::child::{ends_within, wait_with_peak_memory};
pub use table_text::table_lines;
pub use terminal::Terminal;
pub use wheel::{build_wheel, install_wheel};
pub use workload::{
    HOT_CHAIN, HOT_TRACEPOINT, allowed_cpus, compile, dlfilter, libbpf_flags, with_libbpf, workload,
};
pub use workspace::{
    Profile, RELEASED_COMMIT, build_perf_cli, cache_dir, cargo, perf_cli, script, shared_dir,
    target_dir, workspace_dir,
};
