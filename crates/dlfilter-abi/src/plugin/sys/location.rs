use std::ffi::{CStr, c_void};
use std::marker::PhantomData;
use std::ops::Range;

use super::{items, text};
use crate::raw::perf_dlfilter_al;

type Cleanup = unsafe extern "C" fn(*mut c_void, *mut perf_dlfilter_al);

/// What the host knows of an address.
#[derive(Debug)]
pub struct Location<'a> {
    /// The host's answer. Its pointers are valid until the cleanup, and for no longer than `'a`.
    pub(super) raw: perf_dlfilter_al,
    /// `al_cleanup` and its `ctx`, where the host wants that call.
    pub(super) cleanup: Option<(Cleanup, *mut c_void)>,
    pub(super) sample: PhantomData<&'a ()>,
}

impl Location<'_> {
    /// The function's name.
    pub fn symbol(&self) -> Option<&CStr> {
        // SAFETY: See `raw`.
        unsafe { text(self.raw.sym) }
    }

    /// How far into the function the address is.
    pub fn symoff(&self) -> u32 {
        self.raw.symoff
    }

    /// The address within its file.
    pub fn addr(&self) -> u64 {
        self.raw.addr
    }

    /// The function's addresses within its file.
    pub fn sym_range(&self) -> Range<u64> {
        self.raw.sym_start..self.raw.sym_end
    }

    /// `STB_LOCAL`, `STB_GLOBAL` or `STB_WEAK`.
    pub fn sym_binding(&self) -> u8 {
        self.raw.sym_binding
    }

    /// The file's path.
    pub fn dso(&self) -> Option<&CStr> {
        // SAFETY: See `raw`.
        unsafe { text(self.raw.dso) }
    }

    /// Whether the file holds 64-bit code.
    pub fn is_64_bit(&self) -> bool {
        self.raw.is_64_bit != 0
    }

    /// Whether the address is the kernel's.
    pub fn is_kernel_ip(&self) -> bool {
        self.raw.is_kernel_ip != 0
    }

    /// The file's build ID, or nothing.
    pub fn build_id(&self) -> &[u8] {
        // SAFETY: See `raw`.
        unsafe { items(self.raw.buildid, self.raw.buildid_size.into()) }
    }

    /// Whether the built-in filters drop the sample. Only from `resolve_ip`.
    pub fn filtered(&self) -> bool {
        self.raw.filtered != 0
    }

    /// The thread's name. Only from `resolve_ip`.
    pub fn comm(&self) -> Option<&CStr> {
        // SAFETY: See `raw`.
        unsafe { text(self.raw.comm) }
    }
}

impl Drop for Location<'_> {
    fn drop(&mut self) {
        if let Some((cleanup, ctx)) = self.cleanup {
            // SAFETY: `resolve_address` filled `raw` under this `ctx`, whose call has not ended.
            unsafe { cleanup(ctx, &mut self.raw) };
        }
    }
}
