//! Refuses by name the subcommands and flags that perf has and we lack, so that nobody hunts for a
//! typing error.

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};

/// Each with the nearest that we have.
const SUBCOMMANDS: &[(&str, &str)] = &[
    ("bench", "run its benchmarks with perf, under `perf-cli stat` if you like"),
    ("daemon", "run `perf-cli agent` or `perf-cli record --overwrite` as a service"),
    (
        "ftrace",
        "`perf-cli latency` times functions, and `perf-cli record -e kprobe:NAME` traces them",
    ),
    ("iostat", "`perf-cli stat -a -e` counts the events of uncore PMUs"),
    ("kmem", "`perf-cli record -g -e 'kmem:*'` records the allocations"),
    (
        "kvm",
        "`perf-cli stat -e 'kvm:*'` counts a guest's exits, and `perf-cli record` runs inside it",
    ),
    ("kwork", "`perf-cli record -a -e 'workqueue:*' -e 'irq:*'` records that work"),
    ("test", "`perf-cli doctor` checks this machine"),
    ("timechart", "`perf-cli export --format firefox` gives a timeline of each thread"),
];

/// Why flags are missing. `docs/compatibility.md` has the same reasons.
const REASONS: &[(&str, &str)] = &[
    (
        "--guest-code --guestkallsyms --guestmodules --guestmount --guestvmlinux --guest-data \
         --vm-time-correlation",
        "it is for a host's recording of its guests, whose samples are not read",
    ),
    (
        "--iostat --record-tpebs --smi-cost --tpebs-mode",
        "it needs the I/O counters, retirement latencies or SMI counters of Intel's processors",
    ),
    (
        "--code-with-type --data-type --insn-stat --type-stat --type-profile",
        "the C types of data are not worked out; `mem report` names variables",
    ),
    ("--aux-sample", "samples cannot carry a piece of a trace; `--snapshot` keeps its latest part"),
    ("--samples", "the browser keeps no single samples; `script -S FUNCTION` lists them"),
    ("--show-ref-call-graph", "an event shows only its own stacks"),
    ("--sym-annotate", "in the browser, `a` annotates a function"),
    ("--dump-symtab --tool_stats", "it shows perf's own tables and counters"),
    ("--stream", "`diff -c cycles` compares branches by block"),
    ("--cache --setup-filter", "nothing is kept between runs for probes or filters"),
    ("--force-btf", "`trace` reads arguments by its own tables"),
    ("--aslr", "recorded addresses are not rewritten"),
];

/// Every flag of perf 7.3, by subcommand. The parser has already refused the one in question.
const PERF_FLAGS: &[(&str, &str)] = &[
    (
        "record",
        "-a --all-cpus -b --branch-any -B --no-buildid -c --count -C --cpu -d --data -D --delay \
         -e --event -F --freq -g -G --cgroup -I --intr-regs -i --no-inherit -j --branch-filter \
         -k --clockid -m --mmap-pages -N --no-buildid-cache -n --no-samples -o --output -P \
         --period -p --pid -q --quiet -R --raw-samples -r --realtime -S --snapshot -s --stat -t \
         --tid -T --timestamp -u --uid -v --verbose -W --weight -z --compression-level \
         --affinity --aio --all-cgroups --all-kernel --all-user --aux-sample --buildid-all \
         --buildid-mmap --call-graph --code-page-size --control --data-mmap --data-page-size \
         --debuginfod --dry-run --exclude-perf --filter --kcore --kernel-callchains --latency \
         --max-size --mmap-flush --namespaces --no-bpf-event --no-buffering \
         --num-thread-synthesize --off-cpu --off-cpu-thresh --overwrite --per-thread \
         --phys-data --proc-map-timeout --running-time --sample-cpu --sample-identifier \
         --sample-mem-info --setup-filter --strict-freq --switch-events --switch-max-files \
         --switch-output --switch-output-event --synth --tail-synthesize --threads \
         --timestamp-boundary --timestamp-filename --transaction --user-callchains --user-regs \
         --vmlinux",
    ),
    (
        "script",
        "-a --all-cpus -c --comms -C --cpu -d --debug-mode -D --dump-raw-trace -F --fields -f \
         --force -g --gen-script -G --hide-call-graph -i --input -I --show-info -k --vmlinux -L \
         --Latency -l --list -s --script -S --symbols -v --verbose --addr-range --addr2line \
         --call-ret-trace --call-trace --deltatime --demangle --demangle-kernel --dlarg \
         --dlfilter --dsos --dump-unsorted-raw-trace --full-source-path --graph-function \
         --guest-code --guestkallsyms --guestmodules --guestmount --guestvmlinux --header \
         --header-only --inline --insn-trace --itrace --kallsyms --list-dlfilters --max-blocks \
         --max-stack --merge-callchains --ns --per-event-dump --pid --reltime --show-bpf-events \
         --show-cgroup-events --show-kernel-path --show-lost-events --show-mmap-events \
         --show-namespace-events --show-on-off-events --show-round-events --show-switch-events \
         --show-task-events --show-text-poke-events --stitch-lbr --stop-bt --switch-off \
         --switch-on --symfs --tid --time --unwind-style --xed",
    ),
    (
        "report",
        "-b --branch-stack -c --comms -C --cpu -d --dsos -D --dump-raw-trace -F --fields -f \
         --force -g --call-graph -G --inverted -H --hierarchy -i --input -I --show-info -k \
         --vmlinux -M --disassembler-style -m --modules -n --show-nr-samples -p --parent -q \
         --quiet -s --sort -S --symbols -t --field-separator -T --threads -U --hide-unresolved \
         -v --verbose -w --column-widths -x --exclude-other --addr2line --addr2line-style \
         --asm-raw --branch-history --children --demangle --demangle-kernel --disable-order \
         --full-source-path --group --group-sort-idx --header --header-only --ignore-callees \
         --ignore-vmlinux --inline --itrace --kallsyms --latency --max-stack --mem-mode --mmaps \
         --ns --objdump --parallelism --percent-limit --percent-type --percentage --pid \
         --prefix --prefix-strip --pretty --raw-trace --samples --show-cpu-utilization \
         --show-on-off-events --show-ref-call-graph --show-total-period --showcpuutilization \
         --skip-empty --socket-filter --source --stats --stdio --stdio-color --stitch-lbr --switch-off \
         --switch-on --symbol-filter --symfs --tasks --tid --time --time-quantum --total-cycles \
         --tui --unwind-style",
    ),
    (
        "probe",
        "-a --add -d --del -D --definition -f --force -F --funcs -k --vmlinux -l --list -L --line \
         -m --module -n --dry-run -q --quiet -s --source -v --verbose -V --vars -x --exec \
         --bootconfig --cache --demangle --demangle-kernel --externs --filter --max-probes \
         --no-inlines --range --symfs --target-ns",
    ),
    (
        "top",
        "-a --all-cpus -b --branch-any -c --count -C --cpu -d --delay -D --dump-symtab -E \
         --entries -e --event -f --count-filter -F --freq -g -G --cgroup -H --hierarchy -i \
         --no-inherit -j --branch-filter -K --hide_kernel_symbols -k --vmlinux -M \
         --disassembler-style -m --mmap-pages -n --show-nr-samples -p --pid -r --realtime -s \
         --sort -t --tid -U --hide_user_symbols -u --uid -v --verbose -w --column-widths -z \
         --zero --addr2line --all-cgroups --asm-raw --branch-history --call-graph --children \
         --comms --demangle-kernel --dsos --fields --filter --force --group-sort-idx \
         --ignore-callees --ignore-vmlinux --kallsyms --max-stack --namespaces --no-bpf-event \
         --num-thread-synthesize --objdump --overwrite --percent-limit --percentage --prefix \
         --prefix-strip --proc-map-timeout --raw-trace --show-on-off-events --show-total-period \
         --source --stdio --stitch-lbr --switch-off --switch-on --sym-annotate --symbols --tui",
    ),
    (
        "annotate",
        "-C --cpu -d --dsos -D --dump-raw-trace -f --force -i --input -k --vmlinux -l \
         --print-line -M --disassembler-style -m --modules -n --show-nr-samples -P --full-paths \
         -q --quiet -s --symbol -v --verbose --addr2line --asm-raw --code-with-type --data-type \
         --demangle --demangle-kernel --group --ignore-vmlinux --insn-stat --itrace \
         --percent-limit --percent-type --prefix --prefix-strip --show-total-period \
         --skip-empty --skip-missing --source --stdio --stdio-color --stdio2 --symfs \
         --tui --type-stat",
    ),
    (
        "diff",
        "-b --baseline-only -C --comms -c --compute -d --dsos -D --dump-raw-trace -f --force -F \
         --formula -m --modules -o --order -p --period -q --quiet -s --sort -S --symbols -t \
         --field-separator -v --verbose --cpu --cycles-hist --kallsyms --percentage --pid \
         --stream --symfs --time",
    ),
    (
        "stat",
        "-a --all-cpus -A --no-aggr -B --big-num -C --cpu -D --delay -d --detailed -e --event \
         -G --cgroup -I --interval-print -i --no-inherit -j --json-output -M --metrics -n \
         --null -o --output -p --pid -r --repeat -S --sync -t --tid -T --transaction -v \
         --verbose -x --field-separator --affinity --all-kernel --all-user --append --control \
         --cputype --filter --for-each-cgroup --hide-zero-events --hybrid-merge \
         --interval-clear --interval-count --iostat --log-fd --metric-no-group \
         --metric-no-merge --metric-no-threshold --metric-only --no-csv-summary --no-merge \
         --per-cache --per-cluster --per-core --per-die --per-node --per-socket --per-thread \
         --percore-show-thread --pmu-filter --post --pre --quiet --record-tpebs --scale \
         --smi-cost --summary --table --td-level --timeout --topdown --tpebs-mode",
    ),
    (
        "trace",
        "-a --all-cpus -C --cpu -D --delay -e --event -f --force -F --pf -G --cgroup -i --input \
         -m --mmap-pages -o --output -p --pid -s --summary -S --with-summary -t --tid -T --time \
         -u --uid -v --verbose --bitmask-list --bpf-summary --call-graph --comm --duration \
         --errno-summary --expr --failure --filter --filter-pids --force-btf \
         --kernel-syscall-graph --libtraceevent_print --max-events --max-stack --max-summary \
         --min-stack --no-inherit --print-sample --proc-map-timeout --sched --show-cpu \
         --show-on-off-events --sort-events --summary-mode --switch-off --switch-on --syscalls \
         --tool_stats",
    ),
    (
        "inject",
        "-b --build-ids -B --mmap2-buildids -f --force -i --input -j --jit -k --vmlinux -o \
         --output -s --sched-stat -v --verbose --aslr --buildid-all --convert-callchain \
         --guest-data --guestmount --ignore-vmlinux --itrace --kallsyms --known-build-ids \
         --mmap2-buildid-all --strip --unwind-style --vm-time-correlation",
    ),
    ("data", "-f --force -i --input -v --verbose --all --time --to-ctf --to-json --tod"),
    (
        "c2c",
        "-c --coalesce -d --display -e --event -f --force -g --call-graph -i --input -k --vmlinux \
         --all-kernel -l --ldlat -M --disassembler-style -N --node-info -u --all-user -v --verbose \
         --double-cl --full-symbols --objdump --show-all --source --stats --stdio --stitch-lbr",
    ),
    (
        "mem",
        "-C --cpu -D --dump-raw-samples -e --event -f --force -i --input -K --all-kernel -p \
         --phys-data -s --sort -t --type -T --type-profile -U --all-user --hide-unresolved -v \
         --verbose -x --field-separator --data-page-size --ldlat",
    ),
    ("kallsyms", "-v --verbose"),
    ("evlist", "-f --force -F --freq -g --group -i --input -v --verbose --trace-fields"),
    (
        "buildid-cache",
        "-a --add -f --force -k --kcore -l --list -M --missing -p --purge -P --purge-all -r \
         --remove -u --update -v --verbose --debuginfod --target-ns",
    ),
    (
        "buildid-list",
        "-f --force -H --with-hits -i --input -k --kernel -m --kernel-maps -v --verbose",
    ),
    (
        "list",
        "-d --desc -j --json -o --output -v --long-desc --cputype --debug --deprecated --details \
         --unit",
    ),
];

/// Rewords the parser's refusal of an argument if that is one of perf's.
pub(crate) fn explain(error: clap::Error, words: &[OsString]) -> clap::Error {
    let message = explain_subcommand(&error).or_else(|| explain_flag(&error, words));
    message.map_or_else(|| error, |message| clap::Error::raw(ErrorKind::UnknownArgument, message))
}

fn explain_subcommand(error: &clap::Error) -> Option<String> {
    let refused = error.get(ContextKind::InvalidSubcommand)?.to_string();
    let (_, nearest) = SUBCOMMANDS.iter().find(|(name, _)| *name == refused)?;
    Some(format!("perf-cli does not have `perf {refused}`; {nearest}\n"))
}

fn explain_flag(error: &clap::Error, words: &[OsString]) -> Option<String> {
    let refused =
        error.get(ContextKind::InvalidArg).filter(|_| error.kind() == ErrorKind::UnknownArgument);
    let refused = refused?.to_string();
    let (subcommand, flags) =
        words.iter().find_map(|word| PERF_FLAGS.iter().find(|(name, _)| word == name))?;
    let positive = refused.replacen("--no-", "--", 1);
    flags.split(' ').find(|&flag| flag == refused || flag == positive)?;
    Some(flag_message(subcommand, &refused) + "\n")
}

pub(crate) fn flag_message(subcommand: &str, flag: &str) -> String {
    let reason = REASONS.iter().find(|(flags, _)| flags.split(' ').any(|listed| listed == flag));
    let reason = reason.map(|(_, reason)| format!(": {reason}")).unwrap_or_default();
    format!(
        "{flag} is a flag of `perf {subcommand}` that perf-cli does not support{reason}. Leave it \
         out, or run perf for this; `perf-cli {subcommand} --help` lists what is supported"
    )
}
