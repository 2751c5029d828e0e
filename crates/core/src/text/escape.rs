//! Shows outside text so that it cannot hide anything or act on a terminal.

use std::fmt::{self, Display, Write as _};

/// More spaces than this could push text out of sight.
const MOST_SPACES: usize = 12;

/// Outside text, shown so that it cannot move the cursor, start a line or reorder its neighbours.
#[derive(Debug)]
pub struct Escaped<'a>(pub &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~')) {
            return out.write_str(self.0);
        }
        for letter in self.0.chars() {
            if needs_escape(letter) {
                write!(out, "{}", letter.escape_default())?;
            } else {
                out.write_char(letter)?;
            }
        }
        Ok(())
    }
}

/// Spells out what a reader would miss: invisible characters, odd or endless spaces, and Greek or Cyrillic letters
/// in a Latin word. The result is one line.
pub fn visible(text: &str) -> String {
    let mut shown = String::new();
    for word in words(text) {
        if word.len() > MOST_SPACES && word.bytes().all(|byte| byte == b' ') {
            shown += &format!("<{} spaces>", word.len());
            continue;
        }
        let is_latin = word.bytes().any(|byte| byte.is_ascii_alphabetic());
        for letter in word.chars() {
            match letter {
                ' ' => shown.push(' '),
                '\n' | '\r' | '\t' => shown.extend(letter.escape_default()),
                _ if is_invisible(letter)
                    || letter.is_whitespace()
                    || is_latin && matches!(letter, '\u{370}'..='\u{52f}') =>
                {
                    shown += &format!("<U+{:04X}>", u32::from(letter));
                }
                _ => shown.push(letter),
            }
        }
    }
    shown
}

/// A TOML string that is also safe on a terminal.
pub fn toml_string(text: &str) -> String {
    let mut quoted = String::from('"');
    for letter in text.chars() {
        if needs_escape(letter) || matches!(letter, '"' | '\\') {
            quoted += &format!("\\U{:08X}", u32::from(letter));
        } else {
            quoted.push(letter);
        }
    }
    quoted + "\""
}

/// Controls, Unicode's line separators, and the marks that reorder the text after them.
#[inline]
pub fn drives_terminal(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Controls, and the characters that have no width or set the direction of text.
pub fn is_invisible(letter: char) -> bool {
    letter.is_control() && !letter.is_whitespace()
        || matches!(letter, '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}'
            | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}'
            | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' | '\u{e0000}'..='\u{e0fff}')
}

/// Runs of letters and digits, runs of spaces, and every other character by itself.
pub fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let continues = |next: char| {
            first == ' ' && next == ' ' || first.is_alphanumeric() && next.is_alphanumeric()
        };
        let end = text.find(|next| !continues(next)).unwrap_or(text.len());
        let (word, rest) = text.split_at(end.max(first.len_utf8()));
        words.push(word);
        text = rest;
    }
    words
}

fn needs_escape(letter: char) -> bool {
    drives_terminal(letter) || is_invisible(letter)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_controls_and_keeps_accents() {
        let shown = Escaped("ação\x1b[2J\n\u{9b}\u{202e}").to_string();
        assert_eq!(shown, r"ação\u{1b}[2J\n\u{9b}\u{202e}");
    }

    #[test]
    fn what_a_reader_would_miss_is_spelled_out() {
        let text = format!("p\u{430}y да ação\u{200b}\u{a0}\x1b\n{}.", " ".repeat(90));
        assert_eq!(visible(&text), r"p<U+0430>y да ação<U+200B><U+00A0><U+001B>\n<90 spaces>.");
    }
}
