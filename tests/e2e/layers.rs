//! Holds the graph of crates to the table in `docs/architecture.md`.

use std::fs;

use harness::{cargo, workspace_dir};
use serde_json::Value;

#[test]
fn dependencies_point_down_the_table() {
    let page = fs::read_to_string(workspace_dir().join("docs/architecture.md")).unwrap();
    let cells = page.lines().filter_map(|line| line.split('|').nth(2)?.trim().strip_prefix('`'));
    let table: Vec<_> = cells.map(|cell| cell.trim_end_matches('`')).collect();
    let position = |name: &Value| table.iter().position(|&listed| listed == name);

    let metadata = cargo().args(["metadata", "--no-deps", "--format-version=1"]).output().unwrap();
    let metadata: Value = serde_json::from_slice(&metadata.stdout).unwrap();
    let packages = metadata["packages"].as_array().unwrap().iter();
    // That one is released as a wheel.
    let is_released =
        |package: &&Value| package["publish"].is_null() || package["name"] == "perf-python";
    let published: Vec<_> = packages.filter(is_released).collect();
    assert_eq!(published.len(), table.len());
    for package in published {
        let name = &package["name"];
        let own = position(name).unwrap_or_else(|| panic!("{name} is not in the table"));
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        for dependency in
            dependencies.filter(|entry| entry["kind"] != "dev").map(|entry| &entry["name"])
        {
            assert!(
                position(dependency).is_none_or(|other| other > own),
                "{name} uses {dependency}"
            );
        }
    }
}

/// The names of the packages that `perf-session` is built from.
fn packages_for_reading(flags: &[&str]) -> Vec<String> {
    let tree = ["tree", "--package=perf-session", "--edges=normal,build", "--prefix=none"];
    let output = cargo().args(tree).args(flags).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let lines = String::from_utf8(output.stdout).unwrap();
    lines.lines().filter_map(|line| line.split(' ').next()).map(str::to_owned).collect()
}

#[test]
fn reading_samples_needs_nothing_heavy() {
    let heavy = ["ureq", "http", "rustls", "ring", "tar", "iced-x86", "libloading"];
    let with_features = packages_for_reading(&[]);
    let without = packages_for_reading(&["--no-default-features"]);
    for name in heavy.map(str::to_owned) {
        assert!(with_features.contains(&name), "{name} is no longer used, so name its successor");
        assert!(!without.contains(&name), "{name} is built without any feature");
    }
    for name in ["tracefs", "perf-events"].map(str::to_owned) {
        assert!(!with_features.contains(&name), "reading uses {name}");
    }
}
