//! What can go wrong with a request, and what its client is told.

use std::io;

use crate::Refusal;

#[derive(Debug, PartialEq)]
pub enum Failure {
    Refused(Refusal),
    Malformed(&'static str),
    TooLarge,
    /// An `https` URL outside a tunnel.
    Untunnelled,
    Busy,
    Unreachable(io::ErrorKind),
    BadAnswer(&'static str),
    SenderGone,
    ReceiverGone,
}

impl Failure {
    /// The same fault, in what an origin sent.
    pub fn of_origin(self) -> Self {
        match self {
            Self::Malformed(reason) => Self::BadAnswer(reason),
            Self::TooLarge => Self::BadAnswer("its headers are too large"),
            other => other,
        }
    }

    /// A whole response, which quotes nothing from the request. `None` if a peer has gone.
    pub fn response(&self) -> Option<String> {
        let (status, reason) = match self {
            Self::Refused(refusal @ Refusal::Unresolved) => {
                ("502 Bad Gateway", refusal.to_string())
            }
            Self::Refused(refusal) => ("403 Forbidden", refusal.to_string()),
            Self::Malformed(why) => ("400 Bad Request", format!("cannot use the request: {why}")),
            Self::TooLarge => (
                "431 Request Header Fields Too Large",
                "a request may have 128 headers, of 64 KiB in all".into(),
            ),
            Self::Untunnelled => {
                ("501 Not Implemented", "the client must use CONNECT for an https URL".into())
            }
            Self::Busy => ("503 Service Unavailable", "too many connections are open".into()),
            Self::Unreachable(io::ErrorKind::TimedOut) => {
                ("504 Gateway Timeout", "the host did not answer in time".into())
            }
            Self::Unreachable(kind) => ("502 Bad Gateway", format!("cannot connect: {kind}")),
            Self::BadAnswer(why) => ("502 Bad Gateway", format!("cannot use the answer: {why}")),
            Self::SenderGone | Self::ReceiverGone => return None,
        };
        // Of a refused CONNECT, most clients show only the first line.
        let body = format!("sigilo proxy: {reason}\n");
        Some(format!(
            "HTTP/1.1 {status} ({reason})\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n\
             Connection: close\r\n\r\n{body}",
            body.len()
        ))
    }
}
