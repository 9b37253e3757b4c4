//! Records of the eBPF programs that the kernel has loaded, whoever asked it to.
//!
//! The kernel announces only those that a recorded task loads during the recording, and never
//! their metadata. So its list is read at the start, and its new entries at every drain.

use std::{io, mem};

use bpf_loader::{RunningProgram, RunningPrograms};
use perfdata_format::{AttrFlags, BpfEvent, BpfMetadata, Ksymbol, Record, RecordBuffer, SampleId};

use crate::Plan;

/// `PERF_RECORD_KSYMBOL_TYPE_BPF`.
const BPF_SYMBOL: u16 = 1;
/// `PERF_BPF_EVENT_PROG_LOAD`.
const PROGRAM_LOADED: u16 = 1;
/// `PERF_BPF_EVENT_PROG_UNLOAD`.
const PROGRAM_UNLOADED: u16 = 2;

#[derive(Debug, Default)]
pub(crate) struct BpfPrograms {
    /// Absent if programs are not recorded, or this user may not list them.
    listing: Option<RunningPrograms>,
    /// Those found since the last write.
    found: Vec<RunningProgram>,
    /// The IDs that the kernel has announced, and that the listing has not reached.
    announced: Vec<u32>,
    /// Whether it has announced any since the last write.
    has_news: bool,
    /// Those that a reader of the records so far takes to be loaded.
    loaded: Vec<RunningProgram>,
    with_metadata: Vec<RunningProgram>,
}

impl BpfPrograms {
    pub(crate) fn new(plan: &Plan) -> Self {
        let is_wanted = plan.events().any(|event| event.attr.flags.contains(AttrFlags::BPF_EVENT));
        // Without the kernel no sample can be in a program, and AutoFDO gives up at their records.
        let sees_kernel =
            plan.events().any(|event| !event.attr.flags.contains(AttrFlags::EXCLUDE_KERNEL));
        let listing = (is_wanted && sees_kernel).then(RunningPrograms::new);
        Self { listing, ..Self::default() }
    }

    /// Looks up the programs that are new since the last call, while they are still there.
    pub(crate) fn look(&mut self) {
        while let Some(program) = self.listing.as_mut().and_then(Iterator::next) {
            match program {
                Ok(program) => self.found.push(program),
                Err(error) => {
                    log::debug!("eBPF programs of other processes are not recorded: {error}");
                    self.listing = None;
                }
            }
        }
    }

    /// Takes note of what the kernel has announced.
    pub(crate) fn note_event(&mut self, &BpfEvent { kind, id, .. }: &BpfEvent) {
        match kind {
            PROGRAM_LOADED if self.listing.is_some() => {
                self.announced.push(id);
                self.has_news = true;
            }
            PROGRAM_UNLOADED => self.loaded.retain(|program| program.id != id),
            _ => {}
        }
    }

    /// Announces, as of `time`, the changes that the kernel did not.
    pub(crate) fn write_found(
        &mut self,
        time: Option<u64>,
        out: &mut RecordBuffer,
    ) -> io::Result<()> {
        let mut sample_id = SampleId::default();
        sample_id.time = time;
        // A new program may have the addresses of one that has gone, and must not get its name.
        if mem::take(&mut self.has_news) || !self.found.is_empty() {
            for program in self.loaded.extract_if(.., |program| !program.is_loaded()) {
                announce(&program, PROGRAM_UNLOADED, &sample_id, out)?;
            }
        }
        for program in self.found.drain(..) {
            if !self.announced.contains(&program.id) {
                announce(&program, PROGRAM_LOADED, &sample_id, out)?;
            }
            self.announced.retain(|&id| id > program.id);
            if !program.metadata.is_empty() {
                self.with_metadata.push(program.clone());
            }
            self.loaded.push(program);
        }
        Ok(())
    }

    /// Ends the records. perf 6.1 stops at the first metadata record, and the two rounds before
    /// it make that reader print the samples that it still holds.
    pub(crate) fn write_metadata(&self, out: &mut RecordBuffer) -> io::Result<()> {
        if !self.with_metadata.is_empty() {
            out.write_record(&Record::FinishedRound)?;
            out.write_record(&Record::FinishedRound)?;
        }
        self.with_metadata.iter().try_for_each(|program| describe(program, out))
    }
}

fn announce(
    program: &RunningProgram,
    kind: u16,
    sample_id: &SampleId,
    out: &mut RecordBuffer,
) -> io::Result<()> {
    let flags = u16::from(kind == PROGRAM_UNLOADED);
    for function in &program.functions {
        let (Some(addr), len, name) = (function.address, function.size, function.symbol.as_bytes())
        else {
            continue;
        };
        let symbol = Ksymbol { addr, len, ksym_type: BPF_SYMBOL, flags, name };
        out.write_event_record(0, &Record::Ksymbol(symbol), sample_id)?;
    }
    let event = BpfEvent { kind, flags: 0, id: program.id, tag: program.tag };
    out.write_event_record(0, &Record::BpfEvent(event), sample_id)
}

/// Like perf, this repeats the metadata for each function, so that any sample's symbol finds it.
fn describe(program: &RunningProgram, out: &mut RecordBuffer) -> io::Result<()> {
    let values: Vec<_> = program.metadata.iter().map(|(_, value)| quoted(value)).collect();
    let keys = program.metadata.iter().map(|(key, _)| key.as_bytes());
    let entries: Vec<_> = keys.zip(values.iter().map(String::as_bytes)).collect();
    for function in &program.functions {
        for entries in entries.chunks(BpfMetadata::MAX_ENTRIES) {
            let (prog_name, entries) = (function.symbol.as_bytes(), entries.to_vec());
            out.write_record(&Record::BpfMetadata(BpfMetadata { prog_name, entries }))?;
        }
    }
    Ok(())
}

/// perf prints a value as it is stored, so what would drive a terminal is escaped here.
fn quoted(value: &str) -> String {
    let text = code_image::escape_controls(value, code_image::Escape::Hex, &[]);
    format!("\"{}\"", &text[..text.floor_char_boundary(BpfMetadata::MAX_VALUE_LENGTH - 2)])
}

#[cfg(test)]
mod tests {
    use super::quoted;

    #[test]
    fn a_value_keeps_its_quotes_and_whole_characters_and_no_control_codes() {
        assert_eq!(quoted("a\n\x1b[2Jé"), r#""a\x0a\x1b[2Jé""#);
        assert_eq!(quoted(&"é".repeat(200)), format!("\"{}\"", "é".repeat(126)));
    }
}
