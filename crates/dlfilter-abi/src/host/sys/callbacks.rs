//! The functions that a filter calls. Each takes the `ctx` that its entry point was given.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::{self, NonNull};
use std::slice;

use crate::host::answers::Answers;
use crate::host::{Query, Resolver};
use crate::raw::{perf_dlfilter_al, perf_dlfilter_fns};

pub(super) static CALLBACKS: perf_dlfilter_fns = perf_dlfilter_fns {
    resolve_ip: Some(resolve_ip),
    resolve_addr: Some(resolve_addr),
    args: Some(args),
    resolve_address: Some(resolve_address),
    insn: Some(insn),
    srcline: Some(srcline),
    attr: Some(attr),
    object_code: Some(object_code),
    al_cleanup: Some(al_cleanup),
    reserved: [None; 119],
};

/// What `ctx` points to.
pub(super) struct Context {
    /// Owns what `argv` points to. They are plain bytes because a filter may write to them.
    arguments: Vec<Vec<u8>>,
    argv: Vec<*mut c_char>,
    /// Set only while the filter looks at a sample.
    resolver: Option<NonNull<dyn Resolver>>,
    ip: *const perf_dlfilter_al,
    answers: Answers,
    addr: Option<perf_dlfilter_al>,
}

impl Context {
    pub(super) fn new(arguments: Vec<CString>) -> Self {
        let mut arguments: Vec<_> =
            arguments.into_iter().map(CString::into_bytes_with_nul).collect();
        let pointers = arguments.iter_mut().map(|argument| argument.as_mut_ptr().cast());
        let argv = pointers.chain([ptr::null_mut()]).collect();
        Self {
            arguments,
            argv,
            resolver: None,
            answers: Answers::default(),
            ip: ptr::null(),
            addr: None,
        }
    }

    /// # Safety
    /// `resolver` must be ours alone, and `ip` live, until `end_sample`.
    pub(super) unsafe fn begin_sample(
        &mut self,
        resolver: NonNull<dyn Resolver>,
        ip: *const perf_dlfilter_al,
    ) {
        (self.resolver, self.ip) = (Some(resolver), ip);
    }

    pub(super) fn end_sample(&mut self) {
        (self.resolver, self.ip, self.addr) = (None, ptr::null(), None);
        self.answers.clear();
    }

    /// `None` in `start` and `stop`, and when the resolver has no answer.
    fn ask<T>(
        &mut self,
        question: impl FnOnce(&mut dyn Resolver, &mut Answers) -> Option<T>,
    ) -> Option<T> {
        // SAFETY: `begin_sample` was promised that the resolver is ours while it is set.
        question(unsafe { self.resolver?.as_mut() }, &mut self.answers)
    }

    fn locate(&mut self, what: Query) -> Option<perf_dlfilter_al> {
        self.ask(|resolver, answers| Some(answers.location(&resolver.locate(what)?)))
    }
}

/// # Safety
/// `ctx` must be the one that an entry point which has not yet returned was given.
unsafe fn context<'a>(ctx: *mut c_void) -> &'a mut Context {
    // SAFETY: `Instance` passes a live `Context`, and holds no reference to it during the call.
    unsafe { &mut *ctx.cast() }
}

unsafe extern "C" fn resolve_ip(ctx: *mut c_void) -> *const perf_dlfilter_al {
    // SAFETY: The filter passes its `ctx`.
    unsafe { context(ctx) }.ip
}

unsafe extern "C" fn resolve_addr(ctx: *mut c_void) -> *const perf_dlfilter_al {
    // SAFETY: The filter passes its `ctx`.
    let context = unsafe { context(ctx) };
    if context.addr.is_none() {
        context.addr = context.locate(Query::Addr);
    }
    context.addr.as_ref().map_or(ptr::null(), ptr::from_ref)
}

unsafe extern "C" fn args(ctx: *mut c_void, count: *mut c_int) -> *mut *mut c_char {
    // SAFETY: The filter passes its `ctx`, and null or a place for the count.
    let (context, count) = unsafe { (context(ctx), count.as_mut()) };
    let Some(count) = count else { return ptr::null_mut() };
    *count = context.arguments.len() as c_int;
    context.argv.as_mut_ptr()
}

unsafe extern "C" fn resolve_address(
    ctx: *mut c_void,
    address: u64,
    al: *mut perf_dlfilter_al,
) -> i32 {
    if al.is_null() {
        return -1;
    }
    // SAFETY: The filter passes its `ctx`, and a structure that starts with its size.
    let (context, size) = unsafe { (context(ctx), al.cast::<u32>().read()) };
    let Some(location) = context.locate(Query::Address(address)) else { return -1 };
    let location = perf_dlfilter_al { size, ..location };
    let length = size_of_val(&location).min(size as usize);
    // SAFETY: Both structures have at least `length` bytes.
    unsafe { al.cast::<u8>().copy_from_nonoverlapping((&raw const location).cast(), length) };
    0
}

/// Answers are released together when the entry point returns.
extern "C" fn al_cleanup(_ctx: *mut c_void, _al: *mut perf_dlfilter_al) {}

unsafe extern "C" fn insn(ctx: *mut c_void, length: *mut u32) -> *const u8 {
    // SAFETY: The filter passes its `ctx`, and null or a place for the length.
    let (context, length) = unsafe { (context(ctx), length.as_mut()) };
    let Some(length) = length else { return ptr::null() };
    *length = 0;
    let bytes = context.ask(|resolver, answers| {
        let bytes = resolver.instruction()?;
        *length = bytes.len() as u32;
        Some(answers.keep(bytes))
    });
    bytes.unwrap_or_default()
}

unsafe extern "C" fn srcline(ctx: *mut c_void, line: *mut u32) -> *const c_char {
    // SAFETY: The filter passes its `ctx`, and null or a place for the line number.
    let (context, line) = unsafe { (context(ctx), line.as_mut()) };
    let Some(line) = line else { return ptr::null() };
    *line = 0;
    let file = context.ask(|resolver, answers| {
        let (file, number) = resolver.source_line()?;
        *line = number;
        Some(answers.keep(file).cast())
    });
    file.unwrap_or_default()
}

unsafe extern "C" fn attr(ctx: *mut c_void) -> *mut c_void {
    // SAFETY: The filter passes its `ctx`.
    let context = unsafe { context(ctx) };
    context.ask(|resolver, answers| Some(answers.attr(resolver.attr()).cast())).unwrap_or_default()
}

unsafe extern "C" fn object_code(ctx: *mut c_void, ip: u64, buffer: *mut c_void, len: u32) -> i32 {
    if buffer.is_null() {
        return -1;
    }
    let length = len.min(i32::MAX as u32) as usize;
    // SAFETY: The filter passes its `ctx` and `len` writable bytes, which are initialized here.
    let (context, buffer) = unsafe {
        buffer.write_bytes(0, length);
        (context(ctx), slice::from_raw_parts_mut(buffer.cast(), length))
    };
    let read = context.ask(|resolver, _| resolver.object_code(ip, buffer));
    read.map_or(-1, |read| read.min(length) as i32)
}
