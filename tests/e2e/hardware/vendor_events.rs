//! Events by their makers' names, from tables in each format.

use harness::{Machine, Need, needs};
use serde_json::Value;

use super::{counts, made_up_tables, with_tables};

#[test]
fn each_format_gives_its_events_their_codes() {
    needs!(Need::PerfEvents, Need::CCompiler);
    for (name, tables, event, expected) in [
        ("xeon", "perfmon", "loads.miss", &[(4, [0x20d1, 0])][..]),
        ("xeon", "", "cpu/LOADS.MISS,cmask=2,inv/u", &[(4, [0x0280_20d1, 0])]),
        ("xeon", "", "loads.remote", &[(4, [0x012a, 0x10001])]),
        ("xeon", "", "stalls.begun:k", &[(4, [0x0404_04a3, 0])]),
        ("xeon", "", "inst_retired.any", &[(4, [0xc0, 0])]),
        ("xeon", "", "unc_m_reads", &[(12, [0x1_0000_cf05, 0]), (13, [0x1_0000_cf05, 0])]),
        ("hybrid", "", "loads.miss", &[(10, [0x40d2, 0]), (4, [0x20d1, 0])]),
        ("hybrid", "", "stalls.begun", &[(4, [0x0404_04a3, 0])]),
        ("amd", "pmu-events", "op_cache.miss", &[(4, [0x2_0000_048f, 0])]),
        ("amd", "pmu-events/arch/x86", "l3.lookups", &[(12, [0xff04, 0])]),
        ("neoverse", "arm", "walks", &[(8, [0x34, 0])]),
        ("neoverse", "pmu-events", "bus_access", &[(8, [0x19, 0])]),
    ] {
        let machine = Machine::new(name);
        let stat = machine.perf_cli(&format!("stat -e {event} true"));
        stat.env("PERF_EVENT_TABLES", made_up_tables(tables)).succeeds();
        let mut opened: Vec<_> =
            machine.take_opened().iter().map(|event| (event.kind, event.config)).collect();
        opened.dedup();
        assert_eq!(opened, expected, "{event} on {name}");
    }
}

#[test]
fn a_table_gives_a_scale_and_a_period_for_when_none_is_asked_for() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let amd = Machine::new("amd");
    assert_eq!(
        counts(&with_tables(&amd, "stat -x, -e l3.lookups true").succeeds()),
        ["64000.00,Bytes,l3.lookups"]
    );
    let xeon = Machine::new("xeon");
    for (flags, period) in [("", 50_021), ("-c 70000", 70_000), ("-F 99", 99)] {
        with_tables(&xeon, &format!("record -e loads.miss {flags} true")).succeeds();
        assert_eq!(xeon.take_opened()[0].period, period, "{flags}");
    }
}

#[test]
fn intels_shares_get_slots_for_a_leader() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = Machine::new("xeon");
    for events in [
        "topdown-retiring,cycles,topdown-be-bound",
        "{topdown-retiring,slots,topdown-be-bound},cycles",
    ] {
        let counted = counts(&machine.perf_cli(&format!("stat -x, -e {events} true")).succeeds());
        assert_eq!(
            counted,
            ["slots", "topdown-retiring", "topdown-be-bound", "cycles"]
                .map(|name| format!("1000,,{name}"))
        );
    }
}

#[test]
fn list_shows_searches_and_describes() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = Machine::new("xeon");
    let list = |words: &str| with_tables(&machine, &format!("list {words}")).succeeds().stdout;
    let heading = "\ncore:\n  loads.miss\n";
    assert_eq!(list("LOADS.MI"), format!("{heading}       [Loads that missed. Unit: cpu]\n"));
    assert_eq!(
        list("-v loads.mi"),
        format!("{heading}       [Loads that missed every cache. Unit: cpu]\n")
    );
    let encoding = "cpu/event=0xd1,umask=0x20,period=50021/";
    assert_eq!(list("--no-desc --details loads.mi"), format!("{heading}        {encoding}\n"));
    assert_eq!(list("--raw-dump loads.*"), "loads.miss loads.remote\n");
    assert_eq!(list("--raw-dump --deprecated loads.o"), "loads.old\n");
    assert_eq!(
        list("--raw-dump --unit uncore_imc read"),
        "uncore_imc_0/cas_count_read/ uncore_imc_1/cas_count_read/ unc_m_reads\n"
    );
    assert!(
        list("metricgroup").contains("\nPorts\n") && list("metric").contains("\n  tma_retiring\n")
    );

    let listed: Vec<Value> = serde_json::from_str(&list("--json miss")).unwrap();
    let find = |key: &str, name: &str| listed.iter().find(|object| object[key] == name).unwrap();
    assert_eq!(find("EventName", "loads.miss")["Encoding"], encoding);
    assert_eq!(find("MetricName", "misses")["MetricExpr"], "100 * LOADS.MISS / INST_RETIRED.ANY");
}

#[test]
fn an_unknown_event_leads_to_the_tables_and_a_slip_to_its_name() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let (xeon, amd) = (Machine::new("xeon"), Machine::new("amd"));
    for words in
        ["stat -e loads.miss true", "record -e cpu/loads.miss/ true", "stat -M misses true"]
    {
        xeon.perf_cli(words).fails().assert_stderr_has("`perf-cli list --download` fetches");
    }
    amd.perf_cli("stat -e op_cache.miss true").fails().assert_stderr_has("set PERF_EVENT_TABLES");
    let slip = with_tables(&xeon, "stat -e loads.mis true").fails();
    slip.assert_stderr_has("did you mean 'loads.miss'?");
    assert!(!with_tables(&xeon, "stat -e nothing.like true").fails().stderr.contains("download"));
}

#[test]
fn a_damaged_table_is_named_and_spoils_no_other_event() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = Machine::new("xeon");
    machine.scratch.command("cp").arg("-r").arg(made_up_tables("perfmon")).arg(".").succeeds();
    let (path, stat) = ("perfmon/X/events/core.json", |event: &str| {
        machine.perf_cli(&format!("stat -e {event} true")).env("PERF_EVENT_TABLES", "perfmon")
    });
    let sound = String::from_utf8(machine.scratch.read(path)).unwrap();
    for (damaged, cause) in [
        (sound[..sound.len() / 2].to_owned(), "EOF while parsing"),
        (sound.replace("0x20", "0xzz"), "LOADS.MISS: '0xzz' is not a number"),
        (sound.replacen("EventCode", "Code", 1), "lacks its EventName or EventCode"),
        ("<html>".to_owned(), "line 1"),
    ] {
        machine.scratch.write(path, damaged);
        stat("loads.miss")
            .fails()
            .assert_stderr_has("core.json is damaged")
            .assert_stderr_has(cause);
        stat("cycles,slots").succeeds();
    }
    machine.scratch.write(path, sound.replace("0x20", "0x120"));
    stat("loads.miss").fails().assert_stderr_has("'umask' needs a number from 0 to 255");

    machine.scratch.write(path, format!("\u{feff}{}", sound.replace('\n', "\r\n")));
    stat("loads.miss").succeeds();
    stat("loads.miss")
        .env("PERF_EVENT_TABLES", "nowhere")
        .fails()
        .assert_stderr_has("tables at nowhere");
}
