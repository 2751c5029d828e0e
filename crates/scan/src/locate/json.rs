//! Finds the time of a finding in JSON: that of the outermost object around it that has one so far,
//! or else the next that one of them gets. So each hit of an export has its own, whatever the layout.

use jiff::Timestamp;

use super::{Calendar, Located};

const TIME_KEYS: [&str; 10] = [
    "@timestamp",
    "timestamp",
    "time",
    "ts",
    "date",
    "datetime",
    "@t",
    "asctime",
    "eventTime",
    "__REALTIME_TIMESTAMP",
];
/// Longer than any time or time key.
const MAX_WORD: usize = 48;
const MAX_DEPTH: usize = 128;
/// With more findings than this waiting for a time, they go without.
const MAX_UNDATED: usize = 1 << 16;

/// Follows JSON that comes in pieces and may be broken.
#[derive(Default)]
pub(super) struct Outline {
    depth: usize,
    /// For each open object, how many findings were waiting when it opened.
    opened: Vec<usize>,
    /// The time in force, and the depth of the object that has it.
    time: Option<(Timestamp, usize)>,
    undated: Vec<Located>,
    in_string: bool,
    in_escape: bool,
    /// The start of the last string or number.
    word: Vec<u8>,
    follows_time_key: bool,
}

impl Outline {
    pub fn read(&mut self, mut text: &[u8], calendar: &Calendar, found: &mut Vec<Located>) {
        // Once the whole record has a time, the rest of it cannot matter.
        while !matches!(self.time, Some((_, 1))) {
            if self.in_string {
                text = self.read_string(text);
            }
            let Some((&byte, rest)) = text.split_first() else { return };
            text = rest;
            match byte {
                b'"' => {
                    self.in_string = true;
                    self.word.clear();
                }
                b':' => {
                    let is_word = |key: &&str| key.as_bytes().eq_ignore_ascii_case(&self.word);
                    self.follows_time_key = self.time.is_none() && TIME_KEYS.iter().any(is_word);
                    self.word.clear();
                }
                b',' => self.end_value(calendar, found),
                b'{' | b'[' => {
                    (self.depth, self.follows_time_key) = (self.depth + 1, false);
                    if self.depth <= MAX_DEPTH {
                        self.opened.push(self.undated.len());
                    }
                }
                b'}' | b']' => {
                    self.end_value(calendar, found);
                    self.depth = self.depth.saturating_sub(1);
                    self.opened.truncate(self.depth);
                    self.time.take_if(|(_, depth)| *depth > self.depth);
                }
                b'0'..=b'9' | b'.' if self.follows_time_key => self.keep(&[byte]),
                _ => {}
            }
        }
    }

    /// Takes a finding at the position read so far.
    pub fn place(&mut self, located: Located, found: &mut Vec<Located>) {
        self.undated.push(Located { time: self.time.map(|(time, _)| time), ..located });
        if self.time.is_some() || self.undated.len() > MAX_UNDATED {
            self.release(found);
        }
    }

    pub fn reset(&mut self, found: &mut Vec<Located>) {
        self.release(found);
        self.opened.clear();
        (self.depth, self.time) = (0, None);
        (self.in_string, self.in_escape, self.follows_time_key) = (false, false, false);
    }

    /// Returns what follows the string, if it ends in `text`.
    fn read_string<'a>(&mut self, mut text: &'a [u8]) -> &'a [u8] {
        while self.in_string && !text.is_empty() {
            let escaped = usize::from(std::mem::take(&mut self.in_escape));
            let stop = memchr::memchr2(b'"', b'\\', &text[escaped..]).map(|stop| escaped + stop);
            self.keep(&text[..stop.unwrap_or(text.len())]);
            let Some(stop) = stop else { return &[] };
            self.in_escape = text[stop] == b'\\';
            self.in_string = self.in_escape;
            text = &text[stop + 1..];
        }
        text
    }

    fn keep(&mut self, bytes: &[u8]) {
        self.word.extend_from_slice(&bytes[..bytes.len().min(MAX_WORD - self.word.len())]);
    }

    fn end_value(&mut self, calendar: &Calendar, found: &mut Vec<Located>) {
        if std::mem::take(&mut self.follows_time_key)
            && let Some(time) = calendar.read_value(&self.word)
            && let Some(&first) = self.opened.last()
        {
            self.time = Some((time, self.depth));
            self.undated[first..].iter_mut().for_each(|located| located.time = Some(time));
            if first == 0 || first < self.undated.len() {
                self.release(found);
            }
        }
    }

    fn release(&mut self, found: &mut Vec<Located>) {
        found.append(&mut self.undated);
        self.opened.fill(0);
    }
}
