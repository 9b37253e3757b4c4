//! Calls each kind of method a different number of times.

use std::hint::black_box;

pub trait Show {
    fn show(&self) -> u32;

    #[inline(never)]
    fn by_default(&self) -> u32 {
        black_box(self);
        black_box(1)
    }
}

pub trait Blanket {
    fn covers(&self) -> usize;
}

pub struct Json;
pub struct List<T>(T);

impl Show for Json {
    #[inline(never)]
    fn show(&self) -> u32 {
        black_box(2)
    }
}

impl<T> Show for List<T> {
    #[inline(never)]
    fn show(&self) -> u32 {
        black_box(size_of::<T>() as u32 + 10)
    }
}

impl<T> List<T> {
    #[inline(never)]
    fn push<U>(&self, item: U) {
        black_box((item, size_of::<T>()));
    }
}

impl<T> Blanket for T {
    #[inline(never)]
    fn covers(&self) -> usize {
        black_box(size_of::<T>() + 20)
    }
}

mod elsewhere {
    use super::{Json, Show, black_box};

    impl Show for u32 {
        #[inline(never)]
        fn show(&self) -> u32 {
            black_box(3)
        }
    }

    impl Json {
        #[inline(never)]
        pub fn parse(&self) -> u32 {
            black_box(4)
        }
    }

    #[inline(never)]
    pub fn show() -> u32 {
        black_box(5)
    }
}

fn times<T>(count: u32, call: impl Fn() -> T) {
    (0..black_box(count)).for_each(|_| drop(black_box(call())));
}

fn main() {
    times(1, || Json.show());
    times(2, || 7u32.show());
    times(3, || (List(1u8).show(), List(1u64).show()));
    times(4, || Json.by_default());
    times(5, || Json.parse());
    times(7, || List(1u8).push(1u16));
    times(4, || (1u8.covers(), 1u64.covers()));
    times(9, elsewhere::show);
}
