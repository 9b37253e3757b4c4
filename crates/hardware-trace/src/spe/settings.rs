//! What the `AUXTRACE_INFO` record of an SPE trace says.
//!
//! ```text
//! first layout    PMU type, whether each CPU has a buffer
//! later layouts   version, words in this header, PMU type, CPUs, and for each CPU:
//!                 a magic number, its number, a count of parameters, and those, the first being its MIDR
//! ```

use std::collections::BTreeMap;

/// Of a MIDR, the maker and the part.
const MODEL_BITS: u64 = 0xff00_fff0;
/// The words of the header that every later layout has.
pub(super) const HEADER_WORDS: usize = 4;
/// The words before a CPU's parameters.
const CPU_HEADER_WORDS: usize = 3;

/// A kind of core: its maker, and that one's number for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Model(pub(super) u8, pub(super) u16);

#[derive(Debug)]
pub(super) struct Settings {
    pub(super) pmu_type: u64,
    /// By CPU.
    models: BTreeMap<u64, Model>,
    /// That of all CPUs, if they are alike.
    common_model: Option<Model>,
}

impl Model {
    pub(super) const ARM: u8 = 0x41;
    pub(super) const HISILICON: u8 = 0x48;
    pub(super) const NVIDIA: u8 = 0x4e;
    pub(super) const AMPERE: u8 = 0xc0;
    pub(super) const NEOVERSE_N1: Self = Self(Self::ARM, 0xd0c);

    fn of_midr(midr: u64) -> Self {
        let model = midr & MODEL_BITS;
        Self((model >> 24) as u8, (model as u16) >> 4)
    }
}

impl Settings {
    /// The first layout names no cores, which leaves the `cpu_id` of the recording's header.
    pub(super) fn parse(words: &[u64], cpu_id: Option<&str>) -> Option<Self> {
        if let [pmu_type, _] = *words {
            let digits = cpu_id.map(|text| text.trim_start_matches("0x"));
            let midr = digits.and_then(|digits| u64::from_str_radix(digits, 16).ok());
            let common_model = midr.map(Model::of_midr);
            return Some(Self { pmu_type, models: BTreeMap::new(), common_model });
        }
        let models: BTreeMap<_, _> = cpu_descriptions(words)
            .filter_map(|cpu| Some((cpu[1], Model::of_midr(*cpu.get(CPU_HEADER_WORDS)?))))
            .collect();
        let first = models.values().next().copied();
        let common_model = first.filter(|first| models.values().all(|model| model == first));
        Some(Self { pmu_type: *words.get(2)?, models, common_model })
    }

    /// `cpu` is -1 for the trace of a thread, which may have run anywhere.
    pub(super) fn model_of(&self, cpu: i32) -> Option<Model> {
        let listed = u64::try_from(cpu).ok().and_then(|cpu| self.models.get(&cpu));
        listed.copied().or(self.common_model)
    }
}

/// The words of each CPU in a later layout, as far as they are whole.
pub(super) fn cpu_descriptions(words: &[u64]) -> impl Iterator<Item = &[u64]> {
    let header_length = words.get(1).and_then(|&length| usize::try_from(length).ok());
    let mut rest = header_length.and_then(|length| words.get(length..)).unwrap_or_default();
    std::iter::from_fn(move || {
        let parameters = usize::try_from(*rest.get(CPU_HEADER_WORDS - 1)?).ok()?;
        rest.split_off(..parameters.checked_add(CPU_HEADER_WORDS)?)
    })
}
