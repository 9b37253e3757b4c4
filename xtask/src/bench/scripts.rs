//! Running Python scripts. perf embeds its Python, and ours is the system's.

use std::ffi::OsString;
use std::path::Path;

use harness::{Need, Peer, workspace_dir};

use super::rows::{CHAINS, Output, Row, TRACEPOINTS, row};

pub(super) const NEEDS: &[Need] =
    &[Need::Python, Need::Peer(Peer::Perf6), Need::Runtime(Peer::PYTHON_OF_PERF7)];

pub(super) const ROWS: &[Row] = &[
    Row {
        script: Some(|| Peer::Perf6.shipped_script("stackcollapse.py")),
        ..row("script-stacks", &CHAINS, "script --no-inline", Output::Folded)
    },
    Row {
        script: Some(|| workspace_dir().join("tests/workloads/scripts/sum_calls.py")),
        ..row("script-calls", &TRACEPOINTS, "script", Output::Lines(|ours, theirs| ours == theirs))
    },
];

/// Gives us the very Python that perf 6.1 embeds, and perf 7.3 the library that it lacks.
pub(super) fn environment(program: &Path) -> Vec<(&'static str, OsString)> {
    let peer = Peer::ALL.into_iter().find(|peer| peer.find() == Some(program));
    match peer {
        Some(peer) => Vec::from_iter(peer.python_home().map(|home| ("PYTHONHOME", home.into()))),
        None => vec![("PATH", "/usr/bin:/bin".into())],
    }
}
