//! Alone in its process, as it replaces the allocator.

#![cfg(feature = "bpf")]
#![allow(unsafe_code)]

#[allow(dead_code, unused_macros, unused_imports)]
#[path = "kernel/fixture.rs"]
mod fixture;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::time::Duration;

use bpf_loader::LoadOptions;
use fixture::{CALLS, Fixture, iterate, needs_libbpf};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: likewise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn reading_messages_allocates_nothing() {
    needs_libbpf!();
    harness::needs!(harness::Need::Linux(6, 1));
    let (fixture, options) = (Fixture::new(), LoadOptions::default());
    let loaded = fixture.object("rings", &[]).load(&options).unwrap();
    let mut ring = loaded.map("events").unwrap().reader().unwrap();
    iterate(&loaded, "emit");
    let mut attached = fixture.run(&fixture.object("stdout", &[]), &options);
    for (reader, expected) in [(&mut ring, 100), (attached.reader().unwrap(), CALLS as usize)] {
        let before = ALLOCATIONS.get();
        let counts = [(); 2].map(|()| reader.read(Duration::from_millis(1), |_| {}).unwrap());
        assert_eq!((counts, ALLOCATIONS.get()), ([expected, 0], before));
    }
}
