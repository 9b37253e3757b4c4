//! `cargo xtask installs`: each way of getting the program or a library, outside the checkout.

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use harness::{HOT_CHAIN, Scratch, cargo, ebpf, target_dir, workload, workspace_dir};

use crate::toolchain::oldest_rustc;
use crate::{capture, execute};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The one crate that is not released as such. The end-to-end tests install it.
const WHEEL: &str = "perf-python";

pub(crate) fn run() -> Result<()> {
    let (scratch, rustc) = (Scratch::new(), oldest_rustc()?);
    let builder = Builder::new(&scratch, rustc)?;

    eprintln!("== cargo install --git, of the last commit");
    let url = format!("file://{}", workspace_dir().display());
    // Cargo takes the files of a git checkout never to change, and would reuse any earlier build.
    execute(
        cargo().args(["clean", "--quiet", "--workspace", "--target-dir"]).arg(&builder.products),
    )?;
    let install = ["install", "--locked", "--debug", "--root=.", "perf-cli", "--git", &url];
    execute(builder.cargo(".").args(install))?;
    do_the_main_job(&scratch, &scratch.path("bin/perf-cli"))?;

    eprintln!("== a build from the packages");
    execute(builder.cargo(&format!("perf-cli-{VERSION}")).arg("build"))?;
    do_the_main_job(&scratch, &builder.products.join("debug/perf-cli"))?;

    eprintln!("== projects that depend on one library");
    let object = workspace_dir().join("examples/ebpf/stdout_tracepoint.c");
    let object = ebpf::compile(object, &scratch.path("."), &ebpf::Options::default())?;
    for (library, example, input, expected) in [
        ("perfdata-format", "samples", scratch.path("perf.data"), "samples of"),
        ("bpf-loader", "programs", object, "attaches to"),
    ] {
        let printed = builder.run_dependent(library, example, &input)?;
        ensure!(printed.contains(expected), "the user of {library} printed: {printed}");
        print!("{printed}");
    }

    println!("every way of installing works");
    Ok(())
}

pub(crate) fn do_the_main_job(scratch: &Scratch, program: &Path) -> Result<()> {
    let run = |words: &str| scratch.command(program).words(words);
    run("record -g -o perf.data --").arg(workload("hot.c")).succeeds();
    for view in ["script", "report --stdio", "flamegraph -i perf.data -o -"] {
        let outcome = run(view).run();
        ensure!(outcome.status.success() && outcome.stdout.contains(HOT_CHAIN[0]), "{outcome}");
    }
    Ok(())
}

/// Builds with the oldest Rust, without clang, and with the unpacked packages as the published ones.
struct Builder<'s> {
    scratch: &'s Scratch,
    rustc: PathBuf,
    products: PathBuf,
}

impl<'s> Builder<'s> {
    fn new(scratch: &'s Scratch, rustc: PathBuf) -> Result<Self> {
        let products = target_dir().join("installs");
        let mut package = cargo();
        package.args(["package", "--quiet", "--workspace", "--no-verify", "--allow-dirty"]);
        package.args(["--exclude=xtask", "--exclude=perf-cli-tests", "--exclude=stack-has"]);
        package.args(["--exclude", WHEEL]);
        execute(package.arg("--target-dir").arg(&products))?;

        let mut config = "[patch.crates-io]\n".to_owned();
        for entry in fs::read_dir(workspace_dir().join("crates"))? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if name == WHEEL {
                continue;
            }
            let folder = format!("{name}-{VERSION}");
            let archive = products.join(format!("package/{folder}.crate"));
            scratch.command("tar").words("-xf").arg(archive).succeeds();
            for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
                ensure!(scratch.path(&folder).join(file).is_file(), "{name} lacks {file}");
            }
            if name != "perf-cli" {
                writeln!(config, "{name} = {{ path = \"{folder}\" }}")?;
            }
        }
        fs::create_dir(scratch.path(".cargo"))?;
        scratch.write(".cargo/config.toml", config);
        fs::create_dir(scratch.path("no-clang"))?;
        symlink("/bin/false", scratch.path("no-clang/clang"))?;
        Ok(Self { scratch, rustc, products })
    }

    fn cargo(&self, folder: &str) -> Command {
        let (first, others) = (self.scratch.path("no-clang"), std::env::var("PATH"));
        let mut cargo = cargo();
        cargo.current_dir(self.scratch.path(folder)).env("RUSTC", &self.rustc);
        cargo.env("PATH", format!("{}:{}", first.display(), others.unwrap_or_default()));
        cargo.env("CARGO_TARGET_DIR", &self.products).env("CARGO_PROFILE_DEV_DEBUG", "false");
        cargo.arg("--quiet");
        cargo
    }

    /// The new project's program is one of the library's examples.
    fn run_dependent(&self, library: &str, example: &str, input: &Path) -> Result<String> {
        let folder = format!("uses-{library}");
        execute(self.cargo(".").args(["new", "--vcs=none", &folder]))?;
        let manifest = self.scratch.read(&format!("{folder}/Cargo.toml"));
        let dependency = format!("{library} = \"{VERSION}\"\n");
        self.scratch.write(&format!("{folder}/Cargo.toml"), [manifest, dependency.into()].concat());
        let example = self.scratch.read(&format!("{library}-{VERSION}/examples/{example}.rs"));
        self.scratch.write(&format!("{folder}/src/main.rs"), example);
        capture(self.cargo(&folder).args(["run", "--"]).arg(input))
    }
}
