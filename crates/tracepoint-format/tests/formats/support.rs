//! One tracepoint with a field of each kind, as four kinds of kernel would describe and fill it.

use tracepoint_format::{KernelSymbols, TracingData};

pub(crate) const ID: u64 = 9;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Kernel {
    pub(crate) big_endian: bool,
    pub(crate) long_size: usize,
}

pub(crate) const X86_64: Kernel = Kernel { big_endian: false, long_size: 8 };
pub(crate) const KERNELS: [Kernel; 4] = [
    X86_64,
    Kernel { big_endian: true, long_size: 8 },
    Kernel { big_endian: false, long_size: 4 },
    Kernel { big_endian: true, long_size: 4 },
];

/// Checks `(print fmt, text)` pairs on every kind of kernel.
#[track_caller]
pub(crate) fn check(cases: &[(&str, &str)]) {
    for (print_fmt, expected) in cases {
        for kernel in KERNELS {
            assert_eq!(kernel.print(print_fmt), *expected, "{print_fmt} on {kernel:?}");
        }
    }
}

impl Kernel {
    pub(crate) fn print(self, print_fmt: &str) -> String {
        print(&self.blob(&[&self.format(print_fmt)]), &self.record()).unwrap()
    }

    pub(crate) fn format(self, print_fmt: &str) -> String {
        let long = self.long_size;
        format!(
            "name: sample\nID: {ID}\nformat:
\tfield:int common_pid;\toffset:0;\tsize:4;\tsigned:1;

\tfield:short minus;\toffset:4;\tsize:2;\tsigned:1;
\tfield:u16 five;\toffset:6;\tsize:2;\tsigned:0;
\tfield:u64 wide;\toffset:8;\tsize:8;\tsigned:0;
\tfield:void * ip;\toffset:16;\tsize:{long};\tsigned:0;
\tfield:char comm[8];\toffset:24;\tsize:8;\tsigned:0;
\tfield:xfs_agino_t list[2];\toffset:32;\tsize:8;\tsigned:0;
\tfield:__data_loc char[] path;\toffset:40;\tsize:4;\tsigned:0;
\tfield:__rel_loc char[] near;\toffset:44;\tsize:4;\tsigned:0;
\tfield:__data_loc unsigned long[] mask;\toffset:48;\tsize:4;\tsigned:0;
\tfield:__u8 addr[sizeof(struct in6_addr)];\toffset:52;\tsize:16;\tsigned:0;
\tfield:__u8 peer[8];\toffset:68;\tsize:8;\tsigned:0;

print fmt: {print_fmt}\n"
        )
    }

    pub(crate) fn record(self) -> Vec<u8> {
        let int = |value, size| self.int(value, size);
        let mask = match self.long_size {
            8 => int(0x1_0000_000b, 8),
            _ => [int(0xb, 4), int(1, 4)].concat(),
        };
        [
            &int(77, 4)[..],
            &int(0xfffe, 2),
            &int(5, 2),
            &int(0x1122_3344_5566_7788, 8),
            &int(0x1010, self.long_size),
            &vec![0; 8 - self.long_size],
            b"cat\0junk",
            &int(10, 4),
            &int(0x200, 4),
            &int(4 << 16 | 76, 4),
            &int(3 << 16 | 32, 4),
            &int(8 << 16 | 83, 4),
            b"\x20\x01\x0d\xb8\0\0\0\0\0\0\0\0\0\0\xab\x01",
            &int(2, 2),
            b"\x01\xbb\x7f\0\0\x01",
            b"/ab\0hi\0",
            &mask,
        ]
        .concat()
    }

    /// Version 0.5 of the tracing data, written without the crate's own builder.
    pub(crate) fn blob(self, formats: &[&str]) -> Vec<u8> {
        let section =
            |text: &str, size| [&self.int(text.len() as u64, size), text.as_bytes()].concat();
        let header_page = format!("\tfield: local_t commit;\toffset:8;\tsize:{};", self.long_size);
        [
            &b"\x17\x08\x44tracing0.5\0"[..],
            // The recorder is a 32-bit program, whatever the kernel is.
            &[self.big_endian.into(), 4],
            &self.int(4096, 4),
            b"header_page\0",
            &section(&header_page, 8),
            b"header_event\0",
            &section("", 8),
            &self.int(0, 4),
            &self.int(1, 4),
            b"demo\0",
            &self.int(formats.len() as u64, 4),
            &formats.iter().flat_map(|format| section(format, 8)).collect::<Vec<u8>>(),
            &section("", 4),
            &section("0x1010 : \"Start \\\"tick\\\"\\n\"\n", 4),
        ]
        .concat()
    }

    fn int(self, value: u64, size: usize) -> Vec<u8> {
        let mut bytes = value.to_le_bytes()[..size].to_vec();
        if self.big_endian {
            bytes.reverse();
        }
        bytes
    }
}

pub(crate) fn print(blob: &[u8], raw: &[u8]) -> Option<String> {
    const BEFORE: &str = "earlier text ";
    let mut out = BEFORE.into();
    TracingData::parse(blob).ok()?.printer(ID)?.print(raw, &OneFunction, &mut out);
    Some(String::from_utf8_lossy(&out).strip_prefix(BEFORE).unwrap().to_owned())
}

struct OneFunction;

impl KernelSymbols for OneFunction {
    fn write_name(&self, address: u64, out: &mut Vec<u8>) -> Option<u64> {
        let offset = address.checked_sub(0x1000).filter(|&offset| offset < 0x100)?;
        out.extend_from_slice(b"schedule");
        Some(offset)
    }
}
