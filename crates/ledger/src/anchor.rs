//! A note beside the database of how many events it holds. It outlives a ledger that is deleted, emptied or put back
//! to an older copy, and so shows the loss. It guards against accidents only, and is not signed.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Write};

use jiff::Timestamp;
use sha2::{Digest, Sha256};
use sigilo_core::Home;
use sigilo_core::event::{Gap, GapCause};

const FILE: &str = "ledger.anchor";
const LONGEST_LINE: u64 = 4096;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Anchor {
    /// The ledger's id, or nothing if only its key shows that there was one.
    pub ledger: String,
    pub count: u64,
    /// How many events earlier losses took. The gap that says so would go with this ledger.
    pub lost_before: u64,
    /// The time of its oldest event, or of the oldest that was lost before.
    pub since: Timestamp,
}

impl Anchor {
    /// `None` if there is none, or it is garbled, as it is in the middle of being written.
    pub fn read(home: &Home) -> Option<Self> {
        let file = File::open(home.path().join(FILE)).ok()?;
        let line = BufReader::new(file.take(LONGEST_LINE)).lines().next()?.ok()?;
        let (sum, text) = line.split_once(' ')?;
        let mut fields = Some(text).filter(|text| checksum(text) == sum)?.splitn(4, ' ');
        let count = fields.next()?.parse().ok()?;
        let lost_before = fields.next()?.parse().ok()?;
        let since = fields.next()?.parse().ok()?;
        Some(Self { count, lost_before, since, ledger: fields.next()?.into() })
    }

    /// In place and unsynced, which takes no new room and no time. It follows the commit, so it is never ahead.
    pub fn write(&self, home: &Home) -> io::Result<()> {
        let text = format!("{} {} {} {}", self.count, self.lost_before, self.since, self.ledger);
        let mut options = OpenOptions::new();
        let mut file =
            options.write(true).create(true).truncate(false).open(home.path().join(FILE))?;
        if file.metadata()?.len() == 0 {
            sigilo_core::disk::give_to_owner_of(home.path(), &file);
        }
        file.write_all(format!("{} {text}\n", checksum(&text)).as_bytes())
    }

    /// What is gone, if the home's ledger is now the one with the id `ledger` and `count` events.
    pub fn loss(&self, ledger: &str, count: u64) -> Option<Gap> {
        let lost = match self.ledger == ledger {
            true => self.count.checked_sub(count).filter(|&lost| lost > 0)?,
            false => self.count,
        };
        Some(Gap::new(GapCause::LedgerLost, lost, self.since))
    }
}

fn checksum(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..4])
}
