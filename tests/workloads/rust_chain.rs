//! Spins in leaf <- inlined <- middle <- outer, as `chain.c` does.

use std::ffi::c_long;
use std::hint::black_box;

unsafe extern "C" {
    /// The CPU time used, in microseconds.
    safe fn clock() -> c_long;
}

#[inline(never)]
fn leaf() {
    while clock() < 150_000 {
        for i in 0..1_000_000 {
            black_box(i);
        }
    }
}

#[inline(always)]
fn inlined() {
    leaf();
    black_box(1);
}

#[inline(never)]
fn middle() {
    inlined();
    black_box(2);
}

#[inline(never)]
fn outer() {
    middle();
    black_box(3);
}

fn main() {
    outer();
    black_box(4);
}
