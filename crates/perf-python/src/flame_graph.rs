//! A pass that draws a flame graph.

use anyhow::{Context, bail};
use perf_export::{FlameGraph, FlameOptions};
use perf_session::{Profile, ProfileOptions};
use pyo3::prelude::*;

use crate::job::{Cancellation, Job};
use crate::settings::why_empty;
use crate::source::Source;
use crate::warnings;

/// The SVG that `perf-cli flamegraph` would write.
#[pyfunction]
#[pyo3(signature = (source, *, title, reverse, inverted, wall))]
pub(crate) fn flame_graph(
    py: Python<'_>,
    source: &Source,
    title: String,
    reverse: bool,
    inverted: bool,
    wall: bool,
) -> PyResult<String> {
    let mut options = FlameOptions::default();
    options.title = title;
    options.reverse = reverse;
    options.inverted = inverted;
    let source = source.clone();
    Job::run(py, move |cancellation| {
        let svg = draw(&source, options, wall, cancellation);
        svg.with_context(|| format!("cannot draw {}", source.name))
    })
}

fn draw(
    source: &Source,
    options: FlameOptions,
    wall: bool,
    cancellation: &Cancellation,
) -> anyhow::Result<String> {
    let session = source.for_picture(cancellation)?;
    let mut profile_options = ProfileOptions::default();
    profile_options.no_thread_ids = true;
    profile_options.merge_core_types = true;
    profile_options.no_inline = source.settings.no_inline;
    profile_options.wall_time = wall;

    let (profile, summary) = Profile::collect(session, &profile_options)?;
    warnings::note_health(&summary.health);
    let Some(event) = profile.main_event() else { bail!(why_empty(summary.emptied_by)) };
    let mut svg = Vec::new();
    FlameGraph::new(&profile, event, options).write_svg(&mut svg)?;
    Ok(String::from_utf8(svg)?)
}
