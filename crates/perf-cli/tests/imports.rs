//! Keeps the command's files free of import circles, so that each can be read after those it uses.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// Each module's code, by a path such as `crate::commands::top`.
type Sources = BTreeMap<String, String>;

#[test]
fn no_file_depends_on_itself_through_others() {
    let mut sources = Sources::new();
    read_modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "crate", &mut sources);
    assert!(imports("crate::commands::top", &sources).contains("crate::recording"));
    assert_eq!(modules_in_circles(&sources), [""; 0]);
}

#[test]
fn each_form_of_import_can_close_a_circle() {
    for (import, expected) in [
        ("use crate::leaf::Item; // Not crate::parent.", &[][..]),
        ("#[cfg(test)]\nmod tests { use crate::parent; }", &[]),
        ("use super::Item;", &["crate::parent", "crate::parent::child"]),
        ("use crate::{leaf::{A, B},\n parent::Item};", &["crate::parent", "crate::parent::child"]),
        ("fn f() { crate::helper() }", &["crate", "crate::parent", "crate::parent::child"]),
    ] {
        let sources = [
            ("crate", "mod leaf; mod parent;"),
            ("crate::leaf", ""),
            ("crate::parent", "mod child;"),
            ("crate::parent::child", import),
        ];
        let sources = sources.map(|(module, code)| (module.to_owned(), code.to_owned()));
        assert_eq!(modules_in_circles(&sources.into()), expected, "{import}");
    }
}

fn read_modules(folder: &Path, parent: &str, sources: &mut Sources) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let module = match path.file_stem().unwrap().to_str().unwrap() {
            "main" | "mod" => parent.to_owned(),
            name => format!("{parent}::{name}"),
        };
        if path.is_dir() {
            read_modules(&path, &module, sources);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            sources.insert(module, fs::read_to_string(path).unwrap());
        }
    }
}

fn modules_in_circles(sources: &Sources) -> Vec<&str> {
    let modules = || sources.keys().map(String::as_str);
    let graph: BTreeMap<_, _> =
        modules().map(|module| (module, imports(module, sources))).collect();
    let reaches_itself = |start: &&str| {
        let mut reached = BTreeSet::new();
        let mut pending = Vec::from_iter(&graph[start]);
        while let Some(module) = pending.pop() {
            if reached.insert(module) {
                pending.extend(&graph[module]);
            }
        }
        reached.contains(start)
    };
    modules().filter(reaches_itself).collect()
}

/// The children of `module`, and the other modules that it names outside its comments and tests.
fn imports<'s>(module: &str, sources: &'s Sources) -> BTreeSet<&'s str> {
    let lines = sources[module].lines().take_while(|&line| line != "#[cfg(test)]");
    let code: String = lines.flat_map(|line| [line.split("//").next().unwrap(), "\n"]).collect();
    let code = code.replace("super::", &format!("{}::", parent_of(module)));

    let modules = || sources.keys().map(String::as_str);
    let mut imports: BTreeSet<_> = modules().filter(|other| parent_of(other) == module).collect();
    for (start, _) in code.match_indices("crate::") {
        for path in paths_at_start(&code[start..]) {
            let holds_path = |other: &&str| format!("{path}::").starts_with(&format!("{other}::"));
            imports.extend(modules().filter(holds_path).max_by_key(|other| other.len()));
        }
    }
    imports.remove(module);
    imports
}

fn parent_of(module: &str) -> &str {
    module.rsplit_once("::").map_or("", |(parent, _)| parent)
}

/// The paths with which `code` starts: `a::{b, c::d}` gives `a::b` and `a::c::d`.
fn paths_at_start(code: &str) -> Vec<String> {
    let mut paths = Vec::new();
    let mut prefixes: Vec<String> = Vec::new();
    let mut path = String::new();
    for character in code.chars() {
        if character.is_alphanumeric() || matches!(character, '_' | ':') {
            path.push(character);
            continue;
        }
        if character == '{' && path.ends_with("::") {
            prefixes.push(std::mem::take(&mut path));
        } else if !path.is_empty() {
            paths.push(prefixes.concat() + &std::mem::take(&mut path));
        }
        if character == '}' {
            prefixes.pop();
        }
        if prefixes.is_empty() {
            break;
        }
    }
    paths
}
