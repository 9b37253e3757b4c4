//! The SVG file: a heading, a legend, the boxes, and then the viewer that takes their place.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::convert::Infallible;
use std::fmt::Write;

use serde_json::{Value, json};

use super::data::{self, Data};
use super::figures::Figures;
use super::label::{Xml, shortened};
use super::layout::{self, COLUMN, Extent, HEADER, MARGIN, PADDING, ROW, Tile, WIDTH};
use super::options::FlameOptions;
use super::packed::{Cell, Sums};
use super::stacks::Stacks;
use super::{bundle, palette, words};
use crate::frame_kind::FrameKind;

/// With the viewer and the heading, these stay under 5 MB.
const DATA_BYTES: usize = 3_500_000;
const PICTURE_BYTES: usize = 1_200_000;

const NOTE_COLUMNS: usize = ((WIDTH - 2.0 * MARGIN) / COLUMN) as usize;
const TOOLTIP_COLUMNS: usize = 200;
/// The most that a box takes, besides its name.
const TILE_BYTES: usize = 160;

const STYLE: &str = include_str!("picture.css");

/// The part that needs no script.
struct Picture<'p> {
    stacks: &'p Stacks<'p>,
    tiles: Vec<Tile>,
    all: Extent,
    /// In a differential graph, what makes earlier weights comparable, and the change that gets the
    /// strongest colour.
    change: Option<(f64, f64)>,
}

pub(super) fn file(stacks: &Stacks<'_>, options: &FlameOptions) -> String {
    let figures = Figures::of_all(stacks);
    let Ok((text, (data, notes))) =
        data::fit::<_, Infallible>(DATA_BYTES, DATA_BYTES * 3 / 4, |room| {
            let data = Data::new(stacks, &figures, room);
            let notes = words::notes(stacks, &data.tree);
            let profile =
                |figures| json!({ "events": [data.event(figures, by_node(&data, figures))] });
            Ok((data.text(options, &notes, figures.iter().map(profile).collect()), (data, notes)))
        });
    let extents = layout::extents(stacks, &data.tree);
    let mut picture =
        Picture::new(stacks, layout::tiles(&data.tree, &extents), extents[0], options);

    let mut summary = words::summary(stacks, &figures[figures.len() - 1]);
    if picture.change.is_some() {
        summary += " · widths are those after the change";
        let ends = stacks.all.iter().zip(&data.tree.ends);
        let gone = ends.filter(|&(_, &end)| extents[end as usize].weight == 0);
        let gone = gone.map(|(stack, _)| stack.entry.weight.period).fold(0, u64::saturating_add);
        if gone > 0 {
            let share = words::percent(gone, picture.all.before);
            _ = write!(summary, " · {share:.2}% of the earlier profile is in frames that are gone");
        }
    }
    if options.reverse {
        summary += " · reversed: each function carries its callers";
    }
    if picture.keep_widest() {
        summary += " · the narrowest boxes need a browser";
    }
    let (shapes, script) = (picture.shapes(options, &summary, &notes), bundle::script_of_svg());
    format!(
        "{shapes}<script id=\"data\" type=\"application/json\">{text}</script>\n\
         <script><![CDATA[\n{script}]]></script>\n</svg>\n"
    )
}

fn by_node(data: &Data<'_>, figures: &Figures) -> Value {
    let mut sums = Sums::default();
    for (stack, &end) in data.stacks.all.iter().zip(&data.tree.ends) {
        if stack.is_of(figures.side, figures.event) {
            sums.add(Cell::default(), end, stack.entry.weight);
        }
    }
    sums.into_json()
}

impl<'p> Picture<'p> {
    fn new(stacks: &'p Stacks<'p>, tiles: Vec<Tile>, all: Extent, options: &FlameOptions) -> Self {
        let change = (stacks.sides.len() > 1).then(|| {
            let scale =
                if options.absolute { 1.0 } else { all.weight as f64 / all.before.max(1) as f64 };
            let changes = tiles.iter().filter(|tile| !tile.is_shared).map(|it| change(it, scale));
            (scale, palette::full_change(all.weight, changes))
        });
        Self { stacks, tiles, all, change }
    }

    /// Leaves as many tiles as there is room for, and says whether any had to go.
    fn keep_widest(&mut self) -> bool {
        let (count, labels, mut bytes) = (self.tiles.len(), &self.stacks.labels, 0);
        let mut widest = Vec::from_iter(self.tiles.drain(..).enumerate());
        widest.sort_by_key(|(_, tile)| (Reverse(tile.extent.weight), tile.node.depth));
        widest.retain(|(_, tile)| {
            if bytes <= PICTURE_BYTES {
                let name = shortened(&labels[tile.node.label as usize].name, TOOLTIP_COLUMNS);
                bytes += TILE_BYTES + 2 * Xml(&name).to_string().len();
            }
            bytes <= PICTURE_BYTES
        });
        widest.sort_by_key(|&(position, _)| position);
        self.tiles.extend(widest.into_iter().map(|(_, tile)| tile));
        self.tiles.len() < count
    }

    fn shapes(&self, options: &FlameOptions, summary: &str, notes: &[String]) -> String {
        let rows = self.tiles.iter().map(|tile| tile.node.depth + 1).max().unwrap_or(0);
        let header = HEADER + notes.len() as f64 * ROW;
        let height = header + f64::from(rows) * ROW + MARGIN;
        let (heading, total, viewer_style) = (options.heading(), self.all.weight, bundle::STYLE);
        let (title, summary) = (Xml(&heading), Xml(summary));
        let mut out = format!(
            r##"<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" data-total="{total}">
<title>{title}</title>
<style><![CDATA[
{STYLE}{viewer_style}]]></style>
<g id="picture">
<pattern id="cut" width="8" height="8" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="8" height="8" fill="#fbd5d5"/><rect width="3" height="8" fill="#f09a9a"/></pattern>
<rect class="paper" width="100%" height="100%"/>
<text class="title" x="{MARGIN}" y="27">{title}</text>
<text class="summary" x="{MARGIN}" y="47">{summary}</text>
"##
        );
        self.write_legend(&mut out);
        write_notes(notes, &mut out);
        out += "<g class=\"frames\">\n";
        for tile in &self.tiles {
            let row = if options.inverted { tile.node.depth } else { rows - 1 - tile.node.depth };
            self.write_tile(tile, header + f64::from(row) * ROW, &mut out);
        }
        out + "</g>\n</g>\n"
    }

    fn write_tile(&self, tile: &Tile, y: f64, out: &mut String) {
        let &Tile { node, is_shared, extent, x, width } = tile;
        let label = &self.stacks.labels[node.label as usize];
        let (name, fill) = match self.change {
            _ if is_shared => ("narrow frames", palette::SHARED),
            Some((scale, full)) => {
                (&*label.name, palette::fill_of_change(change(tile, scale), full))
            }
            None => (&*label.name, palette::fill_of(label)),
        };
        _ = write!(
            out,
            r#"<rect x="{x:.2}" y="{y}" width="{width:.2}" height="{}" fill="{fill}"><title>{} ({:.2}%)</title></rect>"#,
            ROW - 1.0,
            Xml(&shortened(name, TOOLTIP_COLUMNS)),
            words::percent(extent.weight, self.all.weight),
        );
        let text = label.fitted(((width - 2.0 * PADDING) / COLUMN) as usize);
        if !is_shared && !text.is_empty() {
            let (x, y) = (x + PADDING, y + ROW - 5.5);
            _ = write!(out, r#"<text x="{x:.2}" y="{y}">{}</text>"#, Xml(&text));
        }
        out.push('\n');
    }

    /// Each entry's colours and meaning.
    fn legend(&self) -> Vec<(&'static [&'static str], &'static str)> {
        let mut legend = if self.change.is_some() {
            let (less, rest) = palette::CHANGES.split_at(palette::CHANGES.len() / 2);
            vec![(less, "less"), (&rest[..1], "unchanged"), (&rest[1..], "more")]
        } else {
            let drawn = self.tiles.iter().skip(1).filter(|tile| !tile.is_shared);
            let kinds = drawn.map(|tile| self.stacks.labels[tile.node.label as usize].kind);
            let entry = |kind: &FrameKind| (&kind.shades()[..1], kind.meaning());
            BTreeSet::from_iter(kinds).iter().map(entry).collect()
        };
        if self.tiles.iter().any(|tile| tile.is_shared) {
            legend.push((&[palette::SHARED], "too narrow to draw"));
        }
        legend
    }

    fn write_legend(&self, out: &mut String) {
        *out += "<g class=\"key\">\n";
        let mut x = MARGIN;
        for (fills, meaning) in self.legend() {
            for fill in fills {
                _ = write!(
                    out,
                    r#"<rect x="{x:.0}" y="59" width="12" height="12" rx="2" fill="{fill}"/>"#
                );
                x += 13.0;
            }
            _ = writeln!(out, r#"<text x="{:.0}" y="69">{meaning}</text>"#, x + 4.0);
            x += meaning.len() as f64 * COLUMN + 20.0;
        }
        *out += "</g>\n";
    }
}

fn change(tile: &Tile, scale: f64) -> f64 {
    tile.extent.weight as f64 - tile.extent.before as f64 * scale
}

/// A note that is too long for its line is whole in its tooltip.
fn write_notes(notes: &[String], out: &mut String) {
    for (row, note) in notes.iter().enumerate() {
        let y = HEADER + 6.0 + row as f64 * ROW;
        let shown = shortened(note, NOTE_COLUMNS);
        _ = write!(out, r#"<text class="note" x="{MARGIN}" y="{y}">{}"#, Xml(&shown));
        if shown != *note {
            _ = write!(out, "<title>{}</title>", Xml(note));
        }
        *out += "</text>\n";
    }
}
