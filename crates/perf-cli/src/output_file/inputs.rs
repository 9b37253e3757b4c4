//! Keeps a command from writing over what it reads, under whatever name.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::bail;

/// Refuses an `output`, which may be `-`, that is one of `inputs` or a part of one.
pub(crate) fn protect(inputs: &[PathBuf], output: &Path) -> anyhow::Result<()> {
    let (file, name) = if output == "-" {
        (Path::new("/dev/stdout"), "standard output".into())
    } else {
        (output, output.to_string_lossy())
    };
    if let Some(input) = inputs.iter().find(|input| would_alter(input, file)) {
        bail!(
            "writing {name} would alter {}, which this command reads; name another output",
            input.display()
        );
    }
    Ok(())
}

fn would_alter(input: &Path, output: &Path) -> bool {
    if !input.is_dir() {
        // A terminal, a socket or /dev/null can be both read and written with no harm.
        return input.is_file() && is_same(input, output);
    }
    // A new file with the name of a part would become one.
    let folder = output.parent().unwrap_or(output).join(".");
    let adds_part = is_named_as_part(output) && is_same(input, &folder);
    let files = fs::read_dir(input).into_iter().flatten().flatten().map(|entry| entry.path());
    adds_part || files.filter(|file| is_named_as_part(file)).any(|part| is_same(&part, output))
}

/// A folder recording consists of `data`, `data.0`, `data.1` and so on.
fn is_named_as_part(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    name == "data" || name.strip_prefix("data.").is_some_and(|number| number.parse::<u32>().is_ok())
}

fn is_same(one: &Path, other: &Path) -> bool {
    let identity = |path: &Path| path.metadata().map(|status| (status.dev(), status.ino()));
    matches!((identity(one), identity(other)), (Ok(one), Ok(other)) if one == other)
}
