//! Keeps outside text from becoming a mention, a link or markup in a chat.

use sigilo_core::text::abridged;
use sigilo_core::text::without_tokens;

/// `text` as a code span of at most `bytes`, with its middle left out if need be.
pub(super) fn quoted(text: &str, bytes: usize, keeps_tokens: bool) -> String {
    let text = if keeps_tokens { text.into() } else { without_tokens(text) };
    let mut characters = bytes;
    loop {
        let span = format!("`{}`", inert(&abridged(&text, characters)));
        if span.len() <= bytes || characters == 0 {
            return span;
        }
        characters = characters * 3 / 4;
    }
}

/// Chats link host names even inside code, so they are broken as analysts do: `evil[.]example`. Letters beyond Latin
/// are spelt out, which also shows up look-alikes.
fn inert(text: &str) -> String {
    let mut shown = String::new();
    for letter in text.replace("://", "[:]//").chars() {
        match letter {
            '&' => shown.push_str("&amp;"),
            '<' => shown.push_str("&lt;"),
            '>' => shown.push_str("&gt;"),
            '.' | '@' => shown.extend(['[', letter, ']']),
            '`' => shown.push('\''),
            ' '..='~' | 'À'..='ſ' | '…' => shown.push(letter),
            _ => shown.extend(letter.escape_default()),
        }
    }
    if shown.trim().is_empty() { "?".into() } else { shown }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_the_text_it_is_one_short_span_with_nothing_live() {
        let pieces = [
            "<!channel>",
            "@here",
            "https://",
            "a.example",
            "a。example",
            "`",
            "\n",
            "\u{202e}",
            "ação",
            "&",
            ":",
            "/",
        ];
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..2000 {
            let text: String =
                (0..random.usize(..60)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let span = quoted(&text, 120, false);
            let inner = span[1..span.len() - 1].replace("[.]", "").replace("[@]", "");
            assert!(span.len() <= 120 && !span.contains("://"), "{span}");
            assert!(!inner.contains(['<', '>', '@', '.', '。', '`', '\n', '\u{202e}']), "{span}");
        }
        assert_eq!(quoted("ação a.example", 120, false), "`ação a[.]example`");
    }
}
