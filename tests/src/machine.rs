//! Runs commands on the simulated machines of `tests/machines`.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use crate::{Command, Peer, Scratch, compile, workspace_dir};

const PMUS: &str = "sys/bus/event_source/devices";

/// A machine's `/sys` and `/proc`, in a scratch folder.
#[derive(Debug)]
pub struct Machine {
    /// Where its commands run.
    pub scratch: Scratch,
    /// What `PERF_CPUID` would be for its first CPU.
    cpu_id: String,
}

/// An event that the simulated kernel accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OpenedEvent {
    /// The attribute's `type`.
    pub kind: u32,
    /// Its `config` and `config1`.
    pub config: [u64; 2],
    /// Its period or frequency.
    pub period: u64,
    /// Whether it is on a whole CPU.
    pub is_cpu_wide: bool,
    /// Its CPU, or -1.
    pub cpu: i32,
    /// Whether it leads its group.
    pub is_leader: bool,
}

impl Machine {
    /// Lays out the machine of `tests/machines/NAME.ini`.
    pub fn new(name: &str) -> Self {
        let mut machine = Self { scratch: Scratch::new(), cpu_id: String::new() };
        let (mut settings, mut pmus) = (BTreeMap::new(), Vec::new());
        for line in lines(&format!("{name}.ini")) {
            if let Some(names) = line.strip_prefix('[') {
                pmus = names.trim_end_matches(']').split(' ').map(str::to_owned).collect();
                continue;
            }
            let (key, value) = line.split_once(" = ").expect("a line is KEY = VALUE");
            if pmus.is_empty() {
                settings.insert(key.to_owned(), value.to_owned());
            }
            for (instance, pmu) in pmus.iter().enumerate() {
                let number = value.parse::<usize>().ok().filter(|_| key == "type");
                let value = number.map_or(value.to_owned(), |first| (first + instance).to_string());
                machine.write(&format!("{PMUS}/{pmu}/{key}"), &value);
            }
        }
        machine.write(&format!("{PMUS}/software/type"), "1");
        for (key, value) in settings.iter().filter(|(key, _)| key.starts_with("simulated/")) {
            machine.write(&format!("sys/{key}"), value);
        }
        machine.describe_cpus(&settings);
        for (name, value) in [
            ("perf_event_paranoid", "-1"),
            ("perf_event_mlock_kb", "516"),
            ("perf_event_max_sample_rate", "100000"),
            ("perf_event_max_stack", "127"),
            ("nmi_watchdog", "0"),
        ] {
            machine.write(&format!("proc/sys/kernel/{name}"), value);
        }
        machine
    }

    fn describe_cpus(&mut self, settings: &BTreeMap<String, String>) {
        let range = |text: &str| {
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            first.parse::<usize>().unwrap()..=last.parse().unwrap()
        };
        let online: Vec<usize> = settings["online"].split(',').flat_map(range).collect();
        let number = |key: &str| settings.get(key).map_or(1, |value| value.parse().unwrap());
        let (count, threads) = (online[online.len() - 1] + 1, number("threads"));
        let per_socket = count / number("sockets");
        let sharing = |cpu: usize, size: usize| {
            let others = online.iter().filter(|&other| other / size == cpu / size);
            others.map(usize::to_string).collect::<Vec<_>>().join(",")
        };
        self.write("sys/devices/system/cpu/online", &settings["online"]);
        for list in ["possible", "present"] {
            self.write(&format!("sys/devices/system/cpu/{list}"), &format!("0-{}", count - 1));
        }
        self.write("sys/devices/system/cpu/smt/active", if threads > 1 { "1" } else { "0" });
        self.write("sys/devices/system/node/online", &format!("0-{}", number("sockets") - 1));
        let id: Vec<&str> = settings["cpuid"].split(' ').collect();
        for &cpu in &online {
            let (socket, core) = (cpu / per_socket, cpu % per_socket / threads);
            let write = |file: &str, text: &str| {
                self.write(&format!("sys/devices/system/cpu/cpu{cpu}/{file}"), text);
            };
            let ids =
                [("physical_package", socket), ("die", 0), ("cluster", core / 2), ("core", core)];
            for (level, id) in ids {
                write(&format!("topology/{level}_id"), &id.to_string());
            }
            write("topology/core_siblings_list", &sharing(cpu, per_socket));
            write("topology/thread_siblings_list", &sharing(cpu, threads));
            for (index, (level, size)) in [(2, threads), (3, per_socket)].into_iter().enumerate() {
                // perf passes over a cache that lacks any of these.
                for detail in [
                    "coherency_line_size",
                    "number_of_sets",
                    "ways_of_associativity",
                    "type",
                    "size",
                ] {
                    write(&format!("cache/index{index}/{detail}"), "1");
                }
                write(&format!("cache/index{index}/level"), &level.to_string());
                write(&format!("cache/index{index}/shared_cpu_list"), &sharing(cpu, size));
            }
            if id[0].starts_with("0x") {
                write("regs/identification/midr_el1", id[cpu * id.len() / count]);
            }
            let node = format!("sys/devices/system/node/node{socket}/cpulist");
            self.write(&node, &sharing(cpu, per_socket));
        }
        self.cpu_id = id[0].to_owned();
        if let [vendor, family, model, stepping] = id[..] {
            let cpuinfo = format!(
                "vendor_id\t: {vendor}\ncpu family\t: {family}\nmodel\t\t: {model}\n\
                 stepping\t: {stepping}\nbogomips\t: 4000.00"
            );
            self.write("proc/cpuinfo", &cpuinfo);
            self.cpu_id =
                format!("{vendor}-{family}-{:X}-{stepping}", model.parse::<u32>().unwrap());
        }
    }

    /// Writes a line to a file under the scratch folder, such as `proc/modules`.
    pub fn write(&self, path: &str, text: &str) {
        let path = self.scratch.path(path);
        fs::create_dir_all(path.parent().expect("a file has a folder")).unwrap();
        fs::write(path, format!("{text}\n")).unwrap();
    }

    /// Says how often each of a PMU's events happens in a second, by its `config`.
    pub fn set_counts(&self, pmu: &str, counts: &[(u64, u64)]) {
        let lines: Vec<_> =
            counts.iter().map(|(config, count)| format!("{config:x} {count}")).collect();
        self.write(&format!("{PMUS}/{pmu}/simulated/counts"), &lines.join("\n"));
    }

    /// Our own command, on this machine.
    pub fn perf_cli(&self, words: &str) -> Command {
        self.simulate(self.scratch.perf_cli(words))
    }

    /// A real perf, on this machine.
    pub fn peer(&self, peer: Peer, words: &str) -> Command {
        // It looks for its workload under `PROCFS_PATH` too, and asks the processor for its model.
        let command = self.simulate(self.scratch.peer(peer, words));
        command.env("PROCFS_PATH", "/proc").env("PERF_CPUID", &self.cpu_id)
    }

    /// The same, where perf also wants the real processor to be Intel's. See [`Need::IntelVendor`](crate::Need).
    pub fn peer_on_intel(&self, peer: Peer, words: &str) -> Command {
        let mut libraries = preloaded("simulated_kernel.c").into_os_string();
        libraries.extend([":".as_ref(), preloaded("intel_vendor.c").as_os_str()]);
        self.peer(peer, words).env("LD_PRELOAD", libraries)
    }

    /// Has any command run on this machine.
    pub fn simulate(&self, command: Command) -> Command {
        let kernel = preloaded("simulated_kernel.c");
        (command.env("LD_PRELOAD", kernel).env("SIMULATED_LOG", self.log()))
            .env("SYSFS_PATH", self.scratch.path("sys"))
            .env("PROCFS_PATH", self.scratch.path("proc"))
    }

    /// The hardware events that were opened since this was last asked.
    pub fn take_opened(&self) -> Vec<OpenedEvent> {
        let log = fs::read_to_string(self.log()).unwrap_or_default();
        fs::write(self.log(), "").unwrap();
        let event = |line: &str| {
            let words: Vec<i128> = line.split(' ').map(|word| word.parse().unwrap()).collect();
            OpenedEvent {
                kind: words[0] as u32,
                config: [words[1] as u64, words[2] as u64],
                period: words[3] as u64,
                is_cpu_wide: words[4] < 0,
                cpu: words[5] as i32,
                is_leader: words[6] == 1,
            }
        };
        log.lines().map(event).filter(|event| event.kind != 1).collect()
    }

    fn log(&self) -> PathBuf {
        self.scratch.path("opened.log")
    }
}

fn preloaded(source: &str) -> PathBuf {
    compile("cc", source, "-O2 -shared -fPIC -Wall -Wextra -Werror")
}

/// Without comments and blanks, and with what they include.
fn lines(file: &str) -> Vec<String> {
    let text = fs::read_to_string(workspace_dir().join("tests/machines").join(file)).unwrap();
    let expand = |line: &str| match line.strip_prefix("include = ") {
        Some(part) => lines(&format!("parts/{part}")),
        None => vec![line.to_owned()],
    };
    text.lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .flat_map(expand)
        .collect()
}
