//! `udp://HOST:PORT` and `tcp://HOST:PORT`.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::Path;

use crate::error::Error;

/// How frames travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// In packets, some of which may be lost.
    Udp,
    /// End to end, as in a recording.
    Tcp,
}

/// Where frames are sent, or waited for.
#[derive(Clone, Debug)]
pub struct Address {
    /// See [`Protocol`].
    pub protocol: Protocol,
    /// All that its host's name stands for.
    pub(crate) sockets: Vec<SocketAddr>,
    pub(crate) text: String,
}

impl Address {
    /// That which a user has given in place of a file's name, unless it is one.
    pub fn of(name: &Path) -> Result<Option<Self>, Error> {
        let text = name.to_str().unwrap_or_default().trim();
        let is_scheme =
            |it: &str| !it.is_empty() && it.chars().all(|it| it.is_ascii_alphanumeric());
        let Some((scheme, rest)) = text.split_once("://").filter(|it| is_scheme(it.0)) else {
            return Ok(None);
        };
        let refuse = |why: &str| Error::Address(text.to_owned(), why.to_owned());
        let protocol = match &*scheme.to_lowercase() {
            "udp" => Protocol::Udp,
            "tcp" => Protocol::Tcp,
            _ => return Err(refuse("that protocol is unknown")),
        };
        let sockets = rest.trim_end_matches('/').to_socket_addrs();
        let mut sockets = Vec::from_iter(sockets.map_err(|it| refuse(&it.to_string()))?);
        if sockets.iter().any(|it| it.port() == 0) {
            return Err(refuse("a port is from 1 to 65535"));
        }
        // UDP cannot tell which of them has a receiver, so both sides must choose alike.
        sockets.sort_by_key(SocketAddr::is_ipv6);
        Ok(Some(Self {
            protocol,
            sockets,
            text: text.to_owned(),
        }))
    }

    /// What the first of its sockets for which `open` works gives.
    pub(crate) fn open<T>(&self, open: impl Fn(&SocketAddr) -> io::Result<T>) -> io::Result<T> {
        let none = Err(io::ErrorKind::AddrNotAvailable.into());
        self.sockets
            .iter()
            .fold(none, |last, it| last.or_else(|_| open(it)))
    }
}
