//! What the monitor could not see, as the ledger's gaps.

use jiff::{SignedDuration, Timestamp};
use sigilo_core::Origin;
use sigilo_core::event::{Body, Event, Gap, GapCause};
use sigilo_egress::Summary;

/// A long overload is recorded in gaps this far apart.
const LOSS_PAUSE: SignedDuration = SignedDuration::from_secs(5);
/// An unwatched server is recorded again this often, so that any later period shows it too.
const UNWATCHED_PAUSE: SignedDuration = SignedDuration::from_hours(1);

pub struct Gaps {
    /// How many packets, fork notices and endpoints are recorded as lost.
    recorded: [u64; 3],
    /// When the losses were last counted.
    checked: Timestamp,
    last_loss: Timestamp,
    /// Each server, and when it was last recorded.
    unwatched: Vec<(Origin, Timestamp)>,
}

impl Gaps {
    pub fn new(now: Timestamp) -> Self {
        Self {
            recorded: [0; 3],
            checked: now,
            last_loss: Timestamp::UNIX_EPOCH,
            unwatched: Vec::new(),
        }
    }

    pub fn unwatched(&mut self, server: Origin, now: Timestamp) -> Event {
        let event = gap(&server, GapCause::Unwatched, 1, now, now);
        self.unwatched.push((server, now));
        event
    }

    /// The gaps that are due, or at the end all that are open.
    pub fn due(
        &mut self,
        monitor: &Origin,
        summary: &Summary,
        is_end: bool,
        now: Timestamp,
    ) -> Vec<Event> {
        let mut gaps = Vec::new();
        let is_due = |last: Timestamp, pause| is_end || now.duration_since(last).abs() >= pause;
        if is_due(self.last_loss, LOSS_PAUSE) {
            let since = std::mem::replace(&mut self.checked, now);
            let totals = [
                (GapCause::DroppedPackets, summary.dropped),
                (GapCause::LostForks, summary.lost_forks),
                (GapCause::Unattributed, summary.unchecked.len() as u64),
            ];
            for ((cause, total), recorded) in totals.into_iter().zip(&mut self.recorded) {
                if total > *recorded {
                    gaps.push(gap(monitor, cause, total - *recorded, since, now));
                    *recorded = total;
                    self.last_loss = now;
                }
            }
        }
        for (server, last) in &mut self.unwatched {
            if is_due(*last, UNWATCHED_PAUSE) {
                gaps.push(gap(server, GapCause::Unwatched, 1, std::mem::replace(last, now), now));
            }
        }
        gaps
    }
}

fn gap(origin: &Origin, cause: GapCause, lost: u64, since: Timestamp, now: Timestamp) -> Event {
    Event::at(now, origin, Body::Gap(Gap::new(cause, lost, crate::recorder::as_stored(since))))
}
