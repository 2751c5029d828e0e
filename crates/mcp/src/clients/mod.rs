//! Finds and reads the configs in which MCP clients list their servers. No server is ever run.
//!
//! ```
//! use sigilo_mcp::clients::{Config, Source, Transport};
//!
//! let text = br#"{"mcpServers": {"hr": {"command": "sigilo", "args": ["mcp", "wrap", "--name", "rh", "--", "./hr"]}}}"#;
//! let config = Config::parse(Source::named(".mcp.json"), text);
//! let server = &config.servers[0];
//! assert_eq!(server.guard_name().as_deref(), Some("rh"));
//! assert!(server.upstream() == Transport::Stdio { command: vec!["./hr".into()] });
//! ```

mod document;
mod entry;
pub mod install;
mod places;
mod sections;
mod server;

use std::fs::File;
use std::io;
use std::path::Path;

use document::Document;
use encoding_rs::{Encoding, UTF_8};
pub use places::{Places, Scope, Source};
pub use server::{Server, Transport, expand};
use sigilo_core::disk::read_at_most;

const LARGEST_MIB: u64 = 64;

/// One file's servers. With any problem, the list may be incomplete.
#[derive(Debug)]
pub struct Config {
    pub source: Source,
    pub servers: Vec<Server>,
    pub problems: Vec<Problem>,
}

/// Why a file, or an entry in it, was not understood. It may name a key, but never quotes a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub line: Option<usize>,
    pub message: String,
}

/// Reads the named files, where `-` is stdin, or else every config that is found.
pub fn load(places: &Places, files: &[impl AsRef<Path>]) -> Vec<Config> {
    places.sources(files).into_iter().map(Config::read).collect()
}

impl Config {
    pub fn read(source: Source) -> Self {
        match read_bytes(&source.path) {
            Ok(bytes) => Self::parse(source, &bytes),
            Err(problem) => Self::failed(source, problem),
        }
    }

    pub fn parse(source: Source, bytes: &[u8]) -> Self {
        match document(bytes, &source.path) {
            Ok(document) => {
                let (entries, problems) = sections::read(&document, &source);
                let servers = entries.into_iter().map(|entry| entry.server).collect();
                Self { source, servers, problems }
            }
            Err(problem) => Self::failed(source, problem),
        }
    }

    fn failed(source: Source, problem: Problem) -> Self {
        Self { source, servers: Vec::new(), problems: vec![problem] }
    }
}

impl Problem {
    fn new(message: impl Into<String>) -> Self {
        Self { line: None, message: message.into() }
    }

    fn at(line: usize, message: String) -> Self {
        Self { line: Some(line), message }
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.line {
            Some(line) => write!(out, "line {line}: {}", self.message),
            None => out.write_str(&self.message),
        }
    }
}

fn read_bytes(path: &Path) -> Result<Vec<u8>, Problem> {
    let read = match path == Path::new("-") {
        true => read_at_most(LARGEST_MIB, io::stdin()),
        false => File::open(path).and_then(|file| read_at_most(LARGEST_MIB, file)),
    };
    read.map_err(|error| Problem::new(error.to_string()))
}

fn document(bytes: &[u8], path: &Path) -> Result<Document, Problem> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
    let text = text.filter(|text| !text.contains('\0')).ok_or_else(|| {
        Problem::new("it is neither UTF-8 nor UTF-16 with a byte-order mark; save it as UTF-8")
    })?;
    Document::parse(text.into_owned(), path)
}
