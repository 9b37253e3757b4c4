//! `latency --worst`.

use harness::Scratch;
use harness::sched::{ASLEEP, PREEMPTED, simulate};

use super::{at, json, made_up};

#[test]
fn a_delay_is_explained_by_its_waker_and_by_who_had_each_cpu_that_it_waited_for() {
    let scratch = made_up(|recording| {
        recording.thread(13, 13, "thirteen");
        recording.switch(at(0, 0), 0, 0, 11).switch(at(0, 1), 0, 0, 13);
        // The waker chooses CPU 0, so ten never waits for CPU 1 until it is pulled back there.
        recording.waking(at(1, 1), 13, 10, 1).migration(at(2, 1), 13, 10, [1, 0]);
        recording.switch(at(6, 0), 11, PREEMPTED, 12);
        recording.migration(at(9, 1), 13, 10, [0, 1]).switch(at(11, 1), 13, ASLEEP, 10);
        recording.switch(at(13, 0), 12, ASLEEP, 11);
    });
    let table = scratch.perf_cli("sched latency").succeeds().stdout;
    let explained = scratch.perf_cli("sched latency --worst 2").succeeds().stdout;
    let expected = " #1 ten[10] waited 10.000 ms for CPU 1, from 1.001000 s to 1.011000 s
    woken by thirteen[13] on CPU 1
    ran instead:
          5.000 ms  50.0%  eleven[11] on CPU 0
          3.000 ms  30.0%  twelve[12/11] on CPU 0
          2.000 ms  20.0%  thirteen[13] on CPU 1

 #2 eleven[11] waited 7.000 ms for CPU 0, from 1.006000 s to 1.013000 s
    preempted by twelve[12/11]
    ran instead:
          7.000 ms 100.0%  twelve[12/11] on CPU 0

";
    assert_eq!(explained.strip_prefix(&table), Some(expected));
}

#[test]
fn the_worst_are_the_longest_and_their_rivals_fill_them() {
    let scratch = Scratch::new();
    simulate(&scratch.path("perf.data"), 3000);
    let report = json(&scratch, "sched latency -p -s max --worst 20 --json");
    let worst = report["worst"].as_array().unwrap();
    let lengths: Vec<_> = worst.iter().map(|delay| delay["delay_ns"].as_u64().unwrap()).collect();
    assert_eq!(report["tasks"][0]["max_delay_ns"], lengths[0]);
    assert!(lengths.len() == 20 && lengths.iter().rev().is_sorted());
    for (delay, length) in worst.iter().zip(lengths) {
        let rivals = delay["ran_instead"].as_array().unwrap().iter();
        assert_eq!(rivals.map(|rival| rival["time_ns"].as_u64().unwrap()).sum::<u64>(), length);
    }
}
