//! Datadog's CSV export, whose last cell holds the message with every quote doubled.

use super::envelope::{Around, Envelope, Spelling};

/// Any other column may be personal by its header, which only the engine's own tables see.
const LEADING: [&str; 5] = ["date", "host", "service", "source", "status"];
const LAST: [&str; 2] = ["content", "message"];

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Export {
    delimiter: u8,
    leading_columns: usize,
    /// A message goes on from the line before.
    in_message: bool,
}

impl Export {
    pub fn with_header(line: &[u8]) -> Option<Self> {
        let delimiter = *line.iter().take(16).find(|byte| matches!(byte, b',' | b';'))?;
        let mut names = str::from_utf8(line).ok()?.split(char::from(delimiter));
        let is_among = |known: &[&str], name: &str| {
            known.iter().any(|known| name.trim().trim_matches('"').eq_ignore_ascii_case(known))
        };
        let is_export = is_among(&LAST, names.next_back()?)
            && names.clone().all(|name| is_among(&LEADING, name));
        is_export.then(|| Self { delimiter, leading_columns: names.count(), in_message: false })
    }

    /// `None` if the line has no quoted message.
    pub fn open<'a>(&mut self, line: &'a [u8]) -> Option<Envelope<'a>> {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let start = if self.in_message { 0 } else { self.message_start(line)? };
        let (mut message, mut end) = (Vec::with_capacity(line.len()), start);
        while let Some(&byte) = line.get(end) {
            if byte == b'"' && line.get(end + 1) != Some(&b'"') {
                break;
            }
            message.push(byte);
            end += if byte == b'"' { 2 } else { 1 };
        }
        self.in_message = end == line.len();
        // The other cells are masked as text, around a placeholder made of this control.
        let is_plain = |text| str::from_utf8(text).is_ok_and(|text| !text.contains('\x01'));
        (is_plain(&line[..start]) && is_plain(&line[end..])).then(|| Envelope {
            writer: 1,
            place: start..end,
            spelling: Spelling::CsvCell,
            message: message.into(),
            implies_line_end: true,
            around: Around::Fields,
            time: None,
        })
    }

    fn message_start(&self, line: &[u8]) -> Option<usize> {
        let mut in_quotes = false;
        let mut delimiters = line.iter().enumerate().filter(|&(_, &byte)| {
            in_quotes ^= byte == b'"';
            byte == self.delimiter && !in_quotes
        });
        let (last, _) = delimiters.nth(self.leading_columns.checked_sub(1)?)?;
        (line.get(last + 1) == Some(&b'"')).then_some(last + 2)
    }
}
