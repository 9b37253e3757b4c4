//! Performance monitoring units, as sysfs describes them.

use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use perfdata_format::{Attr, EventKind};

use crate::CpuList;

/// Files in a PMU's `events` folder that describe an event and are not one.
const EVENT_PROPERTIES: [&str; 4] = [".scale", ".unit", ".per-pkg", ".snapshot"];

/// One source of events. Its terms and events are read on demand, as a server has thousands.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pmu {
    /// The name that goes before the slashes in `cpu/event=0x3c/`.
    pub name: String,
    /// The number that selects this PMU in an attribute.
    pub kind: EventKind,
    /// The CPUs on which its events are opened, where that is not all of them.
    pub cpus: Option<CpuList>,
    /// Whether it counts for a processor core. A hybrid machine has several that do.
    pub is_core: bool,
    folder: PathBuf,
}

/// What a PMU writes to its AUX area, in place of samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum TraceKind {
    IntelPt,
    ArmSpe,
    Other,
}

impl Pmu {
    /// The PMUs under `sysfs`, which is `/sys` outside tests, in the order of their names.
    /// Where sysfs is hidden there are none, and the generic events may still work.
    pub fn all(sysfs: &Path) -> Vec<Self> {
        let devices = sysfs.join("bus/event_source/devices");
        file_names(&devices).into_iter().filter_map(|name| Self::read(&devices, name)).collect()
    }

    /// What one count of a named event stands for, and the unit of that, such as `Joules`.
    pub fn event_scale(&self, name: &str) -> Option<(f64, String)> {
        let name = self.event_names().into_iter().find(|known| known.eq_ignore_ascii_case(name))?;
        let detail = |ending| read_line(&self.folder.join(format!("events/{name}.{ending}")));
        let (scale, unit) = (detail("scale"), detail("unit"));
        if scale.is_none() && unit.is_none() {
            return None;
        }
        Some((scale.map_or(Ok(1.0), |text| text.parse()).ok()?, unit.unwrap_or_default()))
    }

    /// The name that it shares with the other instances of its kind: `uncore_imc` for `uncore_imc_0`.
    #[doc(hidden)]
    pub fn family(&self) -> &str {
        if self.is_core { &self.name } else { pmu_family(&self.name) }
    }

    /// Whether it counts for a part of the machine, so that its events cannot follow a thread.
    #[doc(hidden)]
    pub fn needs_cpus(&self) -> bool {
        !self.is_core && self.cpus.is_some() && self.trace_kind().is_none()
    }

    #[doc(hidden)]
    pub fn trace_kind(&self) -> Option<TraceKind> {
        match self.family() {
            "intel_pt" => Some(TraceKind::IntelPt),
            "arm_spe" => Some(TraceKind::ArmSpe),
            "intel_bts" | "cs_etm" => Some(TraceKind::Other),
            _ => None,
        }
    }

    /// A file of its own folder, such as `nr_addr_filters`.
    #[doc(hidden)]
    pub fn property(&self, name: &str) -> Option<String> {
        read_line(&self.folder.join(name))
    }

    /// A file of its `caps` folder, such as `slots`.
    #[doc(hidden)]
    pub fn capability(&self, name: &str) -> Option<String> {
        read_line(&self.folder.join("caps").join(name))
    }

    fn read(devices: &Path, name: String) -> Option<Self> {
        let folder = devices.join(&name);
        let kind = EventKind(read_line(&folder.join("type"))?.parse().ok()?);
        let cpu_list = |file| read_line(&folder.join(file))?.parse::<CpuList>().ok();
        let core_cpus = cpu_list("cpus");
        let is_core = core_cpus.is_some() || name == "cpu" || name == "cpum_cf";
        let cpus = core_cpus.or_else(|| cpu_list("cpumask"));
        Some(Self { name, kind, cpus, is_core, folder })
    }

    /// The names of the terms that its events are written with, such as `event` and `umask`.
    pub fn term_names(&self) -> Vec<String> {
        file_names(&self.folder.join("format"))
    }

    /// Where the value of a term goes. The name's letter case does not matter.
    pub fn term(&self, name: &str) -> Option<TermFormat> {
        TermFormat::parse(&self.entry("format", self.term_names(), name)?)
    }

    /// The names of the events that the kernel lists for it.
    pub fn event_names(&self) -> Vec<String> {
        let mut names = file_names(&self.folder.join("events"));
        names.retain(|name| !EVENT_PROPERTIES.iter().any(|suffix| name.ends_with(suffix)));
        names
    }

    /// The terms that a listed event stands for, such as `event=0x3c,umask=0x1`.
    /// The name's letter case does not matter.
    pub fn event(&self, name: &str) -> Option<String> {
        self.entry("events", self.event_names(), name)
    }

    fn entry(&self, folder: &str, names: Vec<String>, wanted: &str) -> Option<String> {
        let name = names.iter().find(|name| name.eq_ignore_ascii_case(wanted))?;
        read_line(&self.folder.join(folder).join(name))
    }
}

/// The bits of an attribute that hold one term, such as `config:0-7,32-35`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TermFormat {
    word: usize,
    bits: Vec<RangeInclusive<u32>>,
}

impl TermFormat {
    const WORDS: [&str; 5] = ["config", "config1", "config2", "config3", "config4"];

    /// The format of a term that every PMU has, `config` to `config4`: one whole word.
    pub fn whole_word(name: &str) -> Option<Self> {
        let word = Self::WORDS.iter().position(|word| word.eq_ignore_ascii_case(name))?;
        Some(Self { word, bits: vec![0..=63] })
    }

    fn parse(text: &str) -> Option<Self> {
        let (word, ranges) = text.split_once(':')?;
        let bits = ranges.split(',').map(|range| {
            let (low, high) = range.split_once('-').unwrap_or((range, range));
            let (low, high) = (low.parse().ok()?, high.parse().ok()?);
            (low <= high && high < u64::BITS).then_some(low..=high)
        });
        Some(Self { bits: bits.collect::<Option<_>>()?, ..Self::whole_word(word)? })
    }

    fn mask(&self) -> u64 {
        self.bits.iter().cloned().flatten().fold(0, |mask, bit| mask | 1 << bit)
    }

    /// The largest value that fits.
    pub fn max_value(&self) -> u64 {
        u64::MAX >> self.mask().count_zeros()
    }

    /// The value that is in the term's place.
    #[doc(hidden)]
    pub fn load(&self, attr: &Attr) -> u64 {
        let word = [attr.config, attr.config1, attr.config2, attr.config3, attr.config4][self.word];
        let mask = self.mask();
        let bits = (0..u64::BITS).rev().filter(|bit| mask >> bit & 1 == 1);
        bits.fold(0, |value, bit| value << 1 | word >> bit & 1)
    }

    /// Puts the low bits of `value` in the term's place, over what was there.
    pub fn store(&self, attr: &mut Attr, mut value: u64) {
        let Attr { config, config1, config2, config3, config4, .. } = attr;
        let words = [config, config1, config2, config3, config4];
        let mask = self.mask();
        for bit in (0..u64::BITS).filter(|bit| mask >> bit & 1 == 1) {
            *words[self.word] = *words[self.word] & !(1 << bit) | (value & 1) << bit;
            value >>= 1;
        }
    }
}

/// A PMU's name without the number of its instance.
#[doc(hidden)]
pub fn pmu_family(name: &str) -> &str {
    let parts = name.rsplit_once('_').filter(|(_, suffix)| is_instance_number(suffix));
    parts.map_or(name, |(family, _)| family)
}

/// Arm's PMUs are told apart by their addresses. A short word such as `df` is no address.
fn is_instance_number(text: &str) -> bool {
    let is_address = text.len() > 4 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_address || text.parse::<u32>().is_ok()
}

fn read_line(path: &Path) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim().to_owned())
}

fn file_names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_split_term_is_spread_over_its_ranges() {
        // The example of an AMD event in perf-list(1).
        let format = TermFormat::parse("config:0-7,32-35").unwrap();
        let mut attr = Attr::default();
        attr.config = 0x3ff;
        format.store(&mut attr, 0x28f);
        assert_eq!((attr.config, format.max_value()), (0x2_0000_038f, 0xfff));
        assert_eq!(format.load(&attr), 0x28f);
    }

    #[test]
    fn damaged_formats_are_not_used() {
        for text in ["config", "config:", "config:64", "config:3-1", "config9:1"] {
            assert_eq!(TermFormat::parse(text), None, "{text}");
        }
    }
}
