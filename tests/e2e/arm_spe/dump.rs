//! The settings and packets in `-D`, against perf's.

use harness::arm_spe::{ARM_SPE, NEOVERSE_N1, PID, PMU_TYPE, SpeRecording, settings};
use harness::{Need, Peer, Scratch, needs, shared_dir};

use super::assert_same_lines;

const INTEL_PT: u64 = 1;
const PT_SETTINGS: [u64; 16] =
    [PMU_TYPE, 2, 160, 1000, 1, 0x400, 0x800, 0, 0, 1, 0x200, 0x3c000, 100, 2, 0, 12];

/// One of every kind.
const PT_PACKETS: &str = "02820282028202820282028202820282 00 06 fe 02a3ffffffffffff 02a3010000000000 \
    0d 2d3412 4d78563412 6d123456789abc 8d123456789abc cd123456789abcde11 11 313412 01 213412 1d 3d3412 \
    9900 9901 9902 9905 9920 9921 9922 0243ffffffffffff 02430034d43f0000 02c81234567890 1912345678901234 \
    02733412ffffff 5948 5900 03 0f02 ffffffffffffffff0e 0203ab12 0223 02f3 0283 02c388123456789abcdef0 \
    021212345678 029200000000 0232123456789abcdef0 02b2123456789abcdef0 0262 02e2 02c2123456789abcdef0 \
    0222ffff 02221234 02a21234567890 026301 0c123456789abcdef0 0233 0263ff 1412345678 02b3 0213010e \
    0213ffff 025301123456789abcdef0 0253ff123456789abcdef0";
const BAD_PT_PACKETS: &str = "9903 9923 9940 ad 05 02ff06 ffffffffffffffffffff0e 0282028206 cd12";

/// Those that no core writes are included, but no reserved kind of arithmetic, whose text in perf is stale.
const SPE_PACKETS: &str = "21b10500000000000000 20b10500000000000000 23990100 6405000000 6506000000 \
    4305 532c01 6301000000 73ffffffffffffffff 4200 520600 6206100000 72ffffffffffffffff \
    716300000000000000 01 000001 ff 02 20000000000000 01 204201 2401";

fn bytes_of(hexadecimal: &str) -> Vec<u8> {
    let digits = hexadecimal.replace(' ', "");
    let pairs = (0..digits.len()).step_by(2).map(|start| &digits[start..start + 2]);
    pairs.map(|pair| u8::from_str_radix(pair, 16).unwrap()).collect()
}

/// What is written about the trace's records.
fn trace_text(dump: &str) -> String {
    let paragraphs = dump.split("\n\n").filter(|text| text.contains("PERF_RECORD_AUXTRACE"));
    let parts = paragraphs.map(|text| text.split("Aggregated stats").next().unwrap().trim_end());
    Vec::from_iter(parts).join("\n")
}

#[track_caller]
fn assert_dump_is_perfs(scratch: &Scratch, words: &str) -> String {
    let ours = trace_text(&scratch.perf_cli(words).succeeds().stdout);
    let theirs = trace_text(&scratch.peer(Peer::Perf7, words).succeeds().stdout);
    assert_same_lines(&ours, &theirs, words);
    ours
}

#[test]
fn every_spe_packet_is_shown_as_by_perf() {
    needs!(Need::CCompiler, Peer::Perf7);
    let mut bytes = bytes_of(SPE_PACKETS);
    for index in 0..8 {
        for address in [0xd5ff_8000_1234_5678_u64, 0x2a00_0000_0040_1000, 0] {
            bytes.push(0xb0 | index);
            bytes.extend(address.to_le_bytes());
        }
        bytes.extend([0x98 | index, 44, 1]);
    }
    for subclass in 0..=255 {
        bytes.extend([0x49, subclass, 0x4a, subclass, 0x4b, subclass]);
        if subclass < 8 || subclass & 0b1001 == 0b1000 {
            bytes.extend([0x48, subclass]);
        }
    }
    bytes.extend([0; 40].iter().chain(&[0xb0, 1]));
    for settings in [settings(&[NEOVERSE_N1, 0x410f_d490]), vec![PMU_TYPE, 1]] {
        let mut recording = SpeRecording::with_settings(ARM_SPE, &settings);
        recording.add_buffer(0, PID, &bytes);
        recording.add_buffer(1, PID, &bytes_of("520010"));
        let scratch = recording.save();
        assert_dump_is_perfs(&scratch, "report -D");
        assert!(assert_dump_is_perfs(&scratch, "script -D").contains(" LD AT EXCL AR\n"));
        assert!(!assert_dump_is_perfs(&scratch, "script -D --no-itrace").contains(" LD "));
    }
}

#[test]
fn a_dump_has_packets_in_place_of_samples() {
    needs!(Need::CCompiler, Peer::Perf7);
    let mut recording = SpeRecording::of_cpus();
    recording.add(0, [recording.usual_load()]);
    let scratch = recording.save();
    super::assert_as_perf(&scratch, "script -D");
    let outcome = scratch.perf_cli("report -D").succeeds();
    outcome.assert_stdout_has("LD GP-REG").assert_quiet();
    assert!(!outcome.stdout.contains("SAMPLE"), "{outcome}");
}

#[test]
fn every_pt_packet_is_shown_as_by_perf() {
    needs!(Need::CCompiler, Peer::Perf7);
    // Some packets end a block, after which the header of its items means branches again.
    let in_blocks = PT_PACKETS.split(' ').map(|packet| format!("026381 {packet} 1412345678 0233"));
    let packets = [PT_PACKETS, &String::from_iter(in_blocks), &"00".repeat(30), BAD_PT_PACKETS];
    let filter = [9, u64::from_le_bytes(*b"filter a"), u64::from(b'b'), 1];
    let whole_word = [8, u64::from_le_bytes(*b"filter a"), 0, 1];
    let with = |more: &[u64]| [&PT_SETTINGS, more].concat();
    for settings in [PT_SETTINGS[..10].to_vec(), with(&[0, 1]), with(&filter), with(&whole_word)] {
        let mut recording = SpeRecording::with_settings(INTEL_PT, &settings);
        recording.add_buffer(0, PID, &bytes_of(&packets.concat()));
        assert!(assert_dump_is_perfs(&recording.save(), "script -D").contains(" TIP.PGD no ip\n"));
    }
}

#[test]
fn the_packets_of_a_real_pt_recording_are_perfs() {
    needs!(Need::SharedFolder, Peer::Perf7);
    let scratch = Scratch::new();
    let packed = shared_dir().join("corpus/q-intel_pt-4.14/perf.data.zst");
    scratch.command("zstd").args(["-d", "-o", "perf.data"]).arg(packed).succeeds();
    let text = assert_dump_is_perfs(&scratch, "report -D");
    assert_eq!([" TNT ", " TIP "].map(|name| text.matches(name).count()), [69_516, 12_039]);
}
