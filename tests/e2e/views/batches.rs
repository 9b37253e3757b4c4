//! The library's batches, which must say what the views do.

use harness::{Need, needs};
use perf_session::{BatchOptions, Options, Session, StackFrame};
use serde_json::{Value, json};

fn as_json(frame: &StackFrame) -> Value {
    let function = frame.function.as_deref().map(String::from_utf8_lossy);
    let file = frame.line.as_ref().map(|line| line.file.to_string_lossy());
    json!([function, frame.kind.name(), frame.is_inlined, file])
}

#[test]
fn batches_have_the_stacks_that_json_lines_have() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = super::split_with_stacks();
    let lines = super::output(&scratch, "export --format jsonl");
    let mut expected = lines.lines().map(super::json);
    let mut has_inlined_call = false;
    let session = Session::open(scratch.path("perf.data"), Options::default()).unwrap();
    for batch in session.batches(BatchOptions::default()) {
        for sample in batch.unwrap().samples() {
            let line = expected.next().unwrap();
            let frames = super::list(&line["stack"]).iter().map(|frame| {
                json!([frame["symbol"], frame["kind"], frame["inlined"], frame["file"]])
            });
            let found = Vec::from_iter(sample.stack.frames.iter().map(|frame| as_json(frame)));
            assert_eq!(found, Vec::from_iter(frames));
            assert_eq!(line["time_ns"], sample.time.unwrap());
            let names = found.iter().take(4).map(|frame| frame[0].as_str().unwrap_or("?"));
            has_inlined_call |= names.eq(["second", "middle", "outer", "main"]);
        }
    }
    assert!(has_inlined_call && expected.next().is_none());
}
