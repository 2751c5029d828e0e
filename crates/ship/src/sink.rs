//! What a place that events are sent to must do.

use std::error::Error;
use std::time::Duration;
use std::{fmt, io};

use jiff::Timestamp;
use sigilo_ledger::{EventSource, Filter, Ledger, Stored};

/// A sink's batch ends at whichever comes first.
const BATCH_EVENTS: u64 = 4096;
const BATCH_BYTES: usize = 2 << 20;

/// A place that keeps up with a ledger.
pub trait Destination: Send {
    /// Its kind and where it is, as in `postgres db.example:5432/fleet`. It names the cursor and is printed, so it
    /// holds no secret.
    fn name(&self) -> String;

    /// Tells it when its cursor was made, before anything is sent.
    fn begin(&mut self, _created: Timestamp) {}

    /// Sends some of what follows the position `after`. Returns the position up to which the destination now has
    /// every event, which is `after` only if nothing is left.
    fn send(&mut self, ledger: &mut Ledger, after: u64) -> Result<u64, Failure>;
}

/// A destination that takes events, and knows nothing of their chain.
pub trait Sink: Send {
    /// See [`Destination::name`].
    fn name(&self) -> String;

    /// Returns once the events are durably taken. They come in order, and again after a failure or a crash.
    fn deliver(&mut self, ledger_id: &str, events: &[Stored]) -> Result<(), Failure>;
}

/// Why a shipment has to be tried again. Any error converts into one.
#[derive(Debug)]
pub struct Failure {
    cause: Box<dyn Error + Send + Sync>,
    /// How long the destination asked to be left alone.
    pub wait: Option<Duration>,
}

impl Failure {
    /// The error of a stream that no retry can open again, such as a closed stdout.
    pub fn closed_stream(&self) -> Option<io::Error> {
        let kind = self.cause.downcast_ref::<ClosedStream>()?.0.kind();
        Some(io::Error::new(kind, self.to_string()))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot write to stdout")]
pub(crate) struct ClosedStream(#[source] pub io::Error);

impl<S: Sink> Destination for S {
    fn name(&self) -> String {
        Sink::name(self)
    }

    fn send(&mut self, ledger: &mut Ledger, after: u64) -> Result<u64, Failure> {
        let (filter, mut through) = (Filter::default(), ledger.head()?);
        let (mut events, mut bytes) = (Vec::new(), 0);
        for stored in ledger.arrivals(&filter, after, through) {
            let stored = match stored {
                // It goes as an event of no known type, so that it neither vanishes nor holds up the rest.
                Err(sigilo_ledger::Error::BadEvent { position }) => {
                    Stored { position, time: Timestamp::now(), json: "{}".into() }
                }
                stored => stored?,
            };
            let position = stored.position;
            bytes += stored.json.len();
            events.push(stored);
            if events.len() as u64 == BATCH_EVENTS || bytes >= BATCH_BYTES {
                through = position;
                break;
            }
        }
        if !events.is_empty() {
            self.deliver(ledger.id(), &events)?;
        }
        Ok(through)
    }
}

impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for Failure {
    fn from(cause: E) -> Self {
        Self { cause: cause.into(), wait: None }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&sigilo_core::causes(&*self.cause))
    }
}
