//! Records every change to a baseline, and makes none that it could not record.
//!
//! The home keeps a copy of each baseline as its ledger knows it. Whatever differs from the copy
//! was changed from outside. The copy's lock is held throughout, so that one command's change is
//! never taken for an edit by another.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use sha2::{Digest, Sha256};
use sigilo_core::event::{
    Actor, BaselineAction, BaselineChange, Body, ChangedVia, Event, Learning, Witness,
};
use sigilo_core::text::masked_path;
use sigilo_core::{IoError, Lost, Origin, Outbox, causes};
use sigilo_egress::{Baseline, BaselineFile, LockedBaseline, Owner, Term, Who};
use sigilo_ledger::Context;
use sigilo_process::account;
use sigilo_redact::Redactor;

use crate::Error;

/// A large change is recorded in parts, so that its events do not fill the memory.
const MOST_QUEUED: usize = 512;

pub struct Journal {
    pub outbox: Arc<Outbox>,
    file: BaselineFile,
    copy: BaselineFile,
    name: String,
    origin: Origin,
    witness: Witness,
    redactor: Redactor,
    warn: fn(&str),
}

impl Journal {
    /// `origin` is that of the command, and `witness` names it if it is a `watch`.
    pub fn open(
        file: BaselineFile,
        origin: &Origin,
        witness: Witness,
        context: &Context,
    ) -> Result<Self, Error> {
        let outbox = Arc::new(context.writer(origin)?);
        let redactor = context.redactor()?;
        let folder = context.home()?.path().join("baselines");
        fs::create_dir_all(&folder).map_err(IoError::on("make", &folder))?;
        let path = full_path(file.path());
        let digest = Sha256::digest(path.as_os_str().as_encoded_bytes());
        let key = u128::from_be_bytes(digest.as_chunks().0[0]);
        let copy = BaselineFile::at(folder.join(format!("{key:032x}.txt")));
        let name = masked_path(&redactor, &path);
        Ok(Self {
            outbox,
            file,
            copy,
            name,
            origin: origin.clone(),
            witness,
            redactor,
            warn: context.warn,
        })
    }

    /// The baseline's path, as events give it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the file is just as the ledger knows it. If not, it may still say the same.
    pub fn is_current(&self) -> bool {
        let [file, copy] =
            [&self.file, &self.copy].map(|file| fs::read(file.path()).unwrap_or_default());
        !copy.is_empty() && file == copy
    }

    /// Records what was changed from outside, and returns the file's contents. The file may be read-only. The edit is
    /// made already, so a failure only gets a warning.
    pub fn catch_up(&self, now: Timestamp) -> Option<Baseline> {
        let warn = |error: &Error| {
            (self.warn)(&format!("edits to the baseline are not recorded yet: {}", causes(error)))
        };
        self.try_catch_up(now).inspect_err(warn).ok()
    }

    fn try_catch_up(&self, now: Timestamp) -> Result<Baseline, Error> {
        let copy = self.copy.lock()?;
        let current = self.file.load()?.unwrap_or_default();
        self.record_edits(&copy, &current, now)?;
        self.outbox.flush()?;
        copy.draft(&current)?.commit()?;
        Ok(current)
    }

    pub fn change<T>(
        &self,
        via: ChangedVia,
        now: Timestamp,
        change: impl FnOnce(&mut Baseline) -> T,
    ) -> Result<T, Error> {
        let copy = self.copy.lock().map_err(Error::unrecorded)?;
        let file = self.file.lock()?;
        let mut changed = file.baseline().clone();
        let result = change(&mut changed);
        // Written before the record and put in place after it, so that a failure leaves neither.
        let drafts = [file.draft(&changed)?, copy.draft(&changed).map_err(Error::unrecorded)?];
        self.record_edits(&copy, file.baseline(), now).map_err(Error::unrecorded)?;
        self.record(file.baseline(), &changed, via, now).map_err(Error::unrecorded)?;
        self.outbox.flush().map_err(Error::unrecorded)?;
        for draft in drafts {
            draft.commit()?;
        }
        Ok(result)
    }

    pub fn record_terms(&self, terms: &[(Owner, Term)], now: Timestamp) -> Result<(), Error> {
        for (owner, term) in terms {
            let body = term_event(term, account::actor(&self.redactor), self.witness.clone());
            let origin = origin_of(owner, &self.origin, &self.redactor);
            self.outbox.send_waiting(Event::at(now, &origin, body));
        }
        self.outbox.flush().map_err(Error::unrecorded)
    }

    fn record_edits(
        &self,
        copy: &LockedBaseline<'_>,
        current: &Baseline,
        now: Timestamp,
    ) -> Result<(), Lost> {
        let via = if copy.is_new() { ChangedVia::Found } else { ChangedVia::Edit };
        self.record(copy.baseline(), current, via, now)
    }

    fn record(
        &self,
        before: &Baseline,
        after: &Baseline,
        via: ChangedVia,
        now: Timestamp,
    ) -> Result<(), Lost> {
        let (actor, file) = match via {
            ChangedVia::Edit | ChangedVia::Found => {
                (Actor::default(), fs::metadata(self.file.path()).ok())
            }
            _ => (account::actor(&self.redactor), None),
        };
        let file_owner = file.as_ref().and_then(|file| account::owner_of(file, &self.redactor));
        let file_modified = file.and_then(|file| file.modified().ok()?.try_into().ok());
        let removed = before.missing_from(after).map(|entry| (BaselineAction::Removed, entry));
        let added = after.missing_from(before).map(|entry| (BaselineAction::Added, entry));
        let reviewed = after
            .entries()
            .filter(|entry| before.awaits_review(entry) && !after.awaits_review(entry))
            .map(|entry| (BaselineAction::Reviewed, entry));
        for (count, (action, entry)) in (1..).zip(removed.chain(added).chain(reviewed)) {
            let change = BaselineChange {
                action,
                via,
                endpoint: entry.endpoint.masked(|text| self.redactor.redact(text)),
                baseline: self.name.clone(),
                first_seen: after.first_seen(entry),
                actor: actor.clone(),
                file_owner: file_owner.clone(),
                file_modified,
                witness: self.witness.clone(),
            };
            let origin = origin_of(&entry.owner, &self.origin, &self.redactor);
            self.outbox.send_waiting(Event::at(now, &origin, Body::Baseline(change)));
            if count % MOST_QUEUED == 0 {
                self.outbox.flush()?;
            }
        }
        Ok(())
    }
}

pub fn term_event(term: &Term, actor: Actor, witness: Witness) -> Body {
    let until = term.is_learning().then_some(term.until);
    Body::Learning(Learning { state: term.state.into(), until, actor, witness })
}

/// The origin of an event about `owner`. Only the machine is taken from that of the recording `command`.
pub fn origin_of(owner: &Owner, command: &Origin, redactor: &Redactor) -> Origin {
    let mask = |name: &Who| redactor.redact(name.as_str()).into();
    Origin {
        machine: command.machine.clone(),
        agent: Some(mask(&owner.agent)),
        server: owner.server.as_ref().map(mask),
        ..Origin::default()
    }
}

/// One spelling for a file, the same before and after it is made.
pub fn full_path(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let in_real_folder =
        || Some(fs::canonicalize(absolute.parent()?).ok()?.join(absolute.file_name()?));
    in_real_folder().unwrap_or(absolute)
}
