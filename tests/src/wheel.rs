//! The Python package, built and installed as its users do.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::workspace::without_package_variables;
use crate::{Profile, Runtime, target_dir, workspace_dir};

/// Has pip build an up-to-date wheel, in the workspace's `target`. It needs [`Runtime::Notebook`].
pub fn build_wheel(profile: Profile) -> PathBuf {
    let profile = match profile {
        Profile::Dev => "dev",
        Profile::Release => "release",
    };
    let folder = target_dir().join("wheels").join(profile);
    _ = fs::remove_dir_all(&folder);
    // pip looks for maturin there.
    let tools = Runtime::Notebook.prefix().join("bin");
    let path = format!("{}:{}", env::var("PATH").unwrap_or_default(), tools.display());

    let mut pip = pip();
    pip.args(["wheel", "--no-index", "--no-build-isolation", "--wheel-dir"]).arg(&folder);
    pip.arg(workspace_dir().join("crates/perf-python")).env("PATH", path);
    // Compressing the debug information would take longer than building.
    pip.env("MATURIN_PEP517_ARGS", format!("--locked --strip --profile {profile}"));
    run(without_package_variables(&mut pip));
    let wheel = fs::read_dir(&folder).ok().and_then(|mut files| files.next()?.ok());
    wheel.expect("pip wrote no wheel").path()
}

/// Makes `folder` a new virtual environment of `python` that has the wheel, and gives its Python.
/// It also sees the libraries that `python` has.
pub fn install_wheel(wheel: &Path, python: &Path, folder: &Path) -> PathBuf {
    let create = ["-m", "venv", "--without-pip", "--system-site-packages"];
    run(Command::new(python).args(create).arg(folder));
    let python = folder.join("bin/python");
    run(pip().arg("--python").arg(&python).args(["install", "--no-index"]).arg(wheel));
    python
}

fn pip() -> Command {
    let mut pip = Command::new(Runtime::Notebook.program());
    pip.args(["-m", "pip", "--disable-pip-version-check", "--no-cache-dir"]);
    pip
}

fn run(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let said = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&said));
}
