//! The optional sections of a recording's header.

mod bpf;
mod build_id;
mod field;
mod id;
mod machine;
mod recording;

use std::collections::BTreeMap;

pub use bpf::{BpfProgram, Btf};
pub use build_id::BuildIdEntry;
use field::Field;
pub use id::FeatureId;
pub use machine::{
    Cache, Caches, Capability, CpuCount, CpuTopology, ElfMachine, HybridPmu, MemoryNode,
    MemoryTopology, NumaNode, PmuCapabilities, PmuMapping,
};
pub(crate) use recording::common_attr_size;
pub use recording::{AuxtraceLocation, ClockReference, Compression, Group, SampleTimes};

use crate::bytes::{Cursor, Encoder};
use crate::{Event, Metadata};

/// Declares [`Features`], given the features that are a single [`Field`].
macro_rules! features {
    ($($(#[$doc:meta])* $id:ident => $field:ident: $type:ty,)*) => {
        /// The header features of a recording. The events' names are one too, and are in
        /// [`Metadata::events`].
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Features {
            /// The descriptions of the tracepoints, which the `tracepoint-format` crate reads.
            pub tracing_data: Option<Vec<u8>>,
            /// The build IDs of the files that were sampled.
            pub build_ids: Option<Vec<BuildIdEntry>>,
            /// Which CPUs share a socket, die or core.
            pub cpu_topology: Option<CpuTopology>,
            /// The index of the AUX trace.
            pub auxtrace_index: Option<Vec<AuxtraceLocation>>,
            $($(#[$doc])* pub $field: Option<$type>,)*
            /// The bytes of every other feature: those that are only a mark, such as
            /// [`FeatureId::BRANCH_STACK`], and those that this crate does not know.
            pub other: BTreeMap<FeatureId, Vec<u8>>,
        }

        impl Features {
            fn parse(&mut self, id: FeatureId, cursor: &mut Cursor<'_>) -> Option<()> {
                match id {
                    FeatureId::TRACING_DATA => self.tracing_data = Some(cursor.rest().to_vec()),
                    FeatureId::BUILD_ID => self.build_ids = Some(build_id::parse_table(cursor)?),
                    FeatureId::CPU_TOPOLOGY => {
                        let cpus = self.cpu_count.as_ref().map_or(0, |count| count.available);
                        self.cpu_topology = Some(CpuTopology::parse(cursor, cpus.into())?);
                    }
                    FeatureId::AUXTRACE => {
                        let count = cursor.u64()?;
                        self.auxtrace_index = Some(cursor.repeat(count, Field::parse)?);
                    }
                    $(FeatureId::$id => self.$field = Some(Field::parse(cursor)?),)*
                    _ => drop(self.other.insert(id, cursor.rest().to_vec())),
                }
                Some(())
            }

            /// Writes a feature's section, or gives `None` if it is absent.
            fn encode(&self, id: FeatureId, encoder: &mut Encoder<'_>) -> Option<()> {
                match id {
                    FeatureId::TRACING_DATA => encoder.bytes(self.tracing_data.as_ref()?),
                    FeatureId::BUILD_ID => build_id::encode_table(encoder, self.build_ids.as_ref()?),
                    FeatureId::CPU_TOPOLOGY => self.cpu_topology.as_ref()?.encode(encoder),
                    FeatureId::AUXTRACE => {
                        let index = self.auxtrace_index.as_ref()?;
                        encoder.u64(index.len() as u64);
                        index.iter().for_each(|location| location.encode(encoder));
                    }
                    $(FeatureId::$id => self.$field.as_ref()?.encode(encoder),)*
                    _ => encoder.bytes(self.other.get(&id)?),
                }
                Some(())
            }
        }
    };
}

features! {
    /// The machine's name.
    HOSTNAME => hostname: String,
    /// The kernel's release, as `uname -r` gives it.
    OSRELEASE => os_release: String,
    /// The recorder's version.
    VERSION => version: String,
    /// The architecture, as `uname -m` gives it.
    ARCH => arch: String,
    /// How many CPUs there were.
    NRCPUS => cpu_count: CpuCount,
    /// The CPU's model name.
    CPUDESC => cpu_description: String,
    /// The CPU's vendor, family, model and stepping, or the like.
    CPUID => cpu_id: String,
    /// The machine's memory, in KiB.
    TOTAL_MEM => total_memory: u64,
    /// The recorder's arguments.
    CMDLINE => command_line: Vec<String>,
    /// The NUMA nodes.
    NUMA_TOPOLOGY => numa_nodes: Vec<NumaNode>,
    /// The names of the PMUs.
    PMU_MAPPINGS => pmu_mappings: Vec<PmuMapping>,
    /// The groups of events.
    GROUP_DESC => groups: Vec<Group>,
    /// The CPU caches.
    CACHE => caches: Caches,
    /// The times of the first and last samples.
    SAMPLE_TIME => sample_times: SampleTimes,
    /// The blocks of physical memory.
    MEM_TOPOLOGY => memory_topology: MemoryTopology,
    /// The resolution of the recording's clock, in nanoseconds.
    CLOCKID => clock_resolution: u64,
    /// The version of the folder layout that `perf record --threads` writes.
    DIR_FORMAT => directory_format: u64,
    /// The eBPF programs that were loaded.
    BPF_PROG_INFO => bpf_programs: Vec<BpfProgram>,
    /// Their type information.
    BPF_BTF => btf: Vec<Btf>,
    /// How the records are compressed.
    COMPRESSED => compression: Compression,
    /// What the CPU's PMU can do.
    CPU_PMU_CAPS => cpu_capabilities: Vec<Capability>,
    /// The link between the recording's clock and the wall clock.
    CLOCK_DATA => clock_reference: ClockReference,
    /// The kinds of core.
    HYBRID_TOPOLOGY => hybrid_pmus: Vec<HybridPmu>,
    /// What the other PMUs can do.
    PMU_CAPS => pmu_capabilities: Vec<PmuCapabilities>,
    /// The architecture, in the terms of an ELF header.
    E_MACHINE => elf_machine: ElfMachine,
    /// Bytes in a cache line.
    CLN_SIZE => cache_line_size: u32,
}

impl Metadata {
    /// The features that are present, in order of number.
    pub fn feature_ids(&self) -> Vec<FeatureId> {
        self.feature_sections().into_iter().map(|(id, _)| id).collect()
    }

    /// Takes in one feature's section. A damaged one costs only itself.
    pub(crate) fn add_feature(&mut self, id: FeatureId, section: &[u8]) {
        let cursor = &mut Cursor::new(section, self.byte_order);
        let parsed = match id {
            FeatureId::EVENT_DESC => {
                recording::parse_event_descriptions(cursor).map(|events| self.take_names(events))
            }
            _ => self.features.parse(id, cursor),
        };
        // Recorders leave a section empty where they found nothing to put in it.
        if parsed.is_none() && !section.is_empty() {
            log::debug!("the header's {id:?} section is damaged, and is passed over");
        }
    }

    pub(crate) fn feature_sections(&self) -> Vec<(FeatureId, Vec<u8>)> {
        let section = |id| {
            let mut bytes = Vec::new();
            let encoder = &mut Encoder::new(&mut bytes, self.byte_order);
            match id {
                FeatureId::EVENT_DESC if self.events.iter().any(|event| event.name.is_some()) => {
                    recording::encode_event_descriptions(encoder, &self.events);
                }
                _ => self.features.encode(id, encoder)?,
            }
            Some((id, bytes))
        };
        (0..=u8::MAX).map(FeatureId).filter_map(section).collect()
    }

    /// Both lists are in the same order, unless a tool such as `perf inject` has edited one.
    fn take_names(&mut self, described: Vec<Event>) {
        for (position, Event { name, ids, .. }) in described.into_iter().enumerate() {
            let shares_id = |event: &Event| event.ids.first() == ids.first();
            let position = match self.events.get(position) {
                Some(event) if shares_id(event) || event.ids.is_empty() || ids.is_empty() => {
                    Some(position)
                }
                _ => self.events.iter().position(shares_id),
            };
            if let Some(position) = position {
                self.events[position].name = name;
            }
        }
    }
}
