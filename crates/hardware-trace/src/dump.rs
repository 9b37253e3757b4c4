//! A trace's settings and packets as text, for perf's `-D`.

use std::fmt;
use std::io::{self, Write};

use crate::{TraceKind, pt, spe};

/// How many bytes a row has room for.
pub(crate) const ROW: usize = 16;
pub(crate) const BAD_PACKET: &str = "Bad packet!";

/// Writes the parts of one trace.
#[derive(Clone, Debug)]
pub struct TraceDump {
    /// What wrote it.
    pub kind: TraceKind,
    /// The words of its `AUXTRACE_INFO` record, after the kind.
    pub settings: Vec<u64>,
    /// The recording's description of its processor.
    pub cpu_id: Option<String>,
}

impl TraceDump {
    /// Whether the packets of its kind are known.
    pub fn has_packets(&self) -> bool {
        matches!(self.kind, TraceKind::INTEL_PT | TraceKind::ARM_SPE)
    }

    /// Writes a line for each setting that is known.
    pub fn write_settings(&self, out: &mut impl Write) -> io::Result<()> {
        match self.kind {
            TraceKind::INTEL_PT => pt::dump::write_settings(&self.settings, out),
            TraceKind::ARM_SPE => spe::dump::write_settings(&self.settings, out),
            _ => Ok(()),
        }
    }

    /// Writes a line for each packet in the buffer of one `AUXTRACE` record, if they are known.
    pub fn write_packets(&self, bytes: &[u8], cpu: i32, out: &mut impl Write) -> io::Result<()> {
        match self.kind {
            TraceKind::INTEL_PT => pt::dump::write_packets(bytes, out),
            TraceKind::ARM_SPE => {
                spe::dump::write_packets(bytes, cpu, &self.settings, self.cpu_id.as_deref(), out)
            }
            _ => Ok(()),
        }
    }
}

/// Writes what comes before a packet's name. No packet is longer than a row.
pub(crate) fn write_row_start(
    position: usize,
    bytes: &[u8],
    out: &mut impl Write,
) -> io::Result<()> {
    let digit = |number: u8| b"0123456789abcdef"[usize::from(number)];
    let mut columns = [[b' '; 3]; ROW];
    for (column, &byte) in columns.iter_mut().zip(bytes) {
        *column = [digit(byte >> 4), digit(byte & 0xf), b' '];
    }
    write!(out, ".  {position:08x}:  ")?;
    out.write_all(columns.as_flattened())
}

/// As C's `%#x`, which gives zero no prefix.
pub(crate) struct CHex(pub(crate) u64);

impl fmt::Display for CHex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0 { f.write_str("0") } else { write!(f, "{:#x}", self.0) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(23), ..Default::default() })]

        #[test]
        fn each_of_any_bytes_is_shown_once(
            bytes in prop::collection::vec(prop_oneof![any::<u8>(), Just(0), Just(2)], 0..300),
            settings in prop::collection::vec(prop_oneof![any::<u64>(), 0..12u64], 0..24),
        ) {
            for kind in [TraceKind::INTEL_PT, TraceKind::ARM_SPE] {
                let dump = TraceDump { kind, settings: settings.clone(), cpu_id: None };
                let mut text = Vec::new();
                dump.write_settings(&mut io::sink()).unwrap();
                dump.write_packets(&bytes, 0, &mut text).unwrap();
                let text = String::from_utf8(text).unwrap();
                let columns = text.lines().skip(2).map(|row| &row[14..14 + 3 * ROW]);
                let numbers = columns.flat_map(str::split_whitespace);
                let shown = numbers.map(|number| u8::from_str_radix(number, 16).unwrap());
                prop_assert_eq!(&Vec::from_iter(shown), &bytes);
            }
        }
    }
}
