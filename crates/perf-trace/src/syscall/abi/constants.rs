//! The names of flags and of other values, from `constants.txt`.

use std::collections::BTreeMap;

const TABLE: &str = include_str!("constants.txt");

/// The constants that one argument can have.
#[derive(Debug, Default)]
pub(in crate::syscall) struct ConstantSet {
    pub(super) entries: Vec<Constant>,
    /// Whether a value is made of several.
    pub(in crate::syscall) has_bits: bool,
}

/// A value has this constant if it equals it under the mask.
#[derive(Clone, Copy, Debug)]
pub(in crate::syscall) struct Constant {
    prefix: &'static str,
    /// Without the prefix that its whole set has.
    pub(in crate::syscall) name: &'static str,
    pub(super) value: u64,
    mask: u64,
}

impl Constant {
    /// Its name in C.
    pub(in crate::syscall) fn full_name(&self) -> String {
        let prefix = if self.name.starts_with("__") { "" } else { self.prefix };
        format!("{prefix}{}", self.name)
    }
}

impl ConstantSet {
    /// The constants that `value` is made of, and the bits that none of them explains.
    pub(in crate::syscall) fn split(&self, value: u64) -> (Vec<Constant>, u64) {
        let (mut found, mut taken) = (Vec::new(), 0);
        for constant in &self.entries {
            if value & constant.mask == constant.value && taken & constant.mask == 0 {
                found.push(*constant);
                taken |= constant.mask;
            }
        }
        (found, value & !taken)
    }
}

pub(super) fn parse(architecture: &str) -> BTreeMap<&'static str, ConstantSet> {
    let mut sets = BTreeMap::<_, ConstantSet>::new();
    for section in TABLE.split("\n[").skip(1) {
        let (heading, entries) = section.split_once(']').expect("a heading has an end");
        let words: Vec<_> = heading.split(' ').collect();
        let [name, prefix, matching, ref architectures @ ..] = words[..] else {
            panic!("the heading [{heading}] is too short");
        };
        if !architectures.is_empty() && !architectures.contains(&architecture) {
            continue;
        }
        let set = sets.entry(name).or_default();
        set.has_bits |= matching != "values";
        for entry in entries.split_whitespace() {
            let (name, value) = entry.split_once('=').expect("an entry has a value");
            let value = number(value);
            let mask = match matching {
                "bits" => value,
                "values" => u64::MAX,
                mask => number(mask),
            };
            let constant = Constant { prefix: prefix.trim_matches('-'), name, value, mask };
            match set.entries.iter_mut().find(|known| known.name == name) {
                Some(known) => *known = constant,
                None => set.entries.push(constant),
            }
        }
    }
    sets
}

fn number(text: &str) -> u64 {
    let hexadecimal = text.strip_prefix("0x").map(|digits| u64::from_str_radix(digits, 16));
    hexadecimal.unwrap_or_else(|| text.parse()).expect("the table has numbers")
}
