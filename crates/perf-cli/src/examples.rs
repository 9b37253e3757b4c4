//! The examples with which each `--help` begins.

/// Each command line, and what it does.
const EXAMPLES: &[(&str, &str)] = &[
    ("flamegraph -o f.svg -- ./app", "profile a program, and draw it"),
    ("flamegraph -o f.html -- ./app", "the same, as a page with a table, code and a timeline"),
    ("flamegraph -i perf.data --open", "draw a recording, and open the picture"),
    ("flamegraph --wakers --hide-idle -p 1234", "where a process waits, and who wakes it"),
    ("record -g -- ./app", "record a program with its call chains"),
    ("record --call-graph unwind -p 1234", "a running process without frame pointers"),
    ("record --overwrite -g -p 1234", "keep the latest samples for a SIGUSR2"),
    ("report", "browse perf.data"),
    ("report --stdio --no-children -s dso", "print each library's share"),
    ("script", "print every sample of perf.data"),
    ("script -F comm,time,ip,sym -G", "only these fields, and no stacks"),
    ("script -g python", "write a Python script for these events, to run with -s"),
    ("top -p 1234", "watch a running process"),
    ("annotate parse_line", "show where in a function the time goes"),
    ("diff old.data new.data", "rank the functions by their change"),
    ("diff --fail-above 5 old.data new.data", "fail if one has grown"),
    ("export --format folded -o -", "print folded stacks"),
    ("export --format pprof -o cpu.pb.gz", "write a profile for pprof"),
    ("export --format parquet -o profiles", "add perf.data to a data set"),
    ("agent -o profiles", "sample the whole machine until it is stopped"),
    ("agent -o profiles --push http://localhost:4318", "also send to an OpenTelemetry collector"),
    ("data convert --to-json perf.json", "write perf.data as one JSON document"),
    ("stat -- ./app", "count the usual events"),
    ("stat -e page-faults -r 5 -- ./app", "the mean of five runs"),
    ("stat --topdown -- ./app", "name what holds the cores back"),
    ("latency -x ./app parse_line -- ./app", "time each call of a function"),
    ("latency --syscall read,write -p 1234", "time each of these system calls"),
    ("trace ./app", "show each system call"),
    ("trace -s -p 1234", "add up a running process's calls"),
    ("trace -e file --failure ./app", "the files that it could not use"),
    ("sched record -- ./app", "record the scheduler while a program runs"),
    ("sched latency --worst 3 -- ./app", "its waits for a CPU, and who ran instead"),
    ("sched timeline -o app.pftrace", "write perf.data as a trace for Perfetto"),
    ("lock contention --user -- ./app", "rank a program's locks, with their holders"),
    ("lock contention -a -- sleep 1", "rank the kernel's locks"),
    ("mem record -t load -- ./app", "sample a program's slow loads"),
    ("mem report -s mem,sym", "show which caches served the accesses in perf.data"),
    ("c2c record -- ./app", "sample a program's loads and stores"),
    ("c2c report", "rank the contended cache lines of perf.data"),
    ("evlist -v", "show the events of perf.data in full"),
    ("buildid-list -H", "list the files that samples touched"),
    ("repair -i cut.data -o whole.data", "complete a file whose recorder was killed"),
    ("inject --jit -i perf.data -o jit.data", "let perf name the code in jitdumps"),
    ("inject -i perf.data -o plain.data", "decompress a recording"),
    ("archive -o run.tar.zst", "pack perf.data with its programs"),
    ("buildid-cache --list", "list the copies"),
    ("bpf inspect prog.o", "show an object's programs and maps"),
    ("list tracepoint", "list the tracepoints"),
    ("list sdt -x ./app", "list a program's markers"),
    ("list --download", "fetch this processor's own events and metrics"),
    ("probe -x ./app parse_line", "add the event probe_app:parse_line"),
    ("probe -d probe_app:parse_line", "remove it"),
    ("kallsyms schedule", "show the addresses of this function"),
    ("config report.children=false", "make --no-children the default of report"),
    ("config", "list the settings"),
    ("doctor", "check before recording"),
    ("check feature zstd", "succeed if recordings can be compressed"),
    ("completions bash", "print the script for bash"),
    ("man man1", "write them into the folder man1"),
    ("version --build-options", "also list the features"),
];

/// Makes the help of `parser` and of each subcommand lead with examples.
pub(crate) fn add_to_help(parser: clap::Command) -> clap::Command {
    const LAYOUT: &str =
        "{about-with-newline}\n{before-help}{usage-heading} {usage}\n\n{all-args}{after-help}";
    add_to_each(parser, |command, examples| command.before_help(examples).help_template(LAYOUT))
}

/// Puts the examples where a manual page has room for them.
pub(crate) fn add_to_manual(parser: clap::Command) -> clap::Command {
    add_to_each(parser, |command, examples| {
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        command.long_about(format!("{about}\n\n{examples}"))
    })
}

fn add_to_each(
    parser: clap::Command,
    add: impl Fn(clap::Command, String) -> clap::Command,
) -> clap::Command {
    add(parser, overview()).mut_subcommands(|subcommand| {
        let examples = lay_out(matching(subcommand.get_name()).collect());
        add(subcommand, examples)
    })
}

/// The first example of each of the main subcommands.
fn overview() -> String {
    let main = ["flamegraph", "record", "report", "stat", "doctor"];
    lay_out(main.into_iter().filter_map(|subcommand| matching(subcommand).next()).collect())
}

fn matching(subcommand: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    EXAMPLES.iter().copied().filter(move |(line, _)| line.split(' ').next() == Some(subcommand))
}

fn lay_out(examples: Vec<(&str, &str)>) -> String {
    let width = examples.iter().map(|(line, _)| line.len()).max().unwrap_or(0);
    let lines = examples.iter().map(|(line, job)| format!("\n  perf-cli {line:width$}  # {job}"));
    format!("Examples:{}", lines.collect::<String>())
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::arguments::{self, Arguments};

    #[test]
    fn every_subcommand_has_an_example_and_every_example_parses() {
        for subcommand in Arguments::command().get_subcommands() {
            assert!(matching(subcommand.get_name()).next().is_some(), "{subcommand}");
        }
        for (line, _) in EXAMPLES {
            let words = ["perf-cli"].into_iter().chain(line.split(' ')).map(Into::into);
            arguments::parse(words.collect(), Vec::new)
                .unwrap_or_else(|error| panic!("{line}: {error}"));
        }
    }
}
