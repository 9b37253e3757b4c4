//! Plain downloads, with the same certificates, proxies and time-outs.

use std::io::{self, Read};
use std::time::Duration;

use super::server::Server;

#[derive(Debug)]
#[doc(hidden)]
pub struct FileServer(Server);

#[doc(hidden)]
impl FileServer {
    /// There is none for text that is no `https`, `http` or `file` address.
    pub fn new(address: &str) -> Option<Self> {
        Server::at(address.trim(), Some(Duration::from_secs(90))).map(Self)
    }

    /// Its address without any password.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What it lacks fails with [`io::ErrorKind::NotFound`].
    pub fn open(&self, path: &str) -> io::Result<Box<dyn Read>> {
        match self.0.open(path) {
            Ok((body, _)) => Ok(body),
            Err(error @ ureq::Error::StatusCode(404)) => {
                Err(io::Error::new(io::ErrorKind::NotFound, error))
            }
            Err(error) => Err(error.into_io()),
        }
    }
}
