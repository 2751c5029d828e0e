//! What a position may begin: a vendor's token, an escape, an address, a surname.

use super::RuleId;
use crate::syntax::bytes::{Around, is_alnum, is_token_byte};
use crate::syntax::entities;
use crate::syntax::set::padded;

/// Buckets that the scanner's own detectors answer. The rest hold rules' literals.
pub(crate) mod bucket {
    pub const AT_SIGN: u64 = 1;
    pub const PLUS: u64 = 1 << 1;
    pub const PERCENT: u64 = 1 << 2;
    pub const BACKSLASH: u64 = 1 << 3;
    pub const ENTITY: u64 = 1 << 4;
    /// Two letters or digits and a dot, as a CNPJ starts.
    pub const DOTTED: u64 = 1 << 5;
    pub const CAPITAL: u64 = 1 << 6;
    pub const PARTICLE: u64 = 1 << 7;
    /// Colour codes too.
    pub const TYPOGRAPHY: u64 = 1 << 8;
    /// Set by the scanner where a long token holds a capital.
    pub const BASE64: u64 = 1 << 9;
    /// A comma or a dot between capitalised words, and the comma that a distinguished name escapes.
    pub const PUNCTUATION: u64 = 1 << 10;
    pub const ESCAPED_COMMA: u64 = 1 << 11;
    /// The end of a line that is padded with blanks.
    pub const PADDED: u64 = 1 << 12;
    /// Inside a key that has another word glued to its end.
    pub const STEM: u64 = 1 << 13;
    /// A capital, which may follow the digits of a record of fixed width.
    pub const RECORD: u64 = 1 << 14;
    /// The second byte of a full-width `@`, colon or digit.
    pub const FULL_WIDTH: u64 = 1 << 15;
    pub const LITERALS: u64 = !0 << 16;
    pub const MARKERS: u64 = 0b111 << 16;
    pub const NAME: u64 = CAPITAL | PARTICLE | PUNCTUATION | ESCAPED_COMMA;
    pub const ESCAPE: u64 = PERCENT | BACKSLASH | ENTITY | TYPOGRAPHY;
}

/// Pairs of bytes that are rare in logs, with bit 5 set wherever bit 6 is, as in lower case. The second of each starts something, and no two
/// second bytes have the same low four bits.
pub(crate) const RARE_PAIRS: [&[u8; 2]; 9] =
    [b" \n", b" \r", b"\xEF\xBC", b"\xEF\xB9", b"nh", b"sw", b"pf", b"ok", b"cr"];

/// The keys that are noticed at the start of a word, as in `senhaportal`, each cut in the middle of a rare pair.
pub(crate) const STEMS: [(&str, &str); 6] =
    [("sen", "ha"), ("pass", "word"), ("pass", "wd"), ("cp", "f"), ("to", "ken"), ("sec", "ret")];

/// A prefix counts only where this many token bytes follow its start.
pub(crate) const TOKEN_LENGTH: usize = 15;

/// So many bytes before a position, and so many from it on, tell what may start there.
pub(crate) const BEFORE: usize = 2;
pub(crate) const AFTER: usize = 4;

#[derive(Debug)]
pub(crate) struct Literal {
    pub rule: RuleId,
    /// Wakes the rule's pattern nearby instead of anchoring it.
    pub is_marker: bool,
    text: Vec<u8>,
    /// Which of its first eight bytes are fixed, and those bytes.
    opening: (u64, u64),
}

#[derive(Debug)]
pub(crate) struct Starts {
    /// For each place around a start and each byte, the buckets that allow it.
    allowing: Box<[[u64; 256]; BEFORE + AFTER]>,
    buckets: Vec<Vec<Literal>>,
    /// Indexed by a byte's low four bits; bit `n` is set if the byte with high bits `n` always starts something.
    pub rare_bytes: [u8; 16],
}

type Allowed = fn(u8) -> bool;

impl Starts {
    pub fn new() -> Self {
        let buckets = (0..64).map(|_| Vec::new()).collect();
        let mut allowing = Box::new([[0; 256]; _]);
        for table in &mut allowing[..BEFORE] {
            table.fill(!(bucket::STEM | bucket::RECORD));
            (b'0'..=b'9').for_each(|digit| table[usize::from(digit)] |= bucket::RECORD);
        }
        let mut starts = Self { allowing, buckets, rare_bytes: [0; 16] };
        let hex: Allowed = |byte| byte.is_ascii_hexdigit();
        let capital: Allowed = |byte| matches!(byte, b'A'..=b'Z' | 0xC0..);
        let built_in: [(u64, &[u8], &[Allowed]); 14] = [
            (bucket::AT_SIGN, b"@", &[|byte| is_alnum(byte) || byte == b'[']),
            (
                bucket::PLUS,
                b"+",
                &[|byte| matches!(byte, b'1'..=b'9'), is_phone_byte, is_phone_byte],
            ),
            (bucket::PADDED, b"\n\r", &[]),
            (bucket::RECORD, b"ABCDEFGHIJKLMNOPQRSTUVWXYZ", &[]),
            (bucket::FULL_WIDTH, b"\xBC\xB9", &[|byte| matches!(byte, 0x90..=0x9A | 0xA0 | 0xAB)]),
            (bucket::PERCENT, b"%", &[hex, hex]),
            (bucket::BACKSLASH, b"\\", &[|byte| matches!(byte, b'u' | b'x' | b'0' | b'e' | b'/')]),
            (
                bucket::ENTITY,
                b"&",
                &[
                    |byte| byte == b'#' || byte.is_ascii_alphabetic(),
                    |byte| entities::may_have(1, byte),
                    |byte| entities::may_have(2, byte),
                ],
            ),
            (
                bucket::DOTTED,
                b"0123456789abcdefghijklmnopqrstuvwxyz",
                &[is_alnum, |byte| byte == b'.', is_alnum],
            ),
            (bucket::CAPITAL, b" +/^_", &[capital]),
            (bucket::PUNCTUATION, b",.", &[|byte| byte == b' ', capital]),
            (
                bucket::ESCAPED_COMMA,
                b"\\",
                &[|byte| b",\\2".contains(&byte), |byte| b" ,\\2Cc".contains(&byte)],
            ),
            (
                bucket::PARTICLE,
                b" +",
                &[
                    |byte| b"adev".contains(&byte),
                    |byte| b"aeilo".contains(&byte),
                    |byte| b" +-sln".contains(&byte),
                ],
            ),
            (
                bucket::TYPOGRAPHY,
                b"\x1B\xC2\xE2",
                &[|byte| matches!(byte, b'[' | 0xA0 | 0x80 | 0x88)],
            ),
        ];
        for (bucket, first, rest) in built_in {
            starts.allow(bucket, |place, byte| {
                if place == 0 {
                    first.contains(&byte)
                } else {
                    rest.get(place - 1).is_none_or(|allowed| allowed(byte))
                }
            });
        }
        for (head, rest) in STEMS {
            for (table, letter) in
                starts.allowing.iter_mut().zip(head[head.len() - BEFORE..].bytes())
            {
                table[usize::from(letter)] |= bucket::STEM;
                table[usize::from(letter.to_ascii_uppercase())] |= bucket::STEM;
            }
            starts.allow(bucket::STEM, |place, byte| match rest.as_bytes().get(place) {
                Some(letter) => byte.eq_ignore_ascii_case(letter),
                None => byte.is_ascii_alphabetic(),
            });
        }
        b"@+%&^\x1B".iter().for_each(|&byte| starts.add_rare(byte));
        starts
    }

    pub fn add(
        &mut self,
        rule: RuleId,
        literals: &[String],
        is_marker: bool,
    ) -> Result<(), String> {
        for literal in literals {
            let text = literal.as_bytes();
            if is_marker && (text.len() < 2 || !text[0].is_ascii_graphic()) {
                return Err(format!(
                    "the marker `{literal}` must have two or more characters and start with an ASCII one"
                ));
            } else if is_marker {
                self.add_rare(text[0]);
            } else if !is_alnum(text.at(0))
                || !text.iter().take(TOKEN_LENGTH).all(|&byte| is_token_byte(byte) || byte == b'#')
            {
                return Err(format!(
                    "the prefix `{literal}` must start with a letter or digit and hold only those and _.+/-"
                ));
            } else if starts_like_hash(text) {
                return Err(format!(
                    "the prefix `{literal}` starts like any hash; leave `prefixes` out"
                ));
            }
            // Literals that start alike share a bucket, which keeps the buckets from blurring.
            let buckets =
                if is_marker { bucket::MARKERS } else { bucket::LITERALS & !bucket::MARKERS };
            let index = buckets.trailing_zeros() + u32::from(text[0]) % buckets.count_ones();
            for place in 0..AFTER {
                let bytes = match text.get(place) {
                    Some(b'#') => b'0'..=b'9',
                    Some(&byte) => byte..=byte,
                    None => 0..=u8::MAX,
                };
                bytes.for_each(|byte| {
                    self.allowing[BEFORE + place][usize::from(byte)] |= 1 << index
                });
            }
            let is_fixed = |place: usize| text.get(place).is_some_and(|&mark| mark != b'#');
            let fixed =
                u64::from_le_bytes(std::array::from_fn(|place| 0xFF * u8::from(is_fixed(place))));
            let opening = (fixed, fixed & padded(text) as u64);
            self.buckets[index as usize].push(Literal {
                rule,
                is_marker,
                text: text.to_vec(),
                opening,
            });
        }
        Ok(())
    }

    #[inline(always)]
    pub fn candidates(&self, around: &[u8; BEFORE + AFTER]) -> u64 {
        (self.allowing.iter().zip(around))
            .fold(!0, |buckets, (table, &byte)| buckets & table[usize::from(byte)])
    }

    pub fn literals_at(
        &self,
        buckets: u64,
        text: &[u8],
        start: usize,
    ) -> impl Iterator<Item = &Literal> {
        let first = padded(&text[start..]) as u64;
        let opens_alike = move |literal: &&Literal| first & literal.opening.0 == literal.opening.1;
        super::set_bits(buckets & bucket::LITERALS)
            .flat_map(move |bucket| self.buckets[bucket].iter().filter(opens_alike))
            .filter(move |literal| {
                let fits = |(&mark, &byte): (&u8, &u8)| {
                    byte == mark || (mark == b'#' && byte.is_ascii_digit())
                };
                text.get(start..start + literal.text.len())
                    .is_some_and(|found| literal.text.iter().zip(found).all(fits))
            })
    }

    fn allow(&mut self, bucket: u64, is_allowed: impl Fn(usize, u8) -> bool) {
        for (place, table) in self.allowing[BEFORE..].iter_mut().enumerate() {
            (0..=u8::MAX)
                .filter(|&byte| is_allowed(place, byte))
                .for_each(|byte| table[usize::from(byte)] |= bucket);
        }
    }

    fn add_rare(&mut self, byte: u8) {
        self.rare_bytes[usize::from(byte & 15)] |= 1 << (byte >> 4);
    }
}

/// The scanner skips such tokens, since logs are full of hashes and UUIDs.
pub(crate) fn starts_like_hash(token: &[u8]) -> bool {
    let is_hex = |byte: &u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f' | b'#');
    token.iter().take(4).all(is_hex)
        && token.get(4).is_none_or(|byte| is_hex(byte) || !is_alnum(*byte))
}

pub(crate) fn is_phone_byte(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b' ' | b'-' | b'.' | b'(' | b')')
}
