//! Calls into a filter.

use std::ffi::{CString, c_int, c_void};
use std::mem::transmute;
use std::ptr::NonNull;

use super::SharedObject;
use super::batch::Row;
use super::callbacks::Context;
use crate::host::{Resolver, Stage};

/// One use of a shared object. A missing entry point returns 0.
pub(in crate::host) struct Instance {
    object: SharedObject,
    /// An owned box. It stays a pointer because the filter may keep it between calls.
    context: *mut Context,
    /// Boxed because the filter may keep its address.
    data: Box<*mut c_void>,
}

impl Instance {
    pub(in crate::host) fn new(object: SharedObject, arguments: Vec<CString>) -> Self {
        object.install_callbacks();
        let context = Box::into_raw(Box::new(Context::new(arguments)));
        Self { object, context, data: Box::default() }
    }

    pub(in crate::host) fn has(&self, stage: Stage) -> bool {
        self.object.filter(stage).is_some()
    }

    pub(in crate::host) fn start(&mut self) -> c_int {
        // SAFETY: The library is loaded, and both pointers live as long as `self`.
        self.object.start.map_or(0, |start| unsafe { start(&mut *self.data, self.context.cast()) })
    }

    pub(in crate::host) fn stop(&mut self) -> c_int {
        // SAFETY: The library is loaded, and `data` is what its `start` left.
        self.object.stop.map_or(0, |stop| unsafe { stop(*self.data, self.context.cast()) })
    }

    pub(in crate::host) fn filter(
        &mut self,
        stage: Stage,
        row: &Row,
        resolver: &mut dyn Resolver,
    ) -> c_int {
        let Some(filter) = self.object.filter(stage) else { return 0 };
        // SAFETY: The lifetimes of the resolver and the row are erased only until `end_sample`, and nothing can unwind
        // in between. No reference to the context is held while the filter runs.
        unsafe {
            let resolver = transmute::<&mut dyn Resolver, NonNull<dyn Resolver>>(resolver);
            (*self.context).begin_sample(resolver, &raw const row.ip);
            let code = filter(*self.data, &raw const row.sample, self.context.cast());
            (*self.context).end_sample();
            code
        }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: The pointer came from `Box::into_raw`, and the filter is not called again.
        drop(unsafe { Box::from_raw(self.context) });
    }
}
