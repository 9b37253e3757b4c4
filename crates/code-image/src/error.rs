use std::io;

/// Why a file could not be read. The caller knows the path, and adds it to the message.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system refused to open or read it.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is a directory, FIFO, socket or device, and was not opened.
    #[error("not a regular file")]
    NotRegularFile,
    /// It is too large to be read whole.
    #[error("larger than the limit of 2 GiB")]
    TooLarge,
    /// It does not begin as an ELF file does.
    #[error("not an ELF file")]
    NotElf,
    /// One of its ELF structures is cut short or inconsistent.
    #[error("damaged ELF file: {0}")]
    Damaged(String),
    /// No line of it has the form of kallsyms.
    #[error("no line has the form `ADDRESS TYPE NAME`")]
    NotKallsyms,
    /// The kernel showed its symbols to the reader with every address as zero.
    #[error("the kernel hid its addresses; run as root, or see the kernel.kptr_restrict setting")]
    AddressesHidden,
}

impl Error {
    /// Whether there is no file at the path.
    pub fn is_not_found(&self) -> bool {
        use io::ErrorKind::{NotADirectory, NotFound};
        matches!(self, Self::Io(error) if matches!(error.kind(), NotFound | NotADirectory))
    }

    pub(crate) fn damaged(error: object::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}
