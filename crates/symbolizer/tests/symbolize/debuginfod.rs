//! Downloads from a server on loopback.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, SystemTime};

use symbolizer::{Debuginfod, Options};

use crate::build_id;
use crate::programs::{CC, Run};

const ENTRY: &str = "downloads/abcdef01/debuginfo";

/// Serves the files of `served/` by their last names. Returns its address and the paths asked for.
fn serve(run: &Run) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let folder = run.workshop.path("served");
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head[0].split(' ').nth(1).unwrap();
            let file = fs::read(folder.join(path.rsplit('/').next().unwrap()));
            let (status, body) = file.map_or((404, Vec::new()), |body| (200, body));
            sender.send(path.to_owned()).unwrap();
            let fields = format!("Connection: close\r\nContent-Length: {}", body.len());
            write!(stream, "HTTP/1.1 {status} Status\r\n{fields}\r\n\r\n").unwrap();
            stream.write_all(&body).unwrap();
        }
    });
    (url, requests)
}

fn stripped() -> Run {
    Run::new(&format!(
        "{CC} -g; mkdir served; objcopy --only-keep-debug app served/debuginfo; strip app"
    ))
}

fn options(run: &Run, urls: &[&str]) -> Options {
    let mut options = run.workshop.options();
    let urls = urls.iter().map(|&url| url.to_owned()).collect();
    options.debuginfod = Some(Debuginfod::new(urls, run.workshop.path("downloads")));
    options
}

fn is_named(run: &Run, options: Options) -> bool {
    run.name_with(options, build_id()).is_some_and(|name| name == "hot+1")
}

#[test]
fn a_missing_program_and_its_debug_file_are_downloaded_once() {
    let run = stripped();
    run.workshop.run("mv app served/executable");
    let (url, requests) = serve(&run);
    assert!(is_named(&run, options(&run, &[&url])));
    assert!(is_named(&run, options(&run, &[&url])));
    let requests: Vec<_> = requests.try_iter().collect();
    assert_eq!(requests, ["/buildid/abcdef01/executable", "/buildid/abcdef01/debuginfo"]);
    assert_eq!(run.workshop.run("ls -A downloads/abcdef01"), "debuginfo\nexecutable\n");
}

#[test]
fn a_miss_is_remembered_for_a_while() {
    let run = stripped();
    let (url, requests) = serve(&run);
    run.workshop.run("mv served later");
    assert!(!is_named(&run, options(&run, &[&url])));
    run.workshop.run("mv later served");
    assert!(!is_named(&run, options(&run, &[&url])));
    assert_eq!(requests.try_iter().count(), 1);
    File::open(run.workshop.path(ENTRY)).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert!(is_named(&run, options(&run, &[&url])));
}

#[test]
fn another_build_is_neither_used_nor_kept() {
    let run = stripped();
    run.workshop.run("cc -g app.c -o served/debuginfo -Wl,--build-id=0xabcdef02");
    let (url, requests) = serve(&run);
    assert!(!is_named(&run, options(&run, &[&url])));
    assert_eq!(requests.try_iter().count(), 1);
    assert!(fs::read(run.workshop.path(ENTRY)).unwrap().is_empty());
}

#[test]
fn a_silent_server_is_tried_once() {
    let run = stripped();
    run.workshop.run("mv app served/executable");
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, _requests) = serve(&run);
    let mut options = options(&run, &[&format!("http://{}", silent.local_addr().unwrap()), &url]);
    options.debuginfod.as_mut().unwrap().timeout = Some(Duration::from_secs(2));
    assert!(is_named(&run, options));
    silent.set_nonblocking(true).unwrap();
    assert_eq!(silent.incoming().take_while(Result::is_ok).count(), 1);
}

#[test]
fn the_alternate_file_is_downloaded() {
    harness::needs!(harness::Need::Dwz);
    let run = Run::new(&format!(
        "{CC} -g; cp app twin; dwz -m common app twin; mkdir served; mv common served/debuginfo"
    ));
    let (url, requests) = serve(&run);
    assert_eq!(run.source_names(options(&run, &[&url])), ["hot"]);
    assert_eq!(requests.try_iter().count(), 1);
}
