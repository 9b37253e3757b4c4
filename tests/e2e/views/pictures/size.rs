//! Profiles with more frames than a file has room for.

use harness::{Browser, Engine, Need, SYSTEM_PYTHON, Scratch, Screen, needs, perf_cli};

use super::{Stacks, assert_says, the_box};

/// A child's peak starts at its parent's, so a small process must come between it and the tests.
const PEAK_KILOBYTES: &str = "
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
";

/// Stacks that part after `main`, and a fifth of which end in `hot`. Gives their number.
fn record(scratch: &Scratch, count: usize, depth: usize, name: impl Fn(usize) -> String) -> usize {
    let (mut stacks, mut rng) = (Stacks::create(scratch, "perf.data"), fastrand::Rng::with_seed(1));
    let names = Vec::from_iter((0..2000).map(name));
    for stack in 0..count {
        let mut frames = vec!["main"];
        frames
            .extend((1..depth).map(|level| names[rng.usize(..(level * level).min(2000))].as_str()));
        frames.push(if stack % 5 == 0 { "hot" } else { "cold" });
        stacks.add(&frames, 1);
    }
    stacks.finish();
    count
}

fn megabytes(scratch: &Scratch, file: &str) -> f64 {
    scratch.path(file).metadata().unwrap().len() as f64 / 1e6
}

#[test]
fn deep_stacks_are_folded_and_totals_stay_exact() {
    needs!(Need::Browsers, Need::Python);
    let scratch = Scratch::new();
    record(&scratch, 5000, 1000, |number| format!("f{number}"));
    let draw = scratch.command(SYSTEM_PYTHON).arg("-c").arg(PEAK_KILOBYTES).arg(perf_cli());
    let peak: u64 = draw.words("flamegraph -i perf.data").succeeds().stdout.trim().parse().unwrap();
    assert!(peak * 1024 < 200_000_000, "{peak} KB");
    scratch.perf_cli("flamegraph -o page.html").succeeds();
    assert!(megabytes(&scratch, "flamegraph.svg") < 5.0 && megabytes(&scratch, "page.html") < 10.0);
    scratch.command("xmllint").words("--noout flamegraph.svg").succeeds();

    let browser = &mut Browser::start(&scratch, Engine::Chromium, Screen::Laptop);
    for file in ["flamegraph.svg", "page.html"] {
        let seen = browser.open(&format!("{file}#search=hot&scroll=0"));
        assert_says(&seen, "notes", "are [folded] into their parents");
        assert_says(&seen, "status", "Matched 20.00% of all, 20.00% self");
        assert_says(&browser.point(&the_box(&seen, "main")), "figures", "5.00 s · 5,000 samples");
        assert!(seen["elements"].as_u64().unwrap() < 5000, "{}", seen["elements"]);
    }
    // The sampled function stays, so its self share is right in any selection.
    let seen = browser.open("page.html#from=1&to=2&direction=bottom-up");
    assert_says(&browser.point(&the_box(&seen, "hot")), "figures", "20.00% of all · 200.00 ms");
}

#[test]
fn long_names_and_many_stacks_stay_within_the_limits() {
    needs!(Need::FullRun);
    let scratch = Scratch::new();
    let long = |number| format!("ns::f{number}<{}>", "\"<&>\", ".repeat(500));
    let count = record(&scratch, 100_000, 12, long);
    let svg = scratch.perf_cli("flamegraph -o -").succeeds();
    svg.assert_stdout_has(&format!("data-total=\"{count}000000\""));
    scratch.perf_cli("flamegraph -o page.html").succeeds();
    assert!(svg.stdout.len() < 5_000_000 && megabytes(&scratch, "page.html") < 10.0);
}
