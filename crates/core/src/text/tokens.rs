//! Takes the tokens out of text, so that `[CPF:3f9a1c0b2e7d4a65]` reads `[CPF]`.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_automata::meta::Regex;

/// A token with its colon, as it is, in a URL or in JSON escapes. What ends it stays; `…` ends one that was cut.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?i-u:(?::|%3a|\\+u003a)([0-9a-f]{16}(?:\]|%5d|\\+u005d)))|(?-u::)([0-9a-f]{1,16}…)";
    Regex::new(pattern).expect("the pattern is valid")
});

/// `[CPF:3f9a1c0b2e7d4a65]` becomes `[CPF]`, also in a URL's or JSON's escapes.
/// JSON stays valid, since a token can stand only inside a string.
pub fn without_tokens(text: &str) -> Cow<'_, str> {
    let (mut bare, mut copied) = (String::new(), 0);
    for found in TOKEN.captures_iter(text) {
        let (Some(whole), Some(tail)) =
            (found.get_group(0), found.get_group(1).or(found.get_group(2)))
        else {
            continue;
        };
        bare.push_str(&text[copied..whole.start]);
        copied = tail.end - text[tail].trim_start_matches(|it: char| it.is_ascii_hexdigit()).len();
    }
    if copied == 0 { text.into() } else { (bare + &text[copied..]).into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKEN: &str = "3f9a1c0b2e7d4a65";

    #[test]
    fn labels_stay_and_other_hexadecimal_text_is_left_alone() {
        let cases = [
            ("a [CPF:#] b [BADGE_2:#]", "a [CPF] b [BADGE_2]"),
            ("[cpf:#].example", "[cpf].example"),
            ("/p?who=%5BCPF%3A#%5D", "/p?who=%5BCPF%5D"),
            (r"\u005bCPF\u003a#\u005d", r"\u005bCPF\u005d"),
            ("/p/[CPF:3f9a1c…", "/p/[CPF…"),
        ];
        for (text, bare) in cases {
            assert_eq!(without_tokens(&text.replace('#', TOKEN)), bare);
        }
        let others = format!("sha256:{TOKEN}{TOKEN} [fd00::1]:443 \"key_id\":\"{TOKEN}\"");
        assert_eq!(without_tokens(&others), others);
    }

    #[test]
    fn json_stays_valid_and_keeps_no_token() {
        let label = format!("[CPF:{TOKEN}]");
        let pieces = [&label, &label.replace(':', r"\u003a"), "\"", "\\", "é", "[", "]", "…", "x"];
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..2000 {
            let text: String = (0..8).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let json = serde_json::to_string(&text).unwrap();
            let bare: String = serde_json::from_str(&without_tokens(&json)).unwrap();
            assert!(!bare.contains(TOKEN), "{json}");
            assert_eq!(bare.matches("[CPF]").count(), text.matches("[CPF").count(), "{json}");
        }
    }
}
