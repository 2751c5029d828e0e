//! Reading a ZIP from anywhere. What two unpacking programs could read differently is a fault.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::DeflateDecoder;
use rawzip::extra_fields::{ExtraFieldId, ExtraFields};
use rawzip::{
    CompressionMethod, FileReader, ZipArchive, ZipArchiveEntryWayfinder, ZipFileHeaderRecord,
};

use super::verify::Stop;
use super::{Error, FaultKind, LONGEST_NAME, MOST_BYTES, MOST_FILES};

/// A header's name, extra fields and comment can each have 65,535 bytes.
const HEADER_BYTES: usize = 200_000;
/// All that may follow a file's data.
const DESCRIPTOR_BYTES: u64 = 24;
/// Up to this size, it does not matter how well a ZIP is compressed.
const HARMLESS_BYTES: u64 = 100_000_000;
const DENSEST: u64 = 100;

pub(super) struct Archive {
    zip: ZipArchive<FileReader>,
    files: BTreeMap<String, (ZipArchiveEntryWayfinder, CompressionMethod)>,
}

/// Fails if the deflate stream ends before the file's data does, since another file could hide there.
struct Whole<R>(DeflateDecoder<R>);

impl Archive {
    pub fn open(file: File) -> Result<Self, Stop> {
        let (mut buffer, mut local) = (vec![0; HEADER_BYTES], vec![0; HEADER_BYTES]);
        let zip = ZipArchive::from_file(file, &mut buffer).map_err(|_| Error::NotAZip)?;
        if zip.entries_hint() > MOST_FILES as u64 {
            return Err(Error::TooLarge.into());
        }
        let (mut files, mut spans, mut bytes) = (BTreeMap::new(), Vec::new(), 0_u64);
        let mut entries = zip.entries(&mut buffer);
        while let Some(entry) = entries.next_entry().map_err(damaged)? {
            let (name, method) = (name_of(&entry)?, entry.compression_method());
            bytes = bytes.saturating_add(entry.uncompressed_size_hint());
            if spans.len() == MOST_FILES || bytes > MOST_BYTES {
                return Err(Error::TooLarge.into());
            } else if entry.flags().is_encrypted()
                || ![CompressionMethod::STORE, CompressionMethod::DEFLATE].contains(&method)
            {
                return Err(Error::Unsupported.into());
            }
            let data = zip.get_entry(entry.wayfinder()).map_err(damaged)?;
            let header = data.local_header(&mut local).map_err(damaged)?;
            if header.file_path().as_bytes() != name.as_bytes()
                || header.compression_method() != method
                || !header.flags().has_data_descriptor()
                    && header.compressed_size_hint() != entry.compressed_size_hint()
                || renames(header.extra_fields())
                || renames(entry.extra_fields())
            {
                return Err(Stop::fault(FaultKind::Unsafe, &name, "is described in two ways"));
            }
            spans.push((entry.local_header_offset(), data.compressed_data_range().1));
            // An empty deflate stream has two bytes.
            if entry.is_dir() && entry.compressed_size_hint() <= 2 {
                continue;
            }
            if files.insert(name.clone(), (entry.wayfinder(), method)).is_some() {
                return Err(Stop::fault(FaultKind::Duplicate, &name, "is in the ZIP twice"));
            }
        }
        if spans.len() as u64 != zip.entries_hint() || !are_adjacent(spans, zip.directory_offset())
        {
            return Err(damaged("its files overlap, or it has data that belongs to none"));
        } else if bytes > HARMLESS_BYTES.max(zip.end_offset().saturating_mul(DENSEST)) {
            return Err(Error::TooDense.into());
        }
        Ok(Self { zip, files })
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.files.keys()
    }

    /// Stops with an error at the size that the file declared, if it goes on.
    pub fn read(&self, name: &str) -> io::Result<Box<dyn Read + '_>> {
        let &(place, method) = self.files.get(name).ok_or(io::ErrorKind::NotFound)?;
        let entry = self.zip.get_entry(place).map_err(io::Error::other)?;
        let data = BufReader::with_capacity(1 << 16, entry.reader());
        Ok(match method {
            CompressionMethod::STORE => Box::new(entry.verifying_reader(data)),
            _ => Box::new(entry.verifying_reader(Whole(DeflateDecoder::new(data)))),
        })
    }
}

impl<R: BufRead> Read for Whole<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !self.0.get_mut().fill_buf()?.is_empty() => Err(io::ErrorKind::InvalidData.into()),
            length => Ok(length),
        }
    }
}

fn name_of(entry: &ZipFileHeaderRecord<'_>) -> Result<String, Stop> {
    let name = String::from_utf8_lossy(entry.file_path().as_bytes());
    let path = name.strip_suffix('/').unwrap_or(&name);
    let strays = |part: &str| matches!(part, "" | "." | "..") || part.contains(['\\', ':', '\0']);
    if name.len() > LONGEST_NAME || path.split('/').any(strays) || entry.mode().is_symlink() {
        let shown = &name[..name.floor_char_boundary(LONGEST_NAME)];
        return Err(Stop::fault(FaultKind::Unsafe, shown, "is not a plain file inside the bundle"));
    }
    Ok(name.into_owned())
}

fn renames(mut fields: ExtraFields<'_>) -> bool {
    fields.any(|(id, _)| id == ExtraFieldId::INFO_ZIP_UNICODE_PATH)
}

/// Whether the spans fill the file from its start to `end`.
fn are_adjacent(mut spans: Vec<(u64, u64)>, end: u64) -> bool {
    spans.sort_unstable();
    let mut reached = 0;
    spans.into_iter().chain([(end, end)]).all(|(start, end)| {
        let gap = start.checked_sub(std::mem::replace(&mut reached, end));
        gap.is_some_and(|gap| gap <= DESCRIPTOR_BYTES)
    })
}

fn damaged(why: impl std::fmt::Display) -> Stop {
    Stop::fault(FaultKind::Damaged, "", format!("the ZIP is damaged: {why}"))
}
