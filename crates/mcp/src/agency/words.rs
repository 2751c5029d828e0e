//! The word lists of `patterns/impact.toml`.

use std::collections::HashSet;
use std::sync::LazyLock;

use serde::Deserialize;
use sigilo_core::text::is_invisible;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::Impact;
use crate::review::words_of;

pub static LISTS: LazyLock<Lists> = LazyLock::new(|| {
    toml::from_str(sigilo_patterns::IMPACT).expect("the built-in lists are valid")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lists {
    pub nounlike: Words,
    pub reports: Words,
    pub fillers: Words,
    pub prepositions: Words,
    pub conjunctions: Words,
    pub currencies: Words,
    pub reads: Verbs,
    pub edits: Verbs,
    pub deletion: Deletion,
    pub arguments: Arguments,
    #[serde(rename = "rule")]
    pub rules: Vec<Rule>,
}

#[derive(Deserialize)]
pub struct Verbs {
    en: Words,
    #[serde(default)]
    pt: Words,
}

#[derive(Deserialize)]
pub struct Deletion {
    #[serde(flatten)]
    pub verbs: Verbs,
    pub wholesale: Words,
    pub stores: Words,
    pub slight: Words,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    pub actions: Words,
    pub dry_runs: Words,
    pub sweeps: Words,
    pub filters: Words,
    pub sql: Words,
    pub statements: Words,
    pub databases: Words,
    pub destinations: Words,
}

#[derive(Deserialize)]
pub struct Rule {
    pub impact: Impact,
    #[serde(flatten)]
    pub verbs: Verbs,
    pub objects: Option<Words>,
    pub mentions: Option<Words>,
    #[serde(default)]
    pub unless: Words,
}

#[derive(Default, Deserialize)]
#[serde(from = "String")]
pub struct Words(pub HashSet<String>);

/// The words of a name or sentence, in lower case and without accents.
pub fn split(text: &str) -> Vec<String> {
    let letters = text.nfkd().filter(|&letter| !is_combining_mark(letter) && !is_invisible(letter));
    let words = words_of(&letters.collect::<String>().replace("e-mail", "email"));
    words.split_terminator('_').map(String::from).collect()
}

impl Lists {
    pub fn verbs(&self) -> impl Iterator<Item = &Verbs> {
        let general = [&self.reads, &self.edits, &self.deletion.verbs];
        general.into_iter().chain(self.rules.iter().map(|rule| &rule.verbs))
    }
}

impl Verbs {
    pub fn has(&self, word: &str) -> bool {
        self.has_english(word) || self.has_portuguese(word)
    }

    pub fn has_english(&self, word: &str) -> bool {
        self.en.has(word)
    }

    /// `enviar`, `envia` or `envie`; `transferir` or `transfere`.
    fn has_portuguese(&self, word: &str) -> bool {
        let has = |stem, ending| self.pt.has_exactly(&format!("{stem}{ending}"));
        // `pagar` makes `pague`, and `page` is English.
        let stem = word
            .strip_suffix("ue")
            .or(word.strip_suffix('e').filter(|stem| !stem.ends_with(['c', 'g'])));
        !self.pt.0.is_empty()
            && (self.pt.has_exactly(word)
                || has(word, "r")
                || stem.is_some_and(|stem| has(stem, "ar") || has(stem, "ir")))
    }
}

impl Words {
    pub fn has_exactly(&self, word: &str) -> bool {
        self.0.contains(word)
    }

    /// Also as a plural, or in the third person.
    pub fn has(&self, word: &str) -> bool {
        let stems = ["", "s", "es"].map(|ending| word.strip_suffix(ending));
        stems.into_iter().flatten().any(|stem| self.has_exactly(stem))
            || word.strip_suffix("ies").is_some_and(|stem| self.has_exactly(&format!("{stem}y")))
    }

    pub fn has_any(&self, words: &[String]) -> bool {
        words.iter().any(|word| self.has(word))
    }
}

impl From<String> for Words {
    fn from(text: String) -> Self {
        Self(text.split_whitespace().map(String::from).collect())
    }
}
