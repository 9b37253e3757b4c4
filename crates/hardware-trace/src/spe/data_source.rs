//! Where an access was served, as `union perf_mem_data_src` of `linux/perf_event.h`.
//!
//! A record's data source is a number whose meaning is up to the core's maker. Whatever that leaves
//! open is worked out from the record's events, which are the same on all cores.

use super::operation::{Operation, OperationKind};
use super::packet::Happened;
use super::settings::Model;

const NO_OPERATION: u64 = 0x1;
const LOAD: u64 = 0x2;
const STORE: u64 = 0x4;

const HIT: u64 = 0x2 << 5;
const MISS: u64 = 0x4 << 5;
const NO_LEVEL: u64 = level(0x1, 0xf);
const L1: u64 = level(0x8, 0x1);
const FILL_BUFFER: u64 = level(0x10, 0xc);
const L2: u64 = level(0x20, 0x2);
const L3: u64 = level(0x40, 0x3);
const LOCAL_RAM: u64 = level(0x80, 0xd);
const REMOTE_RAM: u64 = level(0x100, 0xd) | REMOTE;
const OTHER_DIE_CACHE: u64 = level(0x400, 0x3);
const OTHER_SOCKET_CACHE: u64 = level(0x800, 0xb) | REMOTE;
const IO: u64 = level(0x1000, 0xa);
const REMOTE: u64 = 1 << 37;

const SNOOP_UNKNOWN: u64 = 0x1 << 19;
const NO_SNOOP: u64 = 0x2 << 19;
const SNOOP_HIT: u64 = 0x4 << 19;
const SNOOP_MODIFIED: u64 = 0x10 << 19;
const PEER: u64 = 0x2 << 38;

const TLB_HIT: u64 = 0x22 << 26;
const TLB_MISS: u64 = 0x24 << 26;

const LEVEL_BITS: u64 = level(0x3fff, 0xf);
const SNOOP_BITS: u64 = 0x1f << 19;

/// The union says a level twice: as a bit of `mem_lvl`, and as `mem_lvl_num`.
const fn level(bit: u64, number: u64) -> u64 {
    bit << 5 | number << 33
}

/// What a maker's numbers mean.
#[derive(Clone, Copy, Debug)]
pub(super) struct SourceTable(&'static [(u16, u64)]);

/// Arm's own Neoverse and Cortex cores.
const NEOVERSE: SourceTable = SourceTable(&[
    (0, L1 | HIT | NO_SNOOP),
    (8, L2 | HIT | NO_SNOOP),
    // Another core, this cluster's cache, the system's cache, and another cluster.
    (9, L2 | HIT | PEER),
    (10, L3 | HIT | PEER),
    (11, L3 | HIT | SNOOP_HIT),
    (12, L3 | HIT | PEER),
    (13, NO_LEVEL | REMOTE | PEER),
    (14, LOCAL_RAM | HIT | NO_SNOOP),
]);

const AMPERE_ONE: SourceTable = SourceTable(&[
    (0, L2 | HIT | PEER),
    (3, L3 | HIT | SNOOP_HIT),
    (5, NO_LEVEL | REMOTE | PEER),
    (7, LOCAL_RAM | HIT | NO_SNOOP),
    (8, L1 | HIT | NO_SNOOP),
    (9, L2 | HIT | NO_SNOOP),
]);

const HISILICON_HIP12: SourceTable = SourceTable(&[
    (0, L2 | HIT | PEER),
    (1, L2 | HIT | PEER | SNOOP_MODIFIED),
    (2, L3 | HIT | SNOOP_HIT),
    (3, L3 | HIT | SNOOP_MODIFIED),
    (4, OTHER_DIE_CACHE | HIT | PEER),
    (5, OTHER_DIE_CACHE | HIT | PEER | SNOOP_MODIFIED),
    (6, OTHER_SOCKET_CACHE | PEER),
    (7, OTHER_SOCKET_CACHE | PEER | SNOOP_MODIFIED),
    (8, LOCAL_RAM | HIT | NO_SNOOP),
    (9, REMOTE_RAM | HIT),
    (13, IO | HIT | NO_SNOOP),
    (16, L2 | HIT | NO_SNOOP),
    (17, L2 | HIT | SNOOP_MODIFIED),
    (18, L1 | HIT | NO_SNOOP),
]);

/// The parts of Arm's that number their sources as [`NEOVERSE`].
const NEOVERSE_PARTS: [u16; 15] = [
    0xd0c, 0xd40, 0xd44, 0xd49, 0xd4b, 0xd4c, 0xd4d, 0xd4e, 0xd4f, 0xd81, 0xd82, 0xd84, 0xd85,
    0xd87, 0xd89,
];

impl SourceTable {
    pub(super) fn of(model: Model) -> Option<Self> {
        match model {
            Model(Model::ARM, part) if NEOVERSE_PARTS.contains(&part) => Some(NEOVERSE),
            Model(Model::NVIDIA, 0x010) => Some(NEOVERSE),
            Model(Model::AMPERE, 0xac4) => Some(AMPERE_ONE),
            Model(Model::HISILICON, 0xd06) => Some(HISILICON_HIP12),
            _ => None,
        }
    }

    fn meaning(self, operation: &Operation) -> Option<u64> {
        // These cores sample a store before they know where it goes.
        if operation.kind == OperationKind::Store {
            return Some(NO_LEVEL | SNOOP_UNKNOWN);
        }
        let source = operation.source?;
        self.0.iter().find(|&&(number, _)| number == source).map(|&(_, meaning)| meaning)
    }
}

/// Zero for what perf does not count among the accesses to memory.
pub(super) fn data_source(operation: &Operation, table: Option<SourceTable>) -> u64 {
    let happened = operation.happened;
    let (kind, level) = match operation.kind {
        OperationKind::Load => (LOAD, level_of_load(happened)),
        OperationKind::Store => (STORE, level_of_store(happened)),
        OperationKind::Vector => (NO_OPERATION, None),
        OperationKind::Branch(_) | OperationKind::Other => return 0,
    };
    let mut source = kind | table.and_then(|table| table.meaning(operation)).unwrap_or(0);
    if source & LEVEL_BITS == 0 {
        source |= level.unwrap_or(NO_LEVEL);
    }
    if source & SNOOP_BITS == 0 {
        source |= snoop(happened);
    }
    if happened.contains(Happened::REMOTE_ACCESS) {
        source |= REMOTE;
    }
    if happened.contains(Happened::TLB_MISS) {
        source |= TLB_MISS;
    } else if happened.contains(Happened::TLB_ACCESS) {
        source |= TLB_HIT;
    }
    source
}

/// The nearest cache that had the line, or else the farthest that missed.
fn level_of_load(happened: Happened) -> Option<u64> {
    let hit = |access, miss| happened & (access | miss) == access;
    let levels = [
        (hit(Happened::L1_ACCESS, Happened::L1_MISS), L1 | HIT),
        (happened.contains(Happened::RECENTLY_FETCHED), FILL_BUFFER | HIT),
        (hit(Happened::L2_ACCESS, Happened::L2_MISS), L2 | HIT),
        (hit(Happened::LAST_LEVEL_ACCESS, Happened::LAST_LEVEL_MISS), L3 | HIT),
        (happened.contains(Happened::LAST_LEVEL_MISS), L3 | MISS),
        (happened.contains(Happened::L2_MISS), L2 | MISS),
        (happened.contains(Happened::L1_MISS), L1 | MISS),
    ];
    levels.into_iter().find_map(|(holds, level)| holds.then_some(level))
}

/// The farthest cache that it reached.
fn level_of_store(happened: Happened) -> Option<u64> {
    let caches = [
        (Happened::LAST_LEVEL_ACCESS, Happened::LAST_LEVEL_MISS, L3),
        (Happened::L2_ACCESS, Happened::L2_MISS, L2),
        (Happened::L1_ACCESS, Happened::L1_MISS, L1),
    ];
    let (_, miss, level) =
        caches.into_iter().find(|&(access, miss, _)| happened.intersects(access | miss))?;
    Some(level | if happened.contains(miss) { MISS } else { HIT })
}

fn snoop(happened: Happened) -> u64 {
    if happened.contains(Happened::SNOOPED | Happened::LINE_MODIFIED) {
        SNOOP_MODIFIED
    } else if happened.contains(Happened::SNOOPED) {
        SNOOP_HIT
    } else {
        SNOOP_UNKNOWN
    }
}
