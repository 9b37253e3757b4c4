//! A sample as a native filter sees it, and the answers to its callbacks.

use std::ffi::CStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use dlfilter_abi::host::{self, Query, Resolver};
use iced_x86::{Decoder, DecoderOptions};
use perfdata_format::{Attr, CpuMode};

use super::Ahead;
use crate::{Frame, Sample};

/// `PERF_RECORD_MISC_EXACT_IP`.
const MISC_EXACT_IP: u16 = 1 << 14;
/// "Not available" in each part of a `perf_mem_data_src`.
const NO_DATA_SOURCE: u64 = 0x1e_0508_0021;
/// Where no mapping says whose an address is, those from here on are taken for the kernel's.
const UPPER_HALF: u64 = 1 << 63;
const LONGEST_X86_INSTRUCTION: usize = 15;

/// A sample's arrays, aligned and in this machine's byte order.
#[derive(Default)]
pub(super) struct Arrays {
    callchain: Vec<u64>,
    branches: Vec<[u64; 3]>,
}

impl Arrays {
    pub(super) fn fields<'a>(
        &'a mut self,
        sample: &Sample<'a>,
        event: &'a CStr,
    ) -> host::Sample<'a> {
        let recorded = sample.fields;
        self.callchain.clear();
        self.callchain.extend(recorded.callchain.unwrap_or_default().iter());
        self.branches.clear();
        self.branches.extend(recorded.branch_stack.iter().flat_map(|stack| stack.native_entries()));

        let (mut fields, weight) = (host::Sample::default(), recorded.weight.unwrap_or_default());
        fields.ip = recorded.ip.unwrap_or(0);
        (fields.pid, fields.tid) = (sample.pid, sample.tid);
        fields.time = recorded.time.unwrap_or(u64::MAX);
        fields.addr = recorded.addr.unwrap_or(0);
        fields.id = recorded.id.unwrap_or(u64::MAX);
        fields.stream_id = recorded.stream_id.unwrap_or(u64::MAX);
        fields.period = sample.period;
        (fields.weight, fields.ins_lat, fields.p_stage_cyc) =
            (weight.value, weight.var2, weight.var3);
        fields.transaction = recorded.transaction.unwrap_or(0);
        fields.cpu = recorded.cpu.map_or(-1, |cpu| cpu as i32);
        fields.data_src = recorded.data_src.unwrap_or(NO_DATA_SOURCE);
        fields.phys_addr = recorded.phys_addr.unwrap_or(0);
        fields.data_page_size = recorded.data_page_size.unwrap_or(0);
        fields.code_page_size = recorded.code_page_size.unwrap_or(0);
        fields.cgroup = recorded.cgroup.unwrap_or(0);
        fields.cpumode = recorded.cpu_mode.0;
        fields.addr_correlates_sym = recorded.addr.is_some() && sample.event.addr_is_in_program();
        fields.misc =
            u16::from(recorded.cpu_mode.0) | if recorded.exact_ip { MISC_EXACT_IP } else { 0 };
        fields.raw_data = recorded.raw.unwrap_or_default();
        fields.brstack = &self.branches;
        fields.raw_callchain = &self.callchain;
        fields.event = event;
        fields
    }
}

/// With the size that the recording states, by which a filter tells which fields there are.
pub(super) fn attr_as_recorded(attr: &Attr) -> Vec<u8> {
    let mut bytes = attr.to_bytes();
    bytes[4..8].copy_from_slice(&attr.size.to_ne_bytes());
    bytes
}

pub(super) struct Answers<'a> {
    sample: &'a Sample<'a>,
    ahead: Ahead<'a>,
    attr: &'a [u8],
    /// Whether a built-in filter of threads, files or functions will drop the sample.
    is_filtered: bool,
    is_x86: bool,
    /// The last answers, which the host borrows.
    code: [u8; LONGEST_X86_INSTRUCTION],
    source_file: PathBuf,
}

impl<'a> Answers<'a> {
    pub(super) fn new(
        sample: &'a Sample<'a>,
        ahead: Ahead<'a>,
        attr: &'a [u8],
        is_filtered: bool,
        is_x86: bool,
    ) -> Self {
        Self {
            sample,
            ahead,
            attr,
            is_filtered,
            is_x86,
            code: Default::default(),
            source_file: PathBuf::new(),
        }
    }

    #[inline]
    fn describe(&self, frame: Frame, ahead: Ahead<'a>) -> host::Location<'a> {
        let mut answer = host::Location::default();
        answer.addr = frame.address;
        answer.is_kernel_ip = frame.mode == CpuMode::KERNEL || frame.address >= UPPER_HALF;
        let Some(location) = self.sample.locate(frame) else { return answer };
        answer.addr = location.file_offset();
        answer.dso = Some(location.dso().name());
        answer.build_id = location.dso().module.build_id().map_or(&[], |id| id.as_bytes());
        answer.is_64_bit = location.dso().module.is_64_bit();
        if let Some(symbol) = ahead.unwrap_or_else(|| location.symbol().map(Into::into)) {
            let offset = frame.address.wrapping_sub(symbol.start);
            answer.symbol = Some(symbol.name);
            answer.sym_binding = symbol.binding;
            answer.symoff = offset as u32;
            answer.sym_start = answer.addr.wrapping_sub(offset);
            answer.sym_end = answer.sym_start.wrapping_add(symbol.size);
        }
        answer
    }
}

impl Resolver for Answers<'_> {
    fn locate(&mut self, what: Query) -> Option<host::Location<'_>> {
        match what {
            Query::Ip => {
                let mut answer = self.describe(self.sample.ip(), self.ahead);
                answer.comm = Some(self.sample.comm());
                answer.filtered = self.is_filtered;
                Some(answer)
            }
            Query::Addr => {
                let address =
                    self.sample.fields.addr.filter(|_| self.sample.event.addr_is_in_program())?;
                Some(self.describe(self.sample.frame_at(address), None))
            }
            Query::Address(address) => Some(self.describe(self.sample.frame_at(address), None)),
        }
    }

    fn instruction(&mut self) -> Option<&[u8]> {
        let location = self.sample.locate(self.sample.ip()).filter(|_| self.is_x86)?;
        let size = location.read_code(&mut self.code)?;
        let bits = if location.dso().module.is_64_bit() { 64 } else { 32 };
        let instruction = Decoder::new(bits, &self.code[..size], DecoderOptions::NONE).decode();
        (!instruction.is_invalid()).then(|| &self.code[..instruction.len()])
    }

    fn source_line(&mut self) -> Option<(&[u8], u32)> {
        let (file, line) = self.sample.locate(self.sample.ip())?.source_line()?;
        self.source_file = file;
        Some((self.source_file.as_os_str().as_bytes(), line))
    }

    fn attr(&self) -> &[u8] {
        self.attr
    }

    fn object_code(&mut self, address: u64, buffer: &mut [u8]) -> Option<usize> {
        self.sample.locate(self.sample.frame_at(address))?.read_code(buffer)
    }
}
