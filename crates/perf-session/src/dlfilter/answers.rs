//! The answers to a native filter's callbacks.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use dlfilter_abi::host::{self, Query, Resolver};
use iced_x86::{Decoder, DecoderOptions, Mnemonic};
use perfdata_format::{Attr, CpuMode};

use crate::{Frame, Location, Sample};

/// Where no mapping says whose an address is, those from here on are taken for the kernel's.
const UPPER_HALF: u64 = 1 << 63;
const LONGEST_X86_INSTRUCTION: usize = 15;

/// With the size that the recording states, by which a filter tells which fields there are.
pub(super) fn attr_as_recorded(attr: &Attr) -> Vec<u8> {
    let mut bytes = attr.to_bytes();
    bytes[4..8].copy_from_slice(&attr.size.to_ne_bytes());
    bytes
}

#[inline]
pub(super) fn describe<'a>(sample: &Sample<'a>, frame: Frame) -> host::Location<'a> {
    let mut answer = host::Location::default();
    answer.addr = frame.address;
    answer.is_kernel_ip = frame.mode == CpuMode::KERNEL || frame.address >= UPPER_HALF;
    let Some(location) = sample.locate(frame) else { return answer };
    answer.addr = location.file_offset();
    answer.dso = Some(location.dso().name());
    answer.build_id = location.dso().module.build_id().map_or(&[], |id| id.as_bytes());
    answer.is_64_bit = location.dso().module.is_64_bit();
    if let Some(symbol) = location.symbol() {
        let offset = frame.address.wrapping_sub(symbol.start.0);
        answer.symbol = Some(symbol.name);
        answer.sym_binding = symbol.binding;
        answer.symoff = offset as u32;
        answer.sym_start = answer.addr.wrapping_sub(offset);
        answer.sym_end = answer.sym_start.wrapping_add(symbol.size);
    }
    answer
}

impl Location<'_> {
    /// Reads the instruction there into `code`, taking it for x86's.
    #[doc(hidden)]
    pub fn x86_instruction<'c>(&self, code: &'c mut [u8]) -> Option<&'c [u8]> {
        let size = self.read_code(code)?;
        let bits = if self.dso().module.is_64_bit() { 64 } else { 32 };
        let instruction = Decoder::new(bits, &code[..size], DecoderOptions::NONE).decode();
        (!instruction.is_invalid()).then(|| &code[..instruction.len()])
    }

    /// Whether `instruction`, from there, is a jump, call or return with no condition.
    #[doc(hidden)]
    pub fn x86_always_branches(&self, instruction: &[u8]) -> bool {
        let bits = if self.dso().module.is_64_bit() { 64 } else { 32 };
        let mnemonic = Decoder::new(bits, instruction, DecoderOptions::NONE).decode().mnemonic();
        matches!(mnemonic, Mnemonic::Jmp | Mnemonic::Call | Mnemonic::Ret)
    }
}

/// What all samples' answers share.
pub(super) struct AnswerStore {
    /// Each event's attribute, as C takes it.
    pub(super) attrs: Vec<Vec<u8>>,
    pub(super) is_x86: bool,
    /// The last answers, which the host borrows.
    pub(super) code: [u8; LONGEST_X86_INSTRUCTION],
    pub(super) source_file: PathBuf,
}

pub(super) struct Answers<'a, 's> {
    /// Most filters ask nothing more of most samples, so a sample is parsed only on demand.
    pub(super) sample: &'a dyn Fn() -> Option<Sample<'s>>,
    pub(super) store: &'a mut AnswerStore,
}

impl Resolver for Answers<'_, '_> {
    fn locate(&mut self, what: Query) -> Option<host::Location<'_>> {
        let sample = (self.sample)()?;
        let address = match what {
            Query::Addr => sample.fields.addr.filter(|_| sample.event.addr_is_in_program())?,
            Query::Address(address) => address,
        };
        Some(describe(&sample, sample.frame_at(address)))
    }

    fn instruction(&mut self) -> Option<&[u8]> {
        let (sample, code) = ((self.sample)()?, &mut self.store.code);
        sample.locate(sample.ip()).filter(|_| self.store.is_x86)?.x86_instruction(code)
    }

    fn source_line(&mut self) -> Option<(&[u8], u32)> {
        let sample = (self.sample)()?;
        let (file, line) = sample.locate(sample.ip())?.source_line()?;
        self.store.source_file = file;
        Some((self.store.source_file.as_os_str().as_bytes(), line))
    }

    fn attr(&self) -> &[u8] {
        (self.sample)().map_or(&[], |sample| &self.store.attrs[sample.event.index])
    }

    fn object_code(&mut self, address: u64, buffer: &mut [u8]) -> Option<usize> {
        let sample = (self.sample)()?;
        sample.locate(sample.frame_at(address))?.read_code(buffer)
    }
}
