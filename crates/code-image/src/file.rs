//! Opens paths that cannot be trusted, and shares their bytes.

use std::fs::{self, File};
use std::io::Read;
use std::ops::{Deref, Range};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use memmap2::Mmap;

use crate::{Error, sys};

/// A sparse file, or one in `/proc`, can be far larger than the memory.
const MAX_READ_BYTES: u64 = 2 << 30;

/// Reads a whole file of at most 2 GiB, refusing FIFOs and devices without opening them.
pub fn read_regular_file(path: &Path) -> Result<Vec<u8>, Error> {
    let file = open_regular_file(path)?;
    let size = file.metadata()?.len();
    if size > MAX_READ_BYTES {
        return Err(Error::TooLarge);
    }
    let mut contents = Vec::with_capacity(size as usize);
    let mut file = file.take(MAX_READ_BYTES);
    file.read_to_end(&mut contents)?;
    if file.into_inner().read(&mut [0; 8])? == 0 { Ok(contents) } else { Err(Error::TooLarge) }
}

/// Opens a file for reading, refusing FIFOs and devices without opening them.
pub fn open_regular_file(path: &Path) -> Result<File, Error> {
    // Merely opening a device can have effects, so look first.
    if !fs::metadata(path)?.is_file() {
        return Err(Error::NotRegularFile);
    }
    // The path may have been replaced since.
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(Error::NotRegularFile) }
}

/// A part of a mapped file or of a buffer, which it keeps alive.
#[derive(Clone)]
pub(crate) struct Bytes {
    owner: Arc<Owner>,
    range: Range<usize>,
}

enum Owner {
    Mapping(Mmap),
    Buffer(Vec<u8>),
}

impl Bytes {
    pub(crate) fn new(buffer: Vec<u8>) -> Self {
        Self { range: 0..buffer.len(), owner: Arc::new(Owner::Buffer(buffer)) }
    }

    pub(crate) fn map(path: &Path) -> Result<Self, Error> {
        let mapping = sys::map(&open_regular_file(path)?)?;
        Ok(Self { range: 0..mapping.len(), owner: Arc::new(Owner::Mapping(mapping)) })
    }

    /// Copies a part of a file into memory, where nobody else can change it.
    pub(crate) fn detach(&mut self) {
        if let Owner::Mapping(_) = *self.owner {
            *self = Self::new(self.to_vec());
        }
    }

    /// Takes the whole file out of this process's resident memory, until it is next read.
    pub(crate) fn release_pages(&self) {
        if let Owner::Mapping(mapping) = &*self.owner {
            sys::release(mapping);
        }
    }

    pub(crate) fn part(&self, offset: u64, size: u64) -> Option<Self> {
        let start = self.range.start.checked_add(offset.try_into().ok()?)?;
        let end = start.checked_add(size.try_into().ok()?)?;
        (end <= self.range.end).then(|| Self { owner: Arc::clone(&self.owner), range: start..end })
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &*self.owner {
            Owner::Mapping(mapping) => &mapping[self.range.clone()],
            Owner::Buffer(buffer) => &buffer[self.range.clone()],
        }
    }
}
