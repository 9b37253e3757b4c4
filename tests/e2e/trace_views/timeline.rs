//! `export --format perfetto`, read by the field numbers of `perfetto_trace.proto`.

use std::collections::HashMap;

use harness::intel_pt::{Loss, TraceRecording};
use harness::protobuf::Message;
use harness::{Need, Scratch, needs};

use super::{CHOICES, DESCENTS, RUN, STEPPING, THREADED_RUN, recorded};

const SLICE_BEGIN: u64 = 1;
const SLICE_END: u64 = 2;

/// Each slice as `;outer;inner`, and each instant by its name. It checks that the slices nest.
fn events(scratch: &Scratch) -> Vec<String> {
    scratch.perf_cli("export --format perfetto -o calls").succeeds();
    let trace = scratch.read("calls");
    let (mut names, mut events) = (HashMap::new(), Vec::new());
    // By track, the time of its last slice's start or end, and the open slices.
    let mut tracks = HashMap::<_, (u64, Vec<&str>)>::new();
    for packet in Message::parse(&trace).messages() {
        if let Some(track) = packet.message(60) {
            assert_eq!(track.message(4).unwrap().text(5), Some("winding"));
            tracks.entry(track.number(1)).or_default();
        }
        if let Some(name) = packet.message(12).and_then(|interned| interned.message(2)) {
            names.insert(name.number(1), name.text(2).unwrap());
        }
        let Some(event) = packet.message(11) else { continue };
        let (time, open) = tracks.get_mut(&event.number(11)).unwrap();
        match event.number(9).unwrap() {
            SLICE_BEGIN => {
                open.push(names[&event.number(10)]);
                events.push(format!(";{}", open.join(";")));
            }
            SLICE_END => _ = open.pop().unwrap(),
            _ => {
                events.push(names[&event.number(10)].to_owned());
                continue;
            }
        }
        assert!(*time <= packet.number(8).unwrap());
        *time = packet.number(8).unwrap();
    }
    assert!(tracks.values().all(|(_, open)| open.is_empty()));
    events
}

fn count(events: &[String], end: &str) -> usize {
    events.iter().filter(|event| event.ends_with(end)).count()
}

#[test]
fn calls_keep_their_callers_across_signals_longjmp_and_cpus() {
    needs!(Need::CCompiler, STEPPING);
    for recording in [TraceRecording::default(), TraceRecording::per_cpu()] {
        let events = events(&recorded(&RUN, recording).0);
        assert_eq!(count(&events, ";main;calls;choose"), CHOICES);
        assert_eq!(count(&events, &format!(";main;calls{}", ";descend".repeat(DESCENTS))), 1);
        assert_eq!(count(&events, ";count_signal;twice"), 1);
        // The signals end in a longjmp from a handler, and the last part in one from six calls deep.
        assert_eq!(count(&events, &format!(";main;long_jump{}", ";descend".repeat(6))), 1);
        let exits: Vec<_> = events.iter().filter(|event| event.ends_with(";exit")).collect();
        assert!(matches!(exits[..], [exit] if !exit.contains(";main;")), "{exits:?}");
    }
}

#[test]
fn each_thread_has_its_own_calls_and_a_loss_is_marked() {
    needs!(Need::CCompiler, STEPPING);
    let whole = events(&recorded(&THREADED_RUN, TraceRecording::per_cpu()).0);
    assert_eq!(count(&whole, ";worker;calls;choose"), 3 * CHOICES);

    let recording = TraceRecording { loss: Some(Loss::Overflow), ..TraceRecording::per_cpu() };
    let (scratch, truth) = recorded(&THREADED_RUN, recording);
    assert_eq!(count(&events(&scratch), "Overflow packet"), truth.losses);
}
