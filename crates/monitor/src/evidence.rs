//! Keeps the first packets of novel flows under the home, for as long as an event refers to them.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use sha2::{Digest, Sha256};
use sigilo_core::event::{Body, EventType, Evidence, Novel};
use sigilo_core::{Home, IoError, Origin, causes};
use sigilo_ledger::{Error, EventSource, Filter, Ledger};

const FOLDER: &str = "evidence";
/// A run starts a file at most this often, so that a flood cannot use up the folder at once.
const FILE_PERIOD: SignedDuration = SignedDuration::from_secs(3600);
const LARGEST_FILE: u64 = 4 << 20;
const LARGEST_FOLDER: u64 = 256 << 20;

pub(crate) struct Store {
    home: Home,
    retention: SignedDuration,
    warn: fn(&str),
    /// When a file was last due, whether or not it could be made.
    period_began: Option<Timestamp>,
    current: Option<Part>,
    /// Still locked, since its last events may not be in the ledger yet.
    previous: Option<Part>,
    is_refusing: bool,
}

struct Part {
    file: File,
    name: String,
    length: u64,
}

impl Store {
    pub fn new(home: Home, retention: SignedDuration, warn: fn(&str)) -> Self {
        Self {
            home,
            retention,
            warn,
            period_began: None,
            current: None,
            previous: None,
            is_refusing: false,
        }
    }

    /// `novel` and `origin` are masked already. An alert matters more than its evidence, so a
    /// failure is only noted.
    pub fn keep(
        &mut self,
        packets: &sigilo_egress::Evidence,
        novel: &Novel,
        origin: &Origin,
        now: Timestamp,
    ) -> Option<Evidence> {
        if self.period_began.is_none_or(|began| now.duration_since(began).abs() >= FILE_PERIOD) {
            self.period_began = Some(now);
            self.is_refusing = false;
            self.sync();
            self.previous = self.current.take();
        }
        if self.is_refusing {
            return None;
        }
        let comment = json!({"endpoint": novel.destination.endpoint, "owner": origin, "process": novel.process});
        let kept = self.append(&packets.to_pcapng(&comment.to_string())?, now);
        self.is_refusing = kept.is_err();
        kept.inspect_err(|error| {
            (self.warn)(&format!("no packets are kept for up to an hour: {error}"))
        })
        .ok()
    }

    pub fn sync(&self) {
        if let Some(Err(error)) = self.current.as_ref().map(|part| part.file.sync_data()) {
            (self.warn)(&format!("the packets that were kept may not be on disk: {error}"));
        }
    }

    fn append(&mut self, section: &[u8], now: Timestamp) -> io::Result<Evidence> {
        let part = match &mut self.current {
            Some(part) => part,
            None => self.current.insert(self.create(now)?),
        };
        let (offset, length) = (part.length, section.len() as u64);
        if offset + length > LARGEST_FILE {
            return Err(io::Error::other("this hour's evidence file is full"));
        }
        // Half a section would make readers call the whole file damaged.
        part.file.write_all(section).inspect_err(|_| _ = part.file.set_len(offset))?;
        part.length += length;
        let sha256 = hex::encode(Sha256::digest(section));
        Ok(Evidence { file: format!("{FOLDER}/{}", part.name), offset, length, sha256 })
    }

    fn create(&self, now: Timestamp) -> io::Result<Part> {
        let folder = self.home.path().join(FOLDER);
        Home::at(&folder).create().map_err(io::Error::other)?;
        let files = || {
            fs::read_dir(&folder)
                .into_iter()
                .flatten()
                .filter_map(|entry| entry.ok()?.metadata().ok())
        };
        // The ledger's writer drops old events by itself, and their packets must follow.
        let mut changed =
            files().filter_map(|file| Timestamp::try_from(file.modified().ok()?).ok());
        if changed.any(|time| now.duration_since(time) > self.retention) {
            let ledger = Ledger::open(&self.home);
            if let Err(error) = ledger.and_then(|ledger| prune(&self.home, &ledger)) {
                (self.warn)(&format!("cannot remove old packet evidence: {}", causes(&error)));
            }
        }
        if files().map(|file| file.len()).sum::<u64>() + LARGEST_FILE > LARGEST_FOLDER {
            return Err(io::Error::other("the evidence folder is full; run `sigilo prune`"));
        }
        let time = now.strftime("%Y%m%dT%H%M%S%.6fZ");
        let name = format!("{time}-{}.pcapng", std::process::id());
        let file = File::create_new(folder.join(&name))?;
        file.lock()?;
        Ok(Part { file, name, length: 0 })
    }
}

/// Removes the files that no event refers to and no running `watch` writes.
pub fn prune(home: &Home, ledger: &Ledger) -> Result<(), Error> {
    let folder = home.path().join(FOLDER);
    let entries = match fs::read_dir(&folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        entries => entries.map_err(IoError::on("read", &folder))?,
    };
    // Listed before the ledger is read: a file is unlocked only once its events are stored.
    let mut unused = BTreeSet::new();
    for entry in entries {
        let path = entry.map_err(IoError::on("read", &folder))?.path();
        let is_ours = path.extension().is_some_and(|extension| extension == "pcapng");
        let is_idle =
            |file: File| file.metadata().is_ok_and(|it| it.len() > 0) && file.try_lock().is_ok();
        if is_ours && File::open(&path).is_ok_and(is_idle) {
            unused.insert(path);
        }
    }
    let novel = Filter::of(&[EventType::Novel]);
    for stored in ledger.select(&novel, ledger.head()?) {
        if let Body::Novel(Novel { evidence: Some(evidence), .. }) = stored?.event()?.body {
            unused.remove(&home.path().join(evidence.file));
        }
    }
    for path in unused {
        fs::remove_file(&path).map_err(IoError::on("remove", path))?;
    }
    Ok(())
}
