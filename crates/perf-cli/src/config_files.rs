//! Finds and reads the configuration files.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::Context;
use perf_config::{ConfigFile, Setting};

pub(crate) const SYSTEM_FILE: &str = "/etc/perfconfig";

/// `None` for a user without a home.
pub(crate) fn user_file() -> Option<PathBuf> {
    Some(env::home_dir()?.join(".perfconfig"))
}

/// The file that takes the place of both others.
pub(crate) fn chosen_file() -> Option<PathBuf> {
    env::var_os("PERF_CONFIG").filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The files that count, of which the later ones win.
pub(crate) fn in_effect() -> Vec<PathBuf> {
    if let Some(chosen) = chosen_file() {
        return vec![chosen];
    }
    let is_wanted = |variable| env::var_os(variable).is_none_or(|off| off.is_empty() || off == "0");
    let system = is_wanted("PERF_CONFIG_NOSYSTEM").then(|| SYSTEM_FILE.into());
    let user = user_file().filter(|path| is_wanted("PERF_CONFIG_NOGLOBAL") && is_trusted(path));
    system.into_iter().chain(user).collect()
}

/// Settings name programs to run, and under sudo the home may be another user's.
fn is_trusted(path: &Path) -> bool {
    let owners = [0, nix::unistd::geteuid().as_raw()];
    let is_foreign = path.metadata().is_ok_and(|status| !owners.contains(&status.uid()));
    if is_foreign {
        log::warn!(
            "{} belongs to another user, so it is not used; set PERF_CONFIG to it to use it",
            path.display()
        );
    }
    !is_foreign
}

/// A file that does not exist is an empty one.
pub(crate) fn read(path: &Path) -> anyhow::Result<ConfigFile> {
    let file = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => ConfigFile::default(),
        text => ConfigFile::parse(text.with_context(|| format!("cannot read {}", path.display()))?),
    };
    if let Some(line) = file.bad_lines().first() {
        log::warn!(
            "line {line} of {} is left out; write `[section]`, and under it `name = value`",
            path.display()
        );
    }
    Ok(file)
}

/// The last value of each setting, in the place of its first.
pub(crate) fn merge(files: &[ConfigFile]) -> Vec<Setting> {
    let mut merged: Vec<Setting> = Vec::new();
    for setting in files.iter().flat_map(ConfigFile::settings) {
        match merged.iter_mut().find(|earlier| earlier.name == setting.name) {
            Some(earlier) => earlier.clone_from(setting),
            None => merged.push(setting.clone()),
        }
    }
    merged
}

/// The settings for a command, which a file that cannot be read does not stop.
pub(crate) fn settings() -> Vec<Setting> {
    let readable = |path: &PathBuf| match read(path) {
        Ok(file) => Some(file),
        // Under `sudo -u` the home can still be that of a user whose files are closed to us.
        Err(_) if chosen_file().is_none() && path.try_exists().is_err() => None,
        Err(error) => {
            log::warn!("{}, so its settings are not used", crate::causes::describe(&error));
            None
        }
    };
    merge(&in_effect().iter().filter_map(readable).collect::<Vec<_>>())
}
