//! What the name given with `-o` allows.

use std::io::{self, IsTerminal};
use std::path::Path;

pub(super) fn is_compressed(output: &Path) -> bool {
    output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

pub(super) fn check_takes_binary(output: &Path) -> anyhow::Result<()> {
    anyhow::ensure!(
        output != "-" || !io::stdout().is_terminal(),
        "this format is binary, and would garble the terminal; name a file with -o"
    );
    Ok(())
}
