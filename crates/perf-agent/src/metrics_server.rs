//! Answers `GET /metrics`, one client at a time.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::Error;
use crate::metrics::Metrics;

/// A client that is slower holds up the others for no longer.
const TIME_FOR_A_REQUEST: Duration = Duration::from_secs(2);
const LONGEST_REQUEST: usize = 16 << 10;
const MOST_HEADERS: usize = 100;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

/// It stops listening when it is dropped.
pub(crate) struct MetricsServer {
    _stopper: PipeWriter,
}

impl MetricsServer {
    pub(crate) fn start(address: SocketAddr, metrics: &Arc<Metrics>) -> Result<Self, Error> {
        let failed = |source| Error::Listen { address, source };
        let listener = TcpListener::bind(address).map_err(failed)?;
        listener.set_nonblocking(true).map_err(failed)?;
        log::info!("metrics are at http://{}/metrics", listener.local_addr().map_err(failed)?);
        let ((stop, _stopper), metrics) = (io::pipe().map_err(failed)?, Arc::clone(metrics));
        let serve = move || serve(&listener, &stop, &metrics);
        thread::Builder::new().name("metrics".into()).spawn(serve).map_err(Error::Thread)?;
        Ok(Self { _stopper })
    }
}

fn serve(listener: &TcpListener, stop: &PipeReader, metrics: &Metrics) {
    loop {
        let mut files =
            [stop.as_fd(), listener.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        if poll(&mut files, PollTimeout::NONE).is_ok() && files[0].any() == Some(true) {
            return;
        }
        match listener.accept() {
            // What goes wrong with one client is that client's affair.
            Ok((client, _)) => drop(answer(client, metrics)),
            Err(_) => thread::sleep(PAUSE_AFTER_FAILURE),
        }
    }
}

fn answer(mut client: TcpStream, metrics: &Metrics) -> io::Result<()> {
    let (method, target) = read_request(&mut client)?;
    let (status, body) = match (method.as_str(), target.split('?').next()) {
        ("GET" | "HEAD", Some("/metrics")) => ("200 OK", metrics.exposition()),
        _ => ("404 Not Found", "There is only GET /metrics.\n".to_owned()),
    };
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n\
         Content-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    );
    client.set_write_timeout(Some(TIME_FOR_A_REQUEST))?;
    client.write_all((head + if method == "HEAD" { "" } else { &body }).as_bytes())
}

/// Gives its method and its target.
fn read_request(client: &mut TcpStream) -> io::Result<(String, String)> {
    let (start, mut bytes, mut length) = (Instant::now(), vec![0; LONGEST_REQUEST], 0);
    loop {
        // A time-out of zero is an error too.
        client.set_read_timeout(Some(TIME_FOR_A_REQUEST.saturating_sub(start.elapsed())))?;
        match client.read(&mut bytes[length..])? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => length += count,
        }
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        if request.parse(&bytes[..length]).map_err(io::Error::other)?.is_complete() {
            let [method, target] = [request.method, request.path].map(Option::unwrap_or_default);
            return Ok((method.to_owned(), target.to_owned()));
        }
    }
}
