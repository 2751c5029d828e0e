//! Finds the time of a finding in JSON: that of the outermost object around it that has one, wherever in the object
//! it stands. So each hit of an export has its own, and a date inside a payload never stands for its record's.

use super::{Calendar, Placed, Reading};

/// The keys of a record's time, surest first. A logger writes the first kind, and a payload may have the last.
const TIME_KEYS: [&[&str]; 3] = [
    &[
        "@timestamp",
        "@t",
        "asctime",
        "timeMillis",
        "__REALTIME_TIMESTAMP",
        "timeUnixNano",
        "time_unix_nano",
    ],
    &["timestamp", "time", "ts", "eventTime", "observedTimeUnixNano", "observed_time_unix_nano"],
    &["datetime", "date", "startTimeUnixNano", "start_time_unix_nano"],
];
const VAGUEST: usize = TIME_KEYS.len() - 1;
/// Longer than any time or time key.
const MAX_WORD: usize = 48;
const MAX_DEPTH: usize = 128;
/// With more findings than this waiting for the end of their record, they keep the time that they have so far.
const MAX_WAITING: usize = 1 << 16;
/// Loki's entries are lists that start with the time in nanoseconds.
const LOKI_DIGITS: usize = 19;

/// Follows JSON that comes in pieces and may be broken.
#[derive(Default)]
pub(super) struct Outline {
    depth: usize,
    /// The objects and lists that are open, outermost first.
    open: Vec<Container>,
    waiting: Vec<Placed>,
    /// For each of `waiting`, whether it came with a time of its own.
    is_dated: Vec<bool>,
    /// That of the last container that closed with one.
    last_time: Option<Reading>,
    /// The JSON is part of a line's message, so a vague key is the payload's.
    pub follows_prefix: bool,
    in_string: bool,
    in_escape: bool,
    /// The start of the last string or number.
    word: Vec<u8>,
    /// What the value that is being read would be the time of.
    expected: Option<Expected>,
    /// The last value was `@timestamp`, as in CloudWatch's `{"field":"@timestamp","value":…}`.
    names_time_field: bool,
}

struct Container {
    /// How many findings were waiting when it opened.
    first: usize,
    /// With the rank of its key.
    time: Option<(Reading, usize)>,
}

#[derive(Clone, Copy)]
enum Expected {
    /// The value of a key of this rank, for the container so many levels up.
    Member {
        rank: usize,
        up: usize,
        is_at_timestamp: bool,
    },
    FirstItem,
}

/// 0 is the surest.
pub(super) fn rank_of_key(key: &[u8]) -> Option<usize> {
    let is_key = |known: &&str| known.as_bytes().eq_ignore_ascii_case(key);
    TIME_KEYS.iter().position(|keys| keys.iter().any(is_key))
}

impl Outline {
    pub fn read(&mut self, mut text: &[u8], calendar: &Calendar) {
        // Once the whole record has the surest of times, the rest of it cannot matter.
        while !matches!(self.open.first(), Some(Container { time: Some((_, 0)), .. })) {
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
                    self.expected = self.expected_after_key();
                    self.word.clear();
                }
                b',' => self.end_value(calendar),
                b'{' | b'[' => {
                    self.depth += 1;
                    self.expected = (byte == b'[').then_some(Expected::FirstItem);
                    self.word.clear();
                    if self.depth <= MAX_DEPTH {
                        self.open.push(Container { first: self.waiting.len(), time: None });
                    }
                }
                b'}' | b']' => {
                    self.end_value(calendar);
                    self.depth = self.depth.saturating_sub(1);
                    self.close(self.depth);
                }
                b'0'..=b'9' | b'.' if matches!(self.expected, Some(Expected::Member { .. })) => {
                    self.keep(&[byte]);
                }
                _ => {}
            }
        }
    }

    /// Takes a finding at the position read so far. With `is_dated` it keeps the time that it has.
    pub fn place(&mut self, placed: Placed, is_dated: bool, found: &mut Vec<Placed>) {
        self.is_dated.push(is_dated);
        self.waiting.push(placed);
        if self.waiting.len() > MAX_WAITING {
            self.release_older(found);
        }
    }

    /// Keeps the findings of the latest containers, such as the hit that is open, whose time may be still to come.
    fn release_older(&mut self, found: &mut Vec<Placed>) {
        let mut firsts = self.open.iter().map(|container| container.first);
        let count = firsts.find(|&first| first >= MAX_WAITING / 2).unwrap_or(self.waiting.len());
        for depth in (0..self.open.len()).rev() {
            self.date_findings_in(depth);
            self.open[depth].first = self.open[depth].first.saturating_sub(count);
        }
        found.extend(self.waiting.drain(..count));
        self.is_dated.drain(..count);
    }

    /// Ends the record, and returns its time, or in an export that of the last hit.
    pub fn finish(&mut self, found: &mut Vec<Placed>) -> Option<Reading> {
        self.close(0);
        found.append(&mut self.waiting);
        self.is_dated.clear();
        self.depth = 0;
        self.expected = None;
        (self.in_string, self.in_escape, self.names_time_field) = (false, false, false);
        self.last_time.take()
    }

    fn expected_after_key(&self) -> Option<Expected> {
        let member =
            |rank, up, is_at_timestamp| Some(Expected::Member { rank, up, is_at_timestamp });
        match &self.word[..] {
            b"value" if self.names_time_field => member(0, 1, true),
            // MongoDB's log has `"t":{"$date":…}`, before any date of a document's.
            b"$date" if self.depth == 2 => member(VAGUEST, 1, false),
            key => {
                let rank =
                    rank_of_key(key).filter(|&rank| rank < VAGUEST || !self.follows_prefix)?;
                member(rank, 0, key == b"@timestamp")
            }
        }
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

    fn end_value(&mut self, calendar: &Calendar) {
        self.names_time_field = self.word == b"@timestamp";
        let (rank, up, is_utc) = match self.expected.take() {
            // CloudWatch and Elasticsearch mean UTC by it. Kibana's own form is in the browser's zone.
            Some(Expected::Member { rank, up, is_at_timestamp }) => {
                (rank, up, is_at_timestamp && self.word.get(4) == Some(&b'-'))
            }
            Some(Expected::FirstItem)
                if self.word.len() == LOKI_DIGITS && self.word.iter().all(u8::is_ascii_digit) =>
            {
                (VAGUEST, 0, false)
            }
            _ => return,
        };
        let place = self.depth.checked_sub(1 + up);
        if let Some(container) = place.and_then(|place| self.open.get_mut(place))
            && container.time.is_none_or(|(_, known)| rank < known)
            && let Some(time) = calendar.read_value(&self.word, is_utc)
            // A list of long ids looks like Loki's entry, but for its times.
            && (self.word.len() != LOKI_DIGITS || calendar.is_plausible(time.times[0]))
        {
            container.time = Some((time, rank));
        }
    }

    /// Closes the containers past `depth`. An outer one closes later, so its time is the one that stays.
    fn close(&mut self, depth: usize) {
        while self.open.len() > depth {
            self.date_findings_in(self.open.len() - 1);
            if let Some(Container { time: Some((time, _)), .. }) = self.open.pop() {
                self.last_time = Some(time);
            }
        }
    }

    fn date_findings_in(&mut self, depth: usize) {
        let Container { first, time: Some((time, _)) } = self.open[depth] else { return };
        for (placed, &is_dated) in self.waiting[first..].iter_mut().zip(&self.is_dated[first..]) {
            if !is_dated {
                placed.time = Some(time);
            }
        }
    }
}
