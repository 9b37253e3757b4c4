//! `mem report`, against known accesses and against perf.

use harness::memory::{AMD, ARM, INTEL, false_sharing};
use harness::{Need, Peer, Scratch, needs, table_lines, workload};
use perfdata_format::SampleType;

#[test]
fn accesses_are_weighed_by_their_latency() {
    needs!(Need::CCompiler);
    let (scratch, _) = false_sharing(&INTEL, SampleType::empty());
    let rows = |flags: &str| {
        let text = scratch.perf_cli(&format!("mem report -q {flags}")).succeeds().stdout;
        table_lines(&text)
    };
    // Of 16,700 cycles: 30 of 300, 10 of 80 and 25 of 5; 10 of 200, 15 of 60, 15 of 100 and 75 of 5.
    assert_eq!(
        rows("-s symbol_daddr"),
        ["11.98% 400 [.] step+0x0", "28.59% 115 [.] counters+0x8", "59.43% 65 [.] counters+0x0"]
    );
    assert_eq!(rows("-s dcacheline --percent-limit 50"), ["88.02% 180 [.] counters+0x0"]);
    assert_eq!(rows("-s snoop --percent-limit 50"), ["85.03% 80 HitM"]);
    assert_eq!(rows("-F sample,weight"), ["580 28.8"]);
    assert_eq!(rows("-C 1 -s mem"), ["100.00% 10 L3 hit"]);
}

#[test]
fn each_makers_accesses_are_reported_as_in_perf() {
    needs!(Need::CCompiler, Peer::Perf7);
    for maker in [INTEL, AMD, ARM] {
        let (scratch, _) = false_sharing(&maker, SampleType::empty());
        for words in [
            "mem report",
            "mem report -p",
            "mem -t store report",
            "mem report -s mem,snoop",
            "mem report -s symbol_iaddr,dso_daddr,weight,ins_lat",
            "mem report -F overhead,op,cache,mem,snoop,dtlb,sym",
            "mem report -F overhead,weight1,weight2,weight3,sym",
            "mem report -H -s sym,mem",
            "mem report -D -x ,",
            "mem report -D -x , -p",
            "report --mem-mode",
            "report -s addr,symoff,symbol_size,local_weight,comm_nodigit",
        ] {
            let stdio = if words.contains("-D") { "" } else { " --stdio" };
            scratch.assert_same_table(&format!("{words}{stdio}"));
        }
    }
}

#[test]
fn page_faults_show_the_data_that_was_touched() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    scratch.perf_cli("record -e page-faults:u -c 1 --").arg(workload("hot.c")).succeeds();
    let outcome = scratch.perf_cli("mem report").succeeds();
    outcome.assert_stderr_has("no memory accesses; record with `mem record`, or with -d and -W");

    scratch.perf_cli("record -e page-faults:u -c 1 -d -W --").arg(workload("hot.c")).succeeds();
    let outcome = scratch.perf_cli("mem report -s dso_daddr").succeeds();
    outcome.assert_stdout_has("[stack]").assert_stdout_has("libc.so");
    scratch.assert_same_table("mem report --stdio -s comm,mem,local_weight");
}
