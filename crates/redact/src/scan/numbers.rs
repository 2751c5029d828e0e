//! Values known by their shape, and international phone numbers.

use std::ops::Range;

use super::Pass;
use super::span::Basis;
use super::triggers::Hit;
use crate::Check;
use crate::rules::lexicon::role;
use crate::rules::set_bits;
use crate::rules::shapes::Shape;
use crate::rules::spec::Detector;
use crate::rules::starts::is_phone_byte;
use crate::syntax::bytes::{Around, follows_alnum, is_alnum, is_digit};

impl Pass<'_> {
    #[inline(always)]
    pub(super) fn number(&mut self, Hit { at, buckets }: Hit) {
        for bucket in set_bits(buckets) {
            for shape in self.rules.shapes.in_bucket(bucket) {
                match shape.matching(self.text, at) {
                    Some(_) if shape.is_cue => self.wake(shape.rule, at),
                    Some(range) => self.shaped(shape, range),
                    None => {}
                }
            }
        }
    }

    /// An alphanumeric CNPJ in lower case ends like a hash, so it is noticed by its start.
    pub(super) fn dotted(&mut self, start: usize) {
        let Some(mut value) = self.text[start..].first_chunk::<18>().copied() else { return };
        if value[10] != b'/' || value[15] != b'-' || !value.iter().any(u8::is_ascii_lowercase) {
            return;
        }
        value.make_ascii_uppercase();
        for shape in set_bits(!0).flat_map(|bucket| self.rules.shapes.in_bucket(bucket)) {
            if !shape.is_cue && shape.matching(&value, value.len()) == Some(0..value.len()) {
                self.shaped(shape, start..start + value.len());
            }
        }
    }

    #[inline(always)]
    fn shaped(&mut self, shape: &Shape, mut range: Range<usize>) {
        let (text, rule) = (self.text, &self.rules[shape.rule]);
        if !stands_alone(text, shape, &range) || !rule.passes_check(&text[range.clone()]) {
            return;
        }
        if shape.is_punctuated {
            self.found(shape.rule, range, Basis::Punctuated);
        } else if !self.is_coincidence(rule.spec.check, &range) {
            range.end += if has_zero_fraction(text, range.end) { 2 } else { 0 };
            self.found(shape.rule, range, Basis::Bare);
        }
    }

    /// E.164, with or without spaces and brackets.
    pub(super) fn international_phone(&mut self, plus: usize) {
        let text = self.text;
        let Some(rule) = self.rules.detector(Detector::InternationalPhone) else { return };
        if follows_alnum(text, plus)
            || (matches!(text.back(plus, 1), b'+' | b'/') && text.back(plus, 2).is_ascii_digit())
            || text.back(plus, 1) == b'+'
        {
            return;
        }
        let lengths = match &text[plus + 1..] {
            [b'1', ..] | [b'7', ..] => 11..=11,
            [b'5', b'5', ..] => 12..=14,
            _ => 10..=15,
        };
        // The longest run of whole groups that has a possible length.
        let (mut at, mut digits, mut end) = (plus + 1, 0, None);
        while is_digit(text.at(at)) && digits < *lengths.end() {
            let group_end = text.until(at + 16).skip(at, is_digit);
            digits += group_end - at;
            let goes_on = is_alnum(text.at(group_end))
                || (matches!(text.at(group_end), b'.' | b':') && is_digit(text.at(group_end + 1)));
            if lengths.contains(&digits) && !goes_on {
                end = Some(group_end);
                if at == plus + 1 || digits >= 13 || (digits >= 12 && group_end - at >= 4) {
                    break;
                }
            }
            at = text
                .until(group_end + 2)
                .skip(group_end, |byte| is_phone_byte(byte) && !is_digit(byte));
        }
        let is_decimal = |end: &usize| {
            text[plus..*end].iter().filter(|&&byte| !is_digit(byte)).eq(b"+.")
                && text.at(plus + 2) != b'5'
        };
        if let Some(end) = end.filter(|end| !is_decimal(end)) {
            // "(+55) 11…" starts at its bracket.
            let is_bracketed = text.back(plus, 1) == b'(' && text[plus..plus + 5].has_any(b")");
            self.found(rule, plus - usize::from(is_bracketed)..end, Basis::Punctuated);
        }
    }

    /// One bare number in ten or a hundred has the right check digits by chance, so its surroundings get a say.
    fn is_coincidence(&self, check: Option<Check>, range: &Range<usize>) -> bool {
        let (text, value) = (self.text, &self.text[range.clone()]);
        let is_unlikely = match check {
            Some(Check::Card) => matches!(text.back(range.start, 1), b'_' | b'-'),
            // A timestamp has fourteen digits too, and few companies have a hundred branches.
            Some(Check::Cnpj) => {
                value.iter().all(u8::is_ascii_digit)
                    && (&value[8..10] != b"00" || is_timestamp(value))
            }
            _ => false,
        };
        let word_end = text.skip_back(range.start, 8, |byte| {
            matches!(byte, b' ' | b':' | b'=' | b'"' | b'\\' | b'\'' | b'_')
        });
        is_unlikely
            || text.back(word_end, 1).is_ascii_alphabetic()
                && self.rules.lexicon.roles_at(text, word_end) & role::MEASURE != 0
    }
}

/// Whether the match is a whole value, and not part of a decimal, a longer code or a row of similar numbers.
fn stands_alone(text: &[u8], shape: &Shape, range: &Range<usize>) -> bool {
    let (before, after) = (text.back(range.start, 1), text.at(range.end));
    let (second_before, second_after) = (text.back(range.start, 2), text.at(range.end + 1));
    let is_touched = match shape.may_follow_letter {
        true => is_digit(before) || is_digit(after),
        false => follows_alnum(text, range.start) || is_alnum(after),
    };
    if !shape.is_punctuated {
        let is_decimal = (before == b'.' && is_digit(second_before))
            || (after == b'.' && is_digit(second_after) && !has_zero_fraction(text, range.end));
        let is_negative = before == b'-' && !is_alnum(second_before) && second_before != b' ';
        return !(is_touched || is_decimal || is_negative || before == b'%');
    }
    let has_neighbour =
        |joint: u8, beyond: u8| matches!(joint, b'-' | b'.') || (joint == b' ' && is_digit(beyond));
    if !has_neighbour(before, second_before) && !has_neighbour(after, second_after) {
        return !is_touched;
    }
    let value = &text[range.clone()];
    // A version such as `5.10.215-203.850` has more groups before or after.
    let is_in_version = |joint: u8, beyond: u8| joint == b'.' && is_digit(beyond);
    if is_in_version(before, second_before)
        && (after == b'.' || after == b'-')
        && is_alnum(second_after)
    {
        return false;
    }
    let is_one_joint = |joint: u8| value.iter().all(|&byte| is_alnum(byte) || byte == joint);
    let goes_on = |joint: u8, beyond: u8, group: usize| match joint {
        b' ' => group == 4 && is_one_joint(joint),
        b'-' => is_one_joint(joint) && (is_digit(beyond) || (value.len() < 11 && is_alnum(beyond))),
        b'.' => is_digit(beyond) && !value.has_any(b"-"),
        _ => false,
    };
    let group_start = text.skip_back(range.start.saturating_sub(1), 5, is_digit);
    let group_before = if text.back(group_start, 1) == b'-' {
        0
    } else {
        range.start.saturating_sub(1) - group_start
    };
    let group_after = text.until(range.end + 6).skip(range.end + 1, is_digit) - range.end - 1;
    // "CEP-01310-100" has a word before it; a UUID's groups have digits.
    let has_word_before = before == b'-' && second_before.is_ascii_alphabetic() && after != b'-';
    !(is_touched
        || (goes_on(before, second_before, group_before) && !has_word_before)
        || (goes_on(after, second_after, group_after)
            && !(value.len() > 16 && has_expiry(text, range.end))))
}

/// A year or `MMYY` after a card's last group, unless the row of numbers goes on.
fn has_expiry(text: &[u8], end: usize) -> bool {
    let is_date = matches!(
        text[end..],
        [b' ', b'2', b'0', b'1'..=b'4', ..]
            | [b' ', b'0', b'1'..=b'9', b'1'..=b'4', ..]
            | [b' ', b'1', b'0'..=b'2', b'1'..=b'4', ..]
    );
    is_date && !(text.at(end + 5) == b' ' && (6..10).all(|ahead| is_digit(text.at(end + ahead))))
}

fn has_zero_fraction(text: &[u8], end: usize) -> bool {
    text.has(end, b".0") && !is_alnum(text.at(end + 2))
}

fn is_timestamp(digits: &[u8]) -> bool {
    matches!(digits, [b'2', b'0', b'0'..=b'3', _, b'0' | b'1', _, b'0'..=b'3', ..])
        && &digits[8..12] != b"0001"
}
