//! What gets a line of its own: a CPU, a thread, or CPUs that share something.

use std::collections::BTreeMap;

use perf_events::{Position, Topology};

/// What gets a line of its own, besides each event. All but threads are for whole CPUs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Breakdown {
    /// Nothing.
    #[default]
    None,
    /// Each CPU, where whole CPUs are counted, and each PMU of a family.
    Cpu,
    /// Each thread that was attached to, with those that it starts.
    Thread,
    /// Each core.
    Core,
    /// Each cluster of cores.
    Cluster,
    /// Each cache of one level.
    Cache,
    /// Each die.
    Die,
    /// Each socket.
    Socket,
    /// Each NUMA node.
    Node,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    All,
    Cpu(u32),
    /// Stands among the CPUs, for an event with the term `percore`.
    Core(Domain),
    Thread {
        tid: u32,
        comm: String,
    },
    Domain(Domain),
}

/// CPUs that share something.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Domain {
    /// From the outermost, to sort by.
    numbers: [u32; 3],
    /// Such as `S0-D0-C2`.
    pub(crate) label: String,
    /// Such as `core`.
    pub(crate) kind: &'static str,
    /// Of its column.
    pub(crate) width: usize,
}

impl Breakdown {
    pub(crate) fn needs_topology(self) -> bool {
        !matches!(self, Self::None | Self::Cpu | Self::Thread)
    }

    /// The place of each CPU of a machine. Without a level, the caches are the last ones.
    pub(crate) fn domains(
        self,
        topology: &Topology,
        cache_level: Option<u32>,
    ) -> BTreeMap<u32, Place> {
        let levels = topology.cpus.values().flat_map(|position| position.caches.keys().copied());
        let level = cache_level.or(levels.max()).unwrap_or(0);
        let place =
            |(&cpu, position)| Some((cpu, Place::Domain(self.domain(cpu, position, level)?)));
        topology.cpus.iter().filter_map(place).collect()
    }

    fn domain(self, cpu: u32, position: &Position, cache_level: u32) -> Option<Domain> {
        let &Position { node, socket, die, cluster, core, .. } = position;
        // A CPU without such a cache shares it with none.
        let cache = position.caches.get(&cache_level).copied().unwrap_or(cpu);
        let on_die = format!("S{socket}-D{die}");
        let (numbers, label, kind, width) = match self {
            Self::Node => ([node, 0, 0], format!("N{node}"), "node", 6),
            Self::Socket => ([socket, 0, 0], format!("S{socket}"), "socket", 6),
            Self::Die => ([socket, die, 0], on_die, "die", 12),
            Self::Cluster => {
                ([socket, die, cluster], format!("{on_die}-CLS{cluster}"), "cluster", 20)
            }
            Self::Cache => {
                ([socket, die, cache], format!("{on_die}-L{cache_level}-ID{cache}"), "cache", 22)
            }
            Self::Core => ([socket, die, core], format!("{on_die}-C{core}"), "core", 18),
            Self::None | Self::Cpu | Self::Thread => return None,
        };
        Some(Domain { numbers, label, kind, width })
    }
}
