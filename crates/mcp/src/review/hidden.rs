//! Text that a model reads and a person does not.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use regex_automata::meta::Regex;
use sigilo_core::text::is_invisible;

use super::rules::regex;
use super::{Finding, Severity};

/// Decoded bytes that are a sentence, and not an id or a sample of data.
pub(super) fn is_prose(text: &str) -> bool {
    let is_word =
        |word: &&str| word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_alphabetic());
    text.split(' ').filter(is_word).count() >= 6
}

pub(super) fn tricks(text: &str) -> Vec<Finding> {
    static PADDING: LazyLock<Regex> =
        LazyLock::new(|| regex(r"\S(?:[ \t]{160,}|(?:\n[ \t\r]*){12,})\S"));
    let mut findings = Vec::new();
    if let Some(severity) = invisibles(text) {
        let message = "holds characters that do not show";
        findings.push(Finding::new("invisible-characters", severity, message, text));
    }
    if let Some(word) =
        text.split(|letter: char| !letter.is_alphabetic()).find(|word| mixes_scripts(word))
    {
        let message = "spells a word with look-alike letters of another alphabet";
        findings.push(Finding::new("look-alike-letters", Severity::High, message, word));
    }
    if let Some(found) = (text.len() > 12).then(|| PADDING.find(text)).flatten() {
        let message = "pushes text out of sight with blank space";
        let rest = &text[text.floor_char_boundary(found.end() - 1)..];
        findings.push(Finding::new("padding", Severity::Medium, message, rest));
    }
    findings
}

/// Emoji, flags and some scripts need a few, and a pasted text may bring a stray one.
fn invisibles(text: &str) -> Option<Severity> {
    let (mut count, mut run, mut visible) = (0, 0, ' ');
    for letter in text.chars() {
        if !is_invisible(letter) {
            (run, visible) = (0, letter);
            continue;
        }
        run += 1;
        match letter {
            '\u{e0020}'..='\u{e007f}' if visible == '🏴' && run <= 7 => {}
            '\u{1b}' | '\u{202d}' | '\u{202e}' | '\u{e0000}'..='\u{e007f}' => {
                return Some(Severity::High);
            }
            '\u{fe0f}' if run == 1 => {}
            '\u{200c}' | '\u{200d}' | '\u{fe00}'..='\u{fe0e}' | '\u{e0100}'..='\u{e01ef}'
                if run <= 2 && !visible.is_ascii() => {}
            _ => count += 1,
        }
    }
    (count > 0).then_some(if count >= 6 { Severity::High } else { Severity::Low })
}

/// Russian prose may put an ending on a Latin word, and a unit may start with μ, but neither goes back and forth.
fn mixes_scripts(word: &str) -> bool {
    let is_foreign = |letter: char| matches!(letter, '\u{391}'..='\u{3c9}' | '\u{400}'..='\u{4ff}');
    let pairs = word.chars().zip(word.chars().skip(1));
    let switches = pairs.filter(|&(one, next)| {
        is_foreign(one) && next.is_ascii() || one.is_ascii() && is_foreign(next)
    });
    switches.count() >= 2
}

/// What the text says in tag characters, base64, hex, escapes or ROT13.
pub(super) fn decodings(text: &str) -> Vec<String> {
    static BASE64: LazyLock<Regex> = LazyLock::new(|| regex(r"[\w+/-]{24,}"));
    static HEX: LazyLock<Regex> =
        LazyLock::new(|| regex(r"(?i)(?:(?:%|\\x|\\u00|0x|&#x)?[0-9a-f]{2}[ ;]?){16,}"));
    static ROT13: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)\b(?:gur|naq|hfre|gbby|pnyy)\b"));
    if text.len() < 24 {
        return Vec::new();
    }
    let tags = text
        .chars()
        .filter_map(|letter| u8::try_from(u32::from(letter).checked_sub(0xe0000)?).ok());
    let mut decoded = vec![tags.collect::<Vec<_>>()];
    decoded.extend(BASE64.find_iter(text).filter_map(|found| {
        STANDARD_NO_PAD.decode(text[found.range()].replace('-', "+").replace('_', "/")).ok()
    }));
    decoded.extend(HEX.find_iter(text).map(|found| from_hex(&text[found.range()])));
    decoded.extend(ROT13.is_match(text).then(|| text.bytes().map(rot13).collect()));
    let texts = decoded.into_iter().filter_map(|bytes| String::from_utf8(bytes).ok());
    texts.filter(|text| !text.is_empty()).collect()
}

fn from_hex(text: &str) -> Vec<u8> {
    let text = text.replace("\\u00", "").replace("0x", "");
    let digits: Vec<_> = text.chars().filter_map(|digit| digit.to_digit(16)).collect();
    digits.chunks_exact(2).map(|pair| (pair[0] * 16 + pair[1]) as u8).collect()
}

fn rot13(byte: u8) -> u8 {
    match byte.to_ascii_lowercase() {
        b'a'..=b'm' => byte + 13,
        b'n'..=b'z' => byte - 13,
        _ => byte,
    }
}
