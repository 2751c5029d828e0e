//! Names that were sent to an address that no lookup gave. A cache or encrypted DNS explains most, so only an upload
//! has the address judged.

use std::net::IpAddr;

use crate::recent::Recent;
use crate::usage::{SMALLEST_UPLOAD, Sent};
use crate::{Contact, Entry};

/// What each connection may send without its counting as data.
const HELLO: u64 = 3 << 10;

/// By the name's entry and the address.
#[derive(Debug)]
pub(super) struct Unconfirmed(Recent<(Entry, IpAddr), Box<Followed>>);

#[derive(Debug)]
struct Followed {
    first: Contact,
    connections: u64,
    bytes: u64,
}

impl Unconfirmed {
    pub fn new() -> Self {
        Self(Recent::new(1_750))
    }

    pub fn follow(&mut self, contact: &Contact) {
        let Some(key) = contact.unconfirmed.map(|address| (contact.entry(), address)) else {
            return;
        };
        match self.0.touch(&key) {
            Some(followed) => followed.connections += 1,
            None => {
                _ = self.0.insert(
                    key,
                    Followed { first: contact.clone(), connections: 1, bytes: 0 }.into(),
                )
            }
        }
    }

    /// Once enough has been sent, gives the contact up, with all its bytes. A browser may have a resolver of its
    /// own, and a whole machine holds browsers, so for them that takes a `large` amount.
    pub fn count(&mut self, sent: &Sent, large: u64) -> Option<(Contact, u64)> {
        let key = (sent.entry.clone(), sent.unconfirmed?);
        let Followed { first, connections, bytes } = &mut **self.0.touch(&key)?;
        *bytes += sent.bytes;
        let is_upload = sent.is_upload
            && *bytes >= SMALLEST_UPLOAD.into()
            && first.process.is_some()
            && !first.is_browsing();
        let is_enough = is_upload || bytes.saturating_sub(*connections * HELLO) >= large;
        is_enough.then(|| self.0.remove(&key))?.map(|followed| (followed.first, followed.bytes))
    }
}
