//! `perf-cli config`.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Args;
use code_image::{Escape, escape_controls};
use perf_config::{Name, Setting};

use crate::config_files;
use crate::output_file::{ReadableBy, write_file};

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// Show every setting (the default)
    #[arg(short, long, conflicts_with = "settings")]
    list: bool,
    /// Use only /etc/perfconfig
    #[arg(long, conflicts_with = "user")]
    system: bool,
    /// Use only ~/.perfconfig
    #[arg(long)]
    user: bool,
    /// The settings to show or to change
    #[arg(value_name = "SECTION.NAME[=VALUE]", value_parser = request)]
    settings: Vec<Request>,
}

#[derive(Clone, Debug)]
struct Request {
    name: Name,
    new_value: Option<String>,
}

fn request(text: &str) -> anyhow::Result<Request> {
    let Some((name, value)) = text.split_once('=') else {
        return Ok(Request { name: text.parse()?, new_value: None });
    };
    ensure!(!value.is_empty(), "give a value after the =, or edit the file to remove a setting");
    Ok(Request { name: name.parse()?, new_value: Some(value.to_owned()) })
}

impl Flags {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        if self.settings.iter().any(|request| request.new_value.is_some()) {
            self.change()?;
        }
        let queries: Vec<_> =
            self.settings.iter().filter(|request| request.new_value.is_none()).collect();
        let shown = if self.settings.is_empty() {
            self.read()?
        } else if queries.is_empty() {
            return Ok(());
        } else {
            let all = self.read()?;
            let find = |query: &Request| all.iter().find(|setting| setting.name == query.name);
            queries.into_iter().filter_map(find).cloned().collect()
        };
        let mut out = io::stdout().lock();
        for setting in shown {
            let line = format!("{}={}", setting.name, setting.value);
            writeln!(out, "{}", escape_controls(&line, Escape::Rust, &['\t', '\n']))?;
        }
        Ok(())
    }

    fn read(&self) -> anyhow::Result<Vec<Setting>> {
        let paths = if self.system || self.user {
            vec![self.one_file()?]
        } else {
            config_files::in_effect()
        };
        let files: anyhow::Result<Vec<_>> =
            paths.iter().map(|path| config_files::read(path)).collect();
        Ok(config_files::merge(&files?))
    }

    fn change(&self) -> anyhow::Result<()> {
        let path = self.one_file()?;
        ensure!(
            !path.exists() || path.is_file(),
            "{} is not a file that can keep settings; add --user, or unset PERF_CONFIG",
            path.display()
        );
        let mut file = config_files::read(&path)?;
        for request in &self.settings {
            if let Some(value) = &request.new_value {
                file.set(&request.name, value);
            }
        }
        replace_keeping_access(&path, file.text())
    }

    fn one_file(&self) -> anyhow::Result<PathBuf> {
        if self.system {
            return Ok(config_files::SYSTEM_FILE.into());
        }
        let chosen = config_files::chosen_file().filter(|_| !self.user);
        chosen.or_else(config_files::user_file).context("this user has no home; set PERF_CONFIG")
    }
}

fn replace_keeping_access(path: &Path, text: &[u8]) -> anyhow::Result<()> {
    write_file(&std::path::absolute(path)?, ReadableBy::Anyone, &[], |mut file| {
        if let Ok(old) = fs::metadata(path) {
            // Only root can give a file away, and only root would otherwise take it from its owner.
            fchown(file, Some(old.uid()), Some(old.gid())).ok();
            file.set_permissions(old.permissions())?;
        }
        file.write_all(text).with_context(|| format!("cannot write {}", path.display()))
    })
}
