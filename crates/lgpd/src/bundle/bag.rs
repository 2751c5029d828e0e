//! Writing a signed bag (RFC 8493) into a ZIP, one file at a time.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::DeflateEncoder;
use jiff::Timestamp;
use rawzip::time::UtcDateTime;
use rawzip::{CompressionMethod, ZipArchiveWriter};
use sigilo_core::Home;

use super::manifest::{self, Manifest, Measured};
use super::{
    DECLARATION, FORMAT, FORMAT_LABEL, INFO, MANIFEST, MOST_BYTES, MOST_FILES, SIGNATURE, SIGNER,
    TAG_MANIFEST, pem,
};

/// The fastest level that shrinks hexadecimal.
const LEVEL: Compression = Compression::new(2);

pub(super) struct Bag<W> {
    zip: ZipArchiveWriter<W>,
    folder: String,
    time: Timestamp,
    /// Of the files that no manifest lists yet.
    listed: Manifest,
    files: usize,
    bytes: u64,
}

impl<W: Write> Bag<W> {
    /// The ZIP holds one folder, so that unpacking it scatters nothing.
    pub fn new(out: W, folder: &str, time: Timestamp) -> Self {
        let (zip, folder) = (ZipArchiveWriter::new(out), folder.into());
        Self { zip, folder, time, listed: Manifest::new(), files: 0, bytes: 0 }
    }

    /// Adds to the payload, and returns the file's path in the bag.
    pub fn stream(
        &mut self,
        name: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<String> {
        let path = format!("data/{name}");
        self.write(&path, fill).map(|()| path)
    }

    pub fn add(&mut self, name: &str, content: impl AsRef<[u8]>) -> io::Result<()> {
        self.put(&format!("data/{name}"), content)
    }

    /// Writes the tag files, with the lines of `info`, and signs them with the home's key.
    pub fn seal(mut self, home: &Home, info: &[(&str, String)]) -> io::Result<W> {
        let payload = std::mem::take(&mut self.listed);
        let own = [
            (FORMAT_LABEL, FORMAT.to_string()),
            ("Bagging-Date", self.time.strftime("%F").to_string()),
            ("Payload-Oxum", format!("{}.{}", self.bytes, payload.len())),
        ];
        let lines = own.iter().chain(info).map(|(label, value)| format!("{label}: {value}\n"));
        self.put(DECLARATION, "BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n")?;
        self.put(INFO, lines.collect::<String>())?;
        self.put("README.txt", include_str!("README.txt"))?;
        self.put(MANIFEST, manifest::text(&payload))?;
        let key = sigilo_ledger::home_key(home).ok_or(io::ErrorKind::NotFound)?;
        self.put(SIGNER, pem(&key))?;
        let tags = manifest::text(&self.listed);
        let (_, signature) = sigilo_ledger::sign_manifest(home, tags.as_bytes())?;
        self.put(TAG_MANIFEST, tags)?;
        self.put(SIGNATURE, signature)?;
        self.zip.finish().map_err(unzipped)
    }

    fn put(&mut self, path: &str, content: impl AsRef<[u8]>) -> io::Result<()> {
        self.write(path, |out| out.write_all(content.as_ref()))
    }

    fn write(
        &mut self,
        path: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let name = format!("{}/{path}", self.folder);
        if !manifest::is_plain(&name) || self.listed.contains_key(path) {
            return Err(io::Error::other(format!("a bundle cannot hold the name {path:?}")));
        }
        let (mut entry, config) = (self.zip.new_file(name.as_str()))
            .compression_method(CompressionMethod::DEFLATE)
            .last_modified(UtcDateTime::from_unix(self.time.as_second()))
            .unix_permissions(0o600)
            .start()
            .map_err(unzipped)?;
        let mut data = config.wrap(DeflateEncoder::new(&mut entry, LEVEL));
        let mut out = Measured::new(&mut data);
        fill(&mut out)?;
        self.listed.insert(path.into(), out.digest());
        (self.files, self.bytes) = (self.files + 1, self.bytes + out.bytes);
        if self.files > MOST_FILES || self.bytes > MOST_BYTES {
            return Err(io::Error::other(super::Error::TooLarge));
        }
        let (encoder, descriptor) = data.finish().map_err(unzipped)?;
        encoder.finish()?;
        entry.finish(descriptor).map(drop).map_err(unzipped)
    }
}

fn unzipped(error: rawzip::Error) -> io::Error {
    match error.into_kind() {
        rawzip::ErrorKind::IO(error) => error,
        kind => io::Error::other(rawzip::Error::from(kind)),
    }
}
