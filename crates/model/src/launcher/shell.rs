//! Splits a line for a shell into words.

use super::options::Word;

/// Whatever ends a command becomes the word `;`. A `$(…)` stays inside its word.
pub(super) fn split(line: &str, argument: usize) -> Vec<Word> {
    words(&spaced(line), argument)
}

/// Heeds only quotes and blanks, as `env -S` does.
pub(super) fn words(line: &str, argument: usize) -> Vec<Word> {
    let texts = shlex::split(line).unwrap_or_default();
    texts.iter().map(|text| Word::new(text, argument)).collect()
}

fn spaced(line: &str) -> String {
    let (mut spaced, mut letters) = (String::new(), line.chars());
    let (mut quote, mut substitutions) = (None, 0_usize);
    while let Some(letter) = letters.next() {
        match (letter, quote) {
            ('\\', None | Some('"')) => {
                spaced.push(letter);
                spaced.extend(letters.next());
            }
            (_, Some(open)) => {
                quote = quote.filter(|_| letter != open);
                spaced.push(letter);
            }
            ('"' | '\'', None) => {
                quote = Some(letter);
                spaced.push(letter);
            }
            _ if substitutions > 0 || (letter == '(' && spaced.ends_with('$')) => {
                substitutions += usize::from(letter == '(');
                substitutions -= usize::from(letter == ')');
                spaced.extend(['\\', letter]);
            }
            ('#', None) if spaced.is_empty() || spaced.ends_with([' ', '\t']) => {
                letters.by_ref().find(|letter| *letter == '\n');
                spaced.push_str(" ; ");
            }
            ('&', None) if spaced.ends_with(['>', '<']) => spaced.push(letter),
            (';' | '&' | '|' | '(' | ')' | '\n' | '\r', None) => spaced.push_str(" ; "),
            _ => spaced.push(letter),
        }
    }
    spaced
}

/// `text` as one word of a command that a person may copy.
pub fn shell_word(text: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(text).expect("only a zero byte is refused").into()
}
