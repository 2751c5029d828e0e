use std::ops::Range;

use crate::rules::RuleId;
use crate::syntax::quote::Quote;

/// A value that was found, before overlapping ones are merged into a mask.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Span {
    pub start: usize,
    pub end: usize,
    pub rule: RuleId,
    pub basis: Basis,
    /// The quotes for its mask, where decoding showed a bare JSON value.
    pub quoting: Option<Quoting>,
    /// The value, if the text holds it encoded.
    pub decoded: Option<Box<[u8]>>,
    /// One of perhaps many values in a run of base64, all of which have the run's extent.
    pub is_packed: bool,
}

/// Why a value was taken. Of two with one extent, the later in this list gives the label.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Basis {
    /// The rest of a value that began in text already read.
    Continuation,
    /// Lies in an object or array under a key, or in a row with no names.
    Enclosed,
    /// A parent or sibling vouched for a generic key.
    Inferred,
    /// Under a key that several kinds of value share.
    VagueKey,
    Bare,
    /// A sibling named its type.
    Described,
    Keyed,
    Punctuated,
    /// Whatever a password looks like, it must not get a token.
    SecretKey,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Quoting {
    Plain(Quote),
    /// JSON in a CSV cell, after this many backslashes.
    Doubled(u16),
    Percent,
    Entity,
    Unicode {
        backslashes: u16,
    },
}

impl Span {
    pub fn new(range: Range<usize>, rule: RuleId, basis: Basis) -> Self {
        Self {
            start: range.start,
            end: range.end,
            rule,
            basis,
            quoting: None,
            decoded: None,
            is_packed: false,
        }
    }

    /// This span of `decoded`, as one of those in the `run` of base64 that it came from.
    pub fn packed(&self, decoded: &[u8], run: Range<usize>) -> Self {
        let decoded = Some(self.value(decoded).into());
        Self { decoded, is_packed: true, ..Self::new(run, self.rule, self.basis) }
    }

    pub fn value<'a>(&'a self, text: &'a [u8]) -> &'a [u8] {
        self.decoded.as_deref().unwrap_or_else(|| &text[self.start..self.end])
    }
}

/// By start, and at one start the span that should give the label first.
pub(crate) fn sort(spans: &mut [Span]) {
    let order = |a: &Span, b: &Span| {
        let strength = |span: &Span| (span.end, span.basis, span.decoded.is_some(), !span.rule);
        a.start.cmp(&b.start).then_with(|| strength(b).cmp(&strength(a)))
    };
    // They come nearly in order, which suits an insertion sort. Should they not, it gives up before it is slow.
    const FURTHEST: usize = 32;
    for next in 1..spans.len() {
        let mut place = next;
        while place > 0
            && spans[place - 1].start >= spans[place].start
            && order(&spans[place - 1], &spans[place]).is_gt()
        {
            if next - place == FURTHEST {
                return spans.sort_by(order);
            }
            spans.swap(place - 1, place);
            place -= 1;
        }
    }
}

impl Quoting {
    pub fn write(self, out: &mut Vec<u8>) {
        let (backslashes, mark): (u16, &[u8]) = match &self {
            Self::Plain(quote) => (quote.backslashes, std::slice::from_ref(&quote.mark)),
            Self::Doubled(backslashes) => (*backslashes, b"\"\""),
            Self::Percent => (0, b"%22"),
            Self::Entity => (0, b"&quot;"),
            Self::Unicode { backslashes } => (*backslashes, b"u0022"),
        };
        out.extend(std::iter::repeat_n(b'\\', backslashes.into()));
        out.extend_from_slice(mark);
    }
}
