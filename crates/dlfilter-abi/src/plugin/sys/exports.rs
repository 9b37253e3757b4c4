//! The symbols that a host looks for.

use std::cell::UnsafeCell;
use std::ffi::{CStr, OsStr, OsString, c_char, c_int, c_void};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{mem, ptr};

use super::{Sample, copy_sized, items, text};
use crate::Verdict;
use crate::plugin::{Filter, Result};
use crate::raw::{perf_dlfilter_fns, perf_dlfilter_sample};

/// Exports a [`Filter`] under the names that perf and perf-cli look for. Use it once, in a `cdylib`.
#[macro_export]
macro_rules! export_filter {
    ($filter:ty) => {
        const _: () = {
            use ::std::ffi::{c_char, c_int, c_void};

            use $crate::raw::perf_dlfilter_sample;

            #[unsafe(export_name = "perf_dlfilter_fns")]
            static EXPORTS: $crate::plugin::Exports = $crate::plugin::Exports::empty();

            #[unsafe(no_mangle)]
            unsafe extern "C" fn start(data: *mut *mut c_void, ctx: *mut c_void) -> c_int {
                // SAFETY: The arguments are the host's.
                unsafe { EXPORTS.start::<$filter>(data, ctx) }
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn filter_event_early(
                data: *mut c_void,
                sample: *const perf_dlfilter_sample,
                ctx: *mut c_void,
            ) -> c_int {
                // SAFETY: The arguments are the host's, and `start` was given the same type.
                unsafe {
                    EXPORTS.filter::<$filter>(
                        $crate::plugin::Filter::filter_early,
                        data,
                        sample,
                        ctx,
                    )
                }
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn filter_event(
                data: *mut c_void,
                sample: *const perf_dlfilter_sample,
                ctx: *mut c_void,
            ) -> c_int {
                // SAFETY: The arguments are the host's, and `start` was given the same type.
                unsafe {
                    EXPORTS.filter::<$filter>($crate::plugin::Filter::filter, data, sample, ctx)
                }
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn stop(data: *mut c_void, _ctx: *mut c_void) -> c_int {
                // SAFETY: The argument is the host's, and `start` was given the same type.
                unsafe { $crate::plugin::Exports::stop::<$filter>(data) }
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn filter_description(long: *mut *const c_char) -> *const c_char {
                // SAFETY: The argument is the host's.
                unsafe { $crate::plugin::Exports::describe::<$filter>(long) }
            }
        };
    };
}

/// The variable `perf_dlfilter_fns`, and the bodies of the entry points. Only for `export_filter!`.
///
/// The unsafe methods must get a host's arguments, in the manual's order of calls, and all the same
/// filter type.
#[repr(transparent)]
pub struct Exports(UnsafeCell<perf_dlfilter_fns>);

// SAFETY: The host writes the table when it loads the filter, and it is only read afterwards.
unsafe impl Sync for Exports {}

#[allow(missing_docs, clippy::missing_safety_doc, reason = "the type states the one contract")]
impl Exports {
    pub const fn empty() -> Self {
        // SAFETY: Every field is an optional function, for which zero is `None`.
        Self(UnsafeCell::new(unsafe { mem::zeroed() }))
    }

    pub unsafe fn start<F: Filter>(&self, data: *mut *mut c_void, ctx: *mut c_void) -> c_int {
        guard(|| {
            // SAFETY: `data` can be written, and `args` works in `start`.
            unsafe {
                data.write(ptr::null_mut());
                let filter = F::start(&self.arguments(ctx))?;
                data.write(Box::into_raw(Box::new(filter)).cast());
            }
            Ok(0)
        })
    }

    unsafe fn arguments(&self, ctx: *mut c_void) -> Vec<OsString> {
        let mut count = 0;
        // SAFETY: `args` returns `count` C strings.
        unsafe {
            let Some(args) = (*self.0.get()).args else { return Vec::new() };
            let arguments = items(args(ctx, &mut count), count.max(0) as u64).iter();
            let arguments = arguments.filter_map(|&argument| text(argument));
            arguments.map(|argument| OsStr::from_bytes(argument.to_bytes()).into()).collect()
        }
    }

    pub unsafe fn filter<F>(
        &self,
        judge: fn(&mut F, &Sample<'_>) -> Result<Verdict>,
        data: *mut c_void,
        sample: *const perf_dlfilter_sample,
        ctx: *mut c_void,
    ) -> c_int {
        // SAFETY: `data` is null or the box that `start` made, and the sample states its size.
        let (filter, raw, callbacks) =
            unsafe { (data.cast::<F>().as_mut(), copy_sized(sample), &*self.0.get()) };
        guard(|| {
            let filter = filter.ok_or("the filter was not started")?;
            Ok((judge(filter, &Sample { raw, callbacks, ctx })? == Verdict::Drop).into())
        })
    }

    pub unsafe fn stop<F: Filter>(data: *mut c_void) -> c_int {
        if data.is_null() {
            return 0;
        }
        // SAFETY: `data` is the box that `start` made, and this is its last use.
        let filter = unsafe { Box::from_raw(data.cast::<F>()) };
        guard(|| filter.stop().map(|()| 0))
    }

    pub unsafe fn describe<F: Filter>(long: *mut *const c_char) -> *const c_char {
        // SAFETY: `long` is null or can be written.
        if let (Some(long), Some(text)) = (unsafe { long.as_mut() }, F::LONG_DESCRIPTION) {
            *long = text.as_ptr();
        }
        F::DESCRIPTION.map_or(ptr::null(), CStr::as_ptr)
    }
}

/// Turns an error or a panic into a negative errno.
fn guard(body: impl FnOnce() -> Result<c_int>) -> c_int {
    let reported = || {
        body().unwrap_or_else(|error| {
            let _ = writeln!(io::stderr(), "dlfilter: {error}");
            let errno = error.downcast_ref().and_then(io::Error::raw_os_error);
            -errno.filter(|&errno| errno > 0).unwrap_or(libc::EINVAL)
        })
    };
    catch_unwind(AssertUnwindSafe(reported)).unwrap_or_else(|payload| {
        // Dropping it could panic again.
        mem::forget(payload);
        -libc::ECANCELED
    })
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use super::*;

    /// Runs `judge` under a host that has no callbacks.
    fn judge(
        sample: perf_dlfilter_sample,
        judge: fn(&mut u8, &Sample) -> Result<Verdict>,
    ) -> c_int {
        let mut filter = 0_u8;
        // SAFETY: The data is a `u8`, the sample is whole, and no callback can use the `ctx`.
        unsafe {
            Exports::empty().filter(judge, (&raw mut filter).cast(), &sample, ptr::null_mut())
        }
    }

    #[test]
    fn errors_and_panics_become_codes() {
        let sample = perf_dlfilter_sample::default();
        assert_eq!(judge(sample, |_, _| panic!("on purpose")), -libc::ECANCELED);
        assert_eq!(judge(sample, |_, _| Err("no good".into())), -libc::EINVAL);
        let full = judge(sample, |_, _| Err(io::Error::from_raw_os_error(libc::ENOSPC).into()));
        assert_eq!(full, -libc::ENOSPC);
    }

    #[test]
    fn what_an_older_host_lacks_is_not_read() {
        let size = offset_of!(perf_dlfilter_sample, machine_pid) as u32;
        let sample = perf_dlfilter_sample { size, ip: 5, machine_pid: 7, ..Default::default() };
        let code = judge(sample, |_, sample| {
            assert_eq!((sample.ip(), sample.machine_pid()), (5, 0));
            assert!(sample.resolve_address(5).is_none());
            Ok(Verdict::Drop)
        });
        assert_eq!(code, 1);
    }

    #[test]
    fn frames_skip_markers_and_point_into_calls() {
        let chain = [-128_i64 as u64, 10, 20, -512_i64 as u64, 30, 40];
        let sample = perf_dlfilter_sample {
            size: size_of::<perf_dlfilter_sample>() as u32,
            raw_callchain: chain.as_ptr(),
            raw_callchain_nr: chain.len() as u64,
            ..Default::default()
        };
        let code =
            judge(sample, |_, sample| Ok(Verdict::keep_if(sample.frames().eq([10, 19, 30, 39]))));
        assert_eq!(code, 0);
    }
}
