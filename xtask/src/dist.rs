//! `cargo xtask dist`: a Debian package, a tarball and a static program, each tried outside the
//! checkout.

mod trial;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use harness::{cargo, target_dir, workspace_dir};

use crate::{capture, execute};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Where each shell looks for a program's completions, below a prefix.
const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/perf-cli"),
    ("fish", "share/fish/vendor_completions.d/perf-cli.fish"),
    ("zsh", "share/zsh/vendor-completions/_perf-cli"),
];

const DESCRIPTION: &str = "\
Linux perf, rebuilt in Rust
 It records programs and shows their profiles, with perf's files, flags and text.";

pub(crate) fn run() -> Result<()> {
    let out = target_dir().join("dist");
    if out.exists() {
        fs::remove_dir_all(&out)?;
    }
    fs::create_dir_all(&out)?;
    // What is packed must be readable by all, whoever builds it.
    nix::sys::stat::umask(nix::sys::stat::Mode::from_bits_truncate(0o022));
    let name = format!("perf-cli-{VERSION}-{}-linux", std::env::consts::ARCH);
    let work = tempfile::tempdir_in(&out)?;

    eprintln!("== the static program");
    let static_program = out.join(format!("{name}-static"));
    build(&static_program, &["-C", "target-feature=+crt-static"])?;
    trial::static_program(&static_program)?;

    eprintln!("== the tarball");
    let prefix = work.path().join(&name);
    fill_prefix(&prefix)?;
    let tarball = out.join(format!("{name}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.args(["--owner=0", "--group=0", "--numeric-owner", "--sort=name", "-czf"]).arg(&tarball);
    execute(tar.arg("-C").arg(work.path()).arg(&name))?;
    trial::tarball(&tarball)?;

    eprintln!("== the Debian package");
    let package = debian_package(&prefix, work.path(), &out)?;
    trial::debian_package(&package)?;

    for path in [package, tarball, static_program] {
        println!("{} ({} MB)", path.display(), path.metadata()?.len() / 1_000_000);
    }
    Ok(())
}

/// `last_flags` are for the program's own crate alone, so the libraries are built only once.
fn build(to: &Path, last_flags: &[&str]) -> Result<()> {
    let words = "rustc --quiet --locked --release --package perf-cli --bin perf-cli --";
    execute(cargo().args(words.split(' ')).args(last_flags))?;
    // The symbols stay, so that a backtrace or a profile of it has names.
    let mut strip = Command::new("strip");
    execute(strip.args(["--strip-debug", "-o"]).arg(to).arg(target_dir().join("release/perf-cli")))
}

/// Lays out the files as they are installed below `/usr` or `/usr/local`.
fn fill_prefix(prefix: &Path) -> Result<()> {
    let (program, pages) = (prefix.join("bin/perf-cli"), prefix.join("share/man/man1"));
    fs::create_dir_all(prefix.join("bin"))?;
    build(&program, &[])?;
    execute(Command::new(&program).arg("man").arg(&pages))?;
    execute(Command::new("gzip").arg("-9nr").arg(&pages))?;
    for (shell, path) in COMPLETIONS {
        let path = prefix.join(path);
        fs::create_dir_all(path.parent().context("a file is in a folder")?)?;
        fs::write(path, capture(Command::new(&program).args(["completions", shell]))?)?;
    }
    let manual = prefix.join("share/doc/perf-cli");
    fs::create_dir_all(&manual)?;
    let files = ["README.md", "CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT", "docs"];
    execute(Command::new("cp").current_dir(workspace_dir()).arg("-rL").args(files).arg(manual))?;
    execute(Command::new("chmod").args(["-R", "u+w,go-w,a+rX"]).arg(prefix))
}

/// Moves `prefix` into a package, whose path it gives.
fn debian_package(prefix: &Path, work: &Path, out: &Path) -> Result<PathBuf> {
    let root = work.join("root");
    fs::create_dir_all(root.join("DEBIAN"))?;
    fs::rename(prefix, root.join("usr"))?;

    // dpkg-shlibdeps wants to be in a source package, though it reads nothing of it.
    fs::create_dir(work.join("debian"))?;
    fs::write(work.join("debian/control"), "")?;
    let program = root.join("usr/bin/perf-cli");
    let found = capture(Command::new("dpkg-shlibdeps").current_dir(work).arg("-O").arg(program))?;
    let libraries = found.trim().strip_prefix("shlibs:Depends=").context(found.clone())?;
    let architecture = capture(Command::new("dpkg").arg("--print-architecture"))?;
    let architecture = architecture.trim();
    let usage = capture(Command::new("du").arg("-sk").arg(root.join("usr")))?;
    let kilobytes = usage.split_whitespace().next().unwrap_or("0");
    // Debian's own tools take the packager's name from here.
    let maintainer = std::env::var("DEBEMAIL").unwrap_or_else(|_| "the perf-cli project".into());
    let control = format!(
        "Package: perf-cli\n\
         Version: {VERSION}\n\
         Architecture: {architecture}\n\
         Maintainer: {maintainer}\n\
         Installed-Size: {kilobytes}\n\
         Depends: {libraries}\n\
         Suggests: binutils, python3\n\
         Section: devel\n\
         Priority: optional\n\
         Description: {DESCRIPTION}\n"
    );
    fs::write(root.join("DEBIAN/control"), control)?;

    let package = out.join(format!("perf-cli_{VERSION}_{architecture}.deb"));
    let mut build = Command::new("dpkg-deb");
    capture(build.args(["--root-owner-group", "-Zgzip", "--build"]).arg(root).arg(&package))?;
    Ok(package)
}
