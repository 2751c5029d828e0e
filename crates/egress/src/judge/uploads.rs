//! What is sent can overturn the verdict on a connection's opening.

use jiff::Timestamp;

use super::{Judge, Novel};
use crate::reason::reason_for;
use crate::usage::Sent;
use crate::{AlertReason, Baseline, Contact, Endpoint, Entry, Role, Severity, Terms};

impl Judge {
    pub(crate) fn weigh(&mut self, sent: Sent) {
        let (Sent { entry, .. }, large) = (&sent, self.alerts.large_upload);
        let mut bytes = sent.bytes;
        if let Some((contact, earlier)) = self.probation.count(entry, bytes, sent.is_upload) {
            self.raise(entry.clone(), contact);
            bytes += earlier;
        }
        self.alerts.count_bytes(entry, bytes, sent.is_upload);
        let Some(address) = sent.unconfirmed else { return };
        let mut bytes = sent.bytes;
        if let Some((contact, total)) = self.unconfirmed.count(&sent, large)
            && (self.baseline.covers(entry)
                || reason_for(&contact, entry, &self.baseline).severity() < Severity::High)
        {
            self.decide(Contact { contradicted: Some(address), ..contact });
            bytes = total;
        }
        let endpoint = Endpoint { host: address.into(), ..entry.endpoint.clone() };
        self.alerts.count_bytes(&Entry { owner: entry.owner.clone(), endpoint }, bytes, false);
    }

    pub(super) fn end_probation(&mut self, now: Timestamp) {
        for contact in self.probation.take_due(now) {
            let entry = contact.entry();
            match self.may_learn(&entry, &contact) {
                _ if self.baseline.covers(&entry) || self.alerts.has_settled(&entry) => {}
                true => {
                    self.learn(entry.clone(), &contact);
                    self.watch_for_upload(entry, contact);
                }
                false => self.raise(entry, contact),
            }
        }
    }

    pub(super) fn watch_for_upload(&mut self, entry: Entry, contact: Contact) {
        if contact.may_be_tool_upload() && allows_only_fetching(&self.baseline, &self.terms, &entry)
        {
            let novel = Novel::new(contact, entry.endpoint.clone(), AlertReason::Browsing, true);
            self.alerts.watch_for_upload(entry, novel, &mut self.events);
        }
    }
}

/// A visit in its term does not make a host one that a command may send to. A person's review does.
pub(super) fn allows_only_fetching(baseline: &Baseline, terms: &Terms, entry: &Entry) -> bool {
    entry.owner.role() == Role::Tool
        && terms.has_learned(&entry.owner)
        && baseline.is_only_learned(entry)
}
