//! Outside text on the page. The templates escape markup; this deals with what escaping leaves.

use maud::{Markup, html};
use sigilo_core::text::visible;
use sigilo_core::text::without_tokens;

/// A name that cannot reorder its neighbours.
pub fn name(text: &str) -> Markup {
    html! { bdi { (prose(text)) } }
}

/// With what does not show spelled out and marked, and with no subject's token.
pub fn prose(text: &str) -> Markup {
    let shown = visible(&without_tokens(text));
    html! {
        @for (index, piece) in shown.split("<U+").enumerate() {
            @match piece.split_once('>').filter(|(code, _)| u32::from_str_radix(code, 16).is_ok()) {
                _ if index == 0 => { (piece) }
                Some((code, rest)) => { mark { "U+" (code) } (rest) }
                None => { "<U+" (piece) }
            }
        }
    }
}

/// A line for a shell. `None` if a word could not be shown as it is, since what is copied must be what was read.
pub fn command(
    start: &str,
    options: &[(&str, Option<&str>)],
    operand: Option<&str>,
) -> Option<String> {
    let quote = |word: &str| {
        let is_plain = visible(&without_tokens(word)) == word && !word.ends_with('…');
        Some(shlex::try_quote(word).ok().filter(|_| is_plain)?.into_owned())
    };
    let mut line = format!("sigilo {start}");
    for (option, value) in options {
        if let Some(value) = value {
            line += &format!(" --{option}={}", quote(value)?);
        }
    }
    if let Some(operand) = operand {
        line += if operand.starts_with('-') { " -- " } else { " " };
        line += &quote(operand)?;
    }
    Some(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outside_text_stays_text() {
        let shown = prose("<b>a\u{202e}ção <U+x> /[CPF:3f9a1c0b2e7d4a65]]").into_string();
        assert_eq!(shown, "&lt;b&gt;a<mark>U+202E</mark>ção &lt;U+x&gt; /[CPF]]");
    }

    #[test]
    fn a_command_splits_into_the_words_that_it_was_given() {
        let mut random = fastrand::Rng::with_seed(8);
        let pieces = ["a", "é", " ", "'", "\"", "$(x)", "`", ";", "-", "\\", "*", "\n", "\u{202e}"];
        for _ in 0..1000 {
            let word: String = (0..4).map(|_| random.choice(pieces).unwrap()).collect();
            let line = command("x", &[("server", Some(&word)), ("agent", None)], Some(&word));
            assert_eq!(line.is_none(), word.contains(['\n', '\u{202e}']), "{word}");
            if let Some(line) = line {
                let words = shlex::split(&line).unwrap();
                assert_eq!(
                    [&words[2], words.last().unwrap()],
                    [&format!("--server={word}"), &word]
                );
                assert_eq!(words.len(), 4 + usize::from(word.starts_with('-')));
            }
        }
    }
}
