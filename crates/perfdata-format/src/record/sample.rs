//! `PERF_RECORD_SAMPLE`, and the record that completes its call chain later.

use std::io;

use super::kind::{MISC_BIT_14, misc_if};
use super::sample_id::{encode_cpu, encode_words, optional, parse_cpu};
use super::{BranchStack, Counters, CpuMode, Header, RecordKind, Registers};
use crate::bytes::{ByteOrder, Cursor, Encoder};
use crate::{Attr, SampleType as Field, Words};

/// The fields after `RAW`, which most samples are spared the tests for.
const RARE_FIELDS: Field =
    Field::from_bits_retain(!(2 * Field::RAW.bits() - 1)).difference(Field::IDENTIFIER);

/// One sample. A field is present if the event's `sample_type` has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sample<'a> {
    /// The privilege level of `ip`.
    pub cpu_mode: CpuMode,
    /// Whether `ip` is the very instruction that caused the event.
    pub exact_ip: bool,
    /// The address of the sampled instruction.
    pub ip: Option<u64>,
    /// The process, or -1 for a task that has already been reaped.
    pub pid: Option<i32>,
    /// The thread.
    pub tid: Option<i32>,
    /// Nanoseconds on the recording's clock.
    pub time: Option<u64>,
    /// The address of the data that the event is about.
    pub addr: Option<u64>,
    /// The kernel's ID of the event.
    pub id: Option<u64>,
    /// The ID of the inherited copy of the event that took the sample.
    pub stream_id: Option<u64>,
    /// The CPU.
    pub cpu: Option<u32>,
    /// How many events the sample stands for.
    pub period: Option<u64>,
    /// The value of the event's counter, or of each in its group.
    pub read: Option<Counters<'a>>,
    /// Return addresses, innermost first, with a `PERF_CONTEXT_*` mark before each level's part.
    pub callchain: Option<Words<'a>>,
    /// A tracepoint's fields, or what an eBPF program emitted.
    pub raw: Option<&'a [u8]>,
    /// The most recent branches.
    pub branch_stack: Option<BranchStack<'a>>,
    /// The registers of user space.
    pub regs_user: Option<Registers<'a>>,
    /// The bytes of the user stack that were copied, from the stack pointer up.
    pub stack_user: Option<&'a [u8]>,
    /// The cost of the event.
    pub weight: Option<Weight>,
    /// Where the data came from: `union perf_mem_data_src`.
    pub data_src: Option<u64>,
    /// Why a memory transaction aborted.
    pub transaction: Option<u64>,
    /// The registers of the interrupted code.
    pub regs_intr: Option<Registers<'a>>,
    /// The physical address of `addr`.
    pub phys_addr: Option<u64>,
    /// The ID of the thread's control group.
    pub cgroup: Option<u64>,
    /// The size of the page that holds `addr`.
    pub data_page_size: Option<u64>,
    /// The size of the page that holds `ip`.
    pub code_page_size: Option<u64>,
    /// A snapshot of the AUX trace.
    pub aux: Option<&'a [u8]>,
}

/// `union perf_sample_weight`. What each part measures depends on the PMU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Weight {
    /// The whole weight, or `var1_dw` under `WEIGHT_STRUCT`. Usually a latency in cycles.
    pub value: u64,
    /// `var2_w`: on x86, the instruction's latency.
    pub var2: u16,
    /// `var3_w`: on x86, the latency of retirement.
    pub var3: u16,
}

/// `PERF_RECORD_CALLCHAIN_DEFERRED`: a user call chain, taken on the return to user space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeferredCallchain<'a> {
    /// What the chains that it completes end with, after `PERF_CONTEXT_USER_DEFERRED`.
    pub cookie: u64,
    /// The return addresses, innermost first.
    pub callchain: Words<'a>,
}

impl<'a> Sample<'a> {
    /// Appends it as a whole record with the fields that `attr` asks for, ready for
    /// [`Writer::write_bytes`](crate::Writer::write_bytes). It fails if that is too long for a record.
    pub fn write_to(&self, out: &mut Vec<u8>, attr: &Attr, order: ByteOrder) -> io::Result<()> {
        Header::frame(&mut Encoder::new(out, order), |body| {
            (RecordKind::SAMPLE, self.encode(body, attr))
        })
    }

    #[inline]
    pub(super) fn read(&mut self, body: &mut Cursor<'a>, misc: u16, attr: &Attr) -> Option<()> {
        let fields = attr.sample_type;
        let identifier = optional!(fields, Field::IDENTIFIER, body.u64());
        self.cpu_mode = CpuMode::from_misc(misc);
        self.exact_ip = misc & MISC_BIT_14 != 0;
        self.ip = optional!(fields, Field::IP, body.u64());
        self.pid = optional!(fields, Field::TID, body.i32());
        self.tid = optional!(fields, Field::TID, body.i32());
        self.time = optional!(fields, Field::TIME, body.u64());
        self.addr = optional!(fields, Field::ADDR, body.u64());
        self.id = optional!(fields, Field::ID, body.u64()).or(identifier);
        self.stream_id = optional!(fields, Field::STREAM_ID, body.u64());
        self.cpu = optional!(fields, Field::CPU, parse_cpu(body));
        self.period = optional!(fields, Field::PERIOD, body.u64());
        self.read = optional!(fields, Field::READ, Counters::parse(body, attr.read_format));
        self.callchain = optional!(fields, Field::CALLCHAIN, Words::parse_counted(body));
        self.raw =
            optional!(fields, Field::RAW, body.u32().and_then(|size| body.bytes(size.into())));
        if fields.intersects(RARE_FIELDS) {
            return self.read_rare_fields(body, attr);
        }
        (self.branch_stack, self.regs_user, self.stack_user, self.weight) =
            (None, None, None, None);
        (self.data_src, self.transaction, self.regs_intr, self.phys_addr) =
            (None, None, None, None);
        (self.cgroup, self.data_page_size, self.code_page_size, self.aux) =
            (None, None, None, None);
        Some(())
    }

    fn read_rare_fields(&mut self, body: &mut Cursor<'a>, attr: &Attr) -> Option<()> {
        let fields = attr.sample_type;
        self.branch_stack = optional!(
            fields,
            Field::BRANCH_STACK,
            BranchStack::parse(body, attr.branch_sample_type)
        );
        self.regs_user =
            optional!(fields, Field::REGS_USER, Registers::parse(body, attr.sample_regs_user));
        self.stack_user = optional!(fields, Field::STACK_USER, parse_stack(body));
        self.weight = match optional!(fields, Field::WEIGHT_STRUCT, body.u64()) {
            Some(word) => Some(Weight::from_parts(word)),
            None => optional!(fields, Field::WEIGHT, body.u64()).map(|value| Weight {
                value,
                var2: 0,
                var3: 0,
            }),
        };
        self.data_src = optional!(fields, Field::DATA_SRC, body.u64());
        self.transaction = optional!(fields, Field::TRANSACTION, body.u64());
        self.regs_intr =
            optional!(fields, Field::REGS_INTR, Registers::parse(body, attr.sample_regs_intr));
        self.phys_addr = optional!(fields, Field::PHYS_ADDR, body.u64());
        self.cgroup = optional!(fields, Field::CGROUP, body.u64());
        self.data_page_size = optional!(fields, Field::DATA_PAGE_SIZE, body.u64());
        self.code_page_size = optional!(fields, Field::CODE_PAGE_SIZE, body.u64());
        self.aux = optional!(fields, Field::AUX, body.u64().and_then(|size| body.bytes(size)));
        Some(())
    }

    /// Writes the fields that `attr` asks for, with zero or nothing for those that are missing.
    pub(super) fn encode(&self, body: &mut Encoder<'_>, attr: &Attr) -> u16 {
        let fields = attr.sample_type;
        encode_words(body, fields, &[(Field::IDENTIFIER, self.id), (Field::IP, self.ip)]);
        if fields.contains(Field::TID) {
            body.i32(self.pid.unwrap_or(0));
            body.i32(self.tid.unwrap_or(0));
        }
        encode_words(body, fields, &[(Field::TIME, self.time), (Field::ADDR, self.addr)]);
        encode_words(body, fields, &[(Field::ID, self.id), (Field::STREAM_ID, self.stream_id)]);
        encode_cpu(body, fields, self.cpu);
        encode_words(body, fields, &[(Field::PERIOD, self.period)]);
        if fields.contains(Field::READ) {
            self.read.unwrap_or_default().encode(body, attr.read_format);
        }
        if fields.contains(Field::CALLCHAIN) {
            self.callchain.unwrap_or_default().encode_counted(body);
        }
        if fields.contains(Field::RAW) {
            let raw = self.raw.unwrap_or_default();
            let size = (raw.len() + 4).next_multiple_of(8) - 4;
            body.u32(size as u32);
            body.bytes(raw);
            body.zeros(size - raw.len());
        }
        if fields.contains(Field::BRANCH_STACK) {
            self.branch_stack.unwrap_or_default().encode(body, attr.branch_sample_type);
        }
        if fields.contains(Field::REGS_USER) {
            self.regs_user.unwrap_or_default().encode(body, attr.sample_regs_user);
        }
        if fields.contains(Field::STACK_USER) {
            let stack = self.stack_user.unwrap_or_default();
            encode_padded(body, stack);
            if !stack.is_empty() {
                body.u64(stack.len() as u64);
            }
        }
        let weight = self.weight.unwrap_or_default();
        if fields.contains(Field::WEIGHT_STRUCT) {
            body.u64(weight.to_parts());
        } else if fields.contains(Field::WEIGHT) {
            body.u64(weight.value);
        }
        encode_words(
            body,
            fields,
            &[(Field::DATA_SRC, self.data_src), (Field::TRANSACTION, self.transaction)],
        );
        if fields.contains(Field::REGS_INTR) {
            self.regs_intr.unwrap_or_default().encode(body, attr.sample_regs_intr);
        }
        encode_words(
            body,
            fields,
            &[(Field::PHYS_ADDR, self.phys_addr), (Field::CGROUP, self.cgroup)],
        );
        encode_words(body, fields, &[(Field::DATA_PAGE_SIZE, self.data_page_size)]);
        encode_words(body, fields, &[(Field::CODE_PAGE_SIZE, self.code_page_size)]);
        if fields.contains(Field::AUX) {
            encode_padded(body, self.aux.unwrap_or_default());
        }
        self.cpu_mode.misc() | misc_if(self.exact_ip, MISC_BIT_14)
    }
}

/// The space for the stack comes first, then how much of it the kernel filled.
#[inline]
fn parse_stack<'a>(body: &mut Cursor<'a>) -> Option<&'a [u8]> {
    match body.u64()? {
        0 => Some(&[]),
        size => body.bytes(size)?.get(..usize::try_from(body.u64()?).ok()?),
    }
}

fn encode_padded(body: &mut Encoder<'_>, bytes: &[u8]) {
    let size = bytes.len().next_multiple_of(8);
    body.u64(size as u64);
    body.bytes(bytes);
    body.zeros(size - bytes.len());
}

// The kernel declares the parts in reverse on big-endian machines, so their bits are the same.
impl Weight {
    fn from_parts(word: u64) -> Self {
        Self { value: word & 0xffff_ffff, var2: (word >> 32) as u16, var3: (word >> 48) as u16 }
    }

    fn to_parts(self) -> u64 {
        self.value & 0xffff_ffff | u64::from(self.var2) << 32 | u64::from(self.var3) << 48
    }
}

impl<'a> DeferredCallchain<'a> {
    pub(super) fn parse(body: &mut Cursor<'a>) -> Option<Self> {
        Some(Self { cookie: body.u64()?, callchain: Words::parse_counted(body)? })
    }

    pub(super) fn encode(&self, body: &mut Encoder<'_>) -> u16 {
        body.u64(self.cookie);
        self.callchain.encode_counted(body);
        CpuMode::USER.misc()
    }
}
