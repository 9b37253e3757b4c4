use std::hint::black_box;

#[inline(never)]
fn parse(text: &str, limit: u32) -> usize {
    black_box(text).len() + black_box(limit) as usize
}

#[inline(always)]
fn tiny(n: usize) -> usize {
    black_box(n) * 3
}

fn main() {
    black_box(tiny(parse(black_box("hello"), black_box(7))));
}
