//! The viewer's modules as one script, as a file that needs no other can import nothing.

macro_rules! modules {
    ($($name:literal),*) => {
        [$(include_str!(concat!("viewer/", $name, ".js"))),*]
    };
}

/// Each comes after those that it imports. No two define the same name.
const SHARED: &[&str] = &modules![
    "data", "dom", "format", "tree", "weights", "boxes", "layout", "search", "address", "zoom",
    "model", "details", "canvas", "graph", "header", "viewer"
];
const OF_SVG: &[&str] = &modules!["svg"];
const OF_PAGE: &[&str] = &modules![
    "recursion",
    "selection",
    "table",
    "calls",
    "code",
    "activity",
    "timeline",
    "about",
    "page"
];

pub(super) const STYLE: &str = include_str!("viewer/viewer.css");
pub(super) const PAGE_STYLE: &str = include_str!("viewer/page.css");

pub(super) fn script_of_svg() -> String {
    joined(OF_SVG)
}

pub(super) fn script_of_page() -> String {
    joined(OF_PAGE)
}

/// An import takes one line.
fn joined(own: &[&str]) -> String {
    let lines = SHARED.iter().chain(own).flat_map(|module| module.lines());
    let lines = lines.filter(|line| !line.starts_with("import "));
    let lines = Vec::from_iter(lines.map(|line| line.strip_prefix("export ").unwrap_or(line)));
    format!("\"use strict\";\n{{\n{}\n}}\n", lines.join("\n"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn nothing_in_a_script_ends_its_element() {
        for script in [super::script_of_svg(), super::script_of_page()] {
            assert!(["]]>", "</", "<!--"].iter().all(|end| !script.contains(end)));
        }
    }
}
