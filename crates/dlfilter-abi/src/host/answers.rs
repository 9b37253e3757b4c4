//! Samples and answers in their C form.

use std::ptr;

use bumpalo::Bump;

use super::sys::Text;
use super::{Location, Sample};
use crate::raw::{perf_dlfilter_al, perf_dlfilter_sample};

/// Room for a `perf_event_attr` far newer than any kernel's, so a filter reads zeros past ours.
const ATTR_WORDS: usize = 64;

/// Holds what the callbacks return until the filter's call ends. The buffers are reused.
#[derive(Default)]
pub(super) struct Answers {
    strings: Bump,
    attr: Vec<u64>,
}

impl Answers {
    /// Ends the life of every pointer handed out.
    pub(super) fn clear(&mut self) {
        self.strings.reset();
        self.attr.clear();
    }

    /// A copy of `bytes`, with a NUL after it.
    pub(super) fn keep(&mut self, bytes: &[u8]) -> *const u8 {
        c_string(&self.strings, bytes)
    }

    /// An aligned and padded copy of the event's attributes.
    pub(super) fn attr(&mut self, bytes: &[u8]) -> *mut u64 {
        if self.attr.is_empty() {
            self.attr.extend(words(bytes));
            self.attr.resize(self.attr.len().max(ATTR_WORDS), 0);
        }
        self.attr.as_mut_ptr()
    }

    pub(super) fn location(&mut self, location: &Location<'_>) -> perf_dlfilter_al {
        raw_location(location, |_, bytes| self.keep(bytes))
    }
}

/// A copy of `bytes` in `arena`, with a NUL after it.
#[inline]
pub(super) fn c_string(arena: &Bump, bytes: &[u8]) -> *const u8 {
    let copy = arena.alloc_slice_fill_copy(bytes.len() + 1, 0);
    copy[..bytes.len()].copy_from_slice(bytes);
    copy.as_ptr()
}

/// `keep` makes the C strings that the result points to.
#[inline]
pub(super) fn raw_location(
    location: &Location<'_>,
    mut keep: impl FnMut(Text, &[u8]) -> *const u8,
) -> perf_dlfilter_al {
    let mut keep =
        |text, bytes: Option<&[u8]>| bytes.map_or(ptr::null(), |bytes| keep(text, bytes));
    let build_id = Some(location.build_id).filter(|id| !id.is_empty() || location.dso.is_some());
    perf_dlfilter_al {
        size: size_of::<perf_dlfilter_al>() as u32,
        symoff: location.symoff,
        sym: keep(Text::Symbol, location.symbol).cast(),
        addr: location.addr,
        sym_start: location.sym_start,
        sym_end: location.sym_end,
        dso: keep(Text::Dso, location.dso).cast(),
        sym_binding: location.sym_binding,
        is_64_bit: location.is_64_bit.into(),
        is_kernel_ip: location.is_kernel_ip.into(),
        buildid_size: location.build_id.len() as u32,
        buildid: keep(Text::BuildId, build_id),
        filtered: location.filtered.into(),
        comm: keep(Text::Comm, location.comm).cast(),
        r#priv: ptr::null_mut(),
    }
}

/// The result points to copies in `arena`.
#[inline]
pub(super) fn raw_sample(
    sample: &Sample<'_>,
    event: *const u8,
    arena: &Bump,
) -> perf_dlfilter_sample {
    perf_dlfilter_sample {
        size: size_of::<perf_dlfilter_sample>() as u32,
        ins_lat: sample.ins_lat,
        p_stage_cyc: sample.p_stage_cyc,
        ip: sample.ip,
        pid: sample.pid,
        tid: sample.tid,
        time: sample.time,
        addr: sample.addr,
        id: sample.id,
        stream_id: sample.stream_id,
        period: sample.period,
        weight: sample.weight,
        transaction: sample.transaction,
        cpu: sample.cpu,
        data_src: sample.data_src,
        phys_addr: sample.phys_addr,
        data_page_size: sample.data_page_size,
        code_page_size: sample.code_page_size,
        cgroup: sample.cgroup,
        cpumode: sample.cpumode,
        addr_correlates_sym: sample.addr_correlates_sym.into(),
        misc: sample.misc,
        raw_size: sample.raw_data.len() as u32,
        raw_data: copy_raw_data(arena, sample.raw_data).cast(),
        brstack_nr: sample.brstack.len() as u64,
        brstack: copy_or_null(arena, sample.brstack),
        raw_callchain_nr: sample.raw_callchain.len() as u64,
        raw_callchain: copy_or_null(arena, sample.raw_callchain),
        event: event.cast(),
        insn_cnt: sample.insn_cnt,
        cyc_cnt: sample.cyc_cnt,
        flags: sample.flags,
        // Only a guest's samples have the rest.
        machine_pid: 0,
        vcpu: -1,
    }
}

#[inline]
fn copy_or_null<T: Copy>(arena: &Bump, items: &[T]) -> *const T {
    if items.is_empty() { ptr::null() } else { arena.alloc_slice_copy(items).as_ptr() }
}

/// Filters cast it to a tracepoint's structure, so it is aligned.
#[inline]
fn copy_raw_data(arena: &Bump, bytes: &[u8]) -> *const u64 {
    if bytes.is_empty() { ptr::null() } else { arena.alloc_slice_fill_iter(words(bytes)).as_ptr() }
}

fn words(bytes: &[u8]) -> impl ExactSizeIterator<Item = u64> {
    bytes.chunks(8).map(|chunk| {
        let mut word = [0; 8];
        word[..chunk.len()].copy_from_slice(chunk);
        u64::from_ne_bytes(word)
    })
}
