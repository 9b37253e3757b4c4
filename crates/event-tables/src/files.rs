//! Reads the files that tables come in.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::Error;

/// The largest published table has 10 MB.
pub(crate) const LARGEST_FILE: u64 = 64 << 20;

pub(crate) fn read_text(path: &Path) -> Result<String, Error> {
    let read = || {
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() || metadata.len() > LARGEST_FILE {
            return Err(io::Error::other("it is not a plain file of at most 64 MB"));
        }
        let mut bytes = Vec::new();
        File::open(path)?.read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    let bytes = read().map_err(|source| Error::Read { path: path.to_owned(), source })?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

pub(crate) fn parse_json<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, Error> {
    serde_json::from_str(text).map_err(|error| damaged(path, error))
}

pub(crate) fn damaged(path: &Path, problem: impl ToString) -> Error {
    Error::Damaged { path: path.to_owned(), problem: problem.to_string() }
}

/// What a folder holds, in order of name and without what is hidden.
pub(crate) fn entries(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let failure = |source| Error::Read { path: folder.to_owned(), source };
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).map_err(failure)? {
        let entry = entry.map_err(failure)?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

pub(crate) fn json_files(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut paths = entries(folder)?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    Ok(paths)
}

/// The cells of each line of a `mapfile.csv`. No cell has a comma in it.
pub(crate) fn index_rows(text: &str) -> impl Iterator<Item = Vec<&str>> {
    let lines = text.split(['\r', '\n']).filter(|line| !line.trim_start().starts_with('#'));
    lines.map(|line| line.split(',').map(|cell| cell.trim().trim_matches('"')).collect())
}

/// A decimal number, or a hexadecimal one after `0x`.
pub(crate) fn number(text: &str) -> Option<u64> {
    let text = text.trim();
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}
