use std::fmt;

use crate::checks::without_zero_fraction;
use crate::scan::span::Basis;
use crate::syntax::gap::Gap;
use crate::{Category, Rule, Token, TokenKey};

/// The built-in rules whose secrets a person knows or carries.
const PERSONAL_SECRETS: [&str; 2] = ["password", "card-code"];

/// One value that was masked. Its `Debug` form does not show the value.
pub struct Finding<'a> {
    /// The rule that found the value, which gives its label and category.
    pub rule: &'a Rule,
    /// Where its mask starts in the output that is being appended to.
    pub output_offset: usize,
    pub(crate) value: &'a [u8],
    pub(crate) basis: Basis,
    /// The way from the finding before, or `None` if this one is in another record.
    pub(crate) gap: Option<Gap>,
    /// See [`is_in_next_record`](crate::syntax::gap::is_in_next_record).
    pub(crate) is_in_next_record: bool,
}

/// Is told of each finding, in the order of the text.
pub trait Observer {
    /// `false` spares the work of describing findings.
    const IS_WATCHING: bool = true;

    /// Called once for each value that is masked. The finding borrows the text, so copy out what you need.
    fn found(&mut self, finding: &Finding<'_>);
}

impl Observer for () {
    const IS_WATCHING: bool = false;

    fn found(&mut self, _: &Finding<'_>) {}
}

impl<F: FnMut(&Finding<'_>)> Observer for F {
    fn found(&mut self, finding: &Finding<'_>) {
        self(finding);
    }
}

impl Finding<'_> {
    /// The value's pseudonym. Secrets and sensitive codes have none.
    pub fn token(&self, key: &TokenKey) -> Option<Token> {
        self.rule.token(key, self.value)
    }

    /// Whether the value has valid check digits and is also labelled or punctuated, so that it is hardly chance.
    pub fn is_confirmed(&self) -> bool {
        matches!(self.basis, Basis::Described | Basis::Keyed | Basis::Punctuated)
            && self.rule.spec.check.is_some()
            && self.rule.passes_check(self.value)
    }

    /// Whether the value is worth masking but is no evidence of a person: a plain number whose check digits fit, as
    /// one in a hundred does, or whatever lies under a key as vague as `documento`.
    pub fn may_be_chance(&self) -> bool {
        match self.basis {
            Basis::Enclosed | Basis::VagueKey => true,
            Basis::Bare => {
                self.rule.spec.check.is_some()
                    && without_zero_fraction(self.value).iter().all(u8::is_ascii_digit)
            }
            _ => false,
        }
    }

    /// Whether a key vouches for the value, which neither a name in prose nor a pattern has.
    pub(crate) fn is_under_key(&self) -> bool {
        matches!(self.basis, Basis::Inferred | Basis::Described | Basis::Keyed)
    }
}

impl Rule {
    /// Whether it finds the credentials of systems, such as API keys. They must be rotated, but they are no data
    /// subject's authentication data. A rule of the user's own is taken at its category.
    pub fn finds_service_secrets(&self) -> bool {
        self.category() == Category::Authentication
            && self.is_built_in()
            && !PERSONAL_SECRETS.contains(&self.id())
    }
}

impl fmt::Debug for Finding<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Finding").field("rule", &self.rule.id()).finish_non_exhaustive()
    }
}
