//! Sigilo's rules and word lists, as embedded data.

macro_rules! named {
    ($($path:literal),+ $(,)?) => { &[$(($path, include_str!(concat!("../", $path)))),+] };
}

/// The name and TOML text of each file of rules.
pub const RULES: &[(&str, &str)] = named![
    "rules/brazil.toml",
    "rules/documents.toml",
    "rules/people.toml",
    "rules/financial.toml",
    "rules/sensitive.toml",
    "rules/credentials.toml",
    "rules/tokens.toml",
];

/// Words that say how to read the keys and text around a value, as TOML.
pub const VOCABULARY: &str = include_str!("../vocabulary.toml");

/// Given names: lower case, without accents, one a line.
pub const GIVEN_NAMES: &str = include_str!("../words/given-names.txt");

/// Surnames, in the form of [`GIVEN_NAMES`].
pub const SURNAMES: &str = include_str!("../words/surnames.txt");

/// Ordinary English and Portuguese words, in the form of [`GIVEN_NAMES`].
pub const COMMON_WORDS: &str = include_str!("../words/common.txt");
