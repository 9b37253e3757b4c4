//! The table with a row for each contended cache line.

use std::io::{self, Write};

use super::columns::{Group, address_cells, write_cells, write_headings, write_title};
use super::data_source::Counts;
use super::{Contention, SharingReport};
use crate::model::percent;

pub(super) fn write(report: &SharingReport, out: &mut impl Write) -> io::Result<()> {
    let groups = groups(report);
    write_title("Shared Data Cache Line Table", 11, out)?;
    writeln!(out, "#")?;
    write_headings(&groups, out)?;
    let contention = report.contention;
    for (index, line) in report.shown_lines.iter().enumerate() {
        let counts = line.counts();
        let share = percent(contention.of(&counts), contention.of(&report.all_lines));
        let mut cells = vec![index.to_string()];
        cells.extend(address_cells(line.address, &line.placement));
        cells.push(format!("{share:.2}%"));
        cells.extend(numbers(&counts, contention).map(|number| number.to_string()));
        write_cells(&groups, cells, out)?;
        writeln!(out)?;
    }
    Ok(())
}

fn groups(report: &SharingReport) -> Vec<Group> {
    let title = if report.options.double_lines { "Double-Cacheline" } else { "Cacheline" };
    let node_widths = report.shown_lines.iter().map(|line| line.placement.node_list().len());
    let share = match report.contention {
        Contention::Hitm => Group::new("Tot", &[("Hitm", 7)]),
        Contention::LocalHitm => Group::new("Lcl", &[("Hitm", 7)]),
        Contention::RemoteHitm => Group::new("Rmt", &[("Hitm", 7)]),
        Contention::Peer => Group::new("Peer", &[("Snoop", 7)]),
    };
    let contended = if report.contention == Contention::Peer {
        Group::new("------- Load Peer -------", &[("Total", 7), ("Local", 7), ("Remote", 7)])
    } else {
        Group::new("------- Load Hitm -------", &[("Total", 7), ("LclHitm", 7), ("RmtHitm", 7)])
    };
    vec![
        Group::new("", &[("Index", 5)]),
        Group::of_address(title, "Address", node_widths.fold("Node".len(), usize::max)),
        share,
        contended,
        Group::new("Total", &[("records", 7)]),
        Group::new("Total", &[("Loads", 7)]),
        Group::new("Total", &[("Stores", 7)]),
        Group::new("--------- Stores --------", &[("L1Hit", 7), ("L1Miss", 7), ("N/A", 7)]),
        Group::new("----- Core Load Hit -----", &[("FB", 7), ("L1", 7), ("L2", 7)]),
        Group::new("- LLC Load Hit --", &[("LclHit", 8), ("LclHitm", 7)]),
        Group::new("- RMT Load Hit --", &[("RmtHit", 8), ("RmtHitm", 7)]),
        Group::new("--- Load Dram ----", &[("Lcl", 8), ("Rmt", 8)]),
    ]
}

/// The columns after the share.
fn numbers(counts: &Counts, contention: Contention) -> impl Iterator<Item = u64> {
    let contended = if contention == Contention::Peer {
        [counts.peer(), counts.local_peer, counts.remote_peer]
    } else {
        [counts.hitm(), counts.local_hitm, counts.remote_hitm]
    };
    let totals = [counts.accesses_by_level(), counts.loads_by_level(), counts.stores];
    let stores = [counts.store_l1_hits, counts.store_l1_misses, counts.stores_without_level];
    let in_core = [counts.fill_buffer_hits, counts.l1_hits, counts.l2_hits];
    let last_level = [counts.l3_hits, counts.local_hitm];
    let remote = [counts.remote_hits, counts.remote_hitm];
    let ram = [counts.local_ram, counts.remote_ram];
    let triples = [contended, totals, stores, in_core].into_iter().flatten();
    triples.chain([last_level, remote, ram].into_iter().flatten())
}
