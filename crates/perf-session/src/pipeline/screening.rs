//! The pipeline with native filters, which must see every batch, in order, on one thread.
//!
//! A batch goes through three stages, and a thread takes the latest for which a batch is ready. So
//! none waits for the filters while it could prepare more for them.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::PoisonError;

use super::{Pipeline, lock};
use crate::Worker;
use crate::batch::Batch;
use crate::dlfilter::Chain;
use crate::unwinding::Unwinding;

#[derive(Default)]
pub(super) struct Stages<O> {
    empty: Vec<Batch>,
    prepared: BTreeMap<u64, (Batch, O)>,
    screened: VecDeque<(Batch, O)>,
    next_to_screen: u64,
    /// The number of batches, once the input has ended or a filter has failed.
    end: Option<u64>,
}

enum Task<O> {
    Prepare(Batch, O),
    Screen(Batch, O),
    Deliver(Batch, O),
}

impl<O: Default + Send, C: FnMut(&mut O) -> io::Result<()> + Send> Pipeline<'_, O, C> {
    pub(super) fn work_in_stages(
        &self,
        worker: &mut impl Worker<Output = O>,
        mut chain: Option<&mut Chain<'_>>,
        may_read: bool,
    ) {
        let _stop = self.stop_on_leaving();
        let unwinding = Unwinding::default();
        while let Some(task) = self.next_task(chain.is_some(), may_read) {
            match task {
                Task::Prepare(mut batch, output) => {
                    let is_filled = lock(&self.sequencer).fill(&mut batch);
                    batch.resolve_ahead(self.recording, self.filter);
                    let stages = &mut lock(&self.state).stages;
                    if is_filled {
                        stages.prepared.insert(batch.number, (batch, output));
                    } else {
                        stages.end.get_or_insert(batch.number);
                    }
                }
                Task::Screen(mut batch, output) => {
                    let has_failed = chain.as_mut().is_some_and(|chain| !chain.screen(&mut batch));
                    let stages = &mut lock(&self.state).stages;
                    stages.next_to_screen += 1;
                    if has_failed {
                        stages.end = Some(stages.next_to_screen);
                    }
                    stages.screened.push_back((batch, output));
                }
                Task::Deliver(mut batch, output) => {
                    self.deliver(&mut batch, &unwinding, worker, output);
                    lock(&self.state).stages.empty.push(batch);
                }
            }
            self.changed.notify_all();
        }
    }

    fn next_task(&self, may_screen: bool, may_read: bool) -> Option<Task<O>> {
        let mut state = lock(&self.state);
        while !state.is_stopped {
            let stages = &mut state.stages;
            let is_screened = stages.end == Some(stages.next_to_screen);
            if may_screen
                && !is_screened
                && let Some((batch, output)) = stages.prepared.remove(&stages.next_to_screen)
            {
                return Some(Task::Screen(batch, output));
            }
            if let Some((batch, output)) = stages.screened.pop_front() {
                return Some(Task::Deliver(batch, output));
            }
            if is_screened {
                break;
            }
            if may_read
                && stages.end.is_none()
                && let Some(output) = state.spare.pop()
            {
                return Some(Task::Prepare(state.stages.empty.pop().unwrap_or_default(), output));
            }
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        None
    }
}
