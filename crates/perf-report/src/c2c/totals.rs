//! The three lists of totals with which the report begins.

use std::fmt::Display;
use std::io::{self, Write};

use perf_session::printable_text;

use super::columns::write_title;
use super::data_source::Counts;
use super::{Coalesce, Contention, SharingReport};
use crate::model::percent;

pub(super) fn write(report: &SharingReport, out: &mut impl Write) -> io::Result<()> {
    write_title("Trace Event Information", 12, out)?;
    write_loads(&report.all_lines, out)?;
    write_stores(&report.all_lines, out)?;
    writeln!(out)?;
    write_title("Global Shared Cache Line Event Information", 4, out)?;
    write_shared(report.shared_line_count, &report.shared_lines, out)?;
    writeln!(out)?;
    write_title("c2c details", 17, out)?;
    write_details(report, out)
}

fn write_loads(counts: &Counts, out: &mut impl Write) -> io::Result<()> {
    let loads = [
        ("Total records", counts.samples),
        ("Locked Load/Store Operations", counts.locked),
        ("Load Operations", counts.loads),
        ("Loads - uncacheable", counts.uncached_loads),
        ("Loads - IO", counts.io_loads),
        ("Loads - Miss", counts.missed_loads),
        ("Loads - no mapping", counts.loads_without_address),
        ("Load Fill Buffer Hit", counts.fill_buffer_hits),
        ("Load L1D hit", counts.l1_hits),
        ("Load L2D hit", counts.l2_hits),
        ("Load LLC hit", counts.last_level_hits()),
        ("Load Local HITM", counts.local_hitm),
        ("Load Remote HITM", counts.remote_hitm),
        ("Load Remote HIT", counts.remote_hits),
        ("Load Local DRAM", counts.local_ram),
        ("Load Remote DRAM", counts.remote_ram),
        ("Load MESI State Exclusive", counts.ram_exclusive),
        ("Load MESI State Shared", counts.ram_shared),
        ("Load LLC Misses", counts.last_level_misses()),
        ("Load access blocked by data", counts.blocked_by_data),
        ("Load access blocked by address", counts.blocked_by_address),
        ("Load HIT Local Peer", counts.local_peer),
        ("Load HIT Remote Peer", counts.remote_peer),
    ];
    write_counts(&loads, out)?;
    for (name, misses) in [
        ("LLC Misses to Local DRAM", counts.local_ram),
        ("LLC Misses to Remote DRAM", counts.remote_ram),
        ("LLC Misses to Remote cache (HIT)", counts.remote_hits),
        ("LLC Misses to Remote cache (HITM)", counts.remote_hitm),
    ] {
        let share = match counts.last_level_misses() {
            // This is how perf shows a share of nothing.
            0 => "-nan".into(),
            all => format!("{:.1}", percent(misses, all)),
        };
        write_entry(name, format_args!("{share:>10}%"), out)?;
    }
    Ok(())
}

fn write_stores(counts: &Counts, out: &mut impl Write) -> io::Result<()> {
    let stores_and_rejects = [
        ("Store Operations", counts.stores),
        ("Store - uncacheable", counts.uncached_stores),
        ("Store - no mapping", counts.stores_without_address),
        ("Store L1D Hit", counts.store_l1_hits),
        ("Store L1D Miss", counts.store_l1_misses),
        ("Store No available memory level", counts.stores_without_level),
        ("No Page Map Rejects", counts.unmapped),
        ("Unable to parse data source", counts.neither_load_nor_store),
    ];
    write_counts(&stores_and_rejects, out)
}

fn write_shared(lines: u64, counts: &Counts, out: &mut impl Write) -> io::Result<()> {
    let shared = [
        ("Total Shared Cache Lines", lines),
        ("Load HITs on shared lines", counts.loads),
        ("Fill Buffer Hits on shared lines", counts.fill_buffer_hits),
        ("L1D hits on shared lines", counts.l1_hits),
        ("L2D hits on shared lines", counts.l2_hits),
        ("LLC hits on shared lines", counts.last_level_hits()),
        ("Load hits on peer cache or nodes", counts.peer()),
        ("Locked Access on shared lines", counts.locked),
        ("Blocked Access on shared lines", counts.blocked_by_data + counts.blocked_by_address),
        ("Store HITs on shared lines", counts.stores),
        ("Store L1D hits on shared lines", counts.store_l1_hits),
        ("Store No available memory level", counts.stores_without_level),
        ("Total Merged records", counts.hitm() + counts.stores),
    ];
    write_counts(&shared, out)
}

fn write_details(report: &SharingReport, out: &mut impl Write) -> io::Result<()> {
    for (index, event) in report.recording.events.iter().enumerate() {
        let name = if index == 0 { "Events" } else { "" };
        write_entry(name, printable_text(event.name.as_bytes()), out)?;
    }
    let order = match report.contention {
        Contention::Hitm => "Total HITMs",
        Contention::LocalHitm => "Local HITMs",
        Contention::RemoteHitm => "Remote HITMs",
        Contention::Peer => "Peer Snoop",
    };
    write_entry("Cachelines sort on", order, out)?;
    let fields = report.options.coalesce.iter().map(|field| match field {
        Coalesce::Process => ",pid",
        Coalesce::Thread => ",tid",
        Coalesce::Instruction => ",iaddr",
        Coalesce::Dso => ",dso",
    });
    write_entry(
        "Cacheline data grouping",
        String::from_iter(["offset"].into_iter().chain(fields)),
        out,
    )
}

fn write_counts(counts: &[(&str, u64)], out: &mut impl Write) -> io::Result<()> {
    counts.iter().try_for_each(|(name, count)| write_entry(name, format_args!("{count:10}"), out))
}

fn write_entry(name: &str, value: impl Display, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "  {name:34}: {value}")
}
