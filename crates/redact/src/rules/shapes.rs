//! Fixed shapes such as `###.###.###-##`, selected by where the digits and letters lie in the last 16 bytes.

use super::RuleId;
use super::spec::spellings;
use crate::syntax::bytes::{Around, is_alnum};

#[derive(Debug)]
pub(crate) struct Shape {
    pub rule: RuleId,
    /// Wakes the rule's pattern instead of being a value.
    pub is_cue: bool,
    pub is_punctuated: bool,
    template: Vec<u8>,
    /// Just past the last `#`, where the scanner's trigger falls.
    anchor: usize,
}

#[derive(Debug)]
pub(crate) struct Shapes {
    buckets: Vec<Vec<Shape>>,
    /// For the older and newer eight digit bits, then the same for letters and digits: the buckets that fit.
    fitting: Box<[[u64; 256]; 4]>,
    layouts: Vec<Layout>,
}

/// Which of the digit and alphanumeric bits are `known`, and their `values`.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Layout {
    known: u32,
    values: u32,
}

impl Shapes {
    pub fn new() -> Self {
        Self {
            buckets: (0..64).map(|_| Vec::new()).collect(),
            fitting: Box::new([[0; 256]; 4]),
            layouts: Vec::new(),
        }
    }

    pub fn add(&mut self, rule: RuleId, shapes: &[String], is_cue: bool) -> Result<(), String> {
        for shape in shapes {
            for template in spellings(shape)? {
                let anchor = template.rfind('#').map(|last| last + 1);
                let anchor = anchor.filter(|&anchor| {
                    !is_alnum(template.as_bytes().at(anchor)) && template.len() <= 48
                });
                let anchor = anchor.ok_or_else(|| {
                    format!("the shape `{shape}` must have up to 48 characters and no letter or digit right after its last `#`")
                })?;
                let is_punctuated = !template.bytes().all(|mark| mark == b'#' || is_alnum(mark));
                self.insert(Shape {
                    rule,
                    is_cue,
                    is_punctuated,
                    template: template.into_bytes(),
                    anchor,
                });
            }
        }
        Ok(())
    }

    /// The buckets whose shapes may end where these bits do. The highest bit is the last byte's.
    #[inline(always)]
    pub fn candidates(&self, digits: u16, alphanumerics: u16) -> u64 {
        let ([first, second], [third, fourth]) =
            (digits.to_le_bytes(), alphanumerics.to_le_bytes());
        let fitting = |table: usize, bits: u8| self.fitting[table][usize::from(bits)];
        fitting(0, first) & fitting(1, second) & fitting(2, third) & fitting(3, fourth)
    }

    pub fn in_buckets(&self, buckets: u64) -> impl Iterator<Item = &Shape> {
        super::set_bits(buckets).flat_map(|bucket| &self.buckets[bucket])
    }

    fn insert(&mut self, shape: Shape) {
        let layout = shape.layout();
        let index =
            self.layouts.iter().position(|known| *known == layout).unwrap_or(self.layouts.len());
        let bucket = index % 64;
        if index == self.layouts.len() {
            self.layouts.push(layout);
            for (table, (known, values)) in
                layout.known.to_le_bytes().into_iter().zip(layout.values.to_le_bytes()).enumerate()
            {
                for bits in 0..=u8::MAX {
                    self.fitting[table][usize::from(bits)] |=
                        u64::from(bits & known == values) << bucket;
                }
            }
        }
        self.buckets[bucket].push(shape);
    }
}

impl Shape {
    /// Where the shape lies, if it does with its last digit just before `anchor`.
    pub fn matching(&self, text: &[u8], anchor: usize) -> Option<std::ops::Range<usize>> {
        let start = anchor.checked_sub(self.anchor)?;
        let value = text.get(start..start + self.template.len())?;
        let fits = |(&mark, &byte): (&u8, &u8)| match mark {
            b'#' => byte.is_ascii_digit(),
            b'A' => byte.is_ascii_uppercase(),
            b'X' => byte.is_ascii_digit() | byte.is_ascii_uppercase(),
            b'_' => matches!(byte, b' ' | b'.' | b'-'),
            _ => byte == mark,
        };
        self.template.iter().zip(value).all(fits).then_some(start..start + value.len())
    }

    /// Whether a letter may touch its start, as in `cpf529.982.247-25`.
    pub fn may_follow_letter(&self) -> bool {
        self.is_cue
            || (self.is_punctuated
                && self.template.len() > 11
                && !matches!(self.template[0], b'A' | b'X'))
    }

    fn layout(&self) -> Layout {
        let mut layout = Layout { known: 0, values: 0 };
        for distance in 1..=(self.anchor + 1).min(16) {
            let (digit, alphanumeric) =
                match self.anchor.checked_sub(distance).map(|at| self.template[at]) {
                    Some(b'#' | b'0'..=b'9') => (Some(true), Some(true)),
                    Some(b'X') => (None, Some(true)),
                    Some(mark) => (Some(false), Some(is_alnum(mark))),
                    None if self.is_cue => (None, None),
                    None => (Some(false), (!self.may_follow_letter()).then_some(false)),
                };
            for (bit, wanted) in [(16 - distance, digit), (32 - distance, alphanumeric)] {
                layout.known |= u32::from(wanted.is_some()) << bit;
                layout.values |= u32::from(wanted == Some(true)) << bit;
            }
        }
        layout
    }
}
