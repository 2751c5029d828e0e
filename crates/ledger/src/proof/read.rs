//! Reading an extract back, and checking it on the way.

use std::io::{BufRead, Read};

use hex::FromHex;
use sigilo_core::IoError;
use sigilo_core::event::{Body, EventType};

use super::{AFTER, CHECKPOINT, END, FORMAT, HEADING};
use crate::chain::{self, GENESIS, Hash, Salt};
use crate::checkpoint::PublicKey;
use crate::header::Header;
use crate::{Checkpoint, Error, Stored};

const LONGEST_LINE: u64 = 64 << 20;
/// One an hour for over ten years.
const MOST_CHECKPOINTS: usize = 100_000;

/// What an extract proves to whoever trusts [`public_key`](Self::public_key).
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Proved {
    pub ledger: String,
    /// How many it holds in full.
    pub events: u64,
    /// Those that cover the events, in order and all under one key.
    pub checkpoints: Vec<Checkpoint>,
    /// Ranges of positions that the ledger itself found without a signature.
    pub unsigned: Vec<(u64, u64)>,
}

/// Yields an extract's events in the order that they were stored. They are proved only once it has ended without an
/// error.
#[derive(Debug)]
pub struct Extract<R> {
    source: R,
    line: Vec<u8>,
    number: u64,
    position: u64,
    link: Hash,
    proved: Proved,
    state: State,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Reading,
    Ended,
    Failed,
}

impl Proved {
    /// `None` if there are no events.
    pub fn public_key(&self) -> Option<PublicKey> {
        self.checkpoints.first().map(|checkpoint| checkpoint.public_key)
    }
}

impl<R: BufRead> Extract<R> {
    pub fn new(source: R) -> Self {
        Self {
            source,
            line: Vec::new(),
            number: 0,
            position: 0,
            link: GENESIS,
            proved: Proved::default(),
            state: State::Reading,
        }
    }

    /// Checks whatever has not been read yet.
    pub fn finish(mut self) -> Result<Proved, Error> {
        self.try_for_each(|stored| stored.map(drop))?;
        if self.state == State::Failed {
            return Err(self.fault("it does not hold"));
        }
        self.proved.unsigned.sort_unstable();
        Ok(self.proved)
    }

    fn advance(&mut self) -> Result<Option<Stored>, Error> {
        if self.number == 0 {
            self.heading()?;
        }
        loop {
            let due = self.proved.checkpoints.last().map(|due| (due.count, due.head));
            match due {
                Some((count, _)) if self.position < count => {
                    if let Some(stored) = self.entry()? {
                        return Ok(Some(stored));
                    }
                }
                Some((_, head)) if head != self.link => {
                    return Err(self.fault("the events do not lead to the signed checkpoint"));
                }
                _ if self.stretch()? => {}
                _ => return Ok(None),
            }
        }
    }

    fn heading(&mut self) -> Result<(), Error> {
        self.read_line()?;
        let heading = self.text_after(HEADING).and_then(|rest| rest.split_once(' '));
        let Some((format, ledger)) = heading else {
            return Err(self.fault("this is not an extract"));
        };
        match format.parse() {
            Ok(FORMAT) => self.proved.ledger = ledger.into(),
            Ok(found) if found > FORMAT => {
                return Err(Error::Newer { path: "the extract".into(), found, known: FORMAT });
            }
            _ => return Err(self.fault("this is not an extract")),
        }
        Ok(())
    }

    /// Reads what opens a stretch. `false` at the extract's end.
    fn stretch(&mut self) -> Result<bool, Error> {
        self.read_line()?;
        if self.line == END.as_bytes() {
            let rest = self.source.fill_buf().map_err(IoError::on("read", "the extract"))?;
            return if rest.is_empty() {
                Ok(false)
            } else {
                Err(self.fault("text follows the end"))
            };
        }
        let checkpoint: Checkpoint = (self.text_after(CHECKPOINT))
            .and_then(|json| serde_json::from_str(json).ok())
            .ok_or_else(|| self.fault("a checkpoint is due"))?;
        let key = self.proved.public_key().unwrap_or(checkpoint.public_key);
        if checkpoint.ledger != self.proved.ledger || !checkpoint.is_signed_by(&key) {
            return Err(self.fault("the checkpoint is not signed for this ledger"));
        } else if self.proved.checkpoints.len() == MOST_CHECKPOINTS {
            return Err(self.fault("there are over 100,000 checkpoints"));
        }
        self.read_line()?;
        let start = self.text_after(AFTER).and_then(|rest| {
            let (position, link) = rest.split_once(' ')?;
            Some((position.parse().ok()?, Hash::from_hex(link).ok()?))
        });
        (self.position, self.link) = start
            .filter(|(position, _)| (self.position..checkpoint.count).contains(position))
            .filter(|&(position, link)| position > self.position || link == self.link)
            .ok_or_else(|| self.fault("a link that follows on from the last stretch is due"))?;
        self.proved.checkpoints.push(checkpoint);
        Ok(true)
    }

    /// Reads one event, or the digest that stands for it.
    fn entry(&mut self) -> Result<Option<Stored>, Error> {
        self.read_line()?;
        self.position += 1;
        let Some((salt, [b' ', event @ ..])) = self.line.split_at_checked(32) else {
            let digest = Hash::from_hex(&self.line)
                .map_err(|_| self.fault("an event or a digest is due"))?;
            self.link = chain::link(&self.link, &digest);
            return Ok(None);
        };
        let (Ok(salt), Some((time, _)), Ok(json)) =
            (Salt::from_hex(salt), Header::time_and_kind(event), str::from_utf8(event))
        else {
            return Err(self.fault("the event is not readable"));
        };
        self.link = chain::link(&self.link, &chain::digest(&salt, event));
        let stored = Stored { position: self.position, time, json: json.into() };
        self.proved.events += 1;
        if stored.event_type() == Some(EventType::Unsigned)
            && let Ok(Body::Unsigned { first, last }) = stored.event().map(|event| event.body)
        {
            self.proved.unsigned.push((first, last));
        }
        Ok(Some(stored))
    }

    fn read_line(&mut self) -> Result<(), Error> {
        self.line.clear();
        self.number += 1;
        (self.source.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut self.line))
            .map_err(IoError::on("read", "the extract"))?;
        match self.line.pop() {
            Some(b'\n') => Ok(()),
            _ => Err(self.fault("it is cut short, or the line is over 64 MB")),
        }
    }

    fn text_after(&self, word: &str) -> Option<&str> {
        str::from_utf8(&self.line).ok()?.strip_prefix(word)
    }

    fn fault(&self, why: &'static str) -> Error {
        Error::BadExtract { line: self.number, why }
    }
}

impl<R: BufRead> Iterator for Extract<R> {
    type Item = Result<Stored, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.state != State::Reading {
            return None;
        }
        let next = self.advance().transpose();
        match next {
            Some(Ok(_)) => {}
            Some(Err(_)) => self.state = State::Failed,
            None => self.state = State::Ended,
        }
        next
    }
}
