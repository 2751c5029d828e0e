//! `Debug` prints a `Vec<u8>` as `[123, 34, 99, …]`, which hides a body from every rule and from
//! no reader.

/// A shorter list holds nothing that a rule knows: `a@b.co`.
const FEWEST_BYTES: usize = 6;

/// `text` with the numbers of each list of bytes replaced by what `mask` makes of them, or `None`
/// if it changes none.
#[inline]
pub(super) fn mask(text: &str, mask: impl Fn(&[u8]) -> Option<Vec<u8>>) -> Option<String> {
    if text.len() < 2 * FEWEST_BYTES { None } else { mask_lists(text, mask) }
}

fn mask_lists(text: &str, mask: impl Fn(&[u8]) -> Option<Vec<u8>>) -> Option<String> {
    let (mut out, mut written) = (String::new(), 0);
    for bracket in memchr::memchr_iter(b'[', text.as_bytes()) {
        let items = text[bracket + 1..].trim_ascii_start();
        if !items.as_bytes().first().is_some_and(u8::is_ascii_digit) {
            continue;
        }
        let Some(list) = List::starting(items) else { continue };
        let Some(masked) = mask(&list.bytes) else { continue };
        let start = text.len() - items.len();
        let numbers: Vec<_> = masked.iter().map(u8::to_string).collect();
        out.push_str(&text[written..start]);
        out.push_str(&numbers.join(list.separator));
        written = start + list.length;
    }
    (written > 0).then(|| out + &text[written..])
}

struct List<'a> {
    bytes: Vec<u8>,
    /// The comma and the white space after it, which `{:#?}` and JSON choose differently.
    separator: &'a str,
    /// Of the text up to the end of the last number. The list may have been cut short there.
    length: usize,
}

impl<'a> List<'a> {
    fn starting(text: &'a str) -> Option<Self> {
        let (mut list, mut rest) = (Self { bytes: Vec::new(), separator: "", length: 0 }, text);
        loop {
            let (digits, after) =
                rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
            let Ok(byte) = digits.parse() else { break };
            list.bytes.push(byte);
            list.length = text.len() - after.len();
            let Some(next) = after.strip_prefix(',') else { break };
            rest = next.trim_ascii_start();
            if list.separator.is_empty() {
                list.separator = &after[..after.len() - rest.len()];
            }
        }
        (list.bytes.len() >= FEWEST_BYTES).then_some(list)
    }
}
