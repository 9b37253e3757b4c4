use std::ffi::{CStr, c_void};
use std::marker::PhantomData;

use super::{Location, copy_sized, items, text};
use crate::raw::{perf_dlfilter_al, perf_dlfilter_fns, perf_dlfilter_sample};

/// `PERF_CONTEXT_MAX`: call chain entries from here up mark a change of context.
const FIRST_CONTEXT_MARKER: u64 = -4095_i64 as u64;

/// A sample, and the questions that the host can answer about it.
///
/// A value that the recording lacks is 0, or -1 for some identifiers.
pub struct Sample<'a> {
    // A sample lives only during one call of an entry point. For that long, `ctx` suits the
    // callbacks, and the pointers that they return and that `raw` holds are valid.
    pub(super) raw: perf_dlfilter_sample,
    pub(super) callbacks: &'a perf_dlfilter_fns,
    pub(super) ctx: *mut c_void,
}

/// The start of an event's `perf_event_attr`, which every host has.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "perf_event_open(2) explains the fields")]
pub struct Attr {
    pub r#type: u32,
    pub size: u32,
    pub config: u64,
    /// Or `sample_freq`.
    pub sample_period: u64,
    pub sample_type: u64,
    pub read_format: u64,
}

macro_rules! getters {
    ($($type:ty: $($name:ident)+;)+) => {$($(
        #[doc = concat!("The field `", stringify!($name), "` of perf-dlfilter(1).")]
        pub fn $name(&self) -> $type {
            self.raw.$name
        }
    )+)+};
}

impl Sample<'_> {
    getters! {
        u64: ip time addr id stream_id period weight transaction insn_cnt cyc_cnt;
        u64: data_src phys_addr data_page_size code_page_size cgroup;
        i32: pid tid cpu machine_pid vcpu;
        u32: flags;
        u16: ins_lat p_stage_cyc misc;
        u8: cpumode;
    }

    /// The event's name.
    pub fn event(&self) -> &CStr {
        // SAFETY: See the fields.
        unsafe { text(self.raw.event) }.unwrap_or_default()
    }

    /// A tracepoint's fields, or what an eBPF program wrote.
    pub fn raw_data(&self) -> &[u8] {
        // SAFETY: See the fields.
        unsafe { items(self.raw.raw_data.cast(), self.raw.raw_size.into()) }
    }

    /// Each branch's source, target and flags.
    pub fn brstack(&self) -> &[[u64; 3]] {
        // SAFETY: See the fields.
        unsafe { items(self.raw.brstack, self.raw.brstack_nr) }
    }

    /// The call chain as the kernel recorded it, with `PERF_CONTEXT_*` markers.
    pub fn raw_callchain(&self) -> &[u64] {
        // SAFETY: See the fields.
        unsafe { items(self.raw.raw_callchain, self.raw.raw_callchain_nr) }
    }

    /// An address inside each function of the call chain, innermost first.
    ///
    /// A return address is moved back into its call, which may be its function's last instruction.
    pub fn frames(&self) -> impl Iterator<Item = u64> {
        let contexts = self.raw_callchain().split(|&entry| entry >= FIRST_CONTEXT_MARKER);
        contexts
            .flat_map(|frames| frames.iter().enumerate())
            .map(|(depth, address)| address.saturating_sub((depth > 0).into()))
    }

    /// Says what is at `ip`.
    pub fn resolve_ip(&self) -> Option<Location<'_>> {
        self.locate(self.callbacks.resolve_ip?)
    }

    /// Says what is at `addr`, for events where that is an address of code.
    pub fn resolve_addr(&self) -> Option<Location<'_>> {
        self.locate(self.callbacks.resolve_addr.filter(|_| self.raw.addr_correlates_sym != 0)?)
    }

    fn locate(
        &self,
        callback: unsafe extern "C" fn(*mut c_void) -> *const perf_dlfilter_al,
    ) -> Option<Location<'_>> {
        // SAFETY: See the fields. The answer is null or states its size.
        let raw = unsafe { copy_sized(Some(callback(self.ctx)).filter(|al| !al.is_null())?) };
        Some(Location { raw, cleanup: None, sample: PhantomData })
    }

    /// Says what is at any address of the sampled process.
    pub fn resolve_address(&self, address: u64) -> Option<Location<'_>> {
        let size = size_of::<perf_dlfilter_al>() as u32;
        let mut raw = perf_dlfilter_al { size, ..Default::default() };
        // SAFETY: See the fields. `raw` states its size.
        let code = unsafe { self.callbacks.resolve_address?(self.ctx, address, &mut raw) };
        let cleanup = self.callbacks.al_cleanup.map(|cleanup| (cleanup, self.ctx));
        (code == 0).then(|| Location { raw, cleanup, sample: PhantomData })
    }

    /// The bytes of the sampled instruction.
    pub fn instruction(&self) -> Option<&[u8]> {
        let mut length = 0;
        // SAFETY: See the fields. The answer is null or has `length` bytes.
        let bytes = unsafe { items(self.callbacks.insn?(self.ctx, &mut length), length.into()) };
        Some(bytes).filter(|bytes| !bytes.is_empty())
    }

    /// The source file and line of the sampled instruction.
    pub fn source_line(&self) -> Option<(&CStr, u32)> {
        let mut line = 0;
        // SAFETY: See the fields.
        let file = unsafe { text(self.callbacks.srcline?(self.ctx, &mut line)) }?;
        Some((file, line))
    }

    /// How the event was opened.
    pub fn attr(&self) -> Option<Attr> {
        // SAFETY: See the fields. Every version of `perf_event_attr` starts as `Attr` does.
        unsafe { self.callbacks.attr?(self.ctx).cast::<Attr>().as_ref() }.copied()
    }

    /// Reads the code at an address, and returns how many bytes it read.
    pub fn object_code(&self, address: u64, buffer: &mut [u8]) -> Option<usize> {
        let length = buffer.len().min(i32::MAX as usize) as u32;
        let read = self.callbacks.object_code?;
        // SAFETY: See the fields. The buffer has at least `length` bytes.
        unsafe { read(self.ctx, address, buffer.as_mut_ptr().cast(), length) }.try_into().ok()
    }
}
