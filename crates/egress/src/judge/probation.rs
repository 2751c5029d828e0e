//! A command's new endpoints wait a moment before they are learned, since one that is sent an upload must not be.

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use crate::{Contact, Entry};

/// Long enough for a handshake and the start of a request.
const WAIT: SignedDuration = SignedDuration::from_secs(3);
const MOST_HELD: usize = 2_000;

/// Each with the bytes sent so far.
#[derive(Debug, Default)]
pub(super) struct Probation(HashMap<Entry, (Contact, u64)>);

impl Probation {
    pub fn has_room(&self) -> bool {
        self.0.len() < MOST_HELD
    }

    pub fn hold(&mut self, entry: Entry, contact: Contact) {
        self.0.entry(entry).or_insert((contact, 0));
    }

    /// For an upload, gives the contact up, with the bytes before it.
    pub fn count(&mut self, entry: &Entry, bytes: u64, is_upload: bool) -> Option<(Contact, u64)> {
        if is_upload {
            return self.0.remove(entry);
        }
        self.0.get_mut(entry)?.1 += bytes;
        None
    }

    /// Oldest first.
    pub fn take_due(&mut self, now: Timestamp) -> Vec<Contact> {
        let due =
            self.0.extract_if(|_, (contact, _)| now.duration_since(contact.time).abs() >= WAIT);
        let mut due: Vec<_> = due.map(|(_, (contact, _))| contact).collect();
        due.sort_by_key(|contact| contact.time);
        due
    }
}
