//! `list --download`, from a mirror on loopback.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::thread;

use harness::{Machine, Need, needs};

use super::made_up_tables;

/// What a mirror does to one file.
#[derive(Clone, Copy)]
enum Fault {
    None,
    Missing(&'static str),
    /// It hangs up in the middle.
    Cut(&'static str),
    Replaced(&'static str, &'static str),
}

fn mirror(folder: PathBuf, fault: Fault) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let answer = move |mut socket: TcpStream| -> io::Result<()> {
        let lines = BufReader::new(&socket).lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let path = head[0].split(' ').nth(1).unwrap().trim_start_matches('/');
        let body = match fault {
            Fault::Missing(name) if path.ends_with(name) => None,
            Fault::Replaced(name, text) if path.ends_with(name) => Some(text.into()),
            _ => fs::read(folder.join(path)).ok(),
        };
        let (status, body) = body.map_or((404, Vec::new()), |body| (200, body));
        write!(
            socket,
            "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
            body.len()
        )?;
        let is_cut = matches!(fault, Fault::Cut(name) if path.ends_with(name));
        socket.write_all(&body[..body.len() / if is_cut { 2 } else { 1 }])
    };
    thread::spawn(move || listener.incoming().flatten().for_each(|socket| drop(answer(socket))));
    address
}

#[test]
fn the_advised_download_makes_an_unknown_event_known() {
    needs!(Need::PerfEvents, Need::CCompiler);
    for (name, tables, event) in [
        ("xeon", "perfmon", "unc_m_reads"),
        ("hybrid", "perfmon", "loads.miss"),
        ("neoverse", "arm", "walks"),
    ] {
        let machine = Machine::new(name);
        let stat = || machine.perf_cli(&format!("stat -e {event} true"));
        stat().fails().assert_stderr_has("`perf-cli list --download`");
        let download = machine.perf_cli("list --download --mirror");
        download.arg(mirror(made_up_tables(tables), Fault::None)).succeeds();
        stat().succeeds().assert_stderr_has(event);
    }
    Machine::new("amd")
        .perf_cli("list --download --mirror file:///nowhere")
        .fails()
        .assert_stderr_has("set PERF_EVENT_TABLES");
}

#[test]
fn a_failed_download_leaves_the_cache_as_it_was() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = Machine::new("xeon");
    let download = |fault| {
        machine.perf_cli("list --download --mirror").arg(mirror(made_up_tables("perfmon"), fault))
    };
    let cache = || {
        machine
            .scratch
            .shell("find .cache -type d -o -exec cksum {} + | sort; find .cache | sort")
            .succeeds()
            .stdout
    };
    download(Fault::None).succeeds();
    let before = cache();
    for (fault, said) in [
        (Fault::Missing("metrics.json"), "cannot download X/metrics/metrics.json"),
        (Fault::Cut("uncore.json"), "cannot download X/events/uncore.json"),
        (
            Fault::Replaced("/core.json", "{\"Events\": ["),
            "X/events/core.json: what came is damaged",
        ),
        (Fault::Replaced("mapfile.csv", "<html>Sign in</html>"), "not perfmon's index"),
        (
            Fault::Replaced("mapfile.csv", "GenuineIntel-6-8F,V1,/../../out.json,core"),
            "leads out of its folder",
        ),
    ] {
        download(fault).fails().assert_stderr_has(said);
        assert_eq!(cache(), before, "{said}");
    }

    // A second download mends a cache that has been damaged since.
    machine.write(".cache/perf-cli/event-tables/GenuineIntel-6-8F-8/mapfile.csv", "");
    machine.perf_cli("stat -e loads.miss true").fails().assert_stderr_has("damaged");
    download(Fault::None).succeeds();
    assert_eq!(cache(), before);
}
