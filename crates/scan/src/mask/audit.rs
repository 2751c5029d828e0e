//! Hands the findings of a live text to an auditor, each record as soon as it is known to have ended.

use std::sync::Arc;

use sigilo_core::{Auditor, Collector, Passage};
use sigilo_redact::{Finding, Observer};

/// A record that has had no finding for this many bytes is over, though no later one has said so.
const RECORD_REACH: usize = 4 << 10;

pub(super) struct Audit {
    pub auditor: Arc<Auditor>,
    collector: Collector,
    /// Where the last finding is in the output that is being appended to.
    last_offset: Option<usize>,
    /// The output since the last finding, while its record is open.
    distance: Option<usize>,
}

impl Audit {
    pub fn new(auditor: Arc<Auditor>) -> Self {
        Self { collector: auditor.collector(), auditor, last_offset: None, distance: None }
    }

    /// To be called whenever the output has grown, here from `before` to `after` bytes.
    pub fn passed(&mut self, before: usize, after: usize) {
        self.distance = match self.last_offset.take() {
            Some(offset) => Some(after.saturating_sub(offset)),
            None => self.distance.map(|distance| distance + after - before),
        };
        match self.distance {
            Some(RECORD_REACH..) => self.end_record(),
            _ => self.auditor.record(Passage::Masked, None, &mut self.collector),
        }
    }

    pub fn end_record(&mut self) {
        (self.last_offset, self.distance) = (None, None);
        // What has ended goes first, or the collector could take two lines for fields of one event.
        self.auditor.record(Passage::Masked, None, &mut self.collector);
        self.collector.end_text();
        self.auditor.record(Passage::Masked, None, &mut self.collector);
    }
}

impl Observer for Audit {
    fn found(&mut self, finding: &Finding<'_>) {
        self.last_offset = Some(finding.output_offset);
        self.collector.found(finding);
    }
}
