//! A thread for slow work.

use std::sync::mpsc;
use std::thread::{self, JoinHandle};

type Job = Box<dyn FnOnce() + Send>;

/// Runs jobs in order. It starts with the first one, and dropping it waits for the last.
#[derive(Debug, Default)]
pub(super) struct Background(Option<(mpsc::Sender<Job>, JoinHandle<()>)>);

impl Background {
    pub(super) fn run(&mut self, job: impl FnOnce() + Send + 'static) {
        if self.0.is_none() {
            let (sender, jobs) = mpsc::channel::<Job>();
            let work = move || jobs.into_iter().for_each(|job| job());
            let thread = thread::Builder::new().name("files".into()).spawn(work);
            self.0 = thread.ok().map(|thread| (sender, thread));
        }
        match &self.0 {
            Some((sender, _)) => sender.send(Box::new(job)).unwrap_or_else(|unsent| unsent.0()),
            None => job(),
        }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            thread.join().ok();
        }
    }
}
