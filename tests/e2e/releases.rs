//! What users stored with a release opens, whole, in every later one. `scripts/make-fixtures` makes
//! each release's files, which are never changed.

use std::fs;

use harness::{Scratch, workspace_dir};

const FIELDS: &str = "comm,tid,time,period,event,ip,sym,dso,srcline";

#[test]
fn recordings_archives_and_caches_of_every_release_read_as_they_did() {
    let entries = fs::read_dir(workspace_dir().join("tests/fixtures")).unwrap();
    let releases: Vec<_> =
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    assert!(!releases.is_empty());
    for release in releases {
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
        let packed = fs::File::open(release.join("cache.tar.zst")).unwrap();
        scratch.command("tar").arg("-x").stdin(zstd::decode_all(packed).unwrap()).succeeds();
        ["plain", "compressed", "pipe", "dwarf", "unwound"]
            .iter()
            .for_each(|name| check(&format!("{name}.data")));
    }
}
