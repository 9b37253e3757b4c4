//! The whole tree as JSON, in the form that `viewer.js` declares as `Data`.

use std::io::{self, Write};

use serde_json::json;

use super::svg::Xml;
use super::tree::{Amount, Tree};
use super::{FlameGraph, layout, palette};

pub(super) fn write(
    tree: &Tree<'_>,
    graph: &FlameGraph,
    full_change: Option<f64>,
    out: &mut impl Write,
) -> io::Result<()> {
    let settings = json!({
        "unit": graph.unit,
        "inverted": graph.options.inverted,
        "fullChange": full_change,
        "changeFills": palette::CHANGES,
        "sharedFill": palette::SHARED,
        "margin": layout::MARGIN,
        "header": graph.header_height(),
        "row": layout::ROW,
        "column": layout::COLUMN,
        "padding": layout::PADDING,
        "narrowest": layout::NARROWEST,
        "widestShared": layout::WIDEST_SHARED,
        "faintest": layout::FAINTEST,
    });
    write!(out, r#"{{"settings":{},"labels":["#, Xml(&settings.to_string()))?;
    for (index, label) in tree.labels.iter().enumerate() {
        let label = json!([label.kind.description(), palette::fill_of(label), label.forms()]);
        write!(out, "{}\n{}", if index == 0 { "" } else { "," }, Xml(&label.to_string()))?;
    }

    // Each stack lists only the frames that it does not share with the one before.
    out.write_all(br#"],"stacks":["#)?;
    let mut number = itoa::Buffer::new();
    let ends_stack = |depth, own| depth == 0 || own != Amount::default();
    for frames in tree.nodes.split_inclusive(|node| ends_stack(node.depth, node.own)) {
        let (shared, Amount { weight, samples, before }) =
            (frames[0].depth, frames[frames.len() - 1].own);
        write!(
            out,
            "{}\n[{shared},{weight},{samples},{before}",
            if shared == 0 { "" } else { "," }
        )?;
        for frame in frames {
            out.write_all(b",")?;
            out.write_all(number.format(frame.label).as_bytes())?;
        }
        out.write_all(b"]")?;
    }
    out.write_all(b"]}")
}
