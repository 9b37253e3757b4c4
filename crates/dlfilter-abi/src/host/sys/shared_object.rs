//! A filter's file and its entry points.

use std::error::Error;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::{MaybeUninit, offset_of};
use std::path::Path;
use std::ptr;

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::callbacks::CALLBACKS;
use crate::host::Stage;
use crate::raw::{perf_dlfilter_fns, perf_dlfilter_sample};

type FilterFn =
    unsafe extern "C" fn(*mut c_void, *const perf_dlfilter_sample, *mut c_void) -> c_int;

/// From <dlfcn.h>: makes `dladdr1` return the symbol table's entry.
const RTLD_DL_SYMENT: c_int = 1;

#[cfg(target_pointer_width = "64")]
type ElfSymbol = libc::Elf64_Sym;
#[cfg(target_pointer_width = "32")]
type ElfSymbol = libc::Elf32_Sym;

pub(in crate::host) struct SharedObject {
    pub(super) start: Option<unsafe extern "C" fn(*mut *mut c_void, *mut c_void) -> c_int>,
    pub(super) stop: Option<unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int>,
    early: Option<FilterFn>,
    late: Option<FilterFn>,
    describe: Option<unsafe extern "C" fn(*mut *const c_char) -> *const c_char>,
    /// Keeps the functions above loaded.
    library: Library,
}

impl SharedObject {
    /// The error is the dynamic linker's message.
    pub(in crate::host) fn open(path: &Path) -> Result<Self, String> {
        // SAFETY: The file is trusted code, initializers included.
        let library = unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) }
            .map_err(|error| error.source().unwrap_or(&error).to_string())?;
        // SAFETY: Each field has the type that the manual gives to that name.
        Ok(unsafe {
            Self {
                start: library.get("start").ok().map(|symbol| *symbol),
                stop: library.get("stop").ok().map(|symbol| *symbol),
                early: library.get(Stage::Early.function()).ok().map(|symbol| *symbol),
                late: library.get(Stage::Late.function()).ok().map(|symbol| *symbol),
                describe: library.get("filter_description").ok().map(|symbol| *symbol),
                library,
            }
        })
    }

    pub(in crate::host) fn has_entry_point(&self) -> bool {
        self.early.or(self.late).is_some()
            || self.start.is_some()
            || self.stop.is_some()
            || self.describe.is_some()
    }

    pub(in crate::host) fn filter(&self, stage: Stage) -> Option<FilterFn> {
        match stage {
            Stage::Early => self.early,
            Stage::Late => self.late,
        }
    }

    /// The short description and the long one.
    pub(in crate::host) fn description(&self) -> (Option<String>, Option<String>) {
        let Some(describe) = self.describe else { return (None, None) };
        let mut long = ptr::null();
        // SAFETY: The library is loaded, and `long` can be written.
        let short = unsafe { describe(&mut long) };
        let text = |text: *const c_char| {
            // SAFETY: A description is null or a C string.
            (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into())
        };
        (text(short), text(long))
    }

    /// Fills as much of the filter's `perf_dlfilter_fns` as its symbol says that there is.
    pub(super) fn install_callbacks(&self) {
        // SAFETY: Only the symbol's address is taken.
        let Ok(symbol) = (unsafe { self.library.get::<*mut c_void>("perf_dlfilter_fns") }) else {
            return;
        };
        let table = symbol.into_raw();
        let ours = offset_of!(perf_dlfilter_fns, reserved);
        let size = symbol_size(table).map_or(ours, |size| size.min(ours));
        let length = size - size % size_of::<usize>();
        // SAFETY: The variable is writable, and both tables have at least `length` bytes. A symbol
        // that states no size is the manual's structure.
        unsafe { table.copy_from_nonoverlapping((&raw const CALLBACKS).cast(), length) };
    }
}

fn symbol_size(address: *const c_void) -> Option<usize> {
    let mut info = MaybeUninit::uninit();
    let mut entry = ptr::null_mut();
    // SAFETY: Both results can be written, and `entry` is left null or points into the symbol table
    // of a loaded file.
    let symbol = unsafe {
        libc::dladdr1(address, info.as_mut_ptr(), &mut entry, RTLD_DL_SYMENT);
        entry.cast::<ElfSymbol>().as_ref()?
    };
    Some(symbol.st_size as usize).filter(|&size| size > 0)
}
