//! Opens a record of Docker's `json-file` driver.

use std::borrow::Cow;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, mask8x32, u8x32};
use serde::Deserialize;
use serde_json::value::RawValue;

use sigilo_redact::Redactor;

use super::envelope::{Around, Envelope, Spelling, number, parse};

pub(super) const OPENING: &[u8] = br#"{"log":""#;
const BLOCK: usize = 32;

/// Whether no rule of the user's could mask what Docker writes around a message.
pub(super) fn keeps_own_fields(redactor: &Redactor) -> bool {
    !redactor.has_user_patterns()
        && ["log", "stream", "time"].iter().all(|name| redactor.field(name).is_plain())
}

/// Any layout, as log shippers write it.
pub(super) fn as_json(line: &[u8]) -> Option<Envelope<'_>> {
    #[derive(Deserialize)]
    struct Record<'a> {
        #[serde(borrow)]
        log: &'a RawValue,
        stream: Option<&'a str>,
    }
    let record: Record<'_> = parse(line)?;
    Envelope::json(line, record.log, record.stream)
}

/// What [`as_json`] gives, in one pass, if the line is laid out just as Docker does it.
pub(super) fn as_written(line: &[u8]) -> Option<Envelope<'_>> {
    let string = line.strip_prefix(OPENING)?;
    let (message, rest) = dispatch!(sigilo_redact::vector_level(), simd => unescape(simd, string))?;
    let place = OPENING.len() - 1..line.len() - rest.len();
    let (stream, rest) = rest.strip_prefix(br#","stream":""#)?.split_at_checked(6)?;
    let stream = ["stdout", "stderr"].into_iter().find(|name| name.as_bytes() == stream)?;
    let time = rest.strip_prefix(br#"","time":""#)?.strip_suffix(b"\"}\n")?;
    let is_plain = time.iter().all(|byte| (b'+'..=b'Z').contains(byte));
    let is_time = matches!(time, [_, _, _, _, b'-', _, _, b'-', _, _, b'T', _, _, b':', _, _, b':', _, _, fraction @ .., b'Z'] if fraction.len() <= 10);
    (is_plain && str::from_utf8(&message).is_ok()).then(|| Envelope {
        writer: number(Some(stream)),
        place,
        spelling: Spelling::JsonString,
        message: Cow::Owned(message),
        implies_line_end: false,
        around: if is_time { Around::DockersFields } else { Around::Fields },
        time: None,
    })
}

/// The rest of a JSON string, and what follows its closing quote. `None` also for an escape beyond ASCII.
#[inline(always)]
fn unescape<S: Simd>(simd: S, mut text: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    const ODD: u32 = 0xAAAA_AAAA;
    let mut plain = Vec::with_capacity(text.len() + BLOCK);
    loop {
        // Docker's own fields are longer than a block.
        let block = u8x32::load_array_ref(simd, text.first_chunk::<BLOCK>()?);
        let backslashes = block.simd_eq(b'\\').to_bitmask() as u32;
        let quotes = block.simd_eq(b'"').to_bitmask() as u32;
        // The subtraction runs through each run of backslashes, and leaves every other one, from the first.
        let escapes = ((backslashes << 1 | ODD).wrapping_sub(backslashes) ^ ODD) & backslashes;
        let stops = (quotes & !(escapes << 1))
            | (escapes & !((quotes | backslashes) >> 1))
            | block.simd_lt(b' ').to_bitmask() as u32;
        // Up to there, JSON inside the message only loses backslashes.
        let length = stops.trailing_zeros();
        let kept = !escapes & u32::MAX.unbounded_shr(BLOCK as u32 - length);
        let end = plain.len() + kept.count_ones() as usize;
        plain.extend_from_slice(
            block.compress(mask8x32::from_bitmask(simd, kept.into())).as_array(),
        );
        plain.truncate(end);
        text = &text[length as usize..];
        if stops == 0 {
            continue;
        }
        let (byte, rest) = match text {
            [b'"', rest @ ..] => return Some((plain, rest)),
            [b'\\', byte @ (b'"' | b'\\'), rest @ ..] => (*byte, rest),
            [b'\\', b'n', rest @ ..] => (b'\n', rest),
            [b'\\', b'r', rest @ ..] => (b'\r', rest),
            [b'\\', b't', rest @ ..] => (b'\t', rest),
            [b'\\', b'u', b'0', b'0', high @ b'0'..=b'7', low, rest @ ..] => {
                ((high - b'0') << 4 | char::from(*low).to_digit(16)? as u8, rest)
            }
            _ => return None,
        };
        plain.push(byte);
        text = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_way_agrees_with_the_json_reader() {
        let pieces = r#"cpf é \" \\ \n \r \t \u003c \u001B \u00e7 \u004g \/ \ " } ,"#;
        let pieces: Vec<_> = pieces.split(' ').collect();
        let (mut random, mut taken) = (fastrand::Rng::with_seed(5), 0);
        for _ in 0..20_000 {
            let message: String =
                (0..random.u8(..5)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            // So that escapes lie across the ends of blocks.
            let message = "a".repeat(random.usize(..2 * BLOCK)) + &message;
            let stream = ["stdout", "stderr"][random.usize(..2)];
            let line = format!(
                r#"{{"log":"{message}","stream":"{stream}","time":"2027-01-02T10:00:00Z"}}"#
            );
            let mut line = (line + "\n").into_bytes();
            if random.bool() {
                let place = random.usize(..line.len());
                line[place] = random.u8(..);
            }
            let Some(short) = as_written(&line) else { continue };
            let long = as_json(&line).expect("it is JSON");
            assert_eq!(
                (short.writer, short.place, short.message),
                (long.writer, long.place, long.message)
            );
            taken += 1;
        }
        assert!(taken > 4000, "{taken}");
    }
}
