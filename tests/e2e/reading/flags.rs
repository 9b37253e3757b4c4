//! The flags of `script` that cut, part or reshape its text.

use std::io::Cursor;

use harness::{Need, Peer, Scratch, needs};
use perfdata_format::{
    Attr, AttrFlags, Comm, CpuMode, Event, EventKind, Metadata, Mmap, Record, RecordKind, Sample,
    SampleType, Writer,
};

use super::like_perf::check;

const KERNEL_START: u64 = 0xffff_ffff_8100_0000;

/// A folder whose `perf.data` has what `others` writes, and then a sample of each event in `order`. Each sample
/// is a second and a byte after the one before.
fn made_up(
    names: &[&str],
    others: impl FnOnce(&mut Writer<Cursor<Vec<u8>>>),
    order: &[u64],
) -> Scratch {
    let mut metadata = Metadata::default();
    for (index, name) in (0..).zip(names) {
        let mut attr = Attr::default();
        (attr.kind, attr.config, attr.sample_period) = (EventKind::SOFTWARE, index, 1);
        attr.sample_type =
            SampleType::IDENTIFIER | SampleType::IP | SampleType::TID | SampleType::TIME;
        attr.flags = AttrFlags::SAMPLE_ID_ALL;
        metadata.events.push(Event::new(*name, attr, vec![index + 1]));
    }
    let mut writer = Writer::file(Cursor::new(Vec::new()), metadata).unwrap();
    others(&mut writer);
    for (position, event) in (1..).zip(order) {
        let mut sample = Sample::default();
        (sample.pid, sample.tid, sample.id) = (Some(7), Some(7), Some(event + 1));
        (sample.ip, sample.cpu_mode) = (Some(0x1000 + position), CpuMode::USER);
        sample.time = Some(position * 1_000_000_000);
        writer.write_record(&Record::Sample(sample)).unwrap();
    }
    let scratch = Scratch::new();
    scratch.write("perf.data", writer.finish().unwrap().into_inner());
    scratch
}

#[track_caller]
fn same_as_perf(scratch: &Scratch, command: &str) -> String {
    let perfs = scratch.peer(Peer::Perf7, command).succeeds().stdout;
    assert_eq!(scratch.perf_cli(command).succeeds().stdout, perfs, "{command}");
    assert!(!perfs.is_empty(), "perf prints nothing for `{command}`");
    perfs
}

#[test]
fn stacks_and_columns_are_perfs() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    check(
        "-e cpu-clock:u -g --sample-cpu",
        &[
            "script --stop-bt main,hot_leaf",
            "script --stop-bt main",
            "script -L",
            "script --Latency -G",
            "script -a --merge-callchains --demangle-kernel --unwind-style libdw --addr2line addr2line",
        ],
    );
}

#[test]
fn events_switch_printing_on_and_off() {
    needs!(Peer::Perf7);
    let scratch = made_up(&["on", "off", "other"], |_| {}, &[2, 1, 0, 2, 0, 1, 2, 1, 0, 2]);
    for flags in [
        "--switch-on on",
        "--switch-on on --switch-off off --reltime",
        "--switch-on on --switch-off off --show-on-off-events",
        "--switch-on on --switch-off on",
    ] {
        same_as_perf(&scratch, &format!("script -F time,event {flags}"));
    }
    assert_eq!(scratch.perf_cli("script -F event --switch-off off").succeeds().stdout, "other: \n");
    scratch.perf_cli("script --switch-on absent").fails().assert_stderr_has("absent");
}

#[test]
fn an_address_has_a_range() {
    needs!(Peer::Perf7);
    let mut mmap = Mmap::default();
    (mmap.cpu_mode, mmap.pid, mmap.tid, mmap.filename) = (CpuMode::USER, 7, 7, b"/absent");
    (mmap.addr, mmap.len) = (0x1000, 0x1000);
    let scratch =
        made_up(&["event"], |writer| writer.write_record(&Record::Mmap(mmap)).unwrap(), &[0; 9]);
    let text = same_as_perf(&scratch, "script -F ip -S 0x1003 --addr-range 4");
    assert_eq!(text.lines().count(), 4);
}

#[test]
fn samples_out_of_order_are_counted() {
    needs!(Peer::Perf7);
    let mut late = Sample::default();
    (late.id, late.time, late.cpu_mode) = (Some(1), Some(9_000_000_000), CpuMode::USER);
    // The end of a second round releases it before the earlier ones are read.
    let records = [Record::Sample(late), Record::FinishedRound, Record::FinishedRound];
    let write = |writer: &mut Writer<_>| {
        records.iter().for_each(|record| writer.write_record(record).unwrap());
    };
    let scratch = made_up(&["event"], write, &[0, 0]);
    let findings = "Samples misordered, previous: 9000000000 this: 1000000000\n";
    for command in [scratch.peer(Peer::Perf7, "script -d"), scratch.perf_cli("script -d")] {
        let outcome = command.succeeds();
        outcome.assert_stderr_has(findings).assert_stderr_has("Misordered timestamps: 1\n");
        assert_eq!(outcome.stdout, "");
    }
}

#[test]
fn each_event_gets_a_file() {
    needs!(Peer::Perf7);
    let scratch = made_up(&["first", "second"], |_| {}, &[0, 1, 1, 0, 1]);
    let command = "script -F time,event,ip --per-event-dump";
    let files = || ["perf.data.first.dump", "perf.data.second.dump"].map(|name| scratch.read(name));
    let ours = (scratch.perf_cli(command).succeeds().stdout, files());
    assert_eq!(ours, (scratch.peer(Peer::Perf7, command).succeeds().stdout, files()));
}

#[test]
fn an_events_name_cannot_choose_its_folder_or_take_anothers_file() {
    let scratch = made_up(&["/../a", "/../a"], |_| {}, &[0, 1, 1]);
    scratch.perf_cli("script -F tid --per-event-dump").succeeds();
    assert_eq!(scratch.read("perf.data._.._a.dump"), b"      7 \n");
    assert_eq!(scratch.read("perf.data._.._a.1.dump"), b"      7 \n      7 \n");
}

#[test]
fn names_in_the_dump_stay_text() {
    let comm = Record::Comm(Comm { pid: 7, tid: 7, comm: b"a\x1b[2J", is_exec: false });
    let scratch = made_up(&["b\x1b[2J"], |writer| writer.write_record(&comm).unwrap(), &[0]);
    let dump = scratch.perf_cli("script -D").succeeds();
    assert!(!dump.assert_stdout_has("thread: a\\x1b[2J:7").stdout.contains('\x1b'));
}

/// A recording of a kernel that changes its code and is sampled, beside its `vmlinux`.
fn patched_kernel() -> Scratch {
    let mut mmap = Mmap::default();
    (mmap.cpu_mode, mmap.pid, mmap.filename) = (CpuMode::KERNEL, -1, b"[kernel.kallsyms]_text");
    (mmap.addr, mmap.len, mmap.pgoff) = (KERNEL_START, 0x1000, KERNEL_START);
    let mut sample = Sample::default();
    (sample.ip, sample.cpu_mode) = (Some(KERNEL_START + 0x44), CpuMode::KERNEL);
    (sample.id, sample.time) = (Some(1), Some(1));
    let records = |writer: &mut Writer<_>| {
        writer.write_record(&Record::Mmap(mmap)).unwrap();
        writer.write_bytes(&text_poke(KERNEL_START + 0x42, 2, 18)).unwrap();
        writer.write_bytes(&text_poke(0xffff_ffff_c000_0000, 0, 4)).unwrap();
        writer.write_record(&Record::Sample(sample)).unwrap();
    };
    let scratch = made_up(&["event"], records, &[]);
    let function = |name| {
        format!(".globl {name}\n.type {name},%function\n{name}: .fill 64\n.size {name},64\n")
    };
    scratch.write("kernel.s", function("_text") + &function("patched"));
    let link = format!(
        "cc -nostdlib -static -Wl,-e,_text,--build-id=none,-Ttext={KERNEL_START:#x} kernel.s -o image"
    );
    scratch.shell(&link).succeeds();
    scratch
}

fn text_poke(address: u64, old_length: u8, new_length: u8) -> Vec<u8> {
    let mut body = address.to_ne_bytes().to_vec();
    body.extend(u16::from(old_length).to_ne_bytes());
    body.extend(u16::from(new_length).to_ne_bytes());
    body.extend(0..old_length + new_length);
    // The thread, time and ID follow, and are zero.
    body.resize(body.len().next_multiple_of(8) + 24, 0);
    let (misc, size) = (u16::from(CpuMode::KERNEL.0), body.len() as u16 + 8);
    [&RecordKind::TEXT_POKE.0.to_ne_bytes()[..], &misc.to_ne_bytes(), &size.to_ne_bytes(), &body]
        .concat()
}

#[test]
fn changes_to_the_kernels_code_are_shown() {
    needs!(Need::CCompiler, Peer::Perf7);
    let scratch = patched_kernel();
    let text = same_as_perf(&scratch, "script -k image -F time --show-text-poke-events");
    assert!(text.contains("patched+0x2"), "{text}");
    scratch.perf_cli("script -k image -D").succeeds().assert_stdout_has("patched+0x2 old len 2");
}

#[test]
fn the_kernel_can_go_by_its_path() {
    needs!(Need::CCompiler, Peer::Perf7);
    let scratch = patched_kernel();
    let text = same_as_perf(&scratch, "script -k image -F ip,sym,dso --show-kernel-path");
    assert!(text.contains("image)"), "{text}");
}
