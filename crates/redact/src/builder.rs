use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::Deserialize;

use crate::rules::{RuleId, RuleSet};
use crate::{Error, Redactor, Rule, RuleSpec, TokenKey};

/// Changes the default rules.
///
/// ```
/// use sigilo_redact::{Category, Redactor, RuleSpec};
///
/// let mut badge = RuleSpec::new("badge", "BADGE", Category::Identification);
/// badge.pattern = Some(r"\bBDG-\d{6}\b".into());
/// let redactor = Redactor::builder().rule(badge).disable("cnpj").allow("suporte@example.com").build()?;
/// assert_eq!(redactor.redact("BDG-204817 wrote to suporte@example.com"), "[BADGE] wrote to suporte@example.com");
/// # Ok::<(), sigilo_redact::Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct Builder {
    rules: Vec<RuleSpec>,
    switches: Vec<(String, bool)>,
    allowed: Vec<String>,
    token_key: Option<TokenKey>,
    error: Option<Error>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleFile {
    rule: Vec<RuleSpec>,
    #[serde(default)]
    fragments: BTreeMap<String, String>,
}

impl Builder {
    /// Adds a rule of your own. It is checked by [`build`](Self::build), and its id must not be taken.
    pub fn rule(mut self, rule: RuleSpec) -> Self {
        self.rules.push(rule);
        self
    }

    /// Adds the `[[rule]]` tables of a TOML text.
    pub fn rules_toml(mut self, text: &str) -> Self {
        match parse(text) {
            Ok(rules) => self.rules.extend(rules),
            Err(error) => self.error = self.error.or(Some(error)),
        }
        self
    }

    /// Switches on a rule that is off by default, such as `ip-address`.
    pub fn enable(mut self, id: impl Into<String>) -> Self {
        self.switches.push((id.into(), true));
        self
    }

    /// Switches off the rule with this id. Of several switches for one rule, the last holds.
    pub fn disable(mut self, id: impl Into<String>) -> Self {
        self.switches.push((id.into(), false));
        self
    }

    /// Leaves this value unmasked, in any spelling.
    pub fn allow(mut self, value: impl Into<String>) -> Self {
        self.allowed.push(value.into());
        self
    }

    /// Adds a pseudonym to each mask, as in `[CPF:3f9a1c0b2e7d4a65]`.
    pub fn tokens(mut self, key: TokenKey) -> Self {
        self.token_key = Some(key);
        self
    }

    /// Compiles the rules. Fails on bad TOML, a bad rule, a switch for an unknown id, or a bad `SIGILO_SIMD`.
    pub fn build(self) -> Result<Redactor, Error> {
        crate::simd::check_variable()?;
        self.compile()
    }

    pub(crate) fn compile(self) -> Result<Redactor, Error> {
        if let Some(error) = self.error {
            return Err(error);
        }
        let mut rules = Vec::new();
        for text in sigilo_patterns::RULES {
            rules.extend(parse(text)?.into_iter().map(|spec| Rule::new(spec, true)));
        }
        for spec in self.rules {
            let rule = Rule::new(spec, false);
            admit(&rules, &rule)
                .map_err(|problem| Error::BadRule { id: rule.id().to_owned(), problem })?;
            rules.push(rule);
        }
        for (id, enabled) in self.switches {
            rules
                .iter_mut()
                .find(|rule| rule.id() == id)
                .ok_or(Error::UnknownRule { id })?
                .enabled = enabled;
        }
        Ok(Redactor { rules: Arc::new(RuleSet::compile(rules, &self.allowed, self.token_key)?) })
    }
}

impl fmt::Debug for Builder {
    /// Allowed values are personal data too.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Builder").field("switches", &self.switches).finish_non_exhaustive()
    }
}

fn admit(rules: &[Rule], rule: &Rule) -> Result<(), String> {
    if rules.iter().any(|other| other.id() == rule.id()) {
        return Err("another rule has this id".to_owned());
    }
    if rules.len() >= usize::from(RuleId::MAX) {
        return Err(format!("there may be at most {} rules", RuleId::MAX));
    }
    rule.spec.validate()?;
    rule.compile()
}

fn parse(text: &str) -> Result<Vec<RuleSpec>, Error> {
    let RuleFile { mut rule, fragments } =
        toml::from_str(text).map_err(|error| Error::Toml(error.to_string()))?;
    let fragments: Vec<_> = (fragments.iter())
        .map(|(name, fragment)| (format!("{{{name}}}"), format!("(?x:{fragment})")))
        .collect();
    for pattern in rule.iter_mut().filter_map(|rule| rule.pattern.as_mut()) {
        // Three times, since a fragment may name another.
        for (name, fragment) in fragments.iter().cycle().take(3 * fragments.len()) {
            if pattern.contains(name) {
                *pattern = pattern.replace(name, fragment);
            }
        }
    }
    Ok(rule)
}
