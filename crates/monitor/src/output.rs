use std::io;

use sigilo_core::event;
use sigilo_egress::{Event, Owner, Summary};

/// Shows what a monitor finds, as it happens. The ledger and the baseline get everything even if this fails.
pub trait Output: Send {
    fn event(&mut self, event: &Event) -> io::Result<()>;

    /// An `outbound` event for what a proxy refused, or would have refused. It is masked already.
    fn refusal(&mut self, owner: &Owner, event: &event::Event) -> io::Result<()>;

    /// The totals, at the end of a run over packets.
    fn summary(&mut self, summary: &Summary) -> io::Result<()>;

    /// Called after each round of events.
    fn flush(&mut self) -> io::Result<()>;
}
