//! `examples/fleet`, on Spark and on DuckDB, over a thousand made-up hosts.

use std::collections::BTreeMap;
use std::fs::{self, File};

use harness::{Need, Runtime, Scratch, needs, workspace_dir};
use perfdata_format::{
    Attr, ByteOrder, CpuMode, Event, EventKind, Language, Metadata, Record, RuntimeFunction,
    Sample, SampleType, Words, Writer,
};
use serde_json::{Value, json};

use super::{EXPORT, query};

const HOSTS: u64 = 1000;
const PERIOD: u64 = 1_000_000;
const CONTEXT_USER: u64 = -512_i64 as u64;
/// Each of the others is called by the first.
const FUNCTIONS: [&str; 4] = ["main", "parse", "compress", "send"];

/// Writes the recording of a host, on which a new version takes thrice as long to compress.
fn record_host(scratch: &Scratch, host: u64, is_new: bool) {
    let mut attr = Attr::default();
    (attr.kind, attr.sample_period) = (EventKind::SOFTWARE, PERIOD);
    attr.sample_type = SampleType::IP | SampleType::TID | SampleType::CALLCHAIN;
    let mut metadata = Metadata::default();
    metadata.events.push(Event::new("cpu-clock", attr, vec![]));
    metadata.features.hostname = Some(format!("host-{host}"));
    let mut writer =
        Writer::file(File::create(scratch.path("host.data")).unwrap(), metadata).unwrap();
    let counts = [1, 5 + host % 7, if is_new { 12 } else { 4 }, host % 3];
    let address = |position: usize| (1 << 60) + ((position as u64) << 24);
    for (position, (name, count)) in FUNCTIONS.into_iter().zip(counts).enumerate() {
        let (name, file) = (name.into(), "app.py".into());
        let function = RuntimeFunction { language: Language::Python, name, file, start_line: 1 };
        let mapping_name = function.mapping_name();
        let mut mapping = function.mapping(&mapping_name);
        (mapping.pid, mapping.tid, mapping.addr, mapping.len) = (1, 1, address(position), 1 << 24);
        writer.write_record(&Record::Mmap(mapping)).unwrap();

        let chain = [CONTEXT_USER, address(position) + 3, address(0) + 3].map(u64::to_ne_bytes);
        let depth = if position == 0 { 1 } else { 2 };
        let mut sample = Sample::default();
        (sample.pid, sample.tid, sample.cpu_mode) = (Some(1), Some(1), CpuMode::USER);
        sample.ip = Some(address(position) + 3);
        sample.callchain = Some(Words::new(&chain[..=depth], ByteOrder::NATIVE));
        let sample = Record::Sample(sample);
        (0..count).for_each(|_| writer.write_record(&sample).unwrap());
    }
    writer.finish().unwrap();
}

/// Fills the data set, and gives the stacks of the service `api` as our own export adds them up.
fn export_fleet(scratch: &Scratch) -> BTreeMap<String, u64> {
    let mut stacks = BTreeMap::new();
    for host in 0..HOSTS {
        let (is_new, service) = (host % 4 == 0, if host % 5 == 0 { "api" } else { "cache" });
        record_host(scratch, host, is_new);
        let version = if is_new { "1.5" } else { "1.4" };
        let labels = format!("-i host.data --label service={service} --label version={version}");
        scratch.perf_cli(EXPORT).words(&labels).succeeds();
        if service == "api" {
            add_folded(scratch, "-i host.data", &mut stacks);
        }
    }
    stacks
}

/// Adds up stacks without their threads' names.
fn add_folded(scratch: &Scratch, flags: &str, stacks: &mut BTreeMap<String, u64>) {
    for line in scratch.perf_cli("export --format folded").words(flags).succeeds().stdout.lines() {
        let (stack, weight) = line.split_once(';').unwrap().1.rsplit_once(' ').unwrap();
        *stacks.entry(stack.to_owned()).or_default() += weight.parse::<u64>().unwrap();
    }
}

#[test]
fn spark_and_duckdb_give_our_own_totals() {
    needs!(Runtime::DataFrames, Need::Jdk);
    let (scratch, examples) = (Scratch::new(), workspace_dir().join("examples/fleet"));
    let ours = export_fleet(&scratch);

    let ask = |question: &str| {
        let [tables, question] = ["tables", question]
            .map(|name| fs::read_to_string(examples.join(format!("{name}.sql"))).unwrap());
        let variables =
            "SET VARIABLE old = '1.4'; SET VARIABLE new = '1.5'; SET VARIABLE service = 'api';";
        query(&scratch, &format!("{variables}\n{tables}{question}"))
    };
    let by_duckdb =
        Value::from_iter(["top", "regressions", "flame_graph"].map(|name| (name, ask(name))));
    assert_eq!(by_duckdb["flame_graph"], json!(Vec::from_iter(&ours)));
    assert_eq!(by_duckdb["regressions"][0][0], "compress");
    let parsing: u64 = (0..HOSTS).map(|host| (5 + host % 7) * PERIOD).sum();
    assert_eq!(by_duckdb["top"][0], json!(["parse", parsing, HOSTS]));

    // Two executors, each a process of its own, which listen on the loopback alone.
    let submit = r#"export PYSPARK_PYTHON=$1/bin/python SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_DIRS=$PWD
        ln -s "$1"/lib/python3.12/site-packages/pyspark/{bin,jars,python} .
        touch RELEASE
        export JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
        SPARK_HOME=$PWD SPARK_SCALA_VERSION=2.13 exec bin/spark-submit --master 'local-cluster[2,1,1024]' \
            -c spark.ui.enabled=false -c spark.driver.host=127.0.0.1 -c spark.sql.shuffle.partitions=4 \
            "$2" profiles --old 1.4 --new 1.5 --service api --stacks api"#;
    let job =
        scratch.shell(submit).arg(Runtime::DataFrames.prefix()).arg(examples.join("spark_job.py"));
    let outcome = job.succeeds();
    let answers = outcome.stdout.lines().find(|line| line.starts_with('{')).unwrap();
    assert_eq!(serde_json::from_str::<Value>(answers).unwrap(), by_duckdb);
    let busy_executors = scratch.shell("grep -l 'Finished task' work/*/*/stderr").succeeds().stdout;
    assert_eq!(busy_executors.lines().count(), 2);

    for flags in ["-i profiles --where service=api", "-i api"] {
        let mut read_back = BTreeMap::new();
        add_folded(&scratch, flags, &mut read_back);
        assert_eq!(read_back, ours, "{flags}");
    }
    let diff =
        scratch.perf_cli("diff -i profiles --baseline-where version=1.4 --where version=1.5");
    let diff = diff.succeeds().stdout;
    let row = diff.lines().find(|row| row.contains("compress")).unwrap();
    let points = by_duckdb["regressions"][0][1].as_f64().unwrap();
    assert!(row.contains(&format!("+{points:.2}%")), "{points} in {diff}");
    let processes = scratch.perf_cli("report -i profiles -q -g none -s pid").succeeds().stdout;
    assert_eq!(processes.lines().filter(|row| row.contains('%')).count() as u64, HOSTS);
}
