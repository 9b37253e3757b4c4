//! What the caller supplies: samples, and answers to a filter's questions about them.

/// A sample to show to a filter. Fields are named as in perf-dlfilter(1).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the manual explains the fields")]
pub struct Sample<'a> {
    pub ip: u64,
    pub pid: i32,
    pub tid: i32,
    pub time: u64,
    pub addr: u64,
    pub id: u64,
    pub stream_id: u64,
    pub period: u64,
    pub weight: u64,
    pub ins_lat: u16,
    pub p_stage_cyc: u16,
    pub transaction: u64,
    pub insn_cnt: u64,
    pub cyc_cnt: u64,
    pub cpu: i32,
    pub flags: u32,
    pub data_src: u64,
    pub phys_addr: u64,
    pub data_page_size: u64,
    pub code_page_size: u64,
    pub cgroup: u64,
    pub cpumode: u8,
    pub addr_correlates_sym: bool,
    pub misc: u16,
    pub raw_data: &'a [u8],
    /// Each branch's source, target and flags.
    pub brstack: &'a [[u64; 3]],
    pub raw_callchain: &'a [u64],
    pub event: &'a [u8],
}

/// Which address a filter asks about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Query {
    /// The sample's `addr`.
    Addr,
    /// Any address in the sampled process.
    Address(u64),
}

/// What is known of an address.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Location<'a> {
    /// The function's name.
    pub symbol: Option<&'a [u8]>,
    /// How far into the function the address is.
    pub symoff: u32,
    /// The address within its file.
    pub addr: u64,
    /// Where the function starts, in the terms of `addr`.
    pub sym_start: u64,
    /// Where it ends.
    pub sym_end: u64,
    /// `STB_LOCAL`, `STB_GLOBAL` or `STB_WEAK`.
    pub sym_binding: u8,
    /// The file's path.
    pub dso: Option<&'a [u8]>,
    /// Whether the file holds 64-bit code.
    pub is_64_bit: bool,
    /// Whether the address is the kernel's.
    pub is_kernel_ip: bool,
    /// The file's build ID, or nothing.
    pub build_id: &'a [u8],
    /// Whether the built-in filters drop the sample. Only for a sample's `ip`.
    pub filtered: bool,
    /// The thread's name. Only for a sample's `ip`.
    pub comm: Option<&'a [u8]>,
}

/// Answers a filter's questions about one sample. `None` makes the callback fail.
pub trait Resolver {
    /// Says what is at an address.
    fn locate(&mut self, what: Query) -> Option<Location<'_>>;
    /// The bytes of the sampled instruction.
    fn instruction(&mut self) -> Option<&[u8]>;
    /// The source file and line of the sampled instruction.
    fn source_line(&mut self) -> Option<(&[u8], u32)>;
    /// The event's `perf_event_attr`, in native byte order and of any length.
    fn attr(&self) -> &[u8];
    /// Reads the code at an address, and returns how many bytes it read.
    fn object_code(&mut self, address: u64, buffer: &mut [u8]) -> Option<usize>;
}
