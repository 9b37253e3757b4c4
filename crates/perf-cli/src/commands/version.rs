//! `perf-cli version`.

use std::io::{self, Write};

use clap::Args;

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// Also show which of perf's optional features this build has
    #[arg(long)]
    build_options: bool,
}

/// perf's optional features, under the names that tools look for, and whether we do their job.
const FEATURES: &[(&str, &str, bool)] = &[
    ("aio", "HAVE_AIO_SUPPORT", false),
    ("bpf", "HAVE_LIBBPF_SUPPORT", false),
    ("bpf_skeletons", "HAVE_BPF_SKEL", false),
    ("debuginfod", "HAVE_DEBUGINFOD_SUPPORT", false),
    ("dwarf", "HAVE_LIBDW_SUPPORT", false),
    ("dwarf_getlocations", "HAVE_LIBDW_SUPPORT", false),
    ("dwarf-unwind", "HAVE_DWARF_UNWIND_SUPPORT", false),
    ("libbfd", "HAVE_LIBBFD_SUPPORT", false),
    ("babeltrace2-ctf-writer", "HAVE_BABELTRACE2_CTF_WRITER_SUPPORT", false),
    ("libbpf-strings", "HAVE_LIBBPF_STRINGS_SUPPORT", false),
    ("libcapstone", "HAVE_LIBCAPSTONE_SUPPORT", false),
    ("libdw-dwarf-unwind", "HAVE_LIBDW_SUPPORT", false),
    ("libelf", "HAVE_LIBELF_SUPPORT", true),
    ("libLLVM", "HAVE_LIBLLVM_SUPPORT", false),
    ("libnuma", "HAVE_LIBNUMA_SUPPORT", false),
    ("libopencsd", "HAVE_CSTRACE_SUPPORT", false),
    ("libperl", "HAVE_LIBPERL_SUPPORT", false),
    ("libpfm4", "HAVE_LIBPFM", false),
    ("libpython", "HAVE_LIBPYTHON_SUPPORT", false),
    ("libslang", "HAVE_SLANG_SUPPORT", false),
    ("libtraceevent", "HAVE_LIBTRACEEVENT", true),
    ("libunwind", "HAVE_LIBUNWIND_SUPPORT", false),
    ("lzma", "HAVE_LZMA_SUPPORT", false),
    ("numa_num_possible_cpus", "HAVE_LIBNUMA_SUPPORT", false),
    ("zlib", "HAVE_ZLIB_SUPPORT", false),
    ("zstd", "HAVE_ZSTD_SUPPORT", true),
    ("rust", "HAVE_RUST_SUPPORT", true),
];

impl Flags {
    pub(crate) fn run(self) -> io::Result<()> {
        let mut out = io::stdout().lock();
        writeln!(out, "perf-cli version {}", env!("CARGO_PKG_VERSION"))?;
        if self.build_options {
            for (name, symbol, is_on) in FEATURES {
                writeln!(
                    out,
                    "{name:>22}: [ {} ]  # {symbol}",
                    if *is_on { "on " } else { "OFF" }
                )?;
            }
        }
        Ok(())
    }
}
