//! `--push`, `--metrics` and `export --format otlp`, against the official decoders.

use std::fs;

use harness::{HOT_CHAIN, Need, Running, Runtime, Scratch, needs, workload};
use serde_json::{Value, json};

use super::{
    agent, agent_command, busy_service, files_of, logged, python, start, stop, total,
    wait_for_intervals, wait_until,
};

const TOKEN: &str = "s3cret-t0ken";

fn collector(scratch: &Scratch) -> harness::Command {
    python(scratch, Runtime::Collector, "collector.py")
}

/// A server that gives these answers first, and the flag that sends to it.
fn serve(scratch: &Scratch, answers: &str) -> (Running, String) {
    let mut server = collector(scratch).arg("serve").words(answers).spawn();
    let port = server.wait_for_line("port").replace("port ", "");
    (server, format!("--push http://127.0.0.1:{}", port.trim()))
}

fn requests(server: Running) -> Vec<Value> {
    server.signal(harness::Signal::SIGTERM);
    let outcome = server.wait();
    assert!(!outcome.stderr.contains("Traceback"), "{outcome}");
    outcome.stdout.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn samples<'r>(requests: impl IntoIterator<Item = &'r Value>) -> Vec<&'r Value> {
    requests.into_iter().flat_map(|request| request["samples"].as_array().unwrap()).collect()
}

fn sum(samples: &[&Value]) -> u64 {
    samples.iter().map(|sample| sample["value"].as_u64().unwrap()).sum()
}

fn first_time(request: &Value) -> u64 {
    samples([request]).iter().map(|sample| sample["times"][0].as_u64().unwrap()).min().unwrap()
}

fn is_accepted(request: &&Value) -> bool {
    request["answer"] == "200" || request["answer"] == "slow"
}

fn scrape(scratch: &Scratch, agent: &mut Running) -> Value {
    let url = agent.wait_for_line("metrics are at").replace("metrics are at ", "");
    serde_json::from_str(&collector(scratch).args(["scrape", url.trim()]).succeeds().stdout)
        .unwrap()
}

#[test]
fn every_interval_arrives_once_and_in_order_whatever_the_server_does() {
    needs!(Need::PerfEvents, Need::CCompiler, Runtime::Collector);
    let scratch = Scratch::new();
    let service = busy_service(&scratch);
    let (mut server, push) = serve(&scratch, "503 hang-up 200 429:3 slow 502");
    scratch.write("token", format!("\u{feff}{TOKEN}\r\n"));
    let flags = format!("{push} --push-token-file token --push-header X-Scope-OrgID=team -vv");
    let agent =
        start(agent_command(&scratch, &[&service], &flags).args(["--label", "rack=a \"1\""]));
    server.wait_for_lines("\"answer\": \"200\"", 3);
    wait_until("the backlog is gone", || files_of(&scratch, "_outbox").len() < 2);
    let outcome = stop(agent);
    assert!(!outcome.stderr.contains(TOKEN));

    let requests = requests(server);
    let pause = |after: usize| {
        requests[after + 1]["arrival"].as_f64().unwrap()
            - requests[after]["arrival"].as_f64().unwrap()
    };
    assert!(pause(0) >= 1.0 && pause(1) >= 2.0 && pause(3) >= 3.0);
    let accepted = Vec::from_iter(requests.iter().filter(is_accepted));
    assert!(
        accepted.iter().map(|request| first_time(request)).is_sorted_by(|one, next| one < next)
    );
    assert_eq!(accepted.len() as u64, logged(&outcome, " requests sent"));
    let samples = samples(accepted);
    assert_eq!(sum(&samples), total(&scratch, ""));

    let (headers, attributes) = (&requests[0]["headers"], &samples[0]["attributes"]);
    assert_eq!(requests[0]["path"], "/v1development/profiles");
    assert_eq!(headers["authorization"], format!("Bearer {TOKEN}"));
    assert_eq!([&headers["content-encoding"], &headers["x-scope-orgid"]], ["gzip", "team"]);
    assert_eq!([&attributes["service.name"], &attributes["rack"]], ["api", "a \"1\""]);
    assert_eq!(attributes["process.pid"], service.pid());
    assert_eq!(samples[0]["type"], "cpu/nanoseconds");
    let has_stack = |sample: &&Value| {
        sample["functions"].to_string().contains(r#""parse_request","answer","main""#)
    };
    assert!(samples.iter().any(has_stack));
}

#[test]
fn what_must_not_be_sent_again_is_counted() {
    needs!(Need::PerfEvents, Need::CCompiler, Runtime::Collector);
    let scratch = Scratch::new();
    let service = busy_service(&scratch);
    let (mut server, push) = serve(&scratch, "401 400 413 500 307 partial");
    let command = agent_command(&scratch, &[&service], &format!("{push} --metrics 127.0.0.1:0"));
    let mut agent = start(command.env("PERF_CLI_PUSH_TOKEN", TOKEN));
    server.wait_for_lines("\"answer\": \"200\"", 2);
    let metrics = scrape(&scratch, &mut agent);
    let outcome = stop(agent);
    outcome.assert_stderr_has("status 401 Unauthorized who is Bearer [token]?");
    outcome.assert_stderr_has("turned down 1 profiles of a request: too old");
    assert_eq!(logged(&outcome, " dropped"), 5);
    let counts = ["dropped", "rejected_profiles", "retries"];
    assert_eq!(
        counts.map(|it| metrics[format!("perf_agent_push_{it}_total")].as_f64().unwrap()),
        [5.0, 1.0, 0.0]
    );
    assert!(metrics["perf_agent_samples_total"].as_f64() > Some(0.0));
    assert!(metrics["process_resident_memory_bytes"].as_f64() > Some(1e6));
    assert_eq!(sum(&samples(&requests(server))), total(&scratch, ""));
}

#[test]
fn a_backlog_outlives_the_agent_and_gives_way_to_the_size_limit() {
    needs!(Need::PerfEvents, Need::CCompiler, Runtime::Collector);
    let scratch = Scratch::new();
    let service = busy_service(&scratch);
    let (server, push) = serve(&scratch, "");
    scratch.write("down", "");
    let mut first = agent(&scratch, &[&service], &format!("{push} --max-size 150K"));
    first.wait_for_line("a request was dropped: the folder has reached its size limit");
    let first = stop(first);
    let [intervals, waiting, dropped] =
        [" intervals", " waiting", " dropped"].map(|it| logged(&first, it));
    assert_eq!(files_of(&scratch, "_outbox").len() as u64, waiting);
    // The last interval may have no samples, and then is no request.
    assert!(dropped > 0 && (intervals - 1..=intervals).contains(&(waiting + dropped)), "{first}");

    fs::remove_file(scratch.path("down")).unwrap();
    let second = agent(&scratch, &[&service], &push);
    wait_for_intervals(&scratch, 2);
    wait_until("the backlog is gone", || files_of(&scratch, "_outbox").len() < 2);
    assert!(logged(&stop(second), " requests sent") >= waiting + 2);
    let times = Vec::from_iter(requests(server).iter().filter(is_accepted).map(first_time));
    assert!(times.is_sorted_by(|one, next| one < next));
}

#[test]
fn a_backlog_outlives_a_run_in_another_format_but_not_its_time() {
    needs!(Need::PerfEvents, Need::CCompiler, Runtime::Collector);
    let scratch = Scratch::new();
    let service = busy_service(&scratch);
    let (_server, push) = serve(&scratch, "");
    scratch.write("down", "");
    let run = |flags: &str| {
        let agent = agent(&scratch, &[&service], &format!("{push} {flags}"));
        wait_for_intervals(&scratch, 3);
        stop(agent)
    };
    let otlp_files =
        || files_of(&scratch, "_outbox").iter().filter(|it| it.ends_with(".otlp")).count();
    let waiting = logged(&run(""), " waiting");
    run("--push-format pyroscope").assert_stderr_has(&format!("{waiting} requests wait for"));
    assert_eq!(otlp_files() as u64, waiting);
    run("--push-format pyroscope --keep 200ms").assert_stderr_has("older than samples are kept");
    assert_eq!(otlp_files(), 0);
}

#[test]
fn pyroscope_gets_pprof_with_labels() {
    needs!(Need::PerfEvents, Need::CCompiler, Runtime::Collector, Need::Go);
    let scratch = Scratch::new();
    let service = busy_service(&scratch);
    let (mut server, push) = serve(&scratch, "500");
    let flags =
        format!("{push} --push-format Pyroscope --label service=shop --label odd.key=a,b}}&c");
    let agent = agent(&scratch, &[&service], &flags);
    server.wait_for_lines("\"answer\": \"200\"", 8);
    stop(agent);
    let request = &requests(server)[0];
    let query = |key: &str| request["query"][key].as_str().unwrap();
    assert_eq!([request["path"].as_str().unwrap(), query("format")], ["/ingest", "pprof"]);
    assert!(query("name").starts_with("shop{host=") && query("name").ends_with(",service=shop}"));
    assert!(query("from") < query("until"));

    let pprof = |flags| {
        scratch.shell(&format!("go tool pprof -symbolize=none -unit=ns {flags} *.pprof")).succeeds()
    };
    let top = pprof("-top -nodefraction=0");
    top.assert_stdout_has(&format!(" of {}ns total", total(&scratch, "")))
        .assert_stdout_has("parse_request");
    pprof("-tags")
        .assert_stdout_has("odd_key")
        .assert_stdout_has("a,b}&c")
        .assert_stdout_has("/api");
}

#[test]
fn export_writes_the_same_request() {
    needs!(Need::PerfEvents, Need::CCompiler, Runtime::Collector);
    let scratch = Scratch::new();
    scratch.perf_cli("record -g -e task-clock:u,page-faults:u").arg(workload("hot.c")).succeeds();
    scratch.perf_cli("export --format parquet -o profiles --label version=7").succeeds();
    for input in ["perf.data --label version=7", "profiles"] {
        scratch.perf_cli("export --format otlp -o out.pb -i").words(input).succeeds();
        let decoded = collector(&scratch).words("file out.pb").succeeds().stdout;
        let request = json!({ "samples": serde_json::from_str::<Value>(&decoded).unwrap() });
        for (kind, event) in
            [("cpu/nanoseconds", "task-clock:u"), ("page-faults:u/count", "page-faults:u")]
        {
            let mut samples = samples([&request]);
            samples.retain(|sample| sample["type"] == kind);
            assert_eq!(sum(&samples), total(&scratch, &format!("--event {event}")), "{input}");
            assert_eq!(samples[0]["attributes"]["version"], "7");
        }
        assert!(decoded.contains(&format!("{:?}, {:?}", HOT_CHAIN[0], HOT_CHAIN[1])), "{input}");
        assert!(decoded.contains(r#""process.executable.name": "hot""#), "{input}");
    }
}

#[test]
fn unasked_it_has_no_socket_but_those_for_signals() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let service = busy_service(&scratch);
    let command = agent_command(&scratch, &[&service], "");
    let agent = start(command.env("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:9"));
    wait_for_intervals(&scratch, 2);
    let files = fs::read_dir(format!("/proc/{}/fd", agent.pid())).unwrap().flatten();
    let links = files.filter_map(|file| fs::read_link(file.path()).ok());
    let local = fs::read_to_string("/proc/net/unix").unwrap();
    for link in links.map(|link| link.to_string_lossy().into_owned()) {
        let inode = link.strip_prefix("socket:[").map(|rest| rest.trim_end_matches(']'));
        assert!(inode.is_none_or(|inode| local.contains(&format!(" {inode}\n"))), "{link}");
    }
    stop(agent);
    assert_eq!(files_of(&scratch, "_outbox"), [""; 0]);
}
