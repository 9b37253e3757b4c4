//! `perf-cli bpf inspect`.

use std::io::{self, Write};
use std::path::PathBuf;

use bpf_loader::Object;
use clap::Args;
use perf_session::printable;
use serde_json::json;

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// The compiled object
    file: PathBuf,
    /// Write JSON
    #[arg(short, long)]
    json: bool,
}

impl Flags {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        let Self { file, json } = self;
        let (object, mut out) = (Object::open(file)?, io::stdout().lock());
        if json {
            return Ok(writeln!(out, "{}", crate::json::text(&as_json(&object)))?);
        }
        for line in as_lines(&object) {
            out.write_all(&[&*printable(line.as_bytes()), b"\n"].concat())?;
        }
        Ok(())
    }
}

fn as_lines(object: &Object) -> Vec<String> {
    let or_none = |value: Option<String>| value.unwrap_or_else(|| "none".to_owned());
    let mut lines = vec![
        format!("license: {}", object.license().unwrap_or("none")),
        format!("kernel version: {}", or_none(kernel_version(object))),
        format!("kernel build ID: {}", or_none(build_id(object))),
        "programs:".to_owned(),
    ];
    for program in object.programs() {
        let (name, place, section) = (&program.name, &program.attach_point, &program.section);
        lines.push(format!(
            "  {name}: {place} (section {section}, {} instructions)",
            program.instructions
        ));
    }
    lines.push("maps:".to_owned());
    for map in object.maps() {
        let (name, kind, key, value) = (&map.name, &map.kind, map.key_size, map.value_size);
        lines.push(format!(
            "  {name}: {kind}, key {key} bytes, value {value} bytes, {} entries",
            map.max_entries
        ));
    }
    lines.push("metadata:".to_owned());
    lines.extend(object.metadata().iter().map(|(key, value)| format!("  {key} = {value}")));
    lines
}

fn as_json(object: &Object) -> serde_json::Value {
    let programs = object.programs().iter().map(|program| {
        json!({
            "name": program.name,
            "section": program.section,
            "attach_point": program.attach_point.to_string(),
            "instructions": program.instructions,
        })
    });
    let maps = object.maps().iter().map(|map| {
        json!({
            "name": map.name,
            "type": map.kind.to_string(),
            "key_size": map.key_size,
            "value_size": map.value_size,
            "max_entries": map.max_entries,
        })
    });
    let metadata = object.metadata().iter().map(|(key, value)| (key.clone(), json!(value)));
    json!({
        "license": object.license(),
        "kernel_version": kernel_version(object),
        "build_id": build_id(object),
        "programs": programs.collect::<Vec<_>>(),
        "maps": maps.collect::<Vec<_>>(),
        "metadata": metadata.collect::<serde_json::Map<_, _>>(),
    })
}

fn kernel_version(object: &Object) -> Option<String> {
    let [_, major, minor, patch] = object.kernel_version()?.to_be_bytes();
    Some(format!("{major}.{minor}.{patch}"))
}

fn build_id(object: &Object) -> Option<String> {
    Some(object.build_id()?.iter().map(|byte| format!("{byte:02x}")).collect())
}
