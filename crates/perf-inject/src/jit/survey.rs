//! One pass over a recording, for the jitdumps that it announces and the addresses that need names.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use foldhash::HashSet;
use perfdata_format::{
    FeatureId, JitRole, Reader, Record, RecordKind, Sample, SampleId, SampleType, Words,
};

/// The mapping by which a process tells of its jitdump.
pub(super) struct Announcement {
    pub(super) pid: i32,
    pub(super) path: PathBuf,
    /// The event and the circumstances of that record, which the new mappings borrow.
    pub(super) event: usize,
    pub(super) sample_id: SampleId,
}

pub(super) struct Survey {
    pub(super) announcements: Vec<Announcement>,
    /// Every address in a sample, in order. `None` if readers will find more, in copies of the stack
    /// or in a hardware trace.
    addresses: Option<Vec<u64>>,
}

impl Survey {
    pub(super) fn take(mut reader: Reader) -> Self {
        let metadata = reader.metadata();
        let hiding = SampleType::STACK_USER | SampleType::AUX;
        let mut hides_addresses = metadata.feature_ids().contains(&FeatureId::AUXTRACE)
            || metadata.events.iter().any(|event| event.attr.sample_type.intersects(hiding));
        let mut announcements = Vec::new();
        let (mut announced, mut addresses) = (HashSet::default(), HashSet::default());
        // Damage is left for the copy to tell of.
        while let Ok(Some(block)) = reader.next_block() {
            let mut sample = Sample::default();
            for record in block.records() {
                if record.kind() == RecordKind::SAMPLE {
                    let previous_chain = sample.callchain.unwrap_or_default();
                    match record.parse_sample_into(&mut sample) {
                        Ok(()) => add_addresses(&sample, previous_chain, &mut addresses),
                        Err(_) => sample = Sample::default(),
                    }
                    continue;
                }
                hides_addresses |= record.kind() == RecordKind::AUXTRACE;
                match record.parse() {
                    Ok(Record::DeferredCallchain(chain)) => {
                        addresses.extend(chain.callchain.iter())
                    }
                    Ok(Record::Mmap(mmap))
                        if JitRole::of_name(mmap.filename) == Some(JitRole::Dump)
                            && announced.insert((mmap.pid, mmap.filename.to_vec())) =>
                    {
                        announcements.push(Announcement {
                            pid: mmap.pid,
                            path: OsStr::from_bytes(mmap.filename).into(),
                            event: record.event().unwrap_or(0),
                            sample_id: record.sample_id(),
                        });
                    }
                    _ => {}
                }
            }
        }
        let mut addresses = Vec::from_iter(addresses);
        addresses.sort_unstable();
        Self { announcements, addresses: (!hides_addresses).then_some(addresses) }
    }

    /// Whether a reader may ask for the name of this code. A return address can be just past its end.
    pub(super) fn touches(&self, start: u64, size: u64) -> bool {
        self.addresses.as_ref().is_none_or(|addresses| {
            let next = addresses.get(addresses.partition_point(|&address| address < start));
            next.is_some_and(|address| address - start <= size)
        })
    }
}

/// Most of a call chain is usually that of the sample before, whose addresses have been added.
fn add_addresses(sample: &Sample<'_>, previous_chain: Words<'_>, addresses: &mut HashSet<u64>) {
    addresses.extend(sample.ip.into_iter().chain(sample.addr));
    let chain = sample.callchain.unwrap_or_default();
    let outermost_first = chain.iter().rev().zip(previous_chain.iter().rev());
    let shared = outermost_first.take_while(|(address, previous)| address == previous).count();
    addresses.extend(chain.iter().take(chain.len() - shared));
    for branch in sample.branch_stack.iter().flat_map(|stack| stack.iter()) {
        addresses.extend([branch.from, branch.to]);
    }
}
