//! A Rust method has the same names under both manglings.

use harness::{Need, Scratch, compile, needs};

/// With the number of calls that `methods.rs` makes.
const NAMES: [(&str, u64); 15] = [
    ("<methods::Json as methods::Show>::show", 1),
    ("methods::Json::show", 1),
    ("<u32 as methods::Show>::show", 2),
    ("methods::elsewhere::<impl methods::Show for u32>::show", 2),
    ("u32::show", 2),
    ("<methods::List<T> as methods::Show>::show", 6),
    ("<methods::List as methods::Show>::show", 6),
    ("methods::Show::by_default", 4),
    ("<methods::Json>::parse", 5),
    ("methods::Json::parse", 5),
    ("methods::List<T>::push", 7),
    ("<methods::List<T>>::push", 7),
    ("methods::List::push", 7),
    ("<T as methods::Blanket>::covers", 8),
    ("methods::elsewhere::show", 9),
];

#[test]
fn each_name_catches_the_same_calls() {
    needs!(Need::FullRun, Need::Tracepoints);
    for mangling in ["", "-Csymbol-mangling-version=v0"] {
        for flags in ["-g", "-Copt-level=1"] {
            let scratch = Scratch::new();
            let flags = format!("--edition=2024 {flags} {mangling}");
            scratch.copy_in(compile("rustc", "methods.rs", &flags));
            let events =
                (0..).zip(NAMES).map(|(n, (name, _))| format!("uprobe:./methods:e{n}={name}"));
            let stat = scratch.perf_cli("stat -x, -e").arg(events.collect::<Vec<_>>().join(","));
            let stat = stat.arg("./methods").succeeds();
            let hits = stat.stderr.lines().filter_map(|line| line.split(',').next()?.parse().ok());
            let hits: Vec<(_, u64)> = NAMES.iter().map(|(name, _)| *name).zip(hits).collect();
            assert_eq!(hits, NAMES, "{flags}");
        }
    }
}
