//! Definitions for other architectures, against what perf printed on those machines.

use std::fs;
use std::path::Path;

use harness::{Need, Scratch, needs, shared_dir};
use probe_resolver::{Architecture, Options, Target};

const MACHINES: [&str; 3] = ["ppc64el", "arm64", "s390x"];

/// A `perf probe -D` command of a transcript that succeeded.
struct Query {
    file: Option<String>,
    probes: Vec<String>,
    lines: Vec<String>,
}

fn queries(transcript: &Path) -> Vec<Query> {
    let text = fs::read_to_string(transcript).unwrap();
    let query = |entry: &str| {
        let (command, output) = entry.strip_prefix("perf probe")?.split_once('\n')?;
        let mut parts = command.split(" -D ").map(str::trim);
        let file = parts.next()?.strip_prefix("-x ").map(str::to_owned);
        let probes: Vec<_> = parts.map(str::to_owned).collect();
        let lines = output.lines().filter(|line| line.starts_with("p:") || line.starts_with("r:"));
        (!probes.is_empty() && output.contains("[exit 0]")).then(|| Query {
            file,
            probes,
            lines: lines.map(essence).collect(),
        })
    };
    let queries: Vec<_> = text.split("\n$ ").filter_map(query).collect();
    assert!(queries.len() > 1, "{} has no queries", transcript.display());
    queries
}

/// The kind, and all from the offset on: the path is the guest's, and of aliases we prefer another.
fn essence(line: &str) -> String {
    let (_, place) = line.split_once(' ').unwrap();
    format!("{} {}", &line[..1], place.split_once(":0x").map_or(place, |(_, rest)| rest))
}

fn definitions(target: &Target, probes: &[String]) -> Vec<String> {
    let resolved = probes.iter().flat_map(|probe| target.resolve(&probe.parse().unwrap()).unwrap());
    resolved.map(|definition| essence(&definition.to_string())).collect()
}

#[test]
fn programs_and_libraries() {
    needs!(Need::SharedFolder);
    let scratch = Scratch::new();
    for machine in MACHINES {
        let folder = shared_dir().join("foreign").join(machine);
        for Query { file, probes, lines } in queries(&folder.join("user-probes.txt")) {
            let file = folder.join("bin").join(file.unwrap());
            let command = scratch
                .perf_cli("probe -x")
                .arg(&file)
                .args(probes.iter().flat_map(|probe| ["-D", probe]));
            let found: Vec<_> = command.succeeds().stdout.lines().map(essence).collect();
            assert_eq!(found, lines, "{} {probes:?}", file.display());
        }
    }
}

#[test]
fn kernels() {
    needs!(Need::SharedFolder);
    let scratch = Scratch::new();
    for machine in MACHINES {
        let folder = shared_dir().join("foreign").join(machine);
        // The transcript lists the symbols of its own boot, at which the kernel had other addresses.
        let transcript = folder.join("kernel-probes.txt");
        let mut options = Options::default();
        options.kallsyms = Some(scratch.copy_in(&transcript));
        options.architecture = Some(Architecture::of_machine(machine));
        let target = Target::kernel(&options).unwrap();
        for Query { probes, lines, .. } in queries(&transcript) {
            assert_eq!(definitions(&target, &probes), lines, "{machine} {probes:?}");
        }
    }
}

#[test]
fn function_descriptors() {
    needs!(Need::SharedFolder);
    let folder = shared_dir().join("foreign/ppc64");
    let listing = fs::read_to_string(folder.join("opd.txt")).unwrap();
    let hex = |digits: &str| u64::from_str_radix(digits, 16).unwrap();
    let mut checked = 0;
    for (file, rest) in listing.split("== ").filter_map(|part| part.split_once('\n')) {
        let target = Target::user(folder.join("bin").join(file), &Options::default()).unwrap();
        let text: Vec<_> =
            rest.split_once("PROGBITS").unwrap().1.split_whitespace().take(2).map(hex).collect();
        for (address, name) in rest.lines().filter_map(|line| line.split_once(" T .")) {
            let expected = format!("p {:x}", hex(address) - text[0] + text[1]);
            assert_eq!(
                definitions(&target, &[name.to_owned(), format!(".{name}")]),
                [expected.clone(), expected],
                "{file} {name}"
            );
            checked += 1;
        }
    }
    assert_eq!(checked, 11);
}
