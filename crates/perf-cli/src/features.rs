//! perf's optional features, under the names that tools look for, and whether we do their job.

use std::fmt;

use bpf_loader::IS_ENABLED as HAS_BPF;

#[derive(Debug)]
pub(crate) struct Feature {
    name: &'static str,
    symbol: &'static str,
    pub(crate) is_on: bool,
}

pub(crate) const FEATURES: &[Feature] = &[
    Feature::new("aio", "HAVE_AIO_SUPPORT", true),
    Feature::new("bpf", "HAVE_LIBBPF_SUPPORT", HAS_BPF),
    Feature::new("bpf_skeletons", "HAVE_BPF_SKEL", HAS_BPF),
    Feature::new("debuginfod", "HAVE_DEBUGINFOD_SUPPORT", true),
    Feature::new("dwarf", "HAVE_LIBDW_SUPPORT", true),
    Feature::new("dwarf_getlocations", "HAVE_LIBDW_SUPPORT", true),
    Feature::new("dwarf-unwind", "HAVE_DWARF_UNWIND_SUPPORT", true),
    Feature::new("libbfd", "HAVE_LIBBFD_SUPPORT", false),
    Feature::new("babeltrace2-ctf-writer", "HAVE_BABELTRACE2_CTF_WRITER_SUPPORT", false),
    Feature::new("libbpf-strings", "HAVE_LIBBPF_STRINGS_SUPPORT", HAS_BPF),
    Feature::new("libcapstone", "HAVE_LIBCAPSTONE_SUPPORT", false),
    Feature::new("libdw-dwarf-unwind", "HAVE_LIBDW_SUPPORT", true),
    Feature::new("libelf", "HAVE_LIBELF_SUPPORT", true),
    Feature::new("libLLVM", "HAVE_LIBLLVM_SUPPORT", false),
    Feature::new("libnuma", "HAVE_LIBNUMA_SUPPORT", false),
    Feature::new("libopencsd", "HAVE_CSTRACE_SUPPORT", false),
    Feature::new("libperl", "HAVE_LIBPERL_SUPPORT", false),
    Feature::new("libpfm4", "HAVE_LIBPFM", false),
    Feature::new("libpython", "HAVE_LIBPYTHON_SUPPORT", false),
    Feature::new("libslang", "HAVE_SLANG_SUPPORT", false),
    Feature::new("libtraceevent", "HAVE_LIBTRACEEVENT", true),
    Feature::new("libunwind", "HAVE_LIBUNWIND_SUPPORT", false),
    Feature::new("lzma", "HAVE_LZMA_SUPPORT", true),
    Feature::new("numa_num_possible_cpus", "HAVE_LIBNUMA_SUPPORT", false),
    Feature::new("zlib", "HAVE_ZLIB_SUPPORT", false),
    Feature::new("zstd", "HAVE_ZSTD_SUPPORT", true),
    Feature::new("rust", "HAVE_RUST_SUPPORT", true),
];

impl Feature {
    const fn new(name: &'static str, symbol: &'static str, is_on: bool) -> Self {
        Self { name, symbol, is_on }
    }

    /// The first feature with this name or C macro, in any letter case.
    pub(crate) fn find(word: &str) -> Option<&'static Self> {
        FEATURES.iter().find(|feature| {
            feature.name.eq_ignore_ascii_case(word) || feature.symbol.eq_ignore_ascii_case(word)
        })
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = if self.is_on { "on " } else { "OFF" };
        write!(f, "{:>22}: [ {state} ]  # {}", self.name, self.symbol)
    }
}
