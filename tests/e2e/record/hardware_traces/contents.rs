//! What a full trace leaves in the file, and what perf makes of it.

use harness::{Arch, Need, Peer, needs, workload};

use super::{PAGE, Piece, Tracer, noise, padded};

#[test]
fn each_cpus_bytes_are_stored_as_they_came_wherever_the_buffer_wraps() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Host(Arch::Amd64));
    const BURST: usize = 3001;
    let tracer = Tracer::intel();
    let traces = [noise(0, 50_000), noise(1, 20_001)];
    tracer.set_burst(BURST);
    (0..).zip(&traces).for_each(|(cpu, trace)| tracer.feed(cpu, trace));
    let recorder = tracer.start("-e intel_pt//u -m 4,2");
    (0..).zip(&traces).for_each(|(cpu, trace)| tracer.wait_until_sent(cpu, trace.len()));
    let messages = tracer.finish(recorder);
    assert!(!messages.contains("gaps"), "{messages}");

    let pieces = tracer.pieces("perf.data");
    for (buffer, trace) in (0..).zip(&traces) {
        let expected = trace.chunks(BURST).enumerate().map(|(number, bytes)| Piece {
            buffer,
            cpu: buffer as i32,
            offset: number * BURST,
            bytes: padded(bytes),
        });
        let stored = pieces.iter().filter(|piece| piece.buffer == buffer);
        assert!(stored.eq(&Vec::from_iter(expected)), "the trace of CPU {buffer} differs");
    }
}

#[test]
fn a_full_buffer_is_told_of_and_the_trace_goes_on() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Host(Arch::Amd64), Peer::Perf7);
    let tracer = Tracer::intel();
    let trace = noise(2, 6 * PAGE + 80);
    tracer.set_burst(3 * PAGE);
    tracer.feed(0, &trace);
    let recorder = tracer.start("--per-thread -e intel_pt//u -m,2");
    tracer.wait_until_sent(0, trace.len());
    let messages = tracer.finish(recorder);
    assert!(messages.contains("its buffer was full after 2 of 3 runs"), "{messages}");

    let stored = tracer.pieces("perf.data").into_iter().map(|piece| (piece.cpu, piece.bytes));
    let fitting = trace.chunks(3 * PAGE).map(|burst| &burst[..burst.len().min(2 * PAGE)]);
    assert!(stored.eq(fitting.map(|bytes| (-1, bytes.to_vec()))));
    let report = tracer.machine.scratch.peer(Peer::Perf7, "script --itrace=e").run();
    report.assert_stderr_has("AUX data lost 2 times out of 3");

    let advice = messages.split_whitespace().find(|word| word.starts_with("-m,")).unwrap();
    let again = tracer.machine.perf_cli(&format!("record -e intel_pt//u {advice} true")).succeeds();
    assert!(!again.stderr.contains("gaps"), "{again}");
}

#[test]
fn perf_dumps_the_packets_of_a_file_and_of_a_pipe() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Host(Arch::Amd64), Peer::Perf6, Peer::Perf7);
    let tracer = Tracer::intel();
    let (psb, psb_end, tip) = ([0x02, 0x82].repeat(8), [0x02, 0x23], [0x2d, 0x34, 0x12]);
    tracer.feed(1, &[&psb[..], &psb_end, &tip].concat());
    let record = "record -e intel_pt//u -e task-clock";
    tracer.machine.perf_cli(&format!("{record} true")).succeeds();
    let piped = tracer.machine.perf_cli(&format!("{record} -o - true")).succeeds().stdout_bytes;
    for peer in Peer::ALL {
        let read = |words| tracer.machine.scratch.peer(peer, words);
        for dump in [read("report -D -i perf.data"), read("report -D -i -").stdin(piped.clone())] {
            let dump = dump.reads();
            for text in ["PSBEND", "TIP 0x1234", "_ITRACE_START", "_AUX offset: 0 size: 0x15"] {
                dump.assert_stdout_has(text);
            }
            dump.assert_stdout_has("_TIME_CONV").assert_stdout_has("TSC:CTC numerator   104");
        }
    }
}

#[test]
fn the_threads_of_a_process_share_a_cpus_trace_from_the_command_to_enable() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Host(Arch::Amd64));
    let (tracer, trace) = (Tracer::intel(), noise(7, 800));
    let scratch = &tracer.machine.scratch;
    scratch.shell("mkfifo commands acks").succeeds();
    tracer.feed(0, &trace);
    let mut target = scratch.command(workload("idle_threads.c")).spawn();
    target.wait_for_line("ready");
    let flags = "-e intel_pt//u -D -1 --control fifo:commands,acks";
    let recorder = tracer.start(&format!("{flags} -p {}", target.pid()));
    scratch.shell("for _ in 1 2; do echo ping >commands; head -c5 acks; done").succeeds();
    assert!(!scratch.path(tracer.file("simulated/sent0")).exists());
    scratch.shell("echo enable >commands; head -c5 acks").succeeds();
    tracer.wait_until_sent(0, trace.len());
    tracer.finish(recorder);
    assert_eq!(tracer.pieces("perf.data"), [Piece { buffer: 0, cpu: 0, offset: 0, bytes: trace }]);
}

#[test]
fn perf_makes_samples_of_what_mem_record_stores_on_arm() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    let tracer = Tracer::arm();
    let load = |code: u64, data: u64| {
        let (operation, retired_from_l1, end) = ([0x49, 0x00], [0x52, 0x06, 0x00], [0x01]);
        let (code, data) = (code.to_le_bytes(), data.to_le_bytes());
        [&[0xb0][..], &code, &operation, &retired_from_l1, &[0xb2], &data, &end].concat()
    };
    tracer.feed(0, &[load(0x40_1000, 0x7000), load(0x40_1004, 0x7008)].concat());
    tracer.machine.perf_cli("mem record --per-thread").arg(workload("false_sharing.c")).succeeds();
    for peer in Peer::ALL {
        let dump = tracer.machine.scratch.peer(peer, "report -D").reads();
        dump.assert_stdout_has("PC 0x401004").assert_stdout_has("VA 0x7008");
        let script = tracer.machine.scratch.peer(peer, "script --itrace=M -F ip,addr").reads();
        let words = Vec::from_iter(script.stdout.split_whitespace());
        assert_eq!(words, ["7000", "401000", "7008", "401004"], "{peer:?}");
    }
}
