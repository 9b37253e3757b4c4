//! The text of the records that `--show-task-events` and the like add.

use perf_session::{SideRecord, TraceError, printable};
use perfdata_format::{
    BpfEvent, BpfMetadata, ByteOrder, FileIdentity, Ksymbol, Mmap, Namespaces, Record, RecordKind,
    Switch,
};

use crate::body::Body;
use crate::digits::Line;
use crate::{decoded, text_poke};

const NAMESPACES: [&str; 7] = ["net", "uts", "ipc", "pid", "user", "mnt", "cgroup"];
const MAP_SHARED: u32 = 1;

pub(crate) fn write(side: &SideRecord<'_>, order: ByteOrder, line: &mut Vec<u8>) {
    let record = &side.record;
    if let Record::Other { kind: RecordKind::AUXTRACE_ERROR, body, .. } = record
        && let Some(error) = TraceError::parse(body)
    {
        return decoded::write_error(&error, line);
    }
    line.format(format_args!("PERF_RECORD_{:?}", record.kind()));
    if let Record::Other { kind: RecordKind::TEXT_POKE, body, .. } = record
        && text_poke::write(Body::new(body, order), side.kernel, line).is_some()
    {
        return;
    }
    write_details(record, line);
}

/// What follows the name of the record's type, to the end of its last line.
pub(crate) fn write_details(record: &Record<'_>, line: &mut Vec<u8>) {
    match record {
        Record::Mmap(mmap) => write_mmap(mmap, line),
        Record::Comm(comm) => {
            line.text(if comm.is_exec { b" exec: " } else { b": " });
            line.text(&printable(comm.comm));
            line.format(format_args!(":{}/{}", comm.pid, comm.tid));
        }
        Record::Fork(task) | Record::Exit(task) => {
            line.format(format_args!("({}:{}):({}:{})", task.pid, task.tid, task.ppid, task.ptid));
        }
        Record::Switch(switch) => write_switch(switch, line),
        Record::Namespaces(namespaces) => write_namespaces(namespaces, line),
        Record::Lost(lost) => line.format(format_args!(" lost {}", lost.lost)),
        Record::Cgroup(cgroup) => {
            line.format(format_args!(" cgroup: {} ", cgroup.id));
            line.text(&printable(cgroup.path));
        }
        Record::Ksymbol(Ksymbol { addr, len, ksym_type, flags, name }) => {
            line.format(format_args!(
                " addr {addr:x} len {len} type {ksym_type} flags {flags:#x} name "
            ));
            line.text(&printable(name));
        }
        Record::BpfEvent(BpfEvent { kind, flags, id, .. }) => {
            line.format(format_args!(" type {kind}, flags {flags}, id {id}"));
        }
        Record::BpfMetadata(metadata) => write_bpf_metadata(metadata, line),
        _ => {}
    }
    line.push(b'\n');
}

fn write_mmap(mmap: &Mmap<'_>, line: &mut Vec<u8>) {
    let Mmap { pid, tid, addr, len, pgoff, .. } = *mmap;
    let (addr, len, pgoff) = (CHex(addr), CHex(len), CHex(pgoff));
    line.format(format_args!(" {pid}/{tid}: [{addr}({len}) @ {pgoff}"));
    match mmap.identity {
        Some(FileIdentity::Inode { major, minor, inode, generation }) => {
            line.format(format_args!(" {major:02x}:{minor:02x} {inode} {generation}"));
        }
        Some(FileIdentity::BuildId(id)) => {
            line.text(b" <");
            id.iter().for_each(|byte| line.format(format_args!("{byte:02x}")));
            line.push(b'>');
        }
        _ => {}
    }
    line.text(b"]: ");
    if mmap.identity.is_some() {
        line.extend(
            [(1, b'r'), (2, b'w'), (4, b'x')]
                .map(|(bit, letter)| if mmap.prot & bit != 0 { letter } else { b'-' }),
        );
        line.push(if mmap.flags & MAP_SHARED != 0 { b's' } else { b'p' });
    } else {
        line.push(if mmap.is_data { b'r' } else { b'x' });
    }
    line.push(b' ');
    line.text(&printable(mmap.filename));
}

fn write_bpf_metadata(metadata: &BpfMetadata<'_>, line: &mut Vec<u8>) {
    line.text(b" prog ");
    line.text(&printable(metadata.prog_name));
    for (index, (key, value)) in metadata.entries.iter().enumerate() {
        let key = printable(key);
        line.format(format_args!("\n  entry {index}: "));
        line.pad(key.len(), 20);
        line.text(&key);
        line.text(b" = ");
        line.text(&printable(value));
    }
}

fn write_switch(switch: &Switch, line: &mut Vec<u8>) {
    let direction = match (switch.is_out, switch.is_preempted) {
        (true, true) => "OUT preempt",
        (true, false) => "OUT",
        (false, _) => "IN",
    };
    line.format(format_args!(" {direction:11}"));
    if let Some((pid, tid)) = switch.other {
        line.format(format_args!(
            "  {} pid/tid: {pid:5}/{tid:<5}",
            if switch.is_out { "next" } else { "prev" }
        ));
    }
}

fn write_namespaces(namespaces: &Namespaces<'_>, line: &mut Vec<u8>) {
    let links: Vec<_> = namespaces.links.iter().collect();
    line.format(format_args!(
        " {}/{} - nr_namespaces: {}\n\t\t[",
        namespaces.pid,
        namespaces.tid,
        links.len() / 2
    ));
    for (index, link) in links.chunks_exact(2).enumerate() {
        let separator = match index {
            0 => "",
            _ if index % 4 == 0 => ", \n\t\t ",
            _ => ", ",
        };
        let name = NAMESPACES.get(index).unwrap_or(&"UNKNOWN");
        line.format(format_args!("{separator}{index}/{name}: {}/{}", link[0], CHex(link[1])));
    }
    line.push(b']');
}

/// C's `%#x`, which gives zero no prefix.
pub(crate) struct CHex(pub(crate) u64);

impl std::fmt::Display for CHex {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.0 == 0 { f.write_str("0") } else { write!(f, "{:#x}", self.0) }
    }
}
