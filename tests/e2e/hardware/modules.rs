//! From Linux 6.4, the sizes in /proc/modules make modules overlap.

use std::io::Cursor;

use harness::{Machine, Need, Scratch, needs};
use perfdata_format::{Attr, CpuMode, Event, Metadata, Mmap, Record, Sample, SampleType, Writer};

const BASE: u64 = 0xffff_ffff_c000_0000;

#[test]
fn recorded_modules_end_at_the_next_and_begin_at_their_code() {
    needs!(Need::Root, Need::PerfEvents, Need::CCompiler);
    let machine = Machine::new("amd");
    let line =
        |name: &str, size: u64, offset: u64| format!("{name} {size} 0 - Live {:#x}", BASE + offset);
    let modules =
        [line("wide", 0x9000, 0), line("padded", 0x4000, 0x8000), line("inner", 0x1000, 0x2000)];
    machine.write("proc/modules", &modules.join("\n"));
    machine.write("sys/module/padded/sections/.text", &format!("{:#x}", BASE + 0x9240));
    machine.perf_cli("record -e cycles true").succeeds();
    let listed = machine.scratch.perf_cli("script --show-mmap-events").succeeds();
    for (offset, size) in [(0, 0x2000), (0x2000, 0x1000), (0x9240, 0x2dc0)] {
        listed.assert_stdout_has(&format!("[{:#x}({size:#x})", BASE + offset));
    }
}

#[test]
fn a_sample_goes_to_the_nearest_module_below_it_in_whatever_order_they_come() {
    let modules = [("[wide]", 0, 0x9000), ("[inner]", 0x2000, 0x1000), ("[last]", 0x8000, 0x4000)];
    for order in [[0, 1, 2], [2, 1, 0], [1, 0, 2], [2, 0, 1]] {
        let mut attr = Attr::default();
        attr.sample_type = SampleType::IP | SampleType::TID;
        let mut metadata = Metadata::default();
        metadata.events.push(Event::new("cycles", attr, vec![]));
        let mut writer = Writer::file(Cursor::new(Vec::new()), metadata).unwrap();
        for (name, offset, size) in order.map(|index| modules[index]) {
            let mut mmap = Mmap::default();
            (mmap.cpu_mode, mmap.pid, mmap.filename) = (CpuMode::KERNEL, -1, name.as_bytes());
            (mmap.addr, mmap.len) = (BASE + offset, size);
            writer.write_record(&Record::Mmap(mmap)).unwrap();
        }
        for offset in [0x1fff, 0x2000, 0x3000, 0x8800] {
            let mut sample = Sample::default();
            (sample.ip, sample.cpu_mode) = (Some(BASE + offset), CpuMode::KERNEL);
            writer.write_record(&Record::Sample(sample)).unwrap();
        }
        let scratch = Scratch::new();
        scratch.write("perf.data", writer.finish().unwrap().into_inner());
        let text = scratch.perf_cli("script -F ip,dso").succeeds().stdout;
        let files: Vec<_> =
            text.lines().filter_map(|line| line.split_whitespace().last()).collect();
        assert_eq!(files, ["([wide])", "([inner])", "([unknown])", "([last])"], "{order:?}");
    }
}
