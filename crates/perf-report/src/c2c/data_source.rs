//! Counts accesses by where their data came from, which is `union perf_mem_data_src`.

/// The mask of bit `bit` of the part that begins at `shift`.
const fn flag(shift: u32, bit: u32) -> u64 {
    1 << (shift + bit)
}

const LOAD: u64 = flag(0, 1);
const STORE: u64 = flag(0, 2);

const NO_LEVEL: u64 = flag(5, 0);
const HIT: u64 = flag(5, 1);
const MISS: u64 = flag(5, 2);
const L1: u64 = flag(5, 3);
const FILL_BUFFER: u64 = flag(5, 4);
const L2: u64 = flag(5, 5);
const L3: u64 = flag(5, 6);
const LOCAL_RAM: u64 = flag(5, 7);
const REMOTE_RAM: u64 = flag(5, 8) | flag(5, 9);
const REMOTE_CACHE: u64 = flag(5, 10) | flag(5, 11);
const IO: u64 = flag(5, 12);
const UNCACHED: u64 = flag(5, 13);

const SNOOP_HIT: u64 = flag(19, 2);
const SNOOP_HITM: u64 = flag(19, 4);
const LOCKED: u64 = flag(24, 1);
const TLB: u64 = 0x7f << 26;
const REMOTE: u64 = flag(37, 0);
const SNOOP_PEER: u64 = flag(38, 1);
const BLOCKED_BY_DATA: u64 = flag(40, 1);
const BLOCKED_BY_ADDRESS: u64 = flag(40, 2);
const HOPS: u64 = 0x7 << 43;

/// All that decides how a sample is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct AccessKind {
    source: u64,
    has_address: bool,
    /// Whether both the instruction and the data are in known mappings.
    is_mapped: bool,
}

impl AccessKind {
    pub(super) fn new(source: u64, has_address: bool, is_mapped: bool) -> Self {
        Self { source: source & !TLB, has_address, is_mapped }
    }

    fn has(self, any_of: u64) -> bool {
        self.source & any_of != 0
    }

    /// With a number of hops, perf goes by the level alone.
    fn is_remote(self) -> bool {
        self.has(REMOTE) && !self.has(HOPS)
    }
}

/// A source may name several levels, and then counts for each, as it does in perf.
#[derive(Clone, Debug, Default)]
pub(super) struct Counts {
    pub(super) samples: u64,
    pub(super) locked: u64,
    pub(super) blocked_by_data: u64,
    pub(super) blocked_by_address: u64,
    pub(super) unmapped: u64,
    pub(super) neither_load_nor_store: u64,

    pub(super) loads: u64,
    pub(super) loads_without_address: u64,
    pub(super) uncached_loads: u64,
    pub(super) io_loads: u64,
    pub(super) missed_loads: u64,
    pub(super) fill_buffer_hits: u64,
    pub(super) l1_hits: u64,
    pub(super) l2_hits: u64,
    /// Without the HITMs.
    pub(super) l3_hits: u64,
    pub(super) remote_hits: u64,
    pub(super) local_hitm: u64,
    pub(super) remote_hitm: u64,
    pub(super) local_peer: u64,
    pub(super) remote_peer: u64,
    pub(super) local_ram: u64,
    pub(super) remote_ram: u64,
    pub(super) ram_exclusive: u64,
    pub(super) ram_shared: u64,

    pub(super) stores: u64,
    pub(super) stores_without_address: u64,
    pub(super) uncached_stores: u64,
    pub(super) store_l1_hits: u64,
    pub(super) store_l1_misses: u64,
    pub(super) stores_without_level: u64,
}

impl FromIterator<(AccessKind, u64)> for Counts {
    fn from_iter<I: IntoIterator<Item = (AccessKind, u64)>>(accesses: I) -> Self {
        let mut counts = Self::default();
        for (kind, samples) in accesses {
            counts.add(kind, samples);
        }
        counts
    }
}

impl Counts {
    fn add(&mut self, kind: AccessKind, samples: u64) {
        let when = |holds: bool| if holds { samples } else { 0 };
        self.samples += samples;
        self.locked += when(kind.has(LOCKED));
        self.blocked_by_data += when(kind.has(BLOCKED_BY_DATA));
        self.blocked_by_address += when(kind.has(BLOCKED_BY_ADDRESS));
        if kind.has(LOAD) {
            self.loads += samples;
            self.loads_without_address += when(!kind.has_address);
            self.add_load(kind, when(kind.has_address));
        } else if kind.has(STORE) {
            self.stores += samples;
            self.stores_without_address += when(!kind.has_address);
            self.add_store(kind, when(kind.has_address));
        } else {
            self.neither_load_nor_store += samples;
        }
        self.unmapped += when(kind.has(LOAD | STORE) && kind.has_address && !kind.is_mapped);
    }

    fn add_load(&mut self, kind: AccessKind, samples: u64) {
        let when = |holds: bool| if holds { samples } else { 0 };
        let (is_modified, is_from_peer) = (kind.has(SNOOP_HITM), kind.has(SNOOP_PEER));
        self.missed_loads += when(kind.has(MISS));
        if kind.has(HIT) {
            self.uncached_loads += when(kind.has(UNCACHED));
            self.io_loads += when(kind.has(IO));
            self.fill_buffer_hits += when(kind.has(FILL_BUFFER));
            self.l1_hits += when(kind.has(L1));
            for (level, hits) in [(L2, &mut self.l2_hits), (L3, &mut self.l3_hits)] {
                *hits += when(kind.has(level) && !is_modified);
                self.local_hitm += when(kind.has(level) && is_modified);
                self.local_peer += when(kind.has(level) && is_from_peer);
            }
            let local = when(kind.has(LOCAL_RAM));
            let remote = when(kind.has(REMOTE_RAM) || kind.is_remote());
            self.local_ram += local;
            self.remote_ram += remote;
            if kind.has(SNOOP_HIT) {
                self.ram_shared += local + remote;
            } else {
                self.ram_exclusive += local + remote;
            }
        }
        if kind.has(REMOTE_CACHE) || kind.is_remote() {
            if kind.has(SNOOP_HIT) {
                self.remote_hits += samples;
            } else if is_modified {
                self.remote_hitm += samples;
            } else if is_from_peer {
                self.remote_hits += samples;
                self.remote_peer += samples;
            }
        }
    }

    fn add_store(&mut self, kind: AccessKind, samples: u64) {
        let when = |holds: bool| if holds { samples } else { 0 };
        self.uncached_stores += when(kind.has(HIT) && kind.has(UNCACHED));
        self.store_l1_hits += when(kind.has(HIT) && kind.has(L1));
        self.store_l1_misses += when(kind.has(MISS) && kind.has(L1));
        self.stores_without_level += when(kind.has(NO_LEVEL));
    }

    pub(super) fn hitm(&self) -> u64 {
        self.local_hitm + self.remote_hitm
    }

    pub(super) fn peer(&self) -> u64 {
        self.local_peer + self.remote_peer
    }

    pub(super) fn is_shared(&self) -> bool {
        self.hitm() + self.peer() > 0
    }

    pub(super) fn last_level_hits(&self) -> u64 {
        self.l3_hits + self.local_hitm
    }

    pub(super) fn last_level_misses(&self) -> u64 {
        self.local_ram + self.remote_ram + self.remote_hits + self.remote_hitm
    }

    /// The sum of the loads at each level.
    pub(super) fn loads_by_level(&self) -> u64 {
        let in_core = self.fill_buffer_hits + self.l1_hits + self.l2_hits;
        in_core + self.last_level_hits() + self.last_level_misses()
    }

    /// The same with the stores.
    pub(super) fn accesses_by_level(&self) -> u64 {
        let stores = self.store_l1_hits + self.store_l1_misses + self.stores_without_level;
        self.loads_by_level() + stores
    }
}

/// The kinds of load whose latencies are averaged apart.
#[derive(Clone, Copy, Debug)]
pub(super) enum LoadClass {
    RemoteHitm,
    LocalHitm,
    RemotePeer,
    LocalPeer,
    Other,
}

impl LoadClass {
    pub(super) const COUNT: usize = 5;

    /// `None` for what is no load.
    pub(super) fn of(kind: AccessKind) -> Option<Self> {
        let counts = Counts::from_iter([(kind, 1)]);
        let classes = [
            (counts.remote_hitm, Self::RemoteHitm),
            (counts.local_hitm, Self::LocalHitm),
            (counts.remote_peer, Self::RemotePeer),
            (counts.local_peer, Self::LocalPeer),
            (counts.loads, Self::Other),
        ];
        classes.into_iter().find_map(|(count, class)| (count > 0).then_some(class))
    }
}
