//! Tells a `usdt` program where a marker's arguments are, as libbpf's `usdt.bpf.h` expects.
//!
//! The program's cookie is the index of a `struct __bpf_usdt_spec` in a map. That has twelve
//! arguments, then the caller's own cookie, and then the number of arguments.

use std::sync::{Arc, Mutex, PoisonError};

use probe_resolver::{ProbeDefinition, ProbePlace};

use crate::plain::bytes_of;
use crate::prologue::{Registers, number};
use crate::{Error, Map, Result, plain};

const MAP: &str = "__bpf_usdt_specs";
const MOST_ARGUMENTS: usize = 12;

// Of `enum __bpf_usdt_arg_type`. Newer headers keep it in the first byte of the word.
const CONSTANT: u32 = 0;
const REGISTER: u32 = 1;
const MEMORY: u32 = 2;
/// No header knows it, so `bpf_usdt_arg` fails for this argument alone.
const UNREADABLE: u32 = 0xff;

plain! {
    #[derive(Clone, Copy, Default)]
    struct Argument {
        val_off: u64,
        arg_type: u32,
        reg_off: i16,
        arg_signed: bool,
        arg_bitshift: u8,
    }

    struct Spec {
        args: [Argument; MOST_ARGUMENTS],
        usdt_cookie: u64,
        arg_cnt: i16,
    }
}

/// An object's map of specs, and which of its entries are in use.
#[derive(Debug)]
pub(crate) struct MarkerSpecs {
    map: Map,
    /// Each spec by its index. It is free once nothing else holds it.
    stored: Mutex<Vec<Arc<Vec<u8>>>>,
}

/// Keeps an entry from being used again.
pub(crate) type SpecHold = Arc<Vec<u8>>;

impl MarkerSpecs {
    /// A program that reads no arguments needs no map.
    pub(crate) fn among(maps: &[Map]) -> Option<Self> {
        let map = maps.iter().find(|map| map.info().name == MAP)?;
        Some(Self { map: map.clone(), stored: Mutex::default() })
    }

    /// The index of the spec for one place of a marker.
    pub(crate) fn store(
        &self,
        place: &ProbeDefinition,
        registers: Option<&Registers>,
        cookie: u64,
    ) -> Result<(u64, SpecHold)> {
        let spec = bytes_of(&spec_of(place, registers, cookie));
        let mut stored = self.stored.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = stored.iter().position(|known| **known == spec) {
            return Ok((index as u64, Arc::clone(&stored[index])));
        }
        let free = stored.iter().position(|known| Arc::strong_count(known) == 1);
        let index = free.unwrap_or(stored.len());
        if index >= self.map.info().max_entries as usize {
            return Err(Error::Unsupported(format!(
                "markers keep their arguments in more than {index} ways; raise BPF_USDT_MAX_SPEC_CNT"
            )));
        }
        self.map.set(&(index as u32).to_ne_bytes(), &spec)?;
        let hold = Arc::new(spec);
        match stored.get_mut(index) {
            Some(free) => *free = Arc::clone(&hold),
            None => stored.push(Arc::clone(&hold)),
        }
        Ok((index as u64, hold))
    }
}

/// The resolver has warned of each argument that a probe cannot read.
fn spec_of(place: &ProbeDefinition, registers: Option<&Registers>, usdt_cookie: u64) -> Spec {
    let unreadable = Argument { arg_type: UNREADABLE, ..Argument::default() };
    let mut spec = Spec { args: [unreadable; MOST_ARGUMENTS], usdt_cookie, arg_cnt: 0 };
    for (count, argument) in (1..).zip(&mut spec.args) {
        let (whole, part) = (format!("arg{count}="), format!("arg{count}_"));
        for text in &place.arguments {
            if text.starts_with(&whole) || text.starts_with(&part) {
                spec.arg_cnt = count;
            }
            if let (Some(fetch), Some(registers)) = (text.strip_prefix(&whole), registers) {
                *argument = argument_of(fetch, place, registers).unwrap_or(unreadable);
            }
        }
    }
    spec
}

/// Reads `FETCH:TYPE` in tracefs's syntax, such as `-16(%bp):s32`.
fn argument_of(text: &str, place: &ProbeDefinition, registers: &Registers) -> Option<Argument> {
    let (fetch, kind) = text.rsplit_once(':')?;
    let register = |name: &str| registers.offset(name.strip_prefix('%')?);
    let (arg_type, val_off, reg_off) = if let Some(constant) = fetch.strip_prefix('\\') {
        (CONSTANT, number(constant)?, 0)
    } else if let Some((offset, base)) = fetch.split_once('(') {
        (MEMORY, number(offset)?, register(base.strip_suffix(')')?)?)
    } else if let Some(variable) = fetch.strip_prefix("@+") {
        // A variable is as far from the probe in memory as this says it is in the file.
        let ProbePlace::User { offset: here, .. } = place.place else { return None };
        (MEMORY, number(variable)?.wrapping_sub(here), registers.instruction_offset()?)
    } else {
        (REGISTER, 0, register(fetch)?)
    };
    let arg_bitshift = 64_u8.checked_sub(kind.get(1..)?.parse().ok()?)?;
    Some(Argument { val_off, arg_type, reg_off, arg_signed: kind.starts_with('s'), arg_bitshift })
}
