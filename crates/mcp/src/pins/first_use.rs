//! How long a run may pin one kind of item without a person.

use jiff::{SignedDuration, Timestamp};

/// For all the pages of the first list.
const PAGING: SignedDuration = SignedDuration::from_secs(60);
/// For a server that is still starting: its first list is empty, or outdated before it arrives.
const SETTLING: SignedDuration = SignedDuration::from_secs(2);

/// Only a run that started before the kind's first use has one, so a restart never reopens it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Window {
    settles: Option<Timestamp>,
}

impl Window {
    /// `began` is when any run first listed the kind.
    pub fn is_open(self, began: Option<Timestamp>, now: Timestamp) -> bool {
        began.is_none_or(|began| now.duration_since(began).abs() < PAGING)
            && self.settles.is_none_or(|settles| now < settles)
    }

    pub fn list_ended(&mut self, now: Timestamp) {
        self.settles.get_or_insert(now.checked_add(SETTLING).unwrap_or(now));
    }

    /// Whether the first list is whole, so that the start is over once the client makes a call.
    pub fn is_settling(self) -> bool {
        self.settles.is_some()
    }
}
