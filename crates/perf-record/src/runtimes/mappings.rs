//! States each function of a runtime as a mapping, before the first sample of a process that has it.
//! So its name is in the recording itself, and in each later file of a series.

use std::io;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use perfdata_format::{Metadata, Record, RecordBuffer, Sample, SampleId};
use runtime_stacks::FunctionId;
use symbolizer::RUNTIME_FUNCTION_SIZE;

use super::RuntimeStacks;

pub(crate) struct FunctionMappings {
    pub(crate) stacks: Arc<RuntimeStacks>,
    /// By process.
    stated: HashMap<i32, HashSet<FunctionId>>,
    buffer: RecordBuffer,
    /// The position and an ID of the event that the file gives mappings to.
    event: (usize, Option<u64>),
}

impl FunctionMappings {
    pub(crate) fn new(stacks: Arc<RuntimeStacks>, stored: &Metadata, event: usize) -> Self {
        let id = stored.events.get(event).and_then(|event| event.ids.first().copied());
        Self {
            stacks,
            stated: HashMap::default(),
            buffer: RecordBuffer::new(stored),
            event: (event, id),
        }
    }

    /// Appends the mappings that these frames of `sample` need.
    pub(crate) fn state(
        &mut self,
        sample: &Sample<'_>,
        addresses: impl Iterator<Item = u64>,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let Some((pid, tid)) = sample.pid.zip(sample.tid) else { return Ok(()) };
        for id in addresses.filter_map(FunctionId::at) {
            let is_new = self.stated.entry(pid).or_default().insert(id);
            let Some(function) = is_new.then(|| self.stacks.runtimes.function(id)).flatten() else {
                continue;
            };
            let name = function.mapping_name();
            let mut mmap = function.mapping(&name);
            (mmap.pid, mmap.tid, mmap.addr, mmap.len) =
                (pid, tid, id.start(), RUNTIME_FUNCTION_SIZE);
            let mut sample_id = SampleId::default();
            (sample_id.pid, sample_id.tid, sample_id.id) = (sample.pid, sample.tid, self.event.1);
            (sample_id.time, sample_id.cpu) = (sample.time, sample.cpu);
            self.buffer.write_event_record(self.event.0, &Record::Mmap(mmap), &sample_id)?;
        }
        out.append(&mut self.buffer.bytes);
        Ok(())
    }

    /// Follows the records after which a reader may have forgotten a process's mappings.
    pub(crate) fn note(&mut self, record: &Record<'_>) {
        match record {
            Record::Fork(task) | Record::Exit(task) if task.pid == task.tid => {
                self.stated.remove(&task.pid)
            }
            Record::Comm(comm) if comm.is_exec => self.stated.remove(&comm.pid),
            _ => None,
        };
    }
}
