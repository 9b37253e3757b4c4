//! The file: a heading, a legend, the boxes, and then what makes them interactive.

use std::collections::BTreeSet;
use std::fmt;
use std::io::{self, Write};

use super::label::{shortened, text_of};
use super::layout::{self, COLUMN, HEADER, MARGIN, PADDING, ROW, Tile, WIDTH};
use super::tree::{Amount, Tree};
use super::{FlameGraph, data, palette};

const STYLE: &str = include_str!("style.css");
const SCRIPT: &str = include_str!("viewer.js");
const TITLE_COLUMNS: usize = 100;
const NOTE_COLUMNS: usize = ((WIDTH - 2.0 * MARGIN) / COLUMN) as usize;

pub(super) fn write(graph: &FlameGraph, out: &mut impl Write) -> io::Result<()> {
    let (tree, options) = (&graph.stacks.tree(), &graph.options);
    let is_differential = graph.is_differential;
    let tiles = layout::tiles(tree);
    let rows = tiles.iter().map(|tile| tile.node.depth + 1).max().unwrap_or(0);
    let header = graph.header_height();
    let height = header + f64::from(rows) * ROW + MARGIN;
    let full_change = is_differential.then(|| palette::full_change(tree));
    let title = match options.title.as_str() {
        "" => "Flame graph".to_owned(),
        title => shortened(&text_of(title.as_bytes()), TITLE_COLUMNS),
    };
    let (title, total) = (Xml(&title), tree.total().weight);

    writeln!(
        out,
        r##"<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" data-total="{total}">
<title>{title}</title>
<style>
{STYLE}</style>
<pattern id="cut" width="8" height="8" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="8" height="8" fill="#fbd5d5"/><rect width="3" height="8" fill="#f09a9a"/></pattern>
<rect class="paper" width="100%" height="100%"/>
<g id="frames">"##
    )?;
    for tile in &tiles {
        let row = if options.inverted { tile.node.depth } else { rows - 1 - tile.node.depth };
        write_tile(tree, tile, header + f64::from(row) * ROW, full_change, out)?;
    }
    writeln!(
        out,
        r#"</g>
<g id="header">
<rect class="paper" width="100%" height="{}"/>
<text id="title" x="{MARGIN}" y="27">{title}</text>
<text id="summary" x="{MARGIN}" y="47">{}</text>"#,
        header - 4.0,
        Xml(&summary(tree, graph)),
    )?;
    write_legend(&legend(tree, &tiles, is_differential), out)?;
    write_notes(&graph.notes, out)?;
    write!(out, "</g>\n<script id=\"data\" type=\"application/json\">")?;
    data::write(tree, graph, full_change, out)?;
    writeln!(out, "</script>\n<script><![CDATA[\n{SCRIPT}]]></script>\n</svg>")
}

fn write_tile(
    tree: &Tree<'_>,
    tile: &Tile<'_>,
    y: f64,
    full_change: Option<f64>,
    out: &mut impl Write,
) -> io::Result<()> {
    let &Tile { node, is_shared, weight, x, width } = tile;
    let label = tree.label(node);
    let (name, fill) = match full_change {
        _ if is_shared => ("narrow frames", palette::SHARED),
        Some(full) => (&*label.name, palette::fill_of_change(node.total.change(), full)),
        None => (&*label.name, palette::fill_of(label)),
    };
    write!(
        out,
        r#"<rect x="{x:.2}" y="{y}" width="{width:.2}" height="{}" fill="{fill}"><title>{} ({:.2}%)</title></rect>"#,
        ROW - 1.0,
        Xml(name),
        percent(weight, tree.total().weight),
    )?;
    let text = label.fitted(((width - 2.0 * PADDING) / COLUMN) as usize);
    if !is_shared && !text.is_empty() {
        write!(out, r#"<text x="{:.2}" y="{}">{}</text>"#, x + PADDING, y + ROW - 5.5, Xml(&text))?;
    }
    writeln!(out)
}

fn summary(tree: &Tree<'_>, graph: &FlameGraph) -> String {
    let Amount { weight, samples, before } = tree.total();
    let &FlameGraph { ref options, ref unit, is_differential, .. } = graph;
    let mut parts = Vec::new();
    if samples > 0 {
        parts.push(format!("{} sample{}", grouped(samples), if samples == 1 { "" } else { "s" }));
    }
    parts.push(match unit.as_str() {
        "ns" if weight >= 1_000_000_000 => format!("{:.2} s", weight as f64 / 1e9),
        "ns" => format!("{:.2} ms", weight as f64 / 1e6),
        unit => format!("{} {unit}", grouped(weight)),
    });
    if is_differential {
        parts.push("widths are those after the change".to_owned());
        let gone = tree.nodes.iter().filter(|node| node.total.weight == 0);
        let gone = gone.fold(0u64, |sum, node| sum.saturating_add(node.own.before));
        if gone > 0 {
            let share = percent(gone, before);
            parts.push(format!("{share:.2}% of the earlier profile is in frames that are gone"));
        }
    }
    if options.reverse {
        parts.push("reversed: each function carries its callers".to_owned());
    }
    parts.join(" · ")
}

/// Each entry's colours and meaning.
type Legend = Vec<(&'static [&'static str], &'static str)>;

fn legend(tree: &Tree<'_>, tiles: &[Tile<'_>], is_differential: bool) -> Legend {
    let mut legend: Legend = if is_differential {
        let (less, rest) = palette::CHANGES.split_at(palette::CHANGES.len() / 2);
        vec![(less, "less"), (&rest[..1], "unchanged"), (&rest[1..], "more")]
    } else {
        let kinds: BTreeSet<_> = tree.labels[1..].iter().map(|label| label.kind).collect();
        kinds.iter().map(|kind| (&kind.shades()[..1], kind.description())).collect()
    };
    if tiles.iter().any(|tile| tile.is_shared) {
        legend.push((&[palette::SHARED], "too narrow to draw"));
    }
    legend
}

fn write_legend(legend: &Legend, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, r#"<g id="legend">"#)?;
    let mut x = MARGIN;
    for (fills, meaning) in legend {
        for fill in *fills {
            write!(
                out,
                r#"<rect x="{x:.0}" y="59" width="12" height="12" rx="2" fill="{fill}"/>"#
            )?;
            x += 13.0;
        }
        writeln!(out, r#"<text x="{:.0}" y="69">{meaning}</text>"#, x + 4.0)?;
        x += meaning.len() as f64 * COLUMN + 20.0;
    }
    writeln!(out, "</g>")
}

/// A note that is too long for its line is whole in its tooltip.
fn write_notes(notes: &[String], out: &mut impl Write) -> io::Result<()> {
    for (row, note) in notes.iter().enumerate() {
        let y = HEADER + 6.0 + row as f64 * ROW;
        let shown = shortened(note, NOTE_COLUMNS);
        write!(out, r#"<text class="note" x="{MARGIN}" y="{y}">{}"#, Xml(&shown))?;
        if shown != *note {
            write!(out, "<title>{}</title>", Xml(note))?;
        }
        writeln!(out, "</text>")?;
    }
    Ok(())
}

fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole as f64
}

/// `1234567` as `1,234,567`.
fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// Text for an element's content, not for an attribute.
pub(super) struct Xml<'t>(pub(super) &'t str);

impl fmt::Display for Xml<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '<' => out.write_str("&lt;"),
            '>' => out.write_str("&gt;"),
            '&' => out.write_str("&amp;"),
            _ => fmt::Write::write_char(out, character),
        })
    }
}
