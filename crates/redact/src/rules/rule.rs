use super::RuleId;
use super::pattern::Pattern;
use super::spec::MAX_LABEL;
use crate::checks::without_zero_fraction;
use crate::syntax::bytes::is_alnum;
use crate::syntax::letters::letter_at;
use crate::{Category, Check, RuleSpec, Token, TokenKey, ValueKind};

/// A rule that a [`Redactor`](crate::Redactor) knows, whether it is on or off.
#[derive(Debug)]
pub struct Rule {
    pub(crate) spec: RuleSpec,
    /// `[LABEL]`, padded so that writing it is one copy of a fixed size.
    padded_mask: [u8; MAX_LABEL + 2],
    pub(crate) enabled: bool,
    pub(crate) built_in: bool,
    pub(crate) pattern: Option<Pattern>,
    pub(crate) labelled: Option<Pattern>,
    pub(crate) stands_for: Vec<RuleId>,
}

impl Rule {
    /// Its name in configuration and in events, such as `cpf`. No two rules of a redactor share one.
    pub fn id(&self) -> &str {
        &self.spec.id
    }

    /// What its values become, without the brackets, such as `CPF`. Several rules may share one.
    pub fn label(&self) -> &str {
        &self.spec.label
    }

    /// The kind of data that it finds.
    pub fn category(&self) -> Category {
        self.spec.category
    }

    /// Whether it masks, after [`enable`](crate::Builder::enable) and [`disable`](crate::Builder::disable) are applied.
    pub fn is_enabled(&self) -> bool {
        self.enabled
    }

    /// Whether it comes with Sigilo, rather than from the configuration or a [`Builder`](crate::Builder).
    pub fn is_built_in(&self) -> bool {
        self.built_in
    }

    /// Its definition, with its keys, patterns and examples. For whether it is on, see
    /// [`is_enabled`](Self::is_enabled).
    pub fn spec(&self) -> &RuleSpec {
        &self.spec
    }

    /// The pseudonym of `value`. Secrets have none, and nor do codes, of which there are too few to hide among.
    pub fn token(&self, key: &TokenKey, value: &[u8]) -> Option<Token> {
        let has_none = matches!(self.category(), Category::Authentication | Category::Sensitive)
            || self.kind() == ValueKind::Code;
        (!has_none).then(|| key.token(self.label(), &self.normalise(value)))
    }

    /// The one form that every spelling of `value` shares.
    pub(crate) fn normalise(&self, value: &[u8]) -> Vec<u8> {
        match self.kind() {
            ValueKind::Number => self.normalise_number(value),
            ValueKind::Name | ValueKind::Address => plain_words(value),
            _ => value.trim_ascii().to_ascii_lowercase(),
        }
    }

    pub(crate) fn new(spec: RuleSpec, built_in: bool) -> Self {
        // The line break ends any comment in a verbose pattern, and `(?x)` keeps it from being matched.
        let bounded = |source: &String| format!("(?:{source}(?x)\n)(?-u:\\b{{end-half}})");
        let mut mask = b"[".iter().chain(spec.label.as_bytes()).copied();
        Self {
            padded_mask: std::array::from_fn(|_| mask.next().unwrap_or(b']')),
            pattern: spec.pattern.clone().map(|source| Pattern::new(source, !built_in)),
            labelled: spec.labelled.as_ref().map(|source| Pattern::new(bounded(source), !built_in)),
            enabled: spec.default,
            stands_for: Vec::new(),
            built_in,
            spec,
        }
    }

    #[inline]
    pub(crate) fn write_mask(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.padded_mask);
        out.truncate(out.len() - (MAX_LABEL - self.label().len()));
    }

    pub(crate) fn kind(&self) -> ValueKind {
        self.spec.value
    }

    #[inline]
    pub(crate) fn passes_check(&self, value: &[u8]) -> bool {
        self.spec.check.is_none_or(|check| check.passes(value))
    }

    pub(crate) fn compile(&self) -> Result<(), String> {
        [("pattern", &self.pattern), ("labelled", &self.labelled)].into_iter().try_for_each(
            |(name, pattern)| {
                pattern
                    .as_ref()
                    .map_or(Ok(()), Pattern::validate)
                    .map_err(|problem| format!("bad `{name}`: {problem}"))
            },
        )
    }

    fn normalise_number(&self, value: &[u8]) -> Vec<u8> {
        let characters = without_zero_fraction(value).iter().filter(|&&byte| is_alnum(byte));
        let mut compact: Vec<u8> = characters.map(u8::to_ascii_uppercase).collect();
        if matches!(self.spec.check, Some(Check::PhoneBr | Check::PhoneUs)) {
            let prefix = match (compact.as_slice(), compact.len()) {
                ([b'5', b'5', ..], 12 | 13) => 2,
                ([b'0', ..], _) => 1,
                // A Brazilian mobile number of this length has a 9 in third place, and no country code.
                ([b'1', _, third, ..], 11) if *third != b'9' || value.starts_with(b"+") => 1,
                _ => 0,
            };
            compact.drain(..prefix);
        }
        let missing = self.spec.check.map_or(0, Check::padded_length).saturating_sub(compact.len());
        compact.splice(..0, std::iter::repeat_n(b'0', missing));
        compact
    }
}

/// Lower-case words without accents or punctuation, one space apart.
fn plain_words(value: &[u8]) -> Vec<u8> {
    let (mut words, mut at) = (Vec::with_capacity(value.len()), 0);
    while let Some(&byte) = value.get(at) {
        let letter = letter_at(value, at);
        match letter {
            Some(letter) => words.extend(letter.plain),
            None if byte.is_ascii_digit() || !byte.is_ascii() => words.push(byte),
            None if words.last().is_some_and(|&last| last != b' ') => words.push(b' '),
            None => {}
        }
        at += letter.map_or(1, |letter| letter.width);
    }
    words.truncate(words.trim_ascii_end().len());
    words
}
