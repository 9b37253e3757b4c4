//! Writes a script to start from, as `perf script -g python` does.

use std::collections::HashSet;

use perf_session::Recording;

use super::tracepoint::{COMMON_PARAMETERS, Tracepoint, identifier};

const TEMPLATE: &str = include_str!("../../python/starter.py");
/// The line of the template that the tracepoints' handlers replace.
const HANDLERS_MARK: &str = "# TRACEPOINT HANDLERS\n";
/// Python's keywords, and the names that a handler's body uses.
const RESERVED: &str = "False None True __debug__ and as assert async await break class continue def \
    del elif else except finally for from global if import in is lambda nonlocal not or pass raise \
    return try while with yield flag_str symbol_str print_event print_details perf_sample_dict";

/// A script that prints every event, with a handler for each of the recording's tracepoints.
pub fn starter_script(recording: &Recording) -> String {
    let mut seen = HashSet::new();
    let tracepoints = recording.events.iter().filter_map(|event| Tracepoint::of(event, recording));
    let distinct = tracepoints.filter(|tracepoint| seen.insert(tracepoint.handler_name()));
    let handlers: String = distinct.map(|tracepoint| handler(&tracepoint)).collect();
    TEMPLATE.replace(HANDLERS_MARK, &handlers)
}

fn handler(tracepoint: &Tracepoint<'_>) -> String {
    let mut taken: HashSet<String> =
        RESERVED.split(' ').chain(COMMON_PARAMETERS).map(str::to_owned).collect();
    let tables = tracepoint.format.value_names();
    let (mut parameters, mut items) = (String::new(), String::new());
    for field in tracepoint.fields {
        // The recording chooses the names, so only identifiers get into the code.
        let label = identifier(field.name());
        let mut parameter = label.clone();
        while !taken.insert(parameter.clone()) {
            parameter.push('_');
        }
        let value = match tables.iter().find(|table| table.field == field) {
            Some(table) => {
                let function = if table.delimiter.is_some() { "flag_str" } else { "symbol_str" };
                format!("{function}(event_name, \"{label}\", {parameter})")
            }
            None => parameter.clone(),
        };
        parameters += &format!("{parameter}, ");
        items += &format!("        \"{label}\": {value},\n");
    }
    format!(
        "def {name}(
        event_name, context, common_cpu, common_secs, common_nsecs,
        common_pid, common_comm, common_callchain,
        {parameters}perf_sample_dict):
    print_event(event_name, common_cpu, common_secs, common_nsecs, common_pid, common_comm, {{
{items}    }})
    print_details(perf_sample_dict)


",
        name = tracepoint.handler_name()
    )
}
