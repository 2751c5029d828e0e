//! The end of a text so far, which tells whether its writer paused in the middle of an object.

const KEPT: usize = 2 << 10;

#[derive(Clone, Default, PartialEq)]
pub(super) struct Tail(Vec<u8>);

impl Tail {
    pub fn push(&mut self, piece: &[u8]) {
        if self.0.len() > 2 * KEPT {
            self.shed();
        }
        if piece.len() > KEPT {
            self.0.clear();
        }
        self.0.extend_from_slice(&piece[piece.len().saturating_sub(KEPT)..]);
    }

    pub fn shed(&mut self) {
        self.0.drain(..self.0.len().saturating_sub(KEPT));
    }

    /// Whether the last finished line is a part of an object that cannot be its end. A stack trace or a YAML
    /// document may end on any line, so neither counts.
    pub fn is_in_object(&self) -> bool {
        let mut lines = self.0.rsplit(|&byte| byte == b'\n').skip(1);
        let Some(line) = lines.next() else { return false };
        let member = line.trim_ascii();
        let member = member.strip_prefix(b"{").unwrap_or(member);
        let is_key_byte = |byte: &&u8| {
            byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_-.@$\"'".contains(byte)
        };
        let (key, rest) = member.split_at(member.iter().take_while(is_key_byte).count());
        let is_member = matches!(line.first(), Some(b' ' | b'\t' | b'{'))
            && !key.is_empty()
            && matches!(rest.trim_ascii_start(), [b':' | b'=', ..]);
        let promises_more = matches!(member.last(), Some(b',' | b'{' | b'[' | b'('));
        let is_json = match member {
            [] => !line.trim_ascii().is_empty(),
            [b'}' | b']', after @ ..] => matches!(after, [] | [b',']),
            [b'"', ..] => is_member || promises_more,
            _ => false,
        };
        // The last member of an inner object is not the last of the outer one.
        let mut above = lines.map(indentation).take_while(|&width| width > 0);
        let goes_on =
            promises_more || member.is_empty() || above.any(|width| width < indentation(line));
        (is_member && promises_more) || (indentation(line) > 0 && is_json && goes_on)
    }
}

fn indentation(line: &[u8]) -> usize {
    line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}
