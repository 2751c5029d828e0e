//! Sigilo's rules and word lists, as embedded data.

/// The TOML text of each file of rules.
pub const RULES: &[&str] = &[
    include_str!("../rules/brazil.toml"),
    include_str!("../rules/documents.toml"),
    include_str!("../rules/people.toml"),
    include_str!("../rules/financial.toml"),
    include_str!("../rules/sensitive.toml"),
    include_str!("../rules/credentials.toml"),
    include_str!("../rules/tokens.toml"),
];

/// Words that say how to read the keys and text around a value, as TOML.
pub const VOCABULARY: &str = include_str!("../vocabulary.toml");

/// Given names: lower case, without accents, one a line.
pub const GIVEN_NAMES: &str = include_str!("../words/given-names.txt");

/// Surnames, in the form of [`GIVEN_NAMES`].
pub const SURNAMES: &str = include_str!("../words/surnames.txt");

/// Ordinary English and Portuguese words, in the form of [`GIVEN_NAMES`].
pub const COMMON_WORDS: &str = include_str!("../words/common.txt");
