//! A damaged object gets an error. Nothing here catches a panic, so this holds under
//! `panic = "abort"` too.

use std::ops::Range;

use bpf_loader::{LoadOptions, Object};
use harness::{Need, needs};
use object::{Object as _, ObjectSection};

use crate::fixture::{Fixture, needs_libbpf};

/// Raise it to search further.
const ROUNDS_VARIABLE: &str = "BPF_LOADER_MUTATIONS";

/// Calls `try_it` with damaged copies, each part of the file in turn, and counts its refusals.
fn refusals(sound: &[u8], rounds: usize, try_it: impl Fn(&[u8]) -> bool) -> usize {
    let rounds = std::env::var(ROUNDS_VARIABLE)
        .map_or(rounds, |factor| rounds * factor.parse::<usize>().unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    let file = object::File::parse(sound).unwrap();
    let sections = file.sections().filter_map(|section| section.file_range());
    let sections = sections.map(|(start, size)| start as usize..(start + size) as usize);
    let table = sound.len() - 64 * (file.sections().count() + 1)..sound.len();
    let parts: Vec<Range<usize>> =
        sections.chain([0..64, table]).filter(|part| !part.is_empty()).collect();
    let damaged = parts.iter().cycle().take(rounds).map(|part| {
        let mut bytes = sound.to_vec();
        for _ in 0..random.usize(1..=4) {
            let place = random.usize(part.clone());
            match random.u8(..5) {
                0 => bytes[place..].iter_mut().take(4).for_each(|byte| *byte = 0xff),
                1 => bytes[place] = 0,
                2 => bytes[place] = bytes[place].wrapping_add(1),
                3 => bytes[place] = random.u8(..32),
                _ => bytes[place] = random.u8(..),
            }
        }
        bytes
    });
    damaged.filter(|bytes| !try_it(bytes)).count()
}

#[test]
fn opening_never_panics() {
    needs!(Need::Clang, Need::Libbpf);
    let fixture = Fixture::new();
    for (source, flag) in [
        ("count", "-g"),
        ("maps", "-DLINKAGE=static"),
        ("stdout", "-g0"),
        ("relocations", "-g"),
        ("kernel_symbols", "-g"),
        ("tables", "-g"),
        ("rings", "-g"),
        ("places", "-DSYSTEM_CALL=1"),
    ] {
        let refused = refusals(&fixture.bytes(source, &[flag]), 1000, |bytes| {
            let Ok(object) = Object::from_bytes("x.o", bytes) else { return false };
            for map in object.maps().iter().filter(|map| map.kind.carries_messages()) {
                object
                    .message_layouts(&map.name)
                    .read(&[1; 24], 7)
                    .map(|(_, value)| value.to_string());
            }
            true
        });
        assert!(refused > 100, "{source}: {refused}");
    }
}

/// These have no maps, which damage could make large.
#[test]
fn fitting_to_the_kernel_never_panics() {
    needs_libbpf!();
    let fixture = Fixture::new();
    for source in ["relocations", "kernel_symbols"] {
        let refused = refusals(&fixture.bytes(source, &[]), 100, |bytes| {
            let verdicts = Object::from_bytes("x.o", bytes)
                .and_then(|object| object.verify(&LoadOptions::default()));
            verdicts.is_ok_and(|verdicts| {
                verdicts
                    .iter()
                    .all(|verdict| verdict.result.as_ref().map_err(ToString::to_string).is_ok())
            })
        });
        assert!(refused > 10, "{source}: {refused}");
    }
}
