//! The rows of a list, however Excel saved it, numbered as Excel numbers them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, Cursor, Read};

use csv::{ByteRecord, ReaderBuilder, Terminator};

use super::ListError;

const SAMPLE_BYTES: u64 = 256 << 10;
/// Beyond this, a row is the rest of the file behind a quote that was never closed.
const MOST_ROW_BYTES: usize = 1 << 20;
/// Of two that fit as well, the earlier is taken: commas also stand in Brazilian numbers and addresses.
const DELIMITERS: [u8; 4] = *b";\t|,";

pub(super) struct Table<'a> {
    reader: csv::Reader<Lines<'a>>,
    record: ByteRecord,
    pub delimiter: char,
    /// Line ends that were inside cells, and so ended no row.
    inner_lines: u64,
    last_row: u64,
}

#[derive(Debug, Default)]
pub(super) struct Row {
    pub number: u64,
    pub cells: Vec<String>,
}

/// Ends every line with a line feed, and stops a row from growing without bound.
struct Lines<'a> {
    source: Box<dyn Read + 'a>,
    ends_with_return: bool,
    row_bytes: usize,
}

impl<'a> Table<'a> {
    pub fn open(source: impl Read + 'a) -> Result<Self, ListError> {
        let (mut text, mut sample) = (sigilo_scan::open_text(source)?, Vec::new());
        text.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample)?;
        let mut start = sample.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&sample);
        let declared = match start {
            [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter, ..]
            | [b'"', b's', b'e', b'p', b'=', delimiter, ..] => Some(*delimiter),
            _ => None,
        };
        if declared.is_some() {
            let end = start.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(start.len());
            start = start[end..].strip_prefix(b"\r").unwrap_or(&start[end..]);
            start = start.strip_prefix(b"\n").unwrap_or(start);
        }
        let delimiter = declared.unwrap_or_else(|| likeliest_delimiter(start));
        let count = |wanted| start.iter().filter(|&&byte| byte == wanted).count();
        let lines = Lines {
            ends_with_return: count(b'\r') > 2 * count(b'\n'),
            source: Box::new(Cursor::new(start.to_vec()).chain(text).chain(&b"\n"[..])),
            row_bytes: 0,
        };
        // With one terminator the reader's line count is exact after each row.
        let reader = builder(delimiter).terminator(Terminator::Any(b'\n')).from_reader(lines);
        Ok(Self {
            reader,
            record: ByteRecord::new(),
            delimiter: delimiter.into(),
            inner_lines: 0,
            last_row: 0,
        })
    }

    /// The next row that is not blank.
    pub fn next(&mut self) -> Result<Option<Row>, ListError> {
        loop {
            self.reader.get_mut().row_bytes = 0;
            match self.reader.read_byte_record(&mut self.record) {
                Ok(true) => {}
                Ok(false) => return Ok(None),
                Err(_) if self.reader.get_ref().row_bytes > MOST_ROW_BYTES => {
                    return Err(ListError::LongRow { row: self.last_row + 1 });
                }
                Err(error) => return Err(super::io_error(error).into()),
            }
            self.inner_lines +=
                self.record.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64;
            let ended = self.reader.position().line() - 1 - self.inner_lines;
            self.last_row = ended.max(self.last_row + 1);
            let cells: Vec<_> =
                self.record.iter().map(|cell| unwrapped(&decode(cell)).to_owned()).collect();
            if cells.iter().any(|cell| !cell.is_empty()) {
                return Ok(Some(Row { number: self.last_row, cells }));
            }
        }
    }
}

impl Read for Lines<'_> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        if self.row_bytes > MOST_ROW_BYTES {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let length = self.source.read(room)?;
        self.row_bytes += length;
        if self.ends_with_return {
            room[..length].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        Ok(length)
    }
}

/// Excel's plain "CSV" and Notepad's "ANSI" are Windows-1252, with no mark to say so.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| encoding_rs::WINDOWS_1252.decode(bytes).0, Cow::Borrowed)
}

/// Without the `="…"` or apostrophe with which exports keep a number's zeros.
fn unwrapped(cell: &str) -> &str {
    let cell = cell.trim();
    let quoted = cell
        .strip_prefix('=')
        .unwrap_or(cell)
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    let marked = cell
        .strip_prefix('\'')
        .filter(|rest| rest.starts_with(|letter: char| letter.is_ascii_digit()));
    quoted.or(marked).unwrap_or(cell).trim()
}

fn builder(delimiter: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    builder
}

/// The one that splits most rows into the same number of cells.
fn likeliest_delimiter(sample: &[u8]) -> u8 {
    let agreeing_rows = |&delimiter: &u8| {
        let mut rows_by_width: HashMap<usize, usize> = HashMap::new();
        for record in builder(delimiter).from_reader(sample).into_byte_records().flatten() {
            let decimal_commas =
                record.iter().skip(1).filter(|cell| delimiter == b',' && is_fraction(cell));
            *rows_by_width.entry(record.len() - decimal_commas.count()).or_default() += 1;
        }
        rows_by_width.into_iter().filter(|&(width, _)| width > 1).map(|(_, rows)| rows).max()
    };
    DELIMITERS.into_iter().rev().max_by_key(agreeing_rows).unwrap_or(b';')
}

/// What follows the comma of `52998224725,00` or `5,29982E+10`, in a list with one column.
fn is_fraction(cell: &[u8]) -> bool {
    let digits = cell.iter().take_while(|byte| byte.is_ascii_digit()).count();
    cell == b"00" || digits > 0 && matches!(cell[digits..], [b'E' | b'e', b'+', ..])
}
