//! Fixed shapes such as `###.###.###-##`, selected by where the digits and letters lie in the last 16 bytes.

use super::RuleId;
use super::spec::spellings;
use crate::syntax::bytes::{Around, is_alnum, is_token_byte};

pub(crate) const SHORTEST_SHAPE: usize = 7;
const LONGEST_SHAPE: usize = 32;

#[derive(Debug)]
pub(crate) struct Shape {
    pub rule: RuleId,
    /// Wakes the rule's pattern instead of being a value.
    pub is_cue: bool,
    pub is_punctuated: bool,
    /// Whether a letter may touch its start, as in `cpf529.982.247-25`.
    pub may_follow_letter: bool,
    /// Each place allows two ranges of bytes, given by their first byte and width. Past the shape, any byte.
    firsts: [[u8; LONGEST_SHAPE]; 2],
    widths: [[u8; LONGEST_SHAPE]; 2],
    length: usize,
    /// Just past the last `#`, where the scanner's trigger falls.
    anchor: usize,
}

#[derive(Debug)]
pub(crate) struct Shapes {
    buckets: Vec<Vec<Shape>>,
    /// For the older and newer eight bits of digits and dots, then the same for letters and digits: the buckets that fit.
    fitting: Box<[[u64; 256]; 4]>,
    /// The buckets that allow each byte as the thirteenth from the end, which tells a phone from a time in milliseconds.
    thirteenth: Box<[u64; 256]>,
    layouts: Vec<Layout>,
}

/// Which of those 32 bits are `known`, and their `values`.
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
            thirteenth: Box::new([0; 256]),
            layouts: Vec::new(),
        }
    }

    pub fn add(&mut self, rule: RuleId, shapes: &[String], is_cue: bool) -> Result<(), String> {
        for shape in shapes {
            for template in spellings(shape)? {
                let marks = template.as_bytes();
                let is_visible = |&anchor: &usize| {
                    // A cue lies inside some longer value.
                    let byte = |offset: isize| match (anchor - 1)
                        .checked_add_signed(offset)
                        .map(|at| marks.at(at))
                    {
                        None if is_cue => b'0',
                        Some(b'#') => b'0',
                        Some(b'_') => b'-',
                        mark => mark.unwrap_or(b'\n'),
                    };
                    may_end_shape(byte) && marks.len() <= LONGEST_SHAPE
                };
                let anchor = template.rfind('#').map(|last| last + 1).filter(is_visible).ok_or_else(|| {
                    format!("the shape `{shape}` is too short, too long or too unusual to be found by shape; use a `pattern`")
                })?;
                let shape = Shape::new(rule, marks, anchor, is_cue);
                self.insert(shape.layout(marks), shape);
            }
        }
        Ok(())
    }

    /// The buckets whose shapes may end where these bits do. The highest bit is the last byte's.
    #[inline(always)]
    pub fn candidates(&self, digits_and_dots: u16, alphanumerics: u16) -> u64 {
        let ([first, second], [third, fourth]) =
            (digits_and_dots.to_le_bytes(), alphanumerics.to_le_bytes());
        let fitting = |table: usize, bits: u8| self.fitting[table][usize::from(bits)];
        fitting(0, first) & fitting(1, second) & fitting(2, third) & fitting(3, fourth)
    }

    #[inline(always)]
    pub fn allowing_thirteenth(&self, byte: u8) -> u64 {
        self.thirteenth[usize::from(byte)]
    }

    pub fn in_bucket(&self, bucket: usize) -> &[Shape] {
        &self.buckets[bucket]
    }

    fn insert(&mut self, layout: Layout, shape: Shape) {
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
        for byte in
            (0..=u8::MAX).filter(|&byte| shape.anchor < 13 || shape.allows(shape.anchor - 13, byte))
        {
            self.thirteenth[usize::from(byte)] |= 1 << bucket;
        }
        self.buckets[bucket].push(shape);
    }
}

impl Shape {
    fn new(rule: RuleId, marks: &[u8], anchor: usize, is_cue: bool) -> Self {
        let (mut firsts, mut widths) = ([[0; LONGEST_SHAPE]; 2], [[u8::MAX; LONGEST_SHAPE]; 2]);
        for (place, &mark) in marks.iter().enumerate() {
            let ranges = match mark {
                b'#' => [(b'0', b'9'); 2],
                b'A' => [(b'A', b'Z'); 2],
                b'X' => [(b'0', b'9'), (b'A', b'Z')],
                b'_' => [(b' ', b' '), (b'-', b'.')],
                _ => [(mark, mark); 2],
            };
            for (range, (first, last)) in ranges.into_iter().enumerate() {
                (firsts[range][place], widths[range][place]) = (first, last - first);
            }
        }
        let is_punctuated = !marks.iter().all(|&mark| mark == b'#' || is_alnum(mark));
        let may_follow_letter =
            is_cue || (is_punctuated && marks.len() > 11 && !matches!(marks[0], b'A' | b'X'));
        Self {
            rule,
            is_cue,
            is_punctuated,
            may_follow_letter,
            firsts,
            widths,
            length: marks.len(),
            anchor,
        }
    }

    /// Where the shape lies, if it does with its last digit just before `anchor`.
    #[inline(always)]
    pub fn matching(&self, text: &[u8], anchor: usize) -> Option<std::ops::Range<usize>> {
        let start = anchor.checked_sub(self.anchor)?;
        // A copy would go through the stack, so only the text's last bytes get one.
        let fits = match text[start..].first_chunk() {
            Some(bytes) => self.fits(bytes),
            None => self.fits_at_end(&text[start..]),
        };
        fits.then_some(start..start + self.length)
    }

    /// No early exit, so that it compiles to a few vector instructions.
    #[inline(always)]
    fn fits(&self, bytes: &[u8; LONGEST_SHAPE]) -> bool {
        (0..LONGEST_SHAPE).fold(true, |fits, place| fits & self.allows(place, bytes[place]))
    }

    #[inline(never)]
    fn fits_at_end(&self, rest: &[u8]) -> bool {
        self.fits(&std::array::from_fn(|place| rest.at(place)))
    }

    #[inline(always)]
    fn allows(&self, place: usize, byte: u8) -> bool {
        let is_in = |range: usize| {
            byte.wrapping_sub(self.firsts[range][place]) <= self.widths[range][place]
        };
        is_in(0) | is_in(1)
    }

    fn layout(&self, marks: &[u8]) -> Layout {
        let mut layout = Layout { known: 0, values: 0 };
        for distance in 1..=(self.anchor + 1).min(16) {
            let (digit_or_dot, alphanumeric) =
                match self.anchor.checked_sub(distance).map(|at| marks[at]) {
                    Some(b'#' | b'0'..=b'9') => (Some(true), Some(true)),
                    Some(b'X') => (None, Some(true)),
                    Some(b'_') => (None, Some(false)),
                    Some(mark) => (Some(mark == b'.'), Some(is_alnum(mark))),
                    None => (None, (!self.may_follow_letter).then_some(false)),
                };
            for (bit, wanted) in [(16 - distance, digit_or_dot), (32 - distance, alphanumeric)] {
                layout.known |= u32::from(wanted.is_some()) << bit;
                layout.values |= u32::from(wanted == Some(true)) << bit;
            }
        }
        layout
    }
}

/// Whether the scanner looks for shapes that end at `byte(0)`. It skips what logs are full of: short numbers, dates,
/// IP addresses and hashes.
pub(crate) fn may_end_shape(byte: impl Fn(isize) -> u8) -> bool {
    let last = |count: usize| (0..count as isize).map(|back| byte(-back));
    let is_joiner = |offset: isize| is_token_byte(byte(offset)) && !is_alnum(byte(offset));
    let is_long = last(SHORTEST_SHAPE).all(|byte| is_token_byte(byte) || byte == b' ');
    let stops = !byte(1).is_ascii_digit()
        && (!byte(1).is_ascii_alphabetic() || (byte(-6) == b'.' && is_joiner(-2)));
    let is_month =
        is_joiner(1) && is_joiner(-2) && !is_token_byte(byte(-(SHORTEST_SHAPE as isize)));
    let is_date =
        byte(2).is_ascii_digit() && (is_month || (byte(-2).is_ascii_uppercase() && is_joiner(-5)));
    let is_dotted = byte(-3) == b'.'
        && last(3).all(|byte| byte.is_ascii_digit())
        && !(is_joiner(1) && byte(2).is_ascii_uppercase());
    let is_hash = last(4).any(|byte| matches!(byte, b'a'..=b'f'));
    byte(0).is_ascii_digit() && stops && is_long && !is_date && !is_dotted && !is_hash
}
