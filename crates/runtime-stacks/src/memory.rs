//! Another process's memory. It may hold anything, and may change or vanish between two reads.

use std::cell::RefCell;
use std::fs::File;
use std::os::unix::fs::FileExt;

use foldhash::HashMap;

pub(crate) trait Memory {
    /// Fills all of `buffer`, or fails.
    fn read(&self, address: u64, buffer: &mut [u8]) -> Option<()>;

    fn array<const N: usize>(&self, base: u64, offset: u32) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.read(base.checked_add(offset.into())?, &mut bytes)?;
        Some(bytes)
    }

    fn word(&self, base: u64, offset: u32) -> Option<u64> {
        self.array(base, offset).map(u64::from_ne_bytes)
    }

    /// A word that is not null.
    fn pointer(&self, base: u64, offset: u32) -> Option<u64> {
        self.word(base, offset).filter(|&pointer| pointer != 0)
    }

    fn i32(&self, base: u64, offset: u32) -> Option<i32> {
        self.array(base, offset).map(i32::from_ne_bytes)
    }

    fn u16(&self, base: u64, offset: u32) -> Option<u16> {
        self.array(base, offset).map(u16::from_ne_bytes)
    }

    fn byte(&self, base: u64, offset: u32) -> Option<u8> {
        self.array(base, offset).map(u8::from_ne_bytes)
    }

    /// A `length` that came from the process is refused if it is over `limit`.
    fn bytes(&self, address: u64, length: u64, limit: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; usize::try_from(length).ok().filter(|&length| length <= limit)?];
        self.read(address, &mut bytes)?;
        Some(bytes)
    }

    /// A short string that ends with a zero.
    fn c_text(&self, address: u64) -> Option<String> {
        const LONGEST: u32 = 256;
        let bytes = (0..LONGEST).map(|offset| self.byte(address, offset));
        let bytes: Option<Vec<u8>> = bytes.take_while(|&byte| byte != Some(0)).collect();
        String::from_utf8(bytes?).ok()
    }
}

/// It reads nothing once the process has ended or run another program, whoever has its number then.
pub(crate) struct LiveMemory(Option<File>);

impl LiveMemory {
    pub(crate) fn open(pid: i32) -> Self {
        Self(File::open(format!("/proc/{pid}/mem")).ok())
    }

    pub(crate) fn is_open(&self) -> bool {
        self.0.is_some()
    }

    /// A live process answers a read of its first page with an error, or with what is there.
    pub(crate) fn is_gone(&self) -> bool {
        self.0.as_ref().is_none_or(|file| matches!(file.read_at(&mut [0], 0), Ok(0)))
    }
}

impl Memory for LiveMemory {
    fn read(&self, address: u64, buffer: &mut [u8]) -> Option<()> {
        self.0.as_ref()?.read_exact_at(buffer, address).ok()
    }
}

/// Reads each block of another memory once.
pub(crate) struct CachedMemory<'a, M> {
    source: &'a M,
    block_size: u64,
    blocks: RefCell<HashMap<u64, Option<Vec<u8>>>>,
}

impl<'a, M: Memory> CachedMemory<'a, M> {
    pub(crate) fn new(source: &'a M) -> Self {
        Self::with_blocks(source, 4096, [])
    }

    /// `known` has the addresses and contents of blocks that need not be read.
    pub(crate) fn with_blocks(
        source: &'a M,
        block_size: u64,
        known: impl IntoIterator<Item = (u64, Vec<u8>)>,
    ) -> Self {
        let blocks = known.into_iter().map(|(address, bytes)| (address, Some(bytes))).collect();
        Self { source, block_size, blocks: RefCell::new(blocks) }
    }
}

impl<M: Memory> Memory for CachedMemory<'_, M> {
    fn read(&self, mut address: u64, mut buffer: &mut [u8]) -> Option<()> {
        let mut blocks = self.blocks.borrow_mut();
        while !buffer.is_empty() {
            let offset = address % self.block_size;
            let start = address - offset;
            let read = || self.source.bytes(start, self.block_size, usize::MAX);
            let block = blocks.entry(start).or_insert_with(read).as_ref()?;
            let length = buffer.len().min((self.block_size - offset) as usize);
            let part = block.get(offset as usize..)?.get(..length)?;
            buffer.split_off_mut(..length)?.copy_from_slice(part);
            address = address.checked_add(length as u64)?;
        }
        Some(())
    }
}

/// Bytes that were read from an address.
pub(crate) struct CopiedMemory {
    pub(crate) start: u64,
    pub(crate) bytes: Vec<u8>,
}

impl Memory for CopiedMemory {
    fn read(&self, address: u64, buffer: &mut [u8]) -> Option<()> {
        let offset = usize::try_from(address.checked_sub(self.start)?).ok()?;
        buffer.copy_from_slice(self.bytes.get(offset..)?.get(..buffer.len())?);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_spans_blocks_and_prefers_those_that_are_known() {
        let source = CopiedMemory { start: 4, bytes: Vec::from_iter(4..16) };
        let memory = CachedMemory::with_blocks(&source, 4, [(8, vec![0; 4])]);
        assert_eq!(memory.array(6, 0), Some([6, 7, 0, 0, 0, 0, 12]));
        assert_eq!([3, 15, u64::MAX].map(|address| memory.u16(address, 0)), [None; 3]);
    }

    #[test]
    fn a_process_is_read_until_it_ends() {
        let mut child = std::process::Command::new("sleep").arg("60").spawn().unwrap();
        let memory = LiveMemory::open(child.id() as i32);
        assert!(memory.is_open() && !memory.is_gone());
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!(memory.is_gone());
    }
}
