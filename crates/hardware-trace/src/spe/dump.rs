//! The settings and packets of a trace, as perf's `-D` shows them.

use std::io::{self, Write};

use super::operation::{BranchKind, Linkage};
use super::packet::{ADDRESS_BITS, AddressKind, CounterKind, Happened, Packet};
use super::settings::{HEADER_WORDS, Model, Settings, cpu_descriptions};
use crate::dump::{BAD_PACKET, CHex, ROW, write_row_start};

const FIRST_LAYOUT: [&str; 2] = ["PMU Type", "Per CPU mmaps"];
const HEADER: [&str; HEADER_WORDS] = ["Header version", "Header size", "PMU type v2", "CPU number"];
/// Each with whether it is hexadecimal.
const CPU_WORDS: [(&str, bool); 7] = [
    ("Magic", true),
    ("CPU #", false),
    ("Num of params", false),
    ("MIDR", true),
    ("PMU Type", false),
    ("Min Interval", false),
    ("Event Filter", true),
];

const EVENT_NAMES: [(Happened, &str); 22] = [
    (Happened::EXCEPTION, "EXCEPTION-GEN"),
    (Happened::RETIRED, "RETIRED"),
    (Happened::L1_ACCESS, "L1D-ACCESS"),
    (Happened::L1_MISS, "L1D-REFILL"),
    (Happened::TLB_ACCESS, "TLB-ACCESS"),
    (Happened::TLB_MISS, "TLB-REFILL"),
    (Happened::NOT_TAKEN, "NOT-TAKEN"),
    (Happened::MISPREDICTED, "MISPRED"),
    (Happened::LAST_LEVEL_ACCESS, "LLC-ACCESS"),
    (Happened::LAST_LEVEL_MISS, "LLC-REFILL"),
    (Happened::REMOTE_ACCESS, "REMOTE-ACCESS"),
    (Happened::MISALIGNED, "ALIGNMENT"),
    (Happened::IN_TRANSACTION, "TXN"),
    (Happened::PARTIAL_PREDICATE, "SVE-PARTIAL-PRED"),
    (Happened::EMPTY_PREDICATE, "SVE-EMPTY-PRED"),
    (Happened::L2_ACCESS, "L2D-ACCESS"),
    (Happened::L2_MISS, "L2D-MISS"),
    (Happened::LINE_MODIFIED, "HITM"),
    (Happened::RECENTLY_FETCHED, "LFB"),
    (Happened::SNOOPED, "SNOOPED"),
    (Happened::STREAMING_SVE, "STREAMING-SVE"),
    (Happened::COPROCESSOR, "SMCU"),
];
/// An event of the Neoverse N1's own.
const LATE_PREFETCH: u64 = 1 << 12;

pub(crate) fn write_settings(words: &[u64], out: &mut impl Write) -> io::Result<()> {
    let is_first_layout = words.len() == FIRST_LAYOUT.len();
    let names = if is_first_layout { &FIRST_LAYOUT[..] } else { &HEADER[..] };
    for (name, word) in names.iter().zip(words) {
        writeln!(out, "  {name:19}:{word}")?;
    }
    for cpu in cpu_descriptions(words).filter(|_| !is_first_layout) {
        for (&(name, is_hexadecimal), word) in CPU_WORDS.iter().zip(cpu) {
            if is_hexadecimal {
                writeln!(out, "    {name:17}:{word:#x}")?;
            } else {
                writeln!(out, "    {name:17}:{}", word.cast_signed())?;
            }
        }
    }
    Ok(())
}

/// `cpu` wrote the bytes. The other two are as for [`Settings::parse`].
pub(crate) fn write_packets(
    bytes: &[u8],
    cpu: i32,
    settings: &[u64],
    cpu_id: Option<&str>,
    out: &mut impl Write,
) -> io::Result<()> {
    let model = Settings::parse(settings, cpu_id).and_then(|settings| settings.model_of(cpu));
    writeln!(out, ".\n. ... ARM SPE data: size {} bytes", CHex(bytes.len() as u64))?;
    let mut position = 0;
    while position < bytes.len() {
        let rest = &bytes[position..];
        let parsed = Packet::parse(rest);
        let length = match parsed {
            Some((Packet::Padding, length)) => {
                length + rest.iter().take(ROW).skip(length).take_while(|&&byte| byte == 0).count()
            }
            Some((_, length)) => length,
            None => 1,
        };
        write_row_start(position, &rest[..length], out)?;
        match parsed {
            Some((packet, _)) => write_packet(packet, model, out)?,
            None => write!(out, "{BAD_PACKET}")?,
        }
        writeln!(out)?;
        position += length;
    }
    Ok(())
}

fn write_packet(packet: Packet, model: Option<Model>, out: &mut impl Write) -> io::Result<()> {
    match packet {
        Packet::Padding => write!(out, "PAD"),
        Packet::End => write!(out, "END"),
        Packet::Timestamp(ticks) => write!(out, "TS {}", ticks.cast_signed()),
        Packet::Address(kind, payload) => write_address(kind, payload, out),
        Packet::Counter(kind, cycles) => {
            let name = match kind {
                CounterKind::TOTAL_LATENCY => "TOT",
                CounterKind::ISSUE_LATENCY => "ISSUE",
                CounterKind::TRANSLATION_LATENCY => "XLAT",
                _ => "",
            };
            write!(out, "LAT {cycles} {name}")
        }
        Packet::Context { level, id } => write!(out, "CONTEXT {id:#x} el{level}"),
        Packet::Operation { class, subclass } => write_operation(class, subclass, out),
        Packet::Events(happened) => write_events(happened, model, out),
        Packet::DataSource(source) => write!(out, "DATA-SOURCE {}", source.cast_signed()),
    }
}

fn write_address(kind: AddressKind, payload: u64, out: &mut impl Write) -> io::Result<()> {
    let (address, non_secure) = (payload & ADDRESS_BITS, payload >> 63);
    let name = match kind {
        AddressKind::INSTRUCTION => "PC",
        AddressKind::BRANCH_TARGET => "TGT",
        AddressKind::PREVIOUS_BRANCH_TARGET => "PBT",
        AddressKind::DATA => return write!(out, "VA {payload:#x}"),
        AddressKind::PHYSICAL_DATA => {
            let (is_checked, tag) = (payload >> 62 & 1, payload >> 56 & 0xf);
            return write!(out, "PA {address:#x} ns={non_secure} ch={is_checked} pat={tag:x}");
        }
        AddressKind(index) => return write!(out, "ADDR {payload:#x} ({index})"),
    };
    write!(out, "{name} {address:#x} el{} ns={non_secure}", payload >> 61 & 0b11)
}

fn write_events(happened: Happened, model: Option<Model>, out: &mut impl Write) -> io::Result<()> {
    write!(out, "EV")?;
    for (_, name) in EVENT_NAMES.iter().filter(|&&(event, _)| happened.contains(event)) {
        write!(out, " {name}")?;
    }
    let mut unnamed = happened.bits() & !Happened::all().bits();
    if model == Some(Model::NEOVERSE_N1) && unnamed & LATE_PREFETCH != 0 {
        write!(out, " LATE-PREFETCH")?;
        unnamed ^= LATE_PREFETCH;
    }
    let mut separator = " IMPDEF:";
    for bit in (0..u64::BITS).filter(|bit| unnamed >> bit & 1 != 0) {
        write!(out, "{separator}{bit}")?;
        separator = ",";
    }
    Ok(())
}

fn write_operation(class: u8, subclass: u8, out: &mut impl Write) -> io::Result<()> {
    let flag = |bit: u8, name| if subclass >> bit & 1 != 0 { name } else { "" };
    let vector_length = 32 << (subclass >> 4 & 0b111);
    match class {
        0 if subclass < 8 => {
            let what = if subclass & 1 != 0 { "COND-SELECT" } else { "INSN-OTHER" };
            write!(out, "OTHER{}{} {what}", flag(2, " ASE"), flag(1, " FP"))
        }
        0 if subclass & 0x89 == 0x08 => {
            write!(out, "SVE-OTHER EVLEN {vector_length}{}{}", flag(1, " FP"), flag(2, " PRED"))
        }
        0 if subclass & 0x89 == 0x88 => {
            let tile_size = 128 << ((subclass >> 4 & 0b111) << 1 | subclass >> 2 & 1);
            write!(out, "SME-OTHER ETS {tile_size}{}", flag(1, " FP"))
        }
        1 => {
            write!(out, "{}", if subclass & 1 == 0 { "LD" } else { "ST" })?;
            match subclass & !1 {
                0x00 => write!(out, " GP-REG"),
                0x04 => write!(out, " SIMD-FP"),
                0x10 => write!(out, " UNSPEC-REG"),
                0x14 => write!(out, " MTE-TAG"),
                0x20 => write!(out, " MEMCPY"),
                0x24 => write!(out, "{}", flag(0, " MEMSET")),
                0x30 => write!(out, " NV-SYSREG"),
                0x40 | 0x44 => write!(out, " GCS{}", flag(2, " COMM")),
                _ if subclass & 0xe2 == 0x02 => {
                    write!(out, "{}{}{}", flag(2, " AT"), flag(3, " EXCL"), flag(4, " AR"))
                }
                _ if subclass & 0x0a == 0x08 => {
                    let (predicated, scattered) = (flag(2, " PRED"), flag(7, " SG"));
                    write!(out, " SVE-SME-REG EVLEN {vector_length}{predicated}{scattered}")
                }
                _ => Ok(()),
            }
        }
        2 => write_branch(BranchKind(subclass), out),
        _ => write!(out, "OP-TYPE {subclass:#x} ({class})"),
    }
}

fn write_branch(branch: BranchKind, out: &mut impl Write) -> io::Result<()> {
    let words = [
        (true, "B"),
        (branch.is_conditional(), " COND"),
        (branch.is_indirect(), " IND"),
        (branch.uses_guarded_stack(), " GCS"),
        (branch.linkage() == Linkage::Call, " CR-BL"),
        (branch.linkage() == Linkage::Return, " CR-RET"),
        (branch.linkage() == Linkage::Neither, " CR-NON-BL-RET"),
    ];
    words.iter().filter(|(holds, _)| *holds).try_for_each(|(_, word)| write!(out, "{word}"))
}
