//! The table of who accessed which offset of each contended line.

use std::cmp::Reverse;
use std::io::{self, Write};

use perf_session::printable_text;

use super::columns::{Group, address_cells, write_cells, write_headings, write_title};
use super::data_source::{Counts, LoadClass};
use super::tally::{Line, Row};
use super::topology::{self, Node};
use super::{Coalesce, Contention, NodeDetail, SharingReport};
use crate::model::percent;

const RULE: &str = "  ----------------------------------------------------------------------";
/// Names are cut to this, unless they are asked for in full.
const USUAL_NAME_WIDTH: usize = 30;
/// The most that `format!` pads to.
const MAX_NAME_WIDTH: usize = u16::MAX as usize;
/// The room for a node's shares, which is left blank where it took no part.
const NODE_SHARES_WIDTH: usize = 21;

pub(super) fn write(report: &SharingReport, out: &mut impl Write) -> io::Result<()> {
    write_title("Shared Cache Line Distribution Pareto", 6, out)?;
    writeln!(out, "#")?;
    let rows = report.shown_lines.iter().flat_map(|line| &line.rows);
    let node_width = rows.map(|row| row.placement.node_list().len()).fold("Node".len(), usize::max);
    for (index, line) in report.shown_lines.iter().enumerate() {
        let section = Section { report, line, widths: Widths::new(report, line, node_width) };
        section.write(index, out)?;
    }
    Ok(())
}

/// One line's part of the table.
struct Section<'r> {
    report: &'r SharingReport,
    line: &'r Line,
    widths: Widths,
}

/// As in perf, each line's names have widths of their own, and the headings go by the first's.
struct Widths {
    node: usize,
    comm: usize,
    symbol: usize,
    dso: usize,
    source: usize,
}

impl Widths {
    fn new(report: &SharingReport, line: &Line, node: usize) -> Self {
        let widest = |width: fn(&Row) -> usize| {
            line.rows.iter().map(width).max().unwrap_or(0).min(MAX_NAME_WIDTH)
        };
        let limit = if report.options.full_symbols { MAX_NAME_WIDTH } else { USUAL_NAME_WIDTH };
        Self {
            node,
            comm: widest(|row| printable_text(&row.comm).chars().count()).min(USUAL_NAME_WIDTH),
            symbol: widest(|row| row.code.symbol.chars().count()).min(limit),
            dso: widest(|row| row.code.dso.chars().count().max(row.code.least_dso_width)),
            source: widest(|row| row.code.source.chars().count()).clamp("Source:Line".len(), limit),
        }
    }
}

impl Section<'_> {
    fn write(&self, index: usize, out: &mut impl Write) -> io::Result<()> {
        let groups = self.groups();
        if index == 0 {
            write_headings(&groups, out)?;
        } else {
            writeln!(out)?;
        }
        let totals = self.shared_out(&self.line.counts());
        let mut cells = vec![index.to_string()];
        cells.extend(totals.map(|total| total.to_string()));
        cells.push(format!("{:#x}", self.line.address));
        writeln!(out, "{RULE}")?;
        write_cells(&groups, cells, out)?;
        writeln!(out, "\n{RULE}")?;
        for row in self.shown_rows() {
            write_cells(&groups[..groups.len() - 1], self.cells(row, totals), out)?;
            writeln!(out, "  {}", self.nodes(row))?;
            let graph = self.report.options.call_graph.unwrap_or_default();
            row.call_paths.write_tree(graph, self.line.period, out)?;
        }
        Ok(())
    }

    /// Those that stored or met contention, by offset.
    fn shown_rows(&self) -> Vec<&Row> {
        let contention = self.report.contention;
        let is_shown = |row: &&Row| contention.of(&row.counts()) > 0 || row.counts().stores > 0;
        let mut rows: Vec<_> = self.line.rows.iter().filter(is_shown).collect();
        rows.sort_by_cached_key(|row| {
            let fields = self.report.options.coalesce.iter().map(|&field| row.key.only(field));
            let counts = row.counts();
            let other_hitm = match contention {
                Contention::LocalHitm => counts.remote_hitm,
                Contention::RemoteHitm => counts.local_hitm,
                Contention::Hitm | Contention::Peer => 0,
            };
            (row.key.offset, Reverse((contention.of(&counts), other_hitm)), Vec::from_iter(fields))
        });
        rows
    }

    fn is_by_peers(&self) -> bool {
        self.report.contention == Contention::Peer
    }

    fn is_by(&self, field: Coalesce) -> bool {
        self.report.options.coalesce.contains(&field)
    }

    /// The counts of which each row has a share.
    fn shared_out(&self, counts: &Counts) -> [u64; 5] {
        let (remote, local) = if self.is_by_peers() {
            (counts.remote_peer, counts.local_peer)
        } else {
            (counts.remote_hitm, counts.local_hitm)
        };
        [remote, local, counts.store_l1_hits, counts.store_l1_misses, counts.stores_without_level]
    }

    fn groups(&self) -> Vec<Group> {
        let Self { report, widths, .. } = self;
        let (contended, latencies) = if self.is_by_peers() {
            (Group::new("-- Peer Snoop --", &[("Rmt", 7), ("Lcl", 7)]), ["rmt peer", "lcl peer"])
        } else {
            let contended = Group::new("----- HITM -----", &[("RmtHitm", 7), ("LclHitm", 7)]);
            (contended, ["rmt hitm", "lcl hitm"])
        };
        let latencies = [(latencies[0], 8), (latencies[1], 8), ("load", 8)];
        let nodes = match report.options.node_detail {
            NodeDetail::Number => "Node",
            NodeDetail::Shares if self.is_by_peers() => "Node{cpus %peers %stores}",
            NodeDetail::Shares => "Node{cpus %hitms %stores}",
            NodeDetail::Cpus => "Node{cpu list}",
        };
        let mut groups = vec![
            Group::new("", &[("Num", 5)]),
            contended,
            Group::new("------- Store Refs ------", &[("L1 Hit", 7), ("L1 Miss", 7), ("N/A", 7)]),
            Group::of_address("Data address", "Offset", widths.node),
        ];
        let by_instruction = self.is_by(Coalesce::Instruction);
        let single = |heading, width| Group::new("", &[(heading, width)]);
        groups.extend(self.is_by(Coalesce::Process).then(|| single("Pid", 7)));
        groups.extend(self.is_by(Coalesce::Thread).then(|| single("Tid", 8 + widths.comm)));
        groups.extend(by_instruction.then(|| single("Code address", 18)));
        groups.push(Group::new("---------- cycles ----------", &latencies));
        groups.push(Group::new("Total", &[("records", 7)]));
        groups.push(Group::new("cpu", &[("cnt", 8)]));
        groups.extend(by_instruction.then(|| single("Symbol", widths.symbol)));
        groups.extend(self.shows_dso().then(|| Group::new("Shared", &[("Object", widths.dso)])));
        groups.extend(report.options.shows_source().then(|| single("Source:Line", widths.source)));
        groups.push(single(nodes, "Node".len()));
        groups
    }

    fn shows_dso(&self) -> bool {
        self.is_by(Coalesce::Instruction) || self.is_by(Coalesce::Dso)
    }

    /// One for each column of [`Self::groups`] but the last, which is not aligned.
    fn cells(&self, row: &Row, line_totals: [u64; 5]) -> Vec<String> {
        let Self { report, widths, .. } = self;
        let (Row { key, code, .. }, counts) = (row, row.counts());
        let by_instruction = self.is_by(Coalesce::Instruction);
        let classes = if self.is_by_peers() {
            [LoadClass::RemotePeer, LoadClass::LocalPeer, LoadClass::Other]
        } else {
            [LoadClass::RemoteHitm, LoadClass::LocalHitm, LoadClass::Other]
        };
        let fitted = |name: &str, width: usize| format!("{name:width$.width$}");
        let thread =
            || format!("{:7}:{}", key.tid, fitted(&printable_text(&row.comm), widths.comm));

        let mut cells = vec![String::new()];
        let shares = self.shared_out(&counts).into_iter().zip(line_totals);
        cells.extend(shares.map(|(part, whole)| format!("{:.2}%", percent(part, whole))));
        cells.extend(address_cells(key.offset, &row.placement));
        cells.extend(self.is_by(Coalesce::Process).then(|| key.pid.0.to_string()));
        cells.extend(self.is_by(Coalesce::Thread).then(thread));
        cells.extend(by_instruction.then(|| format!("{:#x}", code.address)));
        cells.extend(classes.map(|class| format!("{:.0}", row.mean_latency(class))));
        cells.push(counts.accesses_by_level().to_string());
        cells.push(row.cpus().len().to_string());
        cells.extend(by_instruction.then(|| fitted(&code.symbol, widths.symbol)));
        cells.extend(self.shows_dso().then(|| fitted(&code.dso, widths.dso)));
        cells.extend(report.options.shows_source().then(|| fitted(&code.source, widths.source)));
        cells
    }

    /// The nodes on which a row's accesses ran.
    fn nodes(&self, row: &Row) -> String {
        let detail = self.report.options.node_detail;
        let (mut text, mut separator) = (String::new(), "");
        for node in &self.report.topology.nodes {
            let mut cpus = row.cpus();
            cpus.retain(|&cpu| node.has_cpu(cpu));
            if cpus.is_empty() {
                if detail == NodeDetail::Shares {
                    text += &" ".repeat(NODE_SHARES_WIDTH);
                }
                continue;
            }
            let details = match detail {
                NodeDetail::Number => String::new(),
                NodeDetail::Shares => format!("{{{:2} {}}}", cpus.len(), self.shares(row, node)),
                NodeDetail::Cpus => format!("{{{}}}", topology::list(&cpus)),
            };
            text += &format!("{separator}{:2}{details}", node.number);
            separator = " ";
        }
        text
    }

    /// A node's shares of a row's contended loads and of its stores.
    fn shares(&self, row: &Row, node: &Node) -> String {
        let on_node: Counts =
            row.accesses_on(|cpu| cpu.is_some_and(|cpu| node.has_cpu(cpu))).collect();
        let (all, contention) = (row.counts(), self.report.contention);
        let share = |part, whole| match whole {
            0 => "   n/a".into(),
            _ => format!("{:5.1}%", percent(part, whole)),
        };
        let contended = share(contention.of(&on_node), contention.of(&all));
        format!("{contended} {}", share(on_node.stores, all.stores))
    }
}
