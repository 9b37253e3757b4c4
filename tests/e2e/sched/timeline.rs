//! `sched timeline`, read by the field numbers of `perfetto_trace.proto`.

use std::collections::HashMap;

use harness::Scratch;
use harness::protobuf::Message;
use harness::sched::{ASLEEP, PREEMPTED};

use super::{MS, at, made_up};

/// Each slice and instant as `TRACK: NAME TIMES`, in milliseconds and with any arrow's number, sorted.
fn events(scratch: &Scratch, flags: &str) -> Vec<String> {
    scratch.perf_cli(&format!("sched timeline {flags}")).succeeds();
    let trace = scratch.read("sched.pftrace");
    let (mut tracks, mut names, mut flows) = (HashMap::new(), HashMap::new(), Vec::new());
    let mut events = Vec::<String>::new();
    for packet in Message::parse(&trace).messages() {
        if let Some(track) = packet.message(60) {
            let thread = track.message(4).map(|thread| {
                let [pid, tid] = [1, 2].map(|field| thread.number(field).unwrap());
                format!("{} {tid}/{pid}", thread.text(5).unwrap())
            });
            tracks.insert(track.number(1), thread.or(track.text(2).map(str::to_owned)));
        }
        if let Some(name) = packet.message(12).and_then(|interned| interned.message(2)) {
            names.insert(name.number(1), name.text(2).unwrap());
        }
        let Some(event) = packet.message(11) else { continue };
        let time = packet.number(8).unwrap() / MS - 1000;
        if event.number(9) == Some(2) {
            *events.last_mut().unwrap() += &format!("-{time}");
            continue;
        }
        let arrow = event.number(47).map_or(String::new(), |flow| {
            flows.push(flow);
            format!(" (arrow {})", flows.iter().position(|&known| known == flow).unwrap())
        });
        let (track, name) = (tracks[&event.number(11)].as_ref().unwrap(), names[&event.number(10)]);
        events.push(format!("{track}: {name}{arrow} {time}"));
    }
    events.sort();
    events
}

#[test]
fn cpus_and_threads_have_tracks_and_a_wakeup_has_an_arrow() {
    let scratch = made_up(|recording| {
        recording.switch(at(0, 0), 0, 0, 10).switch(at(1, 1), 0, 0, 11);
        recording.waking(at(2, 0), 10, 12, 1).switch(at(4, 1), 11, PREEMPTED, 12);
        recording.switch(at(7, 1), 12, ASLEEP, 11).runtime(at(9, 1), 11, MS);
    });
    let expected = [
        "CPU 0: ten[10] 0-9",
        "CPU 1: eleven[11] 1-4",
        "CPU 1: eleven[11] 7-9",
        "CPU 1: twelve[12/11] 4-7",
        "eleven 11/11: Runnable (preempted) 4-7",
        "eleven 11/11: Running on CPU 1 1-4",
        "eleven 11/11: Running on CPU 1 7-9",
        "ten 10/10: Running on CPU 0 0-9",
        "ten 10/10: wakes twelve[12/11] (arrow 0) 2",
        "twelve 12/11: Runnable 2-4",
        "twelve 12/11: Running on CPU 1 (arrow 0) 4-7",
    ];
    assert_eq!(events(&scratch, ""), expected);
    let expected = [
        "CPU 0: wakes twelve[12/11] (arrow 0) 2",
        "CPU 1: eleven[11] 2-4",
        "CPU 1: twelve[12/11] 4-5",
        "twelve 12/11: Runnable 2-4",
        "twelve 12/11: Running on CPU 1 (arrow 0) 4-5",
    ];
    assert_eq!(events(&scratch, "-i perf.data -t 12 -C 1 --time 1.002,1.005"), expected);
}

#[test]
fn a_loss_is_marked_and_the_stay_that_it_cuts_is_not_drawn() {
    let scratch = made_up(|recording| {
        recording.switch(at(0, 0), 0, 0, 10).loss(at(5, 0), 2).switch(at(5, 0), 10, ASLEEP, 0);
    });
    assert_eq!(events(&scratch, ""), ["CPU 0: events were lost 5"]);
}
