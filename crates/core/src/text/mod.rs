//! Fits outside text for showing.
//!
//! Shorten only what is masked already: the rules may not know a value that is cut in two. No cut falls inside a mask,
//! since half of `[CPF:3f9a1c0b2e7d4a65]` would show part of its token where tokens are left out.

mod escape;
mod tokens;

use std::path::Path;

pub use escape::{Escaped, drives_terminal, is_invisible, toml_string, visible, words};
use sha2::{Digest, Sha256};
use sigilo_redact::Redactor;
pub use tokens::without_tokens;

/// Longer than any label with its token.
const LONGEST_MASK: usize = 64;

/// A file's name may itself hold personal data.
pub fn masked_path(redactor: &Redactor, path: &Path) -> String {
    String::from_utf8_lossy(&redactor.redact_bytes(path.as_os_str().as_encoded_bytes()))
        .into_owned()
}

/// `1 packet`, `2 packets`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Eight hexadecimal digits that name `text` without showing it.
pub fn short_hash(text: &str) -> String {
    let hash = Sha256::digest(text);
    format!("{:08x}", u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]))
}

/// At most the first `bytes` of `text`.
pub fn head(text: &str, bytes: usize) -> &str {
    let end = text.floor_char_boundary(bytes);
    &text[..mask_around(text, end).unwrap_or(end)]
}

/// With `…` for its end, if it has more than `most` characters.
pub fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", head(text, end)),
        None => text.into(),
    }
}

/// With `[…]` for its middle, if it has more than `most` characters: the end of a host name or a path says most.
pub fn abridged(text: &str, most: usize) -> String {
    if text.chars().nth(most).is_none() {
        return text.into();
    }
    let starts = || text.char_indices().map(|(at, _)| at);
    let end = starts().nth(most / 2).unwrap_or_default();
    let mut resumed = starts().rev().take(most / 2).last().unwrap_or(text.len());
    if mask_around(text, resumed).is_some() {
        let rest = text[resumed..].trim_start_matches(is_in_mask);
        resumed = text.len() - rest.strip_prefix(']').unwrap_or(rest).len();
    }
    format!("{}[…]{}", head(text, end), &text[resumed..])
}

/// Where the mask starts that a cut `at` would divide.
fn mask_around(text: &str, at: usize) -> Option<usize> {
    let near = text.ceil_char_boundary(at.saturating_sub(LONGEST_MASK));
    let open = near + text[near..at].trim_end_matches(is_in_mask).strip_suffix('[')?.len();
    let is_label = text.as_bytes().get(open + 1).is_some_and(u8::is_ascii_uppercase);
    (is_label && at < text.len()).then_some(open)
}

fn is_in_mask(letter: char) -> bool {
    matches!(letter, 'A'..='Z' | '_' | ':' | '0'..='9' | 'a'..='f')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_count_characters() {
        assert_eq!([4, 3, 0].map(|most| shortened("ação", most)), ["ação", "açã…", "…"]);
        assert_eq!([6, 5, 1].map(|most| abridged("órgãos", most)), ["órgãos", "ór[…]os", "[…]"]);
        assert_eq!([9, 2].map(|bytes| head("ação", bytes)), ["ação", "a"]);
    }

    #[test]
    fn a_mask_stays_whole_or_goes_whole() {
        let mask = "[CPF:3f9a1c0b2e7d4a65]";
        let text = format!("é {mask} não {mask} é");
        for most in 0..text.len() {
            for cut in [head(&text, most).into(), shortened(&text, most), abridged(&text, most)] {
                let rest = cut.replace(mask, "").replace("[…]", "");
                assert!(rest.chars().all(|letter| "é não…".contains(letter)), "{most}: {cut}");
            }
        }
    }

    #[test]
    fn other_brackets_are_cut_like_any_text() {
        assert_eq!(shortened("ids [1234]", 7), "ids [12…");
    }
}
