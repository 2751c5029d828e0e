//! Undoes the Huffman coding in an HPACK block (RFC 7541, sections 5 and 6).
//!
//! The HPACK decoder would build its code table again for every coded string, however short.

use std::cell::RefCell;

use loona_hpack::encoder::encode_integer_into;
use loona_hpack::huffman::HuffmanDecoder;

thread_local! {
    static DECODER: RefCell<HuffmanDecoder> = RefCell::new(HuffmanDecoder::new());
}

/// Adds the same fields to `plain`, with no string coded. `None` if it stopped at a broken one.
pub(super) fn expand(mut block: &[u8], plain: &mut Vec<u8>) -> Option<()> {
    while let start @ [first, ..] = block {
        let (bits, is_literal) = match first.leading_zeros() {
            0 => (7, false),
            1 => (6, true),
            2 => (5, false),
            _ => (4, true),
        };
        let has_new_name = integer(&mut block, bits)? == 0;
        plain.extend(&start[..start.len() - block.len()]);
        if is_literal && has_new_name {
            expand_string(&mut block, plain)?;
        }
        if is_literal {
            expand_string(&mut block, plain)?;
        }
    }
    Some(())
}

fn expand_string(block: &mut &[u8], plain: &mut Vec<u8>) -> Option<()> {
    let is_coded = block.first()? & 0x80 != 0;
    let length = integer(block, 7)?;
    let sent = block.split_off(..length)?;
    let decoded = is_coded.then(|| DECODER.with_borrow_mut(|decoder| decoder.decode(sent)));
    let decoded = decoded.transpose().ok()?;
    let text = decoded.as_deref().unwrap_or(sent);
    encode_integer_into(text.len(), 7, 0, plain).ok()?;
    plain.extend(text);
    Some(())
}

/// One that begins in the low `bits` of a byte.
fn integer(block: &mut &[u8], bits: u8) -> Option<usize> {
    let full = (1 << bits) - 1;
    let mut value = usize::from(*block.split_off_first()?) & full;
    if value < full {
        return Some(value);
    }
    for shift in [0, 7, 14, 21] {
        let byte = *block.split_off_first()?;
        value += usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use loona_hpack::Decoder;

    use super::*;

    #[test]
    fn a_block_means_the_same_afterwards_and_has_nothing_left_to_expand() {
        // The first field's value is `www.example.com`, coded as in RFC 7541's example C.4.1.
        let coded = b"\x41\x8c\xf1\xe3\xc2\xe5\xf2\x3a\x6b\xa0\xab\x90\xf4\xff";
        let long = [&b"\x0f\x10\x7f\x02"[..], &[b'a'; 129]].concat();
        let fields = [&coded[..], b"\x82", b"\x10\x81\x1f\x01x", &long];
        let (mut random, mut compared) = (fastrand::Rng::with_seed(22), 0);
        for _ in 0..1000 {
            let mut block = [(); 3].map(|()| fields[random.usize(..4)]).concat();
            let at = random.usize(..2 * block.len());
            block.get_mut(at).into_iter().for_each(|byte| *byte = random.u8(..));
            let (mut plain, mut again) = (Vec::new(), Vec::new());
            let expanded = expand(&block, &mut plain).and_then(|()| expand(&plain, &mut again));
            let decode = |block: &[u8]| Decoder::new().decode(block).ok();
            assert_eq!(expanded.and_then(|()| decode(&plain)), decode(&block), "{block:x?}");
            if decode(&block).is_some() {
                assert!(plain == again && !plain.windows(coded.len()).any(|it| it == coded));
                compared += 1;
            }
        }
        assert!(compared > 500);
    }
}
