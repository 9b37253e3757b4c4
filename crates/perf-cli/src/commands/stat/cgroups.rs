//! The control groups that `--for-each-cgroup` names.

use anyhow::{Context, ensure};
use perf_events::Cgroup;
use regex_lite::Regex;

/// Each word is a group's name, or else a regular expression that names begin with.
pub(super) fn matching(words: &[String]) -> anyhow::Result<Vec<String>> {
    let mut names = Vec::new();
    for word in words.iter().map(|word| word.trim()) {
        let is_pattern = word.contains(['{', '[', '(', '|', '*', '+', '?', '^', '$', '.']);
        if !is_pattern || Cgroup::open(word).is_ok() {
            names.push(word.to_owned());
            continue;
        }
        let pattern =
            Regex::new(word).with_context(|| format!("cannot read the pattern '{word}'"))?;
        let name_of = |(_, path): (u64, std::path::PathBuf)| match path.to_string_lossy().as_ref() {
            "/" => "/".to_owned(),
            name => name.trim_start_matches('/').to_owned(),
        };
        let mut found: Vec<_> = Cgroup::list()?.into_iter().map(name_of).collect();
        found.retain(|name| pattern.find(name).is_some_and(|part| part.start() == 0));
        ensure!(
            !found.is_empty(),
            "no cgroup matches '{word}'; name them as /proc/PID/cgroup does"
        );
        found.sort();
        names.extend(found);
    }
    let mut seen = std::collections::BTreeSet::new();
    names.retain(|name| seen.insert(name.clone()));
    Ok(names)
}
