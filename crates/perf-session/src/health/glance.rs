//! A quick account of a file, for a recorder that is about to exit.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use perfdata_format::{Block, Container, Metadata, Reader};

use super::{Health, Scrutiny};
use crate::{Error, Options, RecordSource, Session};

impl Health {
    /// A [brief](Scrutiny::Brief) account of as much of the recording at `path` as can be read in
    /// half of `patience`, with names from where `options` say.
    ///
    /// There is none if the file cannot be read, or if `patience` runs out, as it may over a huge
    /// program's symbols. A thread then finishes reading those, and ends.
    pub fn glance(path: PathBuf, mut options: Options, patience: Duration) -> Option<Self> {
        (options.scrutiny, options.jobs) = (Scrutiny::Brief, Some(NonZeroUsize::MIN));
        let started = Instant::now();
        let examine = move || -> Result<Self, Error> {
            let source = Beginning { reader: Reader::open(path)?, started, time: patience / 2 };
            Ok(Session::new(source, options)?.run(|| (), |()| Ok(()))?.0.health)
        };
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new().spawn(move || sender.send(examine().ok()).ok()).ok()?;
        receiver.recv_timeout(patience).ok()?
    }
}

/// A recording that ends when the time is up.
struct Beginning {
    reader: Reader,
    started: Instant,
    time: Duration,
}

impl RecordSource for Beginning {
    fn metadata(&self) -> &Metadata {
        self.reader.metadata()
    }

    fn container(&self) -> &Container {
        self.reader.container()
    }

    fn next_block(&mut self) -> Result<Option<Block>, perfdata_format::Error> {
        if self.started.elapsed() < self.time { self.reader.next_block() } else { Ok(None) }
    }
}
