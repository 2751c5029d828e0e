//! Reads the heads of HTTP/1 messages and writes them anew for the next hop. No I/O.

use httparse::{EMPTY_HEADER, Header, Status};
use url::{Position, Url};

use super::failure::Failure;
use crate::{Destination, Refusal};

pub const LONGEST_HEAD: usize = 64 << 10;
const MOST_HEADERS: usize = 128;

/// They concern one hop, or are written anew. So is any header that begins with `proxy-`.
const NOT_PASSED: [&str; 7] =
    ["connection", "content-length", "host", "keep-alive", "te", "transfer-encoding", "upgrade"];
const REPEATABLE: [&str; 4] = ["GET", "HEAD", "OPTIONS", "DELETE"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Framing {
    Length(u64),
    Chunked,
    UntilClosed,
}

#[derive(Debug)]
pub struct Request<'a> {
    /// As the client wrote it.
    pub target: &'a str,
    pub destination: Result<Destination, Refusal>,
    /// `None` for a tunnel.
    pub plain: Option<Plain>,
}

#[derive(Debug)]
pub struct Plain {
    /// For the origin.
    pub head: Vec<u8>,
    pub framing: Framing,
    /// Whether it can be sent again if the origin hangs up without an answer.
    pub is_repeatable: bool,
    is_head: bool,
    is_last: bool,
    may_upgrade: bool,
}

#[derive(Debug, PartialEq)]
pub enum Response {
    /// Another follows, such as after `100 Continue`.
    Interim,
    Upgraded,
    Final {
        framing: Framing,
        keeps_client: bool,
        keeps_origin: bool,
    },
}

/// Where the first empty line ends. The first `searched` bytes are known to hold none.
pub fn head_length(bytes: &[u8], searched: usize) -> Option<usize> {
    let mut ends = memchr::memchr_iter(b'\n', &bytes[searched..]).map(|at| searched + at + 1);
    ends.find(|&end| bytes[..end].ends_with(b"\n\r\n") || bytes[..end].ends_with(b"\n\n"))
}

impl<'a> Request<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Failure> {
        let mut headers = [EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        complete(request.parse(bytes))?;
        let (method, target) = request.method.zip(request.path).unwrap_or_default();
        let (headers, is_old) = (&*request.headers, request.version == Some(0));
        let stated = stated_framing(headers, is_old)?;
        let framing = stated.unwrap_or(Framing::Length(0));
        if method == "CONNECT" {
            return match framing {
                Framing::Length(0) => {
                    Ok(Self { target, destination: tunnel_target(target)?, plain: None })
                }
                _ => Err(Failure::Malformed("CONNECT takes no body")),
            };
        }

        let (url, path) = plain_target(target)?;
        if url.scheme() == "https" {
            return Err(Failure::Untunnelled);
        }
        let slash = if path.starts_with('/') { "" } else { "/" };
        let version = if is_old { " HTTP/1.0" } else { " HTTP/1.1" };
        let host = &url[Position::BeforeHost..Position::AfterPort];
        let mut head =
            [method, " ", slash, path, version, "\r\nHost: ", host, "\r\n"].concat().into();
        let is_last = is_old || says(headers, "connection", "close");
        let may_upgrade = !is_old && says(headers, "connection", "upgrade");
        write_headers(headers, stated, may_upgrade, is_last, &mut head);
        let is_repeatable = framing == Framing::Length(0) && REPEATABLE.contains(&method);
        let is_head = method == "HEAD";
        let plain = Plain { head, framing, is_repeatable, is_head, is_last, may_upgrade };
        Ok(Self { target, destination: Destination::of(&url), plain: Some(plain) })
    }
}

impl Response {
    /// Writes the head for the client to `out`.
    pub fn parse(bytes: &[u8], request: &Plain, out: &mut Vec<u8>) -> Result<Self, Failure> {
        let mut headers = [EMPTY_HEADER; MOST_HEADERS];
        let mut response = httparse::Response::new(&mut headers);
        let mut parser = httparse::ParserConfig::default();
        parser.allow_spaces_after_header_name_in_responses(true);
        complete(parser.parse_response(&mut response, bytes))?;
        let (code, reason) = response.code.zip(response.reason).unwrap_or_default();
        let (headers, is_old) = (&*response.headers, response.version == Some(0));
        let stated = stated_framing(headers, is_old)?;
        let framing = match code {
            204 | 304 => Framing::Length(0),
            _ if request.is_head => Framing::Length(0),
            _ => stated.unwrap_or(Framing::UntilClosed),
        };
        let keeps_client = !request.is_last && framing != Framing::UntilClosed;
        let keeps_origin = keeps_client && !is_old && !says(headers, "connection", "close");
        let parsed = match code {
            101 if request.may_upgrade => Self::Upgraded,
            101 => return Err(Failure::Malformed("it switches protocols unasked")),
            ..100 => return Err(Failure::Malformed("its status is below 100")),
            100..200 => Self::Interim,
            _ => Self::Final { framing, keeps_client, keeps_origin },
        };
        out.extend_from_slice(format!("HTTP/1.1 {code} {reason}\r\n").as_bytes());
        write_headers(headers, stated, code == 101, code >= 200 && !keeps_client, out);
        Ok(parsed)
    }
}

/// `line` includes its end.
pub fn chunk_size(line: &[u8]) -> Result<u64, Failure> {
    match httparse::parse_chunk_size(line) {
        Ok(Status::Complete((_, size))) if line[0].is_ascii_hexdigit() => Ok(size),
        _ => Err(Failure::Malformed("a chunk's size cannot be read")),
    }
}

pub fn write_trailers(section: &[u8], out: &mut Vec<u8>) -> Result<(), Failure> {
    let mut headers = [EMPTY_HEADER; MOST_HEADERS];
    let (_, trailers) = complete(httparse::parse_headers(section, &mut headers))?;
    write_headers(trailers, None, false, false, out);
    Ok(())
}

fn tunnel_target(target: &str) -> Result<Result<Destination, Refusal>, Failure> {
    let is_bare = |(host, _): &(&str, &str)| !host.is_empty() && !host.contains(['/', '@']);
    let parts = target.rsplit_once(':').filter(is_bare);
    let destination =
        parts.and_then(|(host, port)| Some(Destination::new(host, port.parse().ok()?)));
    destination
        .ok_or(Failure::Malformed("CONNECT takes a host and a port, such as example.com:443"))
}

/// The path keeps the client's spelling, which a signature may cover.
fn plain_target(target: &str) -> Result<(Url, &str), Failure> {
    let unclear = || Failure::Malformed("a proxy takes a whole URL, such as http://example.com/");
    let (_, rest) = target.split_once("://").ok_or_else(unclear)?;
    let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let url = Url::parse(target).map_err(|_| unclear())?;
    let is_scheme_first = target.len() - rest.len() == url.scheme().len() + "://".len();
    if authority.is_empty() || authority.contains('\\') || !is_scheme_first {
        return Err(unclear());
    }
    Ok((url, path.split_once('#').map_or(path, |(path, _)| path)))
}

/// Whatever two parsers could read differently is refused.
fn stated_framing(headers: &[Header<'_>], is_old: bool) -> Result<Option<Framing>, Failure> {
    let (mut codings, mut lengths) =
        (items(headers, "transfer-encoding"), items(headers, "content-length"));
    let framing = match (codings.next(), lengths.next()) {
        (None, None) => return Ok(None),
        (Some(coding), None) => {
            let is_plain = coding.eq_ignore_ascii_case(b"chunked") && codings.next().is_none();
            (is_plain && !is_old).then_some(Framing::Chunked)
        }
        (None, Some(length)) => {
            let is_plain = length.iter().all(u8::is_ascii_digit) && lengths.all(|it| it == length);
            let length = str::from_utf8(length).ok().filter(|_| is_plain);
            length.and_then(|length| length.parse().ok()).map(Framing::Length)
        }
        (Some(_), Some(_)) => None,
    };
    framing.map(Some).ok_or(Failure::Malformed(
        "its length is ambiguous; it needs one Content-Length, or Transfer-Encoding: chunked",
    ))
}

fn write_headers(
    headers: &[Header<'_>],
    framing: Option<Framing>,
    upgrades: bool,
    closes: bool,
    out: &mut Vec<u8>,
) {
    let mut write = |name: &str, value: &[u8]| {
        [name.as_bytes(), b": ", value, b"\r\n"].iter().for_each(|part| out.extend(*part));
    };
    let named: Vec<_> = items(headers, "connection").take(MOST_HEADERS).collect();
    for Header { name, value } in headers {
        let is = |other: &[u8]| name.as_bytes().eq_ignore_ascii_case(other);
        let is_for_this_hop = NOT_PASSED.iter().any(|other| is(other.as_bytes()))
            || named.iter().any(|other| is(other))
            || name.get(..6).is_some_and(|start| start.eq_ignore_ascii_case("proxy-"));
        if !is_for_this_hop || (upgrades && is(b"upgrade")) {
            write(name, value);
        }
    }
    match framing {
        Some(Framing::Length(length)) => write("Content-Length", length.to_string().as_bytes()),
        Some(Framing::Chunked) => write("Transfer-Encoding", b"chunked"),
        Some(Framing::UntilClosed) | None => {}
    }
    if upgrades || closes {
        write("Connection", if upgrades { b"Upgrade" } else { b"close" });
    }
    out.extend(b"\r\n");
}

/// The comma-separated items of every header of one name.
fn items<'a>(headers: &'a [Header<'_>], name: &'a str) -> impl Iterator<Item = &'a [u8]> {
    let named = headers.iter().filter(move |header| header.name.eq_ignore_ascii_case(name));
    named.flat_map(|header| header.value.split(|&byte| byte == b',')).map(<[u8]>::trim_ascii)
}

fn says(headers: &[Header<'_>], name: &str, item: &str) -> bool {
    items(headers, name).any(|other| other.eq_ignore_ascii_case(item.as_bytes()))
}

fn complete<T>(parsed: httparse::Result<T>) -> Result<T, Failure> {
    match parsed {
        Ok(Status::Complete(value)) => Ok(value),
        Err(httparse::Error::TooManyHeaders) => Err(Failure::TooLarge),
        _ => Err(Failure::Malformed("its first line or a header is not HTTP/1")),
    }
}
