//! Address filters, which keep a trace to some code. The kernel takes only numbers: offsets in a
//! file, or its own addresses.

mod code;
mod syntax;

use std::io;

use perf_events::Pmu;

use self::code::Code;
use self::syntax::{Action, Filter, Place};
use super::TraceObstacle;

/// Rewrites the filters in `text` as the kernel takes them.
pub(super) fn for_kernel(
    text: &str,
    pmu: &Pmu,
    watches_cpus: bool,
) -> Result<String, TraceObstacle> {
    let refuse = |problem| TraceObstacle::AddressFilter { filter: text.to_owned(), problem };
    let most = pmu.property("nr_addr_filters").and_then(|text| text.parse().ok()).unwrap_or(0);
    if most == 0 {
        return Err(refuse(format!("{} has no address filters on this machine", pmu.name)));
    }
    let filters = syntax::parse(text).map_err(refuse)?;
    if filters.len() > most {
        return Err(refuse(format!("this processor takes at most {most} filters")));
    }
    if watches_cpus && filters.iter().any(|filter| filter.file.is_some()) {
        let problem =
            "the kernel finds a file only in a process, so give a command or -p, not CPUs";
        return Err(refuse(problem.to_owned()));
    }
    let resolved: Result<Vec<_>, _> = filters.iter().map(resolve).collect();
    Ok(resolved.map_err(refuse)?.join(","))
}

pub(super) fn refused(filter: &str, cause: &io::Error) -> TraceObstacle {
    let problem = format!(
        "the kernel refused it: {cause}. Intel PT takes only filter and tracestop, and the kernel's \
         addresses only for an event without :u"
    );
    TraceObstacle::AddressFilter { filter: filter.to_owned(), problem }
}

fn resolve(filter: &Filter<'_>) -> Result<String, String> {
    let code = Code::open(filter.file)?;
    let (start, own_end) = match filter.start {
        Place::Number(address) => (address, None),
        Place::Symbol(name, choice) => {
            code.function(name, choice).map(|at| (at.start, Some(at.end)))?
        }
        Place::Everything => code.extent().map(|at| (at.start, Some(at.end)))?,
    };
    let is_region = matches!(filter.action, Action::Filter | Action::TraceStop);
    let size_up_to = |end: u64| end.saturating_sub(start);
    let size = match filter.end {
        Some(Place::Number(size)) => Some(size),
        Some(Place::Symbol(name, choice)) => Some(size_up_to(code.function(name, choice)?.end)),
        Some(Place::Everything) => Some(size_up_to(code.extent()?.end)),
        None if is_region => Some(own_end.map_or(0, size_up_to)),
        None => None,
    };
    if size == Some(0) {
        return Err("its region is empty; after a /, give a size or a later function".to_owned());
    }
    let action = match filter.action {
        Action::Filter => "filter",
        Action::Start => "start",
        Action::Stop | Action::TraceStop => "stop",
    };
    let size = size.map(|size| format!("/{size:#x}")).unwrap_or_default();
    let file = code.path().map(|path| format!("@{path}")).unwrap_or_default();
    Ok(format!("{action} {start:#x}{size}{file}"))
}
