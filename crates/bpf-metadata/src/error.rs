/// Why metadata could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes are not an ELF file, or are a damaged one.
    #[error("not a readable ELF file: {reason}")]
    Elf {
        /// What is wrong with it.
        reason: String,
    },
    /// The ELF file is for a processor, not for eBPF.
    #[error("not an eBPF object: compile it with `clang -target bpf`")]
    NotBpf,
    /// The type information is damaged.
    #[error("damaged BTF: {problem}")]
    Btf {
        /// What is wrong with it.
        problem: &'static str,
    },
    /// The type information has a kind of type whose length is not known here.
    #[error("BTF type {id} is of the unknown kind {kind}")]
    UnknownKind {
        /// The type's ID.
        id: usize,
        /// Its `BTF_KIND_*` number.
        kind: u32,
    },
    /// A variable does not fit the data that should hold it.
    #[error("the variable bpf_metadata_{} lies outside .rodata", key.escape_debug())]
    VariableOutOfBounds {
        /// The variable's name, without its prefix.
        key: String,
    },
    /// The `buildid` section holds no build ID.
    #[error("the buildid section has {size} bytes: it should hold a 20-byte build ID and a NUL")]
    BuildIdSize {
        /// The section's size.
        size: usize,
    },
}

impl Error {
    pub(crate) fn elf(cause: object::Error) -> Self {
        Self::Elf { reason: cause.to_string() }
    }
}
