//! What users stored with a release opens, whole, in every later one. `scripts/make-fixtures` makes
//! each release's files, which are never changed.

use std::fs;
use std::path::{Path, PathBuf};

use harness::{Scratch, workspace_dir};

const FIELDS: &str = "comm,tid,time,period,event,ip,sym,dso,srcline";

#[test]
fn recordings_archives_and_caches_of_every_release_read_as_they_did() {
    for release in releases() {
        let scratch = Scratch::new();
        let check = |name: &str| {
            let script = scratch.perf_cli(&format!("script --force -F {FIELDS} -i"));
            let outcome = script.arg(release.join(name)).succeeds();
            let expected = fs::read_to_string(release.join(format!("{name}.txt"))).unwrap();
            assert_eq!(outcome.stdout, expected, "{name}");
            outcome.assert_quiet().assert_stdout_has(" leaf (").assert_stdout_has(" _start (");
        };
        // The programs are gone, so the names come from the archive, and then from the cache.
        check("archive.tar.zst");
        unpack(&scratch, &release.join("cache.tar.zst"));
        ["plain", "compressed", "pipe", "dwarf", "unwound"]
            .iter()
            .for_each(|name| check(&format!("{name}.data")));
    }
}

#[test]
fn data_sets_and_agents_folders_of_every_release_read_as_they_did() {
    // The first release had neither.
    for release in releases().into_iter().filter(|release| !release.ends_with("0.1.0")) {
        let scratch = Scratch::new();
        for name in ["data-set", "agent"] {
            unpack(&scratch, &release.join(format!("{name}.tar.zst")));
            let outcome = scratch.perf_cli("export --format folded -i").arg(name).succeeds();
            let expected = fs::read_to_string(release.join(format!("{name}.txt"))).unwrap();
            assert_eq!(outcome.assert_stdout_has(";leaf ").stdout, expected, "{name}");
        }
    }
}

/// It is the export of the first release's archive, with the label `service=spin`.
#[test]
fn a_data_set_of_version_1_reads_as_its_recording() {
    let (scratch, fixtures) = (Scratch::new(), workspace_dir().join("tests/fixtures"));
    unpack(&scratch, &fixtures.join("data-set-1.tar.zst"));
    for view in
        ["export --format folded", "report -q -n --no-children -g none -s pid,dso,sym,srcline"]
    {
        let stored = scratch.perf_cli(view).words("-i data-set --where service=spin").succeeds();
        let original =
            scratch.perf_cli(view).words("-f -i").arg(fixtures.join("0.1.0/archive.tar.zst"));
        assert_eq!(stored.assert_stdout_has("leaf").stdout, original.succeeds().stdout);
    }
}

fn releases() -> Vec<PathBuf> {
    let entries = fs::read_dir(workspace_dir().join("tests/fixtures")).unwrap();
    let folders = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    let releases = Vec::from_iter(folders);
    assert!(releases.len() >= 2);
    releases
}

fn unpack(scratch: &Scratch, path: &Path) {
    let packed = fs::File::open(path).unwrap();
    scratch.command("tar").arg("-x").stdin(zstd::decode_all(packed).unwrap()).succeeds();
}
