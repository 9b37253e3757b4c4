//! Holds the graph of crates to the table in `docs/architecture.md`.

use std::fs;

use harness::{cargo, workspace_dir};
use serde_json::Value;

#[test]
fn dependencies_point_down_the_table() {
    let page = fs::read_to_string(workspace_dir().join("docs/architecture.md")).unwrap();
    let cells = page.lines().filter_map(|line| line.split('|').nth(2)?.trim().strip_prefix('`'));
    let table: Vec<_> = cells.map(|cell| cell.trim_end_matches('`')).collect();
    let position = |name: &Value| table.iter().position(|&it| it == name);

    let metadata = cargo().args(["metadata", "--no-deps", "--format-version=1"]).output().unwrap();
    let metadata: Value = serde_json::from_slice(&metadata.stdout).unwrap();
    let packages = metadata["packages"].as_array().unwrap().iter();
    let published: Vec<_> = packages.filter(|package| package["publish"].is_null()).collect();
    assert_eq!(published.len(), table.len());
    for package in published {
        let name = &package["name"];
        let own = position(name).unwrap_or_else(|| panic!("{name} is not in the table"));
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        for dependency in dependencies.filter(|it| it["kind"] != "dev").map(|it| &it["name"]) {
            assert!(position(dependency).is_none_or(|it| it > own), "{name} uses {dependency}");
        }
    }
}
