use std::fmt;

use crate::scan::span::Basis;
use crate::syntax::gap::Gap;
use crate::{Rule, Token, TokenKey};

/// One value that was masked. Its `Debug` form does not show the value.
pub struct Finding<'a> {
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
}

impl fmt::Debug for Finding<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Finding").field("rule", &self.rule.id()).finish_non_exhaustive()
    }
}
