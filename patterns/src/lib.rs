//! Sigilo's rules and word lists, as embedded data. Sigilo's other crates parse them; a server has no need to.
//!
//! - [`RULES`], [`VOCABULARY`], [`LAYOUTS`] and word lists such as [`GIVEN_NAMES`] tell `sigilo-redact` what to mask.
//! - [`METADATA`] and [`SPECIAL_ADDRESSES`] tell the destination policy what is not public. [`entries`] reads them.
//! - [`AGENTS`] and [`WELL_KNOWN_APIS`] tell the egress monitor who connects, and to what.
//! - [`DESCRIPTION_RULES`], [`IMPACT`] and [`CLIENTS`] tell `sigilo-mcp` about tools and MCP clients.

/// The TOML text of each file of rules.
pub const RULES: &[&str] = &[
    include_str!("../rules/brazil.toml"),
    include_str!("../rules/documents.toml"),
    include_str!("../rules/people.toml"),
    include_str!("../rules/addresses.toml"),
    include_str!("../rules/financial.toml"),
    include_str!("../rules/sensitive.toml"),
    include_str!("../rules/credentials.toml"),
    include_str!("../rules/tokens.toml"),
];

/// Words that say how to read the keys and text around a value, as TOML.
pub const VOCABULARY: &str = include_str!("../vocabulary.toml");

/// The places of values that no key announces, as TOML.
pub const LAYOUTS: &str = include_str!("../layouts.toml");

/// Given names: lower case, without accents, one a line.
pub const GIVEN_NAMES: &str = include_str!("../words/given-names.txt");

/// Surnames, in the form of [`GIVEN_NAMES`].
pub const SURNAMES: &str = include_str!("../words/surnames.txt");

/// Ordinary English and Portuguese words, in the form of [`GIVEN_NAMES`].
pub const COMMON_WORDS: &str = include_str!("../words/common.txt");

/// Less frequent given names, in the form of [`GIVEN_NAMES`].
pub const RARE_GIVEN_NAMES: &str = include_str!("../words/rare-given-names.txt");

/// Less frequent surnames, in the form of [`GIVEN_NAMES`].
pub const RARE_SURNAMES: &str = include_str!("../words/rare-surnames.txt");

/// The less common words that are also names or are spelled like them, in the form of [`GIVEN_NAMES`].
pub const DICTIONARY: &str = include_str!("../words/dictionary.txt");

/// Products, firms and legal terms that are never read as a name, in the form of [`PLACES`].
pub const TERMS: &str = include_str!("../words/terms.txt");

/// Offices and ranks that stand before a name, in the form of [`GIVEN_NAMES`].
pub const OFFICES: &str = include_str!("../words/offices.txt");

/// Kinds of things that are named after people, in the form of [`GIVEN_NAMES`].
pub const NAMESAKES: &str = include_str!("../words/namesakes.txt");

/// Those of such kinds that follow the name, in the form of [`GIVEN_NAMES`].
pub const NAMESAKE_ENDINGS: &str = include_str!("../words/namesake-endings.txt");

/// Places that are named like people, in the form of [`GIVEN_NAMES`] but with spaces.
pub const PLACES: &str = include_str!("../words/places.txt");

/// The weights of a model that tells names from words by their spelling, one signed byte each.
pub const SPELLING_WEIGHTS: &[u8; 1 << 16] = include_bytes!("../words/spelling.bin");

/// The addresses and names of clouds' metadata services. Read it with [`entries`].
pub const METADATA: &str = include_str!("../network/metadata.txt");

/// The address ranges that are not public, each with its class. Read it with [`entries`].
pub const SPECIAL_ADDRESSES: &str = include_str!("../network/special.txt");

/// Domains whose subdomains belong to different customers. Read it with [`entries`].
pub const SHARED_DOMAINS: &str = include_str!("../network/shared.txt");

/// The API hosts of cloud and model vendors. Read it with [`entries`].
pub const WELL_KNOWN_APIS: &str = include_str!("../network/well-known.txt");

/// The lines of a list, without its `#` comments and blank lines.
pub fn entries(list: &str) -> impl Iterator<Item = &str> {
    let lines = list.lines().filter_map(|line| line.split('#').next());
    lines.map(str::trim).filter(|entry| !entry.is_empty())
}

/// How the common agents appear in a process list, as TOML.
pub const AGENTS: &str = include_str!("../agents.toml");

/// The rules that tool descriptions are reviewed with, as TOML.
pub const DESCRIPTION_RULES: &str = include_str!("../descriptions/rules.toml");

/// What those rules look for in a sentence, in English and Portuguese, as TOML.
pub const DESCRIPTION_SIGNALS: &str = include_str!("../descriptions/signals.toml");

/// Where each MCP client keeps its servers, as TOML.
pub const CLIENTS: &str = include_str!("../clients.toml");

/// Which tool calls wait for a person, in English and Portuguese, as TOML.
pub const IMPACT: &str = include_str!("../impact.toml");
