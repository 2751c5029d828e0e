//! Tells what a file is from its first bytes, never from its name.

use encoding_rs::{Encoding, UTF_8};

use crate::ReadError;

const UNPACK: &str = "unpack it first";
const EXPORT: &str = "export it as CSV or JSON first";
const SAMPLE: usize = 4 << 10;
/// As many bytes as [`is_journal_export`] needs.
pub(super) const OPENING: usize = 21;

/// Offset, signature, what it is, and what to do about it.
const CONTAINERS: [(usize, &[u8], &str, &str); 22] = [
    (0, b"PK\x03\x04", "a ZIP archive or an Office document", "unzip it, or save it as CSV"),
    (0, b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1", "an Office document", "save it as CSV or text"),
    (0, b"\xFD7zXZ\0", "compressed with xz", "pipe it in through `xz -dc`"),
    (4, b"1AY&SY", "compressed with bzip2", "pipe it in through `bzip2 -dc`"),
    (0, b"\x04\x22\x4D\x18", "compressed with LZ4", "pipe it in through `lz4 -dc`"),
    (0, b"\x1F\x9D\x90", "compressed with compress", "pipe it in through `gzip -dc`"),
    (0, b"LZIP\x01", "compressed with lzip", UNPACK),
    (0, b"\x89LZO\0", "compressed with lzop", UNPACK),
    (0, b"\xFF\x06\0\0sNaPpY", "compressed with Snappy", UNPACK),
    (0, b"7z\xBC\xAF\x27\x1C", "a 7-Zip archive", UNPACK),
    (0, b"Rar!\x1A\x07", "a RAR archive", UNPACK),
    (257, b"ustar\x0000", "a tar archive", UNPACK),
    (257, b"ustar  \0", "a tar archive", UNPACK),
    (0, b"LPKSHHRH", "a binary journal", "pipe in `journalctl --all -o json --file FILE`"),
    (0, b"ElfFile\0", "a Windows event log", "export it as XML with `wevtutil`"),
    (0, b"SQLite format 3\0", "an SQLite database", "export its tables as CSV first"),
    (0, b"PGDMP\x01", "a PostgreSQL dump", "pipe it in through `pg_restore -f -`"),
    (0, b"PAR1\x15", "a Parquet file", EXPORT),
    (0, b"Obj\x01", "an Avro file", EXPORT),
    (0, b"%PDF-", "a PDF document", "pipe it in through `pdftotext FILE -`"),
    (0, b"\xFF\xFE\0\0", "UTF-32", "pipe it in through `iconv -f UTF-32 -t UTF-8`"),
    (0, b"\0\0\xFE\xFF", "UTF-32", "pipe it in through `iconv -f UTF-32 -t UTF-8`"),
];

/// Whether the head, whose last `fresh` bytes have just come, tells what the file is.
pub(super) fn is_enough(head: &[u8], fresh: usize) -> bool {
    // In little-endian UTF-16 the byte after a line end is the NUL that confirms the mark.
    let awaits_nul = matches!(head, [0xFF, 0xFE, _]);
    !awaits_nul
        && (memchr::memchr2(b'\n', b'\r', &head[head.len() - fresh..]).is_some()
            || matches!(head, [0xFF, 0xFE, b'\n' | b'\r', _, ..]))
}

/// The encoding that the head's byte order mark names, if that is UTF-16.
pub(super) fn utf16(head: &[u8]) -> Option<&'static Encoding> {
    let (encoding, mark) = Encoding::for_bom(head)?;
    // Any ASCII character has a NUL in UTF-16. Without one, the mark is just two invalid bytes.
    let is_borne_out = head.len() == mark || head.contains(&0);
    (encoding != UTF_8 && is_borne_out && !head.starts_with(b"\xFF\xFE\0\0")).then_some(encoding)
}

/// Whether `text` starts with an entry of `journalctl -o export`.
pub(crate) fn is_journal_export(text: &[u8]) -> bool {
    text.starts_with(b"__CURSOR=") || text.starts_with(b"__REALTIME_TIMESTAMP=")
}

/// The error for an archive that follows text.
pub(super) fn appended(start: &[u8]) -> Option<ReadError> {
    match container(start)? {
        ReadError::Container { kind, .. } => Some(ReadError::Appended { kind }),
        other => Some(other),
    }
}

pub(super) fn container(head: &[u8]) -> Option<ReadError> {
    let (kind, remedy) = CONTAINERS
        .into_iter()
        .find(|(at, signature, ..)| head.get(*at..).is_some_and(|rest| rest.starts_with(signature)))
        .map(|(_, _, kind, remedy)| (kind, remedy))
        .or(is_wide(head).then_some((
            "UTF-16 or UTF-32 with no byte order mark",
            "pipe it in through `iconv -f UTF-16LE -t UTF-8`, or whichever it is",
        )))?;
    Some(ReadError::Container { kind, remedy })
}

/// Logs hold NULs after a crash, and escapes for colour, but hardly any other control.
pub(super) fn is_binary(head: &[u8]) -> bool {
    let sample = &head[..head.len().min(SAMPLE)];
    // A JSON sequence has a record separator on every line.
    let separators = memchr::memmem::find_iter(sample, b"\x1E{").count();
    sample.iter().filter(|byte| is_control(byte)).count() - separators >= 16.max(sample.len() / 32)
}

/// Whether a kilobyte of `text` looks like random bytes, as compressed and encrypted data does.
pub(super) fn has_noise(text: &[u8]) -> bool {
    text.as_chunks::<1024>().0.iter().any(|block| {
        block[..48].iter().fold(false, |any, byte| any | is_control(byte))
            && block.iter().filter(|byte| is_control(byte)).count() >= 48
            && block.iter().filter(|byte| !byte.is_ascii()).count() >= 256
            && String::from_utf8_lossy(block).matches('\u{fffd}').count() >= 64
    })
}

fn is_control(byte: &u8) -> bool {
    matches!(byte, 1..=6 | 14..=26 | 28..=31)
}

/// Whether nearly every character at the start is padded with NULs to two or four bytes.
fn is_wide(head: &[u8]) -> bool {
    [(2, 0), (2, 1), (4, 0), (4, 3)].into_iter().any(|(width, at)| {
        let units = head[..head.len().min(256)].chunks_exact(width);
        let is_padded = |unit: &&[u8]| {
            matches!(unit[at], b'\t' | b'\n' | b'\r' | b' '..)
                && unit.iter().filter(|&&byte| byte == 0).count() == width - 1
        };
        units.len() >= 6 && units.clone().filter(is_padded).count() * 10 >= units.len() * 9
    })
}
