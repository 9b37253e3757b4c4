//! Profiles a machine all the time, within a bounded folder and bounded memory.
//!
//! Each interval's samples are added to a [data set](perf_tables), and may also be sent to a server.
//! The caller handles signals, and shows the log.
//!
//! ```no_run
//! use std::os::fd::AsFd;
//!
//! use perf_agent::{Options, Push, PushFormat};
//!
//! let mut options = Options::new("/var/lib/profiles");
//! options.labels.insert("region".into(), "north".into());
//! options.push = Some(Push::new("http://localhost:4318", PushFormat::Otlp));
//! // It runs until there is something to read from `stop`.
//! let (stop, _stopper) = std::io::pipe()?;
//! perf_agent::run(&options, stop.as_fd())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! ```text
//! sampler ──intervals──▶ keeper ──▶ folder: add, merge, remove
//!                          └──────▶ outbox ──▶ sender ──▶ server
//! ```
//!
//! Each has its own thread, and none waits for the next. What has to be dropped is counted.

mod clock;
mod cpus;
mod error;
mod folder;
mod keeper;
mod lock;
mod merging;
mod metrics;
mod metrics_server;
mod options;
mod push;
mod sampler;
mod sys;

use std::os::fd::BorrowedFd;
use std::sync::{Arc, mpsc};
use std::{panic, thread};

pub use self::error::Error;
use self::folder::Folder;
use self::keeper::Keeper;
use self::metrics::Metrics;
use self::metrics_server::MetricsServer;
pub use self::options::{Options, Push, PushFormat, Target, Token};
use self::push::{Outbox, Sender, Server};

/// So many intervals may wait while one is being written.
const WAITING_INTERVALS: usize = 8;

/// Samples until `stop` is readable or the targets have ended, and then writes the last interval.
///
/// It fails if it cannot begin, can no longer sample, or has lost its folder to another. A full disk and a server that is down are
/// only logged and counted.
pub fn run(options: &Options, stop: BorrowedFd<'_>) -> Result<(), Error> {
    options.check()?;
    let metrics = Arc::new(Metrics::default());
    let server = options.push.as_ref().map(Server::new).transpose()?;
    let folder = Folder::open(options)?;
    let outbox = Arc::new(Outbox::open(options, Arc::clone(&metrics))?);
    let _metrics_server =
        options.metrics.map(|address| MetricsServer::start(address, &metrics)).transpose()?;
    let sender = server.map(|server| Sender::start(server, &outbox, &metrics)).transpose()?;

    let (deliveries, intervals) = mpsc::sync_channel(WAITING_INTERVALS);
    let keeper = Keeper::new(options, folder, &outbox, &metrics);
    let sampled = thread::scope(|scope| {
        let keeping = thread::Builder::new().name("keeper".into());
        let keeping =
            keeping.spawn_scoped(scope, || keeper.run(intervals)).map_err(Error::Thread)?;
        // A keeper that has ended must not leave the sampler running for nothing.
        let sampled = sampler::run(options, stop, deliveries, &metrics, || keeping.is_finished());
        keeping.join().unwrap_or_else(|cause| panic::resume_unwind(cause)).and(sampled)
    });
    sender.into_iter().for_each(Sender::finish);
    sampled.inspect(|()| log::info!("stopped; {}", metrics.summary(options.push.is_some())))
}
