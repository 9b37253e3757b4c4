//! Turns a filter into the table that `program.c` walks, and refuses what it would get wrong.

use std::os::unix::fs::MetadataExt;

use event_spec::{Comparison, Condition, Event, SampleField, SampleFilter};
use perfdata_format::{Attr, EventKind, SampleType};
use symbolizer::Architecture;

use crate::{Error, InvalidOption};

/// `struct rule`, in this machine's byte order.
pub(super) type Rule = [u8; 40];

/// `enum source`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    Ip,
    Id,
    Pid,
    Tid,
    Cpu,
    Time,
    Addr,
    Period,
    Transaction,
    Weight,
    PhysAddr,
    CodePageSize,
    DataPageSize,
    DataSrc,
    Cgroup,
    CurrentUidGid,
    CurrentPidTid,
    CurrentCpu,
    Register,
}

const BELOW: u8 = 1;
const EQUAL: u8 = 2;
const ABOVE: u8 = 4;

const LOW_HALF: u64 = u32::MAX as u64;
/// `PERF_MEM_NA` before Linux 6.3: "not available" in each of the first five parts.
const NO_DATA_SOURCE: u64 = 0x508_0021;
/// `PROC_PID_INIT_INO`.
const FIRST_PID_NAMESPACE: u64 = 0xefff_fffc;

/// What decides which fields a filter can see.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kernel {
    /// From Linux 6.3 a sample is complete when the filter runs. Until then it holds only what the
    /// event's driver put there, and the filter must find the rest itself.
    completes_samples: bool,
    /// Whether our process IDs are the kernel's own.
    shares_pids: bool,
}

impl Kernel {
    pub(super) fn running() -> Self {
        let release = nix::sys::utsname::uname().map(|names| names.release().to_owned());
        let release = release.unwrap_or_default().to_string_lossy().into_owned();
        let numbers =
            release.split(|c: char| !c.is_ascii_digit()).map_while(|part| part.parse::<u32>().ok());
        let namespace = std::fs::metadata("/proc/self/ns/pid").map(|metadata| metadata.ino());
        Self {
            completes_samples: numbers.ge([6, 3]),
            shares_pids: namespace.unwrap_or(FIRST_PID_NAMESPACE) == FIRST_PID_NAMESPACE,
        }
    }
}

pub(super) fn compile(
    event: &Event,
    filter: &SampleFilter,
    kernel: Kernel,
) -> Result<Vec<Rule>, Error> {
    let mut rules = Vec::new();
    for (index, clause) in filter.clauses().iter().enumerate() {
        for (position, condition) in clause.iter().enumerate() {
            check_sampled(event, condition)?;
            let source = source(condition.field, &event.attr, kernel).ok_or_else(|| {
                let Condition { term, field, .. } = *condition;
                InvalidOption::FilterTermHidden { event: event.name.clone(), term, field }
            })?;
            let ends_clause = position + 1 == clause.len();
            let is_last = ends_clause && index + 1 == filter.clauses().len();
            rules.push(encode(condition, source, &event.attr, [ends_clause, is_last]));
        }
    }
    Ok(rules)
}

fn check_sampled(event: &Event, condition: &Condition) -> Result<(), Error> {
    let Condition { term, field, .. } = *condition;
    let wanted = field.sample_types();
    if wanted.is_empty() || event.attr.sample_type.intersects(wanted) {
        return Ok(());
    }
    Err(InvalidOption::FilterFieldMissing { event: event.name.clone(), term, field }.into())
}

fn source(field: SampleField, attr: &Attr, kernel: Kernel) -> Option<Source> {
    Some(match (field, kernel.completes_samples) {
        (SampleField::Uid | SampleField::Gid, _) => Source::CurrentUidGid,
        (SampleField::Addr, _) => Source::Addr,
        (SampleField::Period, _) => Source::Period,
        (SampleField::Transaction, _) => Source::Transaction,
        (SampleField::Weight | SampleField::WeightParts, _) => Source::Weight,
        (SampleField::DataSource, _) => Source::DataSrc,
        (SampleField::Ip, true) => Source::Ip,
        (SampleField::Id, true) => Source::Id,
        (SampleField::Pid, true) => Source::Pid,
        (SampleField::Tid, true) => Source::Tid,
        (SampleField::Cpu, true) => Source::Cpu,
        (SampleField::Time, true) => Source::Time,
        (SampleField::PhysAddr, true) => Source::PhysAddr,
        (SampleField::CodePageSize, true) => Source::CodePageSize,
        (SampleField::DataPageSize, true) => Source::DataPageSize,
        (SampleField::Cgroup, true) => Source::Cgroup,
        (SampleField::Ip, false) if ip_offset(attr).is_some() => Source::Register,
        (SampleField::Pid | SampleField::Tid, false) if kernel.shares_pids => Source::CurrentPidTid,
        (SampleField::Cpu, false) => Source::CurrentCpu,
        _ => return None,
    })
}

/// Where the sample's address is in `struct pt_regs`. IBM's PMUs take theirs from elsewhere.
fn ip_offset(attr: &Attr) -> Option<u16> {
    let is_software = matches!(attr.kind, EventKind::SOFTWARE | EventKind::BREAKPOINT);
    match Architecture::of_this_program() {
        Architecture::X86_64 => Some(16 * 8),
        Architecture::Arm64 => Some(32 * 8),
        Architecture::Riscv64 => Some(0),
        Architecture::Powerpc64ElfV1 | Architecture::Powerpc64ElfV2 if is_software => Some(32 * 8),
        Architecture::S390x if is_software => Some(2 * 8),
        _ => None,
    }
}

fn encode(condition: &Condition, source: Source, attr: &Attr, ends: [bool; 2]) -> Rule {
    let &Condition { field, shift, mask, value, .. } = condition;
    let (shift, mask) = match (source, field) {
        (Source::CurrentPidTid, SampleField::Pid) | (_, SampleField::Gid) => (32, mask & LOW_HALF),
        (Source::CurrentPidTid | Source::CurrentUidGid, _) => (0, mask & LOW_HALF),
        (_, SampleField::Weight) if attr.sample_type.contains(SampleType::WEIGHT_STRUCT) => {
            (0, mask & LOW_HALF)
        }
        _ => (shift, mask),
    };
    let (flag, fallback) = match source {
        Source::Addr => (SampleType::ADDR, 0),
        Source::Transaction => (SampleType::TRANSACTION, 0),
        Source::Weight => (SampleType::WEIGHT | SampleType::WEIGHT_STRUCT, 0),
        Source::DataSrc => (SampleType::DATA_SRC, NO_DATA_SOURCE),
        _ => (SampleType::empty(), 0),
    };
    let outcomes = match condition.comparison {
        Comparison::Equal => EQUAL,
        Comparison::NotEqual => BELOW | ABOVE,
        Comparison::Above => ABOVE,
        Comparison::AtLeast => EQUAL | ABOVE,
        Comparison::Below => BELOW,
        Comparison::AtMost => BELOW | EQUAL,
    };
    let mut rule = [0; 40];
    let words = [mask, value, flag.bits(), fallback].map(u64::to_ne_bytes);
    rule[..32].copy_from_slice(words.as_flattened());
    rule[32..34].copy_from_slice(&ip_offset(attr).unwrap_or(0).to_ne_bytes());
    rule[34..39].copy_from_slice(&[source as u8, shift, outcomes, ends[0].into(), ends[1].into()]);
    rule
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_kernel_refuses_what_it_has_not_filled_in() {
        let mut event = Event::dummy();
        event.attr.sample_type = SampleType::all();
        let accepts = |term: &str, shares_pids| {
            let filter = format!("{term} == 1").parse().unwrap();
            compile(&event, &filter, Kernel { completes_samples: false, shares_pids }).is_ok()
        };
        for term in ["pid", "tid", "cpu", "addr", "period", "weight", "mem_op", "txn", "uid"] {
            assert!(accepts(term, true), "{term}");
        }
        for term in ["id", "time", "phys_addr", "code_pgsz", "data_pgsz", "cgroup"] {
            assert!(!accepts(term, true), "{term}");
        }
        assert!(!accepts("pid", false) && !accepts("tid", false));
    }
}
