//! Writes JSON as it goes, leaving out what is null or empty, as OCSF asks.

use serde::Serialize;

/// A value of one of OCSF's enumerations, and its caption. The caption of 99, "other", is ours to choose.
#[derive(Clone, Copy)]
pub(super) struct Term(pub u64, pub &'static str);

/// The members of an object that is being written.
pub(super) struct Object<'a>(&'a mut Vec<u8>);

impl<'a> Object<'a> {
    /// `false`, with nothing written, if it has no members.
    pub fn write(out: &'a mut Vec<u8>, fill: impl FnOnce(&mut Object<'_>)) -> bool {
        out.push(b'{');
        fill(&mut Object(out));
        close(out, b'{', b'}')
    }

    pub fn put(&mut self, key: &str, value: impl Serialize) -> &mut Self {
        self.member(key, "", |out| {
            let start = out.len();
            serde_json::to_writer(&mut *out, &value).is_ok()
                && !matches!(&out[start..], b"null" | b"[]")
        })
    }

    /// Writes both `KEY_id` and `KEY`.
    pub fn term(&mut self, key: &str, Term(id, caption): Term) -> &mut Self {
        self.member(key, "_id", |out| serde_json::to_writer(out, &id).is_ok()).put(key, caption)
    }

    pub fn object(&mut self, key: &str, fill: impl FnOnce(&mut Object<'_>)) -> &mut Self {
        self.member(key, "", |out| Object::write(out, fill))
    }

    /// A list with an object for each of `items`.
    pub fn list<T>(
        &mut self,
        key: &str,
        items: impl IntoIterator<Item = T>,
        mut fill: impl FnMut(&mut Object<'_>, T),
    ) -> &mut Self {
        self.member(key, "", |out| {
            out.push(b'[');
            for item in items {
                if Object::write(out, |object| fill(object, item)) {
                    out.push(b',');
                }
            }
            close(out, b'[', b']')
        })
    }

    /// A list of one object.
    pub fn one(&mut self, key: &str, fill: impl Fn(&mut Object<'_>)) -> &mut Self {
        self.list(key, [()], |object, ()| fill(object))
    }

    fn member(
        &mut self,
        key: &str,
        suffix: &str,
        value: impl FnOnce(&mut Vec<u8>) -> bool,
    ) -> &mut Self {
        let start = self.0.len();
        for part in ["\"", key, suffix, "\":"] {
            self.0.extend_from_slice(part.as_bytes());
        }
        if value(self.0) {
            self.0.push(b',')
        } else {
            self.0.truncate(start)
        }
        self
    }
}

/// The last byte is a comma, unless nothing followed `opening`.
fn close(out: &mut Vec<u8>, opening: u8, closing: u8) -> bool {
    let is_filled = out.pop() != Some(opening);
    out.extend(is_filled.then_some(closing));
    is_filled
}
