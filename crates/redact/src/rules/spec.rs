//! A rule as it is written in TOML.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Check;

pub(super) const MAX_LABEL: usize = 32;

/// One rule. Only `id`, `label`, `category` and one way of finding values are required.
///
/// Keys, labels and cues are compared without case, accents or separators, and a part in `[brackets]` is optional.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RuleSpec {
    /// Names the rule in findings and in configuration.
    pub id: String,
    /// What a value becomes, without the brackets.
    pub label: String,
    /// The kind of data that it finds. Values that are `authentication` or `sensitive` get no token.
    pub category: Category,
    /// What it finds, in a line for `sigilo rules list`. Empty by default.
    #[serde(default)]
    pub description: String,
    /// Whether the rule is on unless switched off.
    #[serde(default = "on")]
    pub default: bool,
    /// What its values look like. The default is one word.
    #[serde(default)]
    pub value: ValueKind,
    /// Field names whose value is masked. A `*` lets other words stand on that side.
    #[serde(default)]
    pub keys: Vec<String>,
    /// Field names that count only given the value, the parent or a sibling.
    #[serde(default)]
    pub weak_keys: Vec<String>,
    /// Field names that count inside an object under a weak key.
    #[serde(default)]
    pub members: Vec<String>,
    /// Field names that count beside a value of this rule.
    #[serde(default)]
    pub siblings: Vec<String>,
    /// Words in prose that announce a value matching `labelled`.
    #[serde(default)]
    pub labels: Vec<String>,
    /// The regular expression of the value that follows one of `labels`, which require it. A value that matches it also
    /// makes one of `weak_keys` count.
    pub labelled: Option<String>,
    /// `#` is a digit, `A` a capital, `X` either, and `_` a space, dot or dash.
    #[serde(default)]
    pub shapes: Vec<String>,
    /// A regular expression. Only a group named `value` is masked, if there is one.
    pub pattern: Option<String>,
    /// `pattern` is tried only where a long token starts with one of these. `#` is a digit.
    #[serde(default)]
    pub prefixes: Vec<String>,
    /// `pattern` is searched only near these words. One written with a capital counts only with it.
    #[serde(default)]
    pub cues: Vec<String>,
    /// `pattern` is searched only near these shapes.
    #[serde(default)]
    pub shape_cues: Vec<String>,
    /// `pattern` is searched only near these literals, whose first byte should be rare in logs.
    #[serde(default)]
    pub markers: Vec<String>,
    /// What a match of `shapes` or `pattern` must also pass.
    pub check: Option<Check>,
    /// Rules that take over a keyed value that passes their check.
    #[serde(default)]
    pub stands_for: Vec<String>,
    pub(crate) detector: Option<Detector>,
    /// Texts in which this rule must find something. `«…»` marks exactly what goes.
    #[serde(default)]
    pub examples: Vec<String>,
    /// Texts in which this rule must find nothing.
    #[serde(default)]
    pub near_misses: Vec<String>,
}

/// The kinds of data that the LGPD's incident regulation asks about.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Category {
    /// Says who somebody is: a name, a birth date, or the number of a document such as a CPF.
    Identification,
    /// Says where to reach somebody: an e-mail address, a phone number, a postal or IP address.
    Contact,
    /// Cards, bank accounts, Pix keys and income.
    Financial,
    /// Passwords, private keys, API tokens and other credentials. Their masks never carry a token.
    Authentication,
    /// Health, race, religion, politics, union membership, sex life, genetics and biometrics. Their masks never carry a
    /// token.
    Sensitive,
}

impl Category {
    /// In order.
    pub const ALL: [Self; 5] = [
        Self::Identification,
        Self::Contact,
        Self::Financial,
        Self::Authentication,
        Self::Sensitive,
    ];
}

/// What a rule's values look like, which decides where an unquoted one ends and how it is normalised.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum ValueKind {
    /// One word.
    #[default]
    Word,
    /// Holds digits; its punctuation means nothing.
    Number,
    /// A person's name, of one word or several. Case, accents and punctuation mean nothing.
    Name,
    /// A postal address, whose words and numbers are compared like those of a name.
    Address,
    /// A short code, a boolean or a few words.
    Code,
    /// A password, key or other credential. Unquoted, it may run to the end of its line.
    Secret,
}

/// Finders that are code rather than data.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Detector {
    Email,
    UrlPassword,
    InternationalPhone,
    PersonName,
    /// These two match `pattern` from a cue on, and weigh the words around it.
    StreetType,
    StreetSuffix,
    PrivateKey,
    ClinicalResource,
    /// Takes what stands where any value could, with no name to tell which.
    UnnamedValue,
    AwsSecretKey,
}

impl RuleSpec {
    /// A rule that finds nothing until its `keys`, `labels`, `shapes` or `pattern` are set.
    pub fn new(id: impl Into<String>, label: impl Into<String>, category: Category) -> Self {
        Self {
            id: id.into(),
            label: label.into(),
            category,
            description: String::new(),
            default: true,
            value: ValueKind::Word,
            keys: Vec::new(),
            weak_keys: Vec::new(),
            members: Vec::new(),
            siblings: Vec::new(),
            labels: Vec::new(),
            labelled: None,
            shapes: Vec::new(),
            pattern: None,
            prefixes: Vec::new(),
            cues: Vec::new(),
            shape_cues: Vec::new(),
            markers: Vec::new(),
            check: None,
            stands_for: Vec::new(),
            detector: None,
            examples: Vec::new(),
            near_misses: Vec::new(),
        }
    }

    /// Whether anything limits where `pattern` is searched.
    pub(crate) fn has_triggers(&self) -> bool {
        [&self.prefixes, &self.cues, &self.shape_cues, &self.markers]
            .iter()
            .any(|triggers| !triggers.is_empty())
    }

    pub(crate) fn validate(&self) -> Result<(), &'static str> {
        let is_id = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        let lists = [&self.keys, &self.weak_keys, &self.labels, &self.shapes];
        if self.id.is_empty() || !self.id.bytes().all(is_id) {
            Err("`id` takes letters, digits, dashes, dots and underscores")
        } else if !self.label.starts_with(char::is_uppercase)
            || !self.label.bytes().all(super::is_label_byte)
            || self.label.len() > MAX_LABEL
        {
            Err("`label` takes up to 32 capitals, digits and underscores, as in BADGE_NUMBER")
        } else if !self.labels.is_empty() && self.labelled.is_none() {
            Err("`labels` needs `labelled`, the pattern of the value that follows")
        } else if self.has_triggers() && self.pattern.is_none() {
            Err("`prefixes`, `cues`, `shape_cues` and `markers` need a `pattern`")
        } else if lists.iter().all(|list| list.is_empty())
            && self.pattern.is_none()
            && self.detector.is_none()
        {
            Err("it finds nothing: give it `keys`, `labels`, `shapes` or a `pattern`")
        } else {
            Ok(())
        }
    }
}

impl Category {
    /// Its name in lower case, as rules and events spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Identification => "identification",
            Self::Contact => "contact",
            Self::Financial => "financial",
            Self::Authentication => "authentication",
            Self::Sensitive => "sensitive",
        }
    }
}

impl fmt::Display for Category {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

/// Every spelling of `text`, with and without each part in `[brackets]`.
pub(super) fn spellings(text: &str) -> Result<Vec<String>, String> {
    let Some((head, rest)) = text.split_once('[') else { return Ok(vec![text.to_owned()]) };
    let (optional, tail) =
        rest.split_once(']').ok_or_else(|| format!("`{text}` has a `[` without its `]`"))?;
    if rest.matches('[').count() > 5 {
        return Err(format!("`{text}` has more than six optional parts"));
    }
    Ok(spellings(tail)?
        .iter()
        .flat_map(|tail| [format!("{head}{tail}"), format!("{head}{optional}{tail}")])
        .collect())
}

fn on() -> bool {
    true
}
