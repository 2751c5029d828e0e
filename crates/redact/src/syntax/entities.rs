//! The named HTML entities that can hide a value.

const PUNCTUATION: [(&[u8], char); 21] = [
    (b"amp", '&'),
    (b"lt", '<'),
    (b"gt", '>'),
    (b"quot", '"'),
    (b"apos", '\''),
    (b"commat", '@'),
    (b"period", '.'),
    (b"comma", ','),
    (b"colon", ':'),
    (b"equals", '='),
    (b"plus", '+'),
    (b"sol", '/'),
    (b"lowbar", '_'),
    (b"lpar", '('),
    (b"rpar", ')'),
    (b"nbsp", ' '),
    (b"ordm", 'º'),
    (b"hyphen", '-'),
    (b"dash", '-'),
    (b"ndash", '-'),
    (b"minus", '-'),
];

/// These follow a letter, as in `&atilde;`.
const ACCENTS: [&[u8]; 6] = [b"acute", b"grave", b"circ", b"tilde", b"uml", b"cedil"];

/// An accented letter comes back plain, since accents mean nothing to the scanner.
pub(crate) fn named(name: &[u8]) -> Option<char> {
    let accented = || {
        name.split_first()
            .filter(|(_, accent)| ACCENTS.contains(accent))
            .map(|(&letter, _)| char::from(letter))
    };
    PUNCTUATION
        .iter()
        .find(|(known, _)| *known == name)
        .map(|&(_, character)| character)
        .or_else(accented)
}

/// Whether `byte` can stand at `place` (1 or 2) in the name of an entity, named or numeric, or be its `;`.
pub(crate) fn may_have(place: usize, byte: u8) -> bool {
    let is_numeric = byte.is_ascii_digit()
        || matches!(byte, b'x' | b'X' | b';')
        || (place == 2 && matches!(byte, b'A'..=b'F' | b'a'..=b'f'));
    is_numeric
        || PUNCTUATION.iter().any(|(name, _)| name.get(place) == Some(&byte))
        || ACCENTS.iter().any(|accent| accent[place - 1] == byte)
}
