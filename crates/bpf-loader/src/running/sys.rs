//! The commands of `bpf(2)` that find objects by their IDs. aya's listing gives no addresses.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::{io, mem, ptr};

use aya_obj::generated::{
    BPF_F_RDONLY, bpf_attr, bpf_btf_info, bpf_cmd, bpf_func_info, bpf_map_info, bpf_map_type,
    bpf_prog_info,
};

use crate::sys::exchange;

/// `struct bpf_prog_info`, with its arrays. All but `map_ids` have an entry for each function.
pub(super) struct ProgramInfo {
    pub(super) name: String,
    pub(super) tag: [u8; 8],
    pub(super) btf_id: u32,
    pub(super) map_ids: Vec<u32>,
    pub(super) tags: Vec<[u8; 8]>,
    pub(super) addresses: Vec<u64>,
    pub(super) sizes: Vec<u32>,
    pub(super) functions: Vec<bpf_func_info>,
}

/// An array of one element that has a type, which is how a section of global data is loaded.
pub(super) struct DataMap {
    fd: OwnedFd,
    size: u32,
    pub(super) btf_id: u32,
    pub(super) value_type_id: u32,
}

pub(super) fn next_program_id(after: u32) -> io::Result<u32> {
    let mut attr = attr_with_id(after, 0);
    // SAFETY: the command takes no pointer, and answers in this member, which is an integer.
    unsafe {
        exchange(bpf_cmd::BPF_PROG_GET_NEXT_ID as u32, &mut attr)?;
        Ok(attr.__bindgen_anon_6.next_id)
    }
}

pub(super) fn open_program(id: u32) -> io::Result<OwnedFd> {
    open(bpf_cmd::BPF_PROG_GET_FD_BY_ID, id, 0)
}

pub(super) fn program_info(program: &OwnedFd) -> io::Result<ProgramInfo> {
    // SAFETY: the descriptor is a program's, and with no pointers set only counts come back.
    let counts: bpf_prog_info = unsafe { info(program, |_| ()) }?;
    let name = counts.name.iter().take_while(|&&letter| letter != 0);
    let mut found = ProgramInfo {
        name: name.map(|letter| char::from(letter.to_ne_bytes()[0])).collect(),
        tag: counts.tag,
        btf_id: counts.btf_id,
        map_ids: vec![0; counts.nr_map_ids as usize],
        tags: vec![[0; 8]; counts.nr_prog_tags as usize],
        addresses: vec![0; counts.nr_jited_ksyms as usize],
        sizes: vec![0; counts.nr_jited_func_lens as usize],
        functions: vec![bpf_func_info { insn_off: 0, type_id: 0 }; counts.nr_func_info as usize],
    };
    let point_at_arrays = |info: &mut bpf_prog_info| {
        (info.map_ids, info.nr_map_ids) = array(&mut found.map_ids);
        (info.prog_tags, info.nr_prog_tags) = array(&mut found.tags);
        (info.jited_ksyms, info.nr_jited_ksyms) = array(&mut found.addresses);
        (info.jited_func_lens, info.nr_jited_func_lens) = array(&mut found.sizes);
        (info.func_info, info.nr_func_info) = array(&mut found.functions);
        info.func_info_rec_size = size_of::<bpf_func_info>() as u32;
    };
    // SAFETY: each pointer is to a live array of the kernel's element type, beside its length.
    unsafe { info(program, point_at_arrays) }?;
    Ok(found)
}

pub(super) fn btf(id: u32) -> io::Result<Vec<u8>> {
    let btf = open(bpf_cmd::BPF_BTF_GET_FD_BY_ID, id, 0)?;
    // SAFETY: the descriptor is of BTF, and with no pointers set only sizes come back.
    let sizes: bpf_btf_info = unsafe { info(&btf, |_| ()) }?;
    let mut bytes = vec![0; sizes.btf_size as usize];
    // SAFETY: the one pointer is to live bytes, beside their number.
    unsafe { info(&btf, |info: &mut bpf_btf_info| (info.btf, info.btf_size) = array(&mut bytes)) }?;
    Ok(bytes)
}

impl DataMap {
    /// Gives nothing for any other kind of map.
    pub(super) fn open(id: u32) -> io::Result<Option<Self>> {
        let fd = open(bpf_cmd::BPF_MAP_GET_FD_BY_ID, id, BPF_F_RDONLY)?;
        // SAFETY: the descriptor is a map's, and no pointer is set.
        let map: bpf_map_info = unsafe { info(&fd, |_| ()) }?;
        let is_array = map.type_ == bpf_map_type::BPF_MAP_TYPE_ARRAY as u32;
        Ok((is_array && map.max_entries == 1 && map.btf_id != 0).then_some(Self {
            fd,
            size: map.value_size,
            btf_id: map.btf_id,
            value_type_id: map.btf_value_type_id,
        }))
    }

    pub(super) fn contents(&self) -> io::Result<Vec<u8>> {
        let (mut key, mut value) = ([0u32], vec![0; self.size as usize]);
        let mut attr = empty_attr();
        attr.__bindgen_anon_2.map_fd = self.fd.as_raw_fd() as u32;
        attr.__bindgen_anon_2.key = array(&mut key).0;
        attr.__bindgen_anon_2.__bindgen_anon_1.value = array(&mut value).0;
        // SAFETY: an array's key has 4 bytes, and `value` has the size that the kernel stated.
        unsafe { exchange(bpf_cmd::BPF_MAP_LOOKUP_ELEM as u32, &mut attr) }?;
        Ok(value)
    }
}

/// `command` is one of the `*_GET_FD_BY_ID`.
fn open(command: bpf_cmd, id: u32, flags: u32) -> io::Result<OwnedFd> {
    // SAFETY: these commands take no pointer, and give a new descriptor that nothing else owns.
    unsafe {
        exchange(command as u32, &mut attr_with_id(id, flags)).map(|fd| OwnedFd::from_raw_fd(fd))
    }
}

/// # Safety
///
/// `T` is the `bpf_*_info` of the descriptor's kind, and each pointer that `prepare` sets is
/// valid for writing as many elements as it states.
unsafe fn info<T>(object: &OwnedFd, prepare: impl FnOnce(&mut T)) -> io::Result<T> {
    // SAFETY: these structures hold only integers.
    let mut info: T = unsafe { mem::zeroed() };
    prepare(&mut info);
    let mut attr = empty_attr();
    attr.info.bpf_fd = object.as_raw_fd() as u32;
    attr.info.info_len = size_of::<T>() as u32;
    attr.info.info = ptr::from_mut(&mut info).expose_provenance() as u64;
    // SAFETY: the kernel writes at most `info_len` bytes there, and the caller answers for the rest.
    unsafe { exchange(bpf_cmd::BPF_OBJ_GET_INFO_BY_FD as u32, &mut attr) }?;
    Ok(info)
}

fn array<T>(items: &mut [T]) -> (u64, u32) {
    (items.as_mut_ptr().expose_provenance() as u64, items.len() as u32)
}

fn attr_with_id(id: u32, flags: u32) -> bpf_attr {
    let mut attr = empty_attr();
    attr.__bindgen_anon_6.__bindgen_anon_1.start_id = id;
    attr.__bindgen_anon_6.open_flags = flags;
    attr
}

fn empty_attr() -> bpf_attr {
    // SAFETY: the union holds only integers.
    unsafe { mem::zeroed() }
}
