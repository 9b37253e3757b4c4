//! Unpacks an archive, which may come from a stranger.

use std::fs::{self, File};
use std::io::{self, BufRead, Read};
use std::path::{Component, Path};

use super::folder::TemporaryFolder;
use super::{MARKER, VERSION};
use crate::Error;

const MAX_MEMBERS: usize = 100_000;

/// The folder with the members of the compressed file at `path`, or `None` if that is no archive.
pub(crate) fn unpack(path: &Path) -> Result<Option<TemporaryFolder>, Error> {
    let decoder = File::open(path).and_then(zstd::Decoder::new).map_err(Error::Unpack)?;
    let mut decoder = io::BufReader::new(decoder);
    // Damage here is told apart from a sound file that holds something else.
    decoder.fill_buf().map_err(Error::Unpack)?;
    let mut archive = tar::Archive::new(decoder);
    // Raw, because the reader would otherwise hold an extended name of any size in memory.
    let mut members = archive.entries().map_err(Error::Unpack)?.raw(true);
    let Some(Ok(marker)) = members.next() else { return Ok(None) };
    if *marker.path_bytes() != *MARKER.as_bytes() {
        return Ok(None);
    }
    let unpack_members = || {
        let mut version = Vec::new();
        marker.take(16).read_to_end(&mut version)?;
        if version != VERSION {
            return Err(refusal("a later perf-cli made it, so read it with that"));
        }
        let folder = TemporaryFolder::new()?;
        for (index, member) in members.enumerate() {
            if index == MAX_MEMBERS {
                return Err(refusal(format!("it holds more than {MAX_MEMBERS} files")));
            }
            unpack_member(member?, &folder)?;
        }
        Ok(folder)
    };
    let folder = unpack_members().map_err(Error::Unpack)?;
    check_end(archive.into_inner()).map_err(Error::Unpack)?;
    Ok(Some(folder))
}

/// Only padding may follow the last member. Reading that also checks the checksum.
fn check_end(rest: impl Read) -> io::Result<()> {
    let mut padding = Vec::new();
    rest.take(1 << 20).read_to_end(&mut padding)?;
    if padding.iter().any(|&byte| byte != 0) {
        return Err(refusal("it is several archives joined together; read each by itself"));
    }
    Ok(())
}

/// With plain files alone, there is no link that a later member could be written through.
fn unpack_member(
    mut member: tar::Entry<'_, impl Read>,
    folder: &TemporaryFolder,
) -> io::Result<()> {
    let name = member.path()?.into_owned();
    let stays_inside = name.components().all(|part| matches!(part, Component::Normal(_)));
    if !stays_inside || !member.header().entry_type().is_file() {
        return Err(refusal(format!("its member {name:?} is not a plain file inside the archive")));
    }
    let path = folder.as_ref().join(&name);
    if member.size() > folder.free_space()? {
        return Err(refusal(format!(
            "its member {name:?} needs {} MB, more than is free in {}; set TMPDIR to a larger folder",
            member.size().div_ceil(1 << 20),
            std::env::temp_dir().display()
        )));
    }
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    if io::copy(&mut member, &mut File::create_new(path)?)? < member.size() {
        return Err(refusal("it is cut short; copy it again"));
    }
    Ok(())
}

fn refusal(reason: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason.into())
}
