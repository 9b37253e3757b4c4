//! Sends intervals to a server, in order, however long that is away.

mod outbox;
mod request;
mod server;

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

pub(crate) use self::outbox::Outbox;
pub(crate) use self::request::Request;
use self::server::Outcome;
pub(crate) use self::server::Server;
use crate::Error;
use crate::metrics::Metrics;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A pause is up to this much longer, so that a fleet does not come back all at once.
const JITTER: f64 = 0.25;
/// How long a stopping agent waits for the server. What is left goes when it next runs.
const GRACE: Duration = Duration::from_secs(3);

/// The thread that empties the outbox.
pub(crate) struct Sender {
    outbox: Arc<Outbox>,
    /// Disconnected once the thread has ended.
    running: mpsc::Receiver<()>,
}

impl Sender {
    pub(crate) fn start(
        server: Server,
        outbox: &Arc<Outbox>,
        metrics: &Arc<Metrics>,
    ) -> Result<Self, Error> {
        let (is_running, running) = mpsc::channel();
        let (own_outbox, metrics) = (Arc::clone(outbox), Arc::clone(metrics));
        let work = move || {
            send_all(&server, &own_outbox, &metrics);
            drop(is_running);
        };
        thread::Builder::new().name("sender".into()).spawn(work).map_err(Error::Thread)?;
        Ok(Self { outbox: Arc::clone(outbox), running })
    }

    /// Gives the last requests a moment to go.
    pub(crate) fn finish(self) {
        self.outbox.close();
        self.running.recv_timeout(GRACE).ok();
        self.outbox.abandon();
    }
}

fn send_all(server: &Server, outbox: &Outbox, metrics: &Metrics) {
    let mut pause = FIRST_PAUSE;
    while let Some(request) = outbox.oldest() {
        let (reason, asked_pause) = match server.send(&request) {
            Outcome::TryLater { reason, pause } => (reason, pause),
            settled => {
                if std::mem::replace(&mut pause, FIRST_PAUSE) != FIRST_PAUSE {
                    log::info!("{} answers again", server.name);
                }
                count(settled, server, metrics);
                outbox.remove_oldest();
                continue;
            }
        };
        metrics.retries.add(1);
        if pause == FIRST_PAUSE {
            log::warn!(
                "cannot send to {}: {reason}; intervals wait on disk until it answers",
                server.name
            );
        }
        let wait =
            pause.mul_f64(1.0 + JITTER * fastrand::f64()).max(asked_pause.unwrap_or_default());
        pause = (2 * pause).min(LONGEST_PAUSE);
        // A stopping agent tries once more, unless the server has asked it not to.
        let was_closed = outbox.is_closed();
        if outbox.put_back_for(wait) && (was_closed || asked_pause.is_some()) {
            return;
        }
    }
}

fn count(outcome: Outcome, server: &Server, metrics: &Metrics) {
    match outcome {
        Outcome::Accepted => metrics.sent.add(1),
        Outcome::PartlyAccepted { rejected, message } => {
            metrics.sent.add(1);
            metrics.rejected_profiles.add(rejected);
            log::warn!("{} turned down {rejected} profiles of a request: {message}", server.name);
        }
        Outcome::Refused { reason } | Outcome::TryLater { reason, .. } => {
            metrics.count_unsent(1, &format!("{} refused it with {reason}", server.name));
        }
    }
}
