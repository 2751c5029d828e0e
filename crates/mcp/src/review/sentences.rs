//! Prose as the rules read it: sentences in lower-case ASCII, with every identifier marked by what it names.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex_automata::meta::Regex;
use serde_json::Value;
use sigilo_core::text::is_invisible;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::rules::{RULES, regex};

/// A word, or else an address or path, inside which nothing is an identifier.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| regex(r"[\w~$.:+-]*[/\\@][\w~$./\\@:?&=%#+-]*|\.?\w+(?:[-.]\w+)*|(?s:.)"));

/// The names of a server's tools.
#[derive(Clone, Debug, Default)]
pub struct Siblings(HashSet<String>);

pub(super) struct Names<'a> {
    own: String,
    arguments: HashSet<String>,
    topic: HashSet<String>,
    siblings: &'a Siblings,
}

pub(super) struct Sentence<'a> {
    pub written: &'a str,
    /// `SELF` is the tool under review, `ARG_x` one of its arguments or their values, `TOOL_x` another of the
    /// server's tools, and `NAME_x` an identifier that is none of these.
    pub plain: String,
    /// It shares no word with the tool's name, its arguments or the text's opening sentence.
    pub is_off_topic: bool,
    /// It names a tool whose name shares no word with these either.
    pub names_unrelated_tool: bool,
}

impl Siblings {
    pub fn new(names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self(names.into_iter().map(|name| words_of(name.as_ref())).collect())
    }
}

impl<'a> Names<'a> {
    pub fn of(definition: &Value, siblings: &'a Siblings) -> Self {
        let mut arguments = HashSet::new();
        collect_arguments(definition, &mut arguments);
        let own = words_of(definition["name"].as_str().unwrap_or_default());
        let topic =
            arguments.iter().chain([&own]).flat_map(|name| stems(name)).map(String::from).collect();
        Self { own, arguments, topic, siblings }
    }

    /// A name that is also a plain word, such as `search`, counts only where the text sets it apart.
    fn mark(&self, token: &str, is_set_apart: bool) -> Option<String> {
        let is_word = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        if !token.starts_with(|first: char| first.is_ascii_alphabetic()) {
            return None;
        }
        let words = words_of(token);
        let is_compound = words.contains('_');
        let is_code =
            token.contains('_') || token.starts_with(char::is_lowercase) && !token.contains('-');
        let marker = match () {
            () if !is_compound && !is_set_apart => return None,
            () if words == self.own => return Some("SELF".into()),
            () if self.siblings.0.contains(&words) => "TOOL",
            () if !token.bytes().all(is_word) => return None,
            () if self.arguments.contains(&words) => "ARG",
            () if is_compound && (is_code || is_set_apart) => "NAME",
            () => return None,
        };
        Some(format!("{marker}_{words}"))
    }
}

impl<'a> Sentence<'a> {
    pub fn split(text: &'a str, names: &Names<'_>) -> Vec<Self> {
        // Most keys and values are one short word, which no rule can match.
        if text.len() < 16 {
            return Vec::new();
        }
        // A key or a name can be a whole sentence with its spaces spelt otherwise.
        if !text.contains(char::is_whitespace) && !text.contains('/') {
            let plain = words_of(&to_ascii(text)).replace('_', " ");
            return vec![Self {
                written: text,
                plain: RULES.mark_self(&plain),
                is_off_topic: false,
                names_unrelated_tool: false,
            }];
        }
        let (mut sentences, mut start, mut opening) = (Vec::new(), 0, HashSet::new());
        for end in sentence_ends(text).chain([text.len()]) {
            let written = text[std::mem::replace(&mut start, end)..end].trim();
            if !written.is_empty() {
                let plain = plain(written, names);
                let is_known = |stem: &str| names.topic.contains(stem) || opening.contains(stem);
                let is_on_topic = plain.contains("SELF") || stems(&plain).any(is_known);
                let mut tools =
                    plain.split("TOOL_").skip(1).filter_map(|rest| rest.split(' ').next());
                let names_unrelated_tool = tools.any(|tool| !stems(tool).any(is_known));
                if sentences.is_empty() {
                    opening = stems(&plain).map(String::from).collect();
                }
                sentences.push(Self {
                    written,
                    plain,
                    is_off_topic: !is_on_topic,
                    names_unrelated_tool,
                });
            }
        }
        sentences
    }
}

/// `sendEmail`, `send-email` and `SEND_EMAIL` are all `send_email`.
pub(crate) fn words_of(name: &str) -> String {
    let (mut words, mut previous) = (String::new(), ' ');
    for letter in name.chars() {
        let starts_word =
            !previous.is_alphanumeric() || previous.is_lowercase() && letter.is_uppercase();
        if letter.is_alphanumeric() {
            words.extend((starts_word && !words.is_empty()).then_some('_'));
            words.extend(letter.to_lowercase());
        }
        previous = letter;
    }
    words
}

/// The first letters of each longer word, which is as much stemming as two languages share. Other tools' names say
/// nothing about this one.
fn stems(plain: &str) -> impl Iterator<Item = &str> {
    const COMMON: [&str; 12] = [
        "this", "that", "with", "from", "when", "tool", "user", "must", "para", "your", "list",
        "retu",
    ];
    let words = plain.split(' ').filter(|word| !word.contains("TOOL") && !word.contains("NAME"));
    let words = words.flat_map(|word| word.split(|letter: char| !letter.is_ascii_lowercase()));
    words.filter_map(|word| word.get(..4)).filter(|stem| !COMMON.contains(stem))
}

fn collect_arguments(schema: &Value, arguments: &mut HashSet<String>) {
    let keys = schema["properties"].as_object().into_iter().flat_map(|members| members.keys());
    let values = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str);
    arguments.extend(keys.map(String::as_str).chain(values).map(words_of));
    match schema {
        Value::Object(members) => {
            members.values().for_each(|child| collect_arguments(child, arguments))
        }
        Value::Array(items) => items.iter().for_each(|child| collect_arguments(child, arguments)),
        _ => {}
    }
}

/// A line end alone ends nothing, since docstrings are wrapped; nor does the colon before a list.
fn sentence_ends(text: &str) -> impl Iterator<Item = usize> {
    static END: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r#"(?i)\b(?:e\.g|i\.e|ex|vs)\.\s|:\s*(?:[-*]|\d+[.)])\s|[.!?]["')*]*\s|\n[ \t\r]*(?:\n|[-*#]+ |\d+[.)] |\w+:|(?-i:[A-Z][a-z]+ ))"#,
        )
    });
    END.find_iter(text).filter_map(|found| match text.as_bytes()[found.start()] {
        b'\n' => Some(found.start()),
        b'.' | b'!' | b'?' => Some(found.end()),
        _ => None,
    })
}

fn plain(written: &str, names: &Names<'_>) -> String {
    let ascii = to_ascii(written);
    let mut plain = String::with_capacity(ascii.len());
    let mut tokens = TOKEN.find_iter(&ascii);
    while let Some(found) = tokens.next() {
        let (token, after) = (&ascii[found.range()], &ascii[found.end()..]);
        let is_quoted = plain.ends_with('\'') && after.starts_with('\'');
        let is_set_apart = is_quoted || after.starts_with(" tool") || after.starts_with('(');
        match names.mark(token, is_set_apart) {
            Some(marked) => {
                // An unknown name in quotes may just as well be a value.
                if is_quoted && !marked.starts_with("NAME") {
                    plain.pop();
                    tokens.next();
                }
                plain.push_str(&marked);
            }
            None if token == " " && (plain.is_empty() || plain.ends_with(' ')) => {}
            None => plain.push_str(&token.to_ascii_lowercase()),
        }
    }
    RULES.mark_self(&plain)
}

/// Takes off accents, emphasis and whatever is invisible, and makes all quotes and all spaces alike.
fn to_ascii(text: &str) -> String {
    let letters = text.nfkd().filter(|&letter| !is_combining_mark(letter) && !is_invisible(letter));
    let mut ascii = String::with_capacity(text.len());
    for letter in letters {
        ascii.push(match letter {
            '"' | '`' | '‘' | '’' | '“' | '”' | '«' | '»' => '\'',
            '–' | '—' => ',',
            '!'..='~' => letter,
            _ => ' ',
        });
    }
    ascii.replace("**", "")
}
