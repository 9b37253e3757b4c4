//! The settings and packets of a trace, as perf's `-D` shows them.

use std::io::{self, Write};

use super::packet::{CompressedIp, Packet, Packets};
use crate::dump::{BAD_PACKET, CHex, write_row_start};

/// The words of `AUXTRACE_INFO`, each with whether it is hexadecimal. The address filter's text follows.
const SETTINGS: [(&str, bool); 17] = [
    ("PMU Type", false),
    ("Time Shift", false),
    ("Time Multiplier", false),
    ("Time Zero", false),
    ("Cap Time Zero", false),
    ("TSC bit", true),
    ("NoRETComp bit", true),
    ("Have sched_switch", false),
    ("Snapshot mode", false),
    ("Per-cpu maps", false),
    ("MTC bit", true),
    ("MTC freq bits", true),
    ("TSC:CTC numerator", false),
    ("TSC:CTC denominator", false),
    ("CYC bit", true),
    ("Max non-turbo ratio", false),
    ("Filter string len.", false),
];
/// The padding after a packet shares its row, up to this length in all.
const PADDED_ROW: usize = 8;

pub(crate) fn write_settings(words: &[u64], out: &mut impl Write) -> io::Result<()> {
    for (&(name, is_hexadecimal), &word) in SETTINGS.iter().zip(words) {
        if is_hexadecimal {
            writeln!(out, "  {name:19} {}", CHex(word))?;
        } else {
            writeln!(out, "  {name:19} {word}")?;
        }
    }
    let Some((&length, rest)) = words.get(SETTINGS.len() - 1..).and_then(<[_]>::split_first) else {
        return Ok(());
    };
    let length = usize::try_from(length).unwrap_or(usize::MAX);
    let bytes = rest.iter().flat_map(|word| word.to_le_bytes()).take(length);
    let printable = |byte| if matches!(byte, b' '..=b'~') { char::from(byte) } else { '?' };
    writeln!(out, "  {:19} {}", "Filter string", String::from_iter(bytes.map(printable)))?;
    // A text that is there ends in a zero byte, and is padded to whole words.
    let filter_words = if length == 0 { 0 } else { length / 8 + 1 };
    match rest.get(filter_words) {
        Some(has_event_trace) => writeln!(out, "  {:19} {has_event_trace}", "Cap Event Trace"),
        None => Ok(()),
    }
}

pub(crate) fn write_packets(bytes: &[u8], out: &mut impl Write) -> io::Result<()> {
    writeln!(out, ".\n. ... Intel Processor Trace data: size {} bytes", bytes.len())?;
    let mut packets = Packets::new(bytes);
    loop {
        let rest = packets.rest;
        let Some(parsed) = packets.next() else { return Ok(()) };
        let length = if parsed.is_ok() {
            let length = rest.len() - packets.rest.len();
            let after = rest.iter().take(PADDED_ROW).skip(length);
            length + after.take_while(|&&byte| byte == 0).count()
        } else {
            1
        };
        packets.rest = &rest[length..];
        write_row_start(bytes.len() - rest.len(), &rest[..length], out)?;
        match parsed {
            Ok(packet) => write_packet(packet, rest, out)?,
            Err(_) => write!(out, "{BAD_PACKET}")?,
        }
        writeln!(out)?;
    }
}

/// `bytes` start with the packet.
fn write_packet(packet: Packet, bytes: &[u8], out: &mut impl Write) -> io::Result<()> {
    let bit = u8::from;
    match packet {
        Packet::Pad => write!(out, "PAD"),
        Packet::Tnt { bits, count } => {
            let letter = |index| if bits >> index & 1 != 0 { 'T' } else { 'N' };
            write!(out, "TNT {} ({count})", String::from_iter((0..count).rev().map(letter)))
        }
        Packet::Tip(ip) => write_ip("TIP", ip, out),
        Packet::TipPge(ip) => write_ip("TIP.PGE", ip, out),
        Packet::TipPgd(ip) => write_ip("TIP.PGD", ip, out),
        Packet::Fup(ip) => write_ip("FUP", ip, out),
        Packet::ModeExec(mode) => {
            let width = [16, 64, 32, 0][usize::from(mode & 0b11)];
            write!(out, "MODE.Exec IF:{} {width}", mode >> 2 & 1)
        }
        Packet::ModeTsx { in_transaction, is_abort } => {
            write!(out, "MODE.TSX TXAbort:{} InTX:{}", bit(is_abort), bit(in_transaction))
        }
        Packet::Pip(tables) => write!(out, "PIP {:#x} (NR={})", tables >> 1, tables & 1),
        Packet::Vmcs(address) => write!(out, "VMCS {address:#x}"),
        Packet::Tsc(ticks) => write!(out, "TSC {ticks:#x}"),
        Packet::Tma { crystal, fast_counter } => {
            write!(out, "TMA CTC {crystal:#x} FC {fast_counter:#x}")
        }
        Packet::Mtc(crystal) => write!(out, "MTC {crystal:#x}"),
        Packet::Cyc(cycles) => write!(out, "CYC {cycles:#x}"),
        // perf shows the reserved byte after the ratio too.
        Packet::Cbr(ratio) => write!(out, "CBR {:#x}", u16::from_le_bytes([ratio, bytes[3]])),
        Packet::Psb => write!(out, "PSB"),
        Packet::PsbEnd => write!(out, "PSBEND"),
        Packet::Overflow => write!(out, "OVF"),
        Packet::TraceStop => write!(out, "TraceSTOP"),
        Packet::Maintenance(payload) => write!(out, "MNT {payload:#x}"),
        Packet::Ptwrite { payload, has_ip, .. } => {
            write!(out, "PTWRITE {payload:#x} IP:{}", bit(has_ip))
        }
        Packet::ExecutionStop { has_ip } => write!(out, "EXSTOP IP:{}", bit(has_ip)),
        Packet::Mwait(payload) => {
            let (hints, extensions) = (payload & 0xff, payload >> 32 & 0b11);
            write!(out, "MWAIT {payload:#x} Hints {hints:#x} Extensions {extensions:#x}")
        }
        Packet::PowerEntry(payload) => {
            let (by_hardware, state, part) = (payload >> 7 & 1, payload >> 12, payload >> 8 & 0xf);
            write!(out, "PWRE {payload:#x} HW:{by_hardware} CState:{state} Sub-CState:{part}")
        }
        Packet::PowerExit(payload) => {
            let (last, deepest, reason) = (payload >> 4 & 0xf, payload & 0xf, payload >> 8 & 0xf);
            write!(out, "PWRX {payload:#x} Last CState:{last} Deepest CState:{deepest}")?;
            write!(out, " Wake Reason {reason:#x}")
        }
        Packet::BlockBegin { kind, has_short_items } => {
            write!(out, "BBP SZ {}-byte Type {kind:#x}", if has_short_items { 4 } else { 8 })
        }
        Packet::BlockItem { id, value } => write!(out, "BIP ID {id:#04x} Value {value:#x}"),
        Packet::BlockEnd { has_ip } => write!(out, "BEP IP:{}", bit(has_ip)),
        Packet::ControlFlowEvent { kind, vector, has_ip } => {
            write!(out, "CFE IP:{} Type {kind:#04x} Vector {vector:#x}", bit(has_ip))
        }
        Packet::EventData { kind, payload } => {
            write!(out, "EVD Type {kind:#04x} Payload {payload:#x}")
        }
    }
}

fn write_ip(name: &str, ip: CompressedIp, out: &mut impl Write) -> io::Result<()> {
    if ip.form == 0 { write!(out, "{name} no ip") } else { write!(out, "{name} {:#x}", ip.payload) }
}
