//! The commands for maps.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};

use super::{address, address_mut, bpf, create, exchange, number, short_name};
use crate::MapInfo;
use crate::map::MapPlan;

const MAP_CREATE: u32 = 0;
const MAP_LOOKUP_ELEM: u32 = 1;
const MAP_UPDATE_ELEM: u32 = 2;
const MAP_DELETE_ELEM: u32 = 3;
const MAP_GET_NEXT_KEY: u32 = 4;
const MAP_LOOKUP_AND_DELETE_ELEM: u32 = 21;
const MAP_FREEZE: u32 = 22;
const MAP_LOOKUP_BATCH: u32 = 24;
const MAP_LOOKUP_AND_DELETE_BATCH: u32 = 25;
const MAP_UPDATE_BATCH: u32 = 26;

pub(crate) fn create_map(
    plan: &MapPlan,
    inner: Option<BorrowedFd<'_>>,
    btf: Option<BorrowedFd<'_>>,
) -> io::Result<OwnedFd> {
    #[repr(C)]
    struct Attribute([u32; 7], [u8; 16], [u32; 5], u64);
    let MapPlan { info, flags, extra, numa_node, .. } = plan;
    let (key_type, value_type) = if btf.is_some() { plan.types } else { (0, 0) };
    let MapInfo { kind, key_size, value_size, max_entries, .. } = *info;
    let attribute = Attribute(
        [kind.0, key_size, value_size, max_entries, *flags, number(inner), *numa_node],
        short_name(&info.name),
        [0, number(btf), key_type, value_type, 0],
        *extra,
    );
    // SAFETY: the attribute holds no address.
    unsafe { create(MAP_CREATE, attribute) }
}

pub(crate) fn freeze(map: BorrowedFd<'_>) -> io::Result<()> {
    // SAFETY: the attribute holds no address.
    unsafe { bpf(MAP_FREEZE, map.as_raw_fd()).map(drop) }
}

/// A map, with the numbers of bytes that the kernel copies for its keys and values.
#[derive(Debug)]
pub(crate) struct MapHandle {
    pub(crate) fd: OwnedFd,
    key_size: usize,
    value_size: usize,
}

/// Keys one after the other, and their values likewise.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) count: usize,
    pub(crate) keys: Vec<u8>,
    pub(crate) values: Vec<u8>,
}

#[repr(C)]
#[derive(Default)]
struct BatchAttribute {
    in_batch: u64,
    out_batch: u64,
    keys: u64,
    values: u64,
    count: u32,
    map_fd: RawFd,
}

impl MapHandle {
    /// `info` is the kernel's for `fd`, and `cpus` is the number of possible CPUs.
    pub(crate) fn new(fd: OwnedFd, info: &MapInfo, cpus: usize) -> Self {
        let value_size = match info.value_size as usize {
            size if info.kind.is_per_cpu() => size.next_multiple_of(8) * cpus,
            size => size,
        };
        Self { fd, key_size: info.key_size as usize, value_size }
    }

    pub(crate) fn value_size(&self) -> usize {
        self.value_size
    }

    pub(crate) fn lookup(&self, key: &[u8]) -> io::Result<Option<Vec<u8>>> {
        self.read_value(MAP_LOOKUP_ELEM, key)
    }

    /// Looks up and deletes in one step. A queue or stack has an empty key.
    pub(crate) fn take(&self, key: &[u8]) -> io::Result<Option<Vec<u8>>> {
        self.read_value(MAP_LOOKUP_AND_DELETE_ELEM, key)
    }

    fn read_value(&self, command: u32, key: &[u8]) -> io::Result<Option<Vec<u8>>> {
        let mut value = vec![0; self.value_size];
        // SAFETY: both commands write one value.
        let found = unsafe { self.element(command, Some(key), address_mut(&mut value)) }?;
        Ok(found.then_some(value))
    }

    pub(crate) fn update(&self, key: &[u8], value: &[u8]) -> io::Result<()> {
        if value.len() != self.value_size {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        // SAFETY: the kernel reads one value.
        let found = unsafe { self.element(MAP_UPDATE_ELEM, Some(key), address(value)) }?;
        if found { Ok(()) } else { Err(io::ErrorKind::NotFound.into()) }
    }

    pub(crate) fn delete(&self, key: &[u8]) -> io::Result<bool> {
        // SAFETY: the command takes no value.
        unsafe { self.element(MAP_DELETE_ELEM, Some(key), 0) }
    }

    pub(crate) fn next_key(&self, key: Option<&[u8]>) -> io::Result<Option<Vec<u8>>> {
        let mut next = vec![0; self.key_size];
        // SAFETY: the kernel writes one key.
        let found = unsafe { self.element(MAP_GET_NEXT_KEY, key, address_mut(&mut next)) }?;
        Ok(found.then_some(next))
    }

    /// Whether the element exists.
    ///
    /// # Safety
    /// `other` must be valid for what `command` does with it.
    unsafe fn element(&self, command: u32, key: Option<&[u8]>, other: u64) -> io::Result<bool> {
        #[repr(C)]
        struct Attribute([RawFd; 2], [u64; 2]);
        if key.is_some_and(|key| key.len() != self.key_size) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let attribute = Attribute([self.fd.as_raw_fd(), 0], [key.map_or(0, address), other]);
        // SAFETY: the key is null or of the length that the kernel reads.
        match unsafe { bpf(command, attribute) } {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            result => result.map(|_| true),
        }
    }

    /// Adds every entry to `all`, many in each call, and deletes them if asked.
    pub(crate) fn read_all(&self, deletes: bool, all: &mut Batch) -> io::Result<()> {
        const BYTES_PER_CALL: usize = 256 << 10;
        let command = if deletes { MAP_LOOKUP_AND_DELETE_BATCH } else { MAP_LOOKUP_BATCH };
        let mut room = BYTES_PER_CALL.div_ceil(1 + self.key_size + self.value_size);
        // Where the kernel has got to: a key, or for a hash table the number of a bucket.
        let mut position = vec![0; self.key_size.max(4)];
        let mut has_started = false;
        loop {
            all.keys.resize((all.count + room) * self.key_size, 0);
            all.values.resize((all.count + room) * self.value_size, 0);
            let out_batch = address_mut(&mut position);
            let mut attribute = BatchAttribute {
                in_batch: if has_started { out_batch } else { 0 },
                out_batch,
                keys: address_mut(&mut all.keys[all.count * self.key_size..]),
                values: address_mut(&mut all.values[all.count * self.value_size..]),
                count: room as u32,
                map_fd: self.fd.as_raw_fd(),
            };
            // SAFETY: there is room for `count` keys and values, and for a position.
            let result = unsafe { exchange(command, &mut attribute) };
            match result.as_ref().map_err(io::Error::raw_os_error) {
                // A bucket is read whole.
                Err(Some(libc::ENOSPC)) => room *= 2,
                Ok(_) | Err(Some(libc::ENOENT)) => {
                    all.count += attribute.count as usize;
                    has_started = true;
                    if result.is_err() {
                        return Ok(());
                    }
                }
                Err(_) => return result.map(drop),
            }
        }
    }

    pub(crate) fn update_all(&self, batch: &Batch) -> io::Result<()> {
        let lengths = [self.key_size, self.value_size].map(|size| size * batch.count);
        if lengths != [batch.keys.len(), batch.values.len()] {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let attribute = BatchAttribute {
            keys: address(&batch.keys),
            values: address(&batch.values),
            count: u32::try_from(batch.count).map_err(|_| io::ErrorKind::InvalidInput)?,
            map_fd: self.fd.as_raw_fd(),
            ..BatchAttribute::default()
        };
        // SAFETY: the kernel reads `count` keys and values, which are there.
        unsafe { bpf(MAP_UPDATE_BATCH, attribute).map(drop) }
    }
}
