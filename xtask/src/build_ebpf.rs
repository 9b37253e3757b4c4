//! `cargo xtask build-ebpf`: the built-in eBPF programs and the samples, or the user's own.

use std::fs;
use std::path::{self, PathBuf};

use anyhow::{Context, Result, ensure};
use harness::ebpf::{self, Options};
use harness::{target_dir, workspace_dir};

const BUILD_ID_BYTES: usize = 20;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// C files to compile, instead of the built-in programs and the samples
    #[arg(value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// Build for the kernel with this build ID, instead of the running one
    #[arg(long, value_name = "HEX")]
    build_id: Option<String>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    macros: Vec<String>,
    /// Where to put the objects [default: target/ebpf]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub(crate) fn run(flags: &Flags) -> Result<()> {
    let options = Options {
        build_id: flags.build_id.as_deref().map(parse_build_id).transpose()?,
        flags: flags.macros.iter().map(|definition| format!("-D{definition}")).collect(),
    };
    let folder = flags.output.clone().unwrap_or_else(|| target_dir().join("ebpf"));
    fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;

    let mut sources = flags.sources.iter().map(path::absolute).collect::<Result<Vec<_>, _>>()?;
    if sources.is_empty() {
        for source in ebpf::BUILT_IN {
            for object in ebpf::compile_built_in(source)? {
                println!("{}", object.display());
            }
        }
        sources = samples()?;
    }
    for source in sources {
        println!("{}", ebpf::compile(source, &folder, &options)?.display());
    }
    Ok(())
}

fn samples() -> Result<Vec<PathBuf>> {
    let mut samples = Vec::new();
    for entry in fs::read_dir(workspace_dir().join(ebpf::SAMPLES))? {
        samples.push(path::Path::new(ebpf::SAMPLES).join(entry?.file_name()));
    }
    samples.retain(|path| path.extension().is_some_and(|extension| extension == "c"));
    samples.sort();
    Ok(samples)
}

fn parse_build_id(text: &str) -> Result<Vec<u8>> {
    let hex = text.trim();
    ensure!(
        hex.len() == 2 * BUILD_ID_BYTES && hex.bytes().all(|digit| digit.is_ascii_hexdigit()),
        "the build ID '{hex}' is not {} hexadecimal digits",
        2 * BUILD_ID_BYTES
    );
    (0..hex.len()).step_by(2).map(|at| Ok(u8::from_str_radix(&hex[at..at + 2], 16)?)).collect()
}
