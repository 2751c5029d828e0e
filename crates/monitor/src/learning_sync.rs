//! Keeps a running judge's terms of learning in step with the home's file and with `drift` events.

use jiff::{SignedDuration, Timestamp};
use sigilo_core::Home;
use sigilo_egress::{BaselineFile, Judge, Terms};
use sigilo_ledger::Context;

use crate::baseline_sync::Revision;
use crate::drift::DriftFollower;
use crate::{Error, Settings};

/// The file holds the clock's last reading, by which a jump back is noticed, so it is rewritten this often.
const STORE_EVERY: SignedDuration = SignedDuration::from_secs(60);

#[derive(Default)]
pub struct LearningSync {
    /// `None` unless new agents and servers learn by themselves.
    file: Option<BaselineFile<Terms>>,
    /// When this run last wrote the file.
    stored_at: Option<Timestamp>,
    /// The revision that was last read, unless this run has written since.
    merged: Option<Revision>,
    drifts: Vec<DriftFollower>,
    #[cfg(target_os = "linux")]
    notices: Option<sigilo_ledger::DriftNotices>,
}

impl LearningSync {
    pub fn open(
        settings: &Settings,
        judge: &mut Judge,
        context: &Context,
        now: Timestamp,
    ) -> Result<Self, Error> {
        let config = context.config.watch();
        let is_timed = settings.grants_terms() && !config.learn_for.is_zero();
        if !is_timed && (!settings.learn || settings.capture().is_some()) {
            return Ok(Self::default());
        }
        if let Some(path) = settings.other_homes.iter().find(|path| !path.is_dir()) {
            return Err(Error::NoOtherHome(path.clone()));
        }
        let home = context.home()?;
        let file = is_timed.then(|| BaselineFile::terms_in(home.path()));
        let mut since = now;
        if let Some(file) = &file {
            judge.terms().merge(&load_terms(file)?);
            judge.learn_for(config.learn_for, now);
            let open = judge.terms().iter().filter(|(_, term)| term.is_learning());
            let earliest = open.map(|(_, term)| term.since).fold(now, Timestamp::min);
            since = earliest.checked_sub(config.learn_for).unwrap_or(Timestamp::MIN);
            judge.terms().advance(now);
        }
        let homes = settings.other_homes.iter().chain(&config.from).map(Home::at).chain([home]);
        let drifts = homes.map(|home| DriftFollower::new(home, since, context.warn)).collect();
        let mut sync = Self { file, drifts, ..Self::default() };
        #[cfg(target_os = "linux")]
        if is_timed && settings.traffic == crate::Traffic::Host {
            match sigilo_ledger::DriftNotices::listen() {
                Ok(notices) => sync.notices = Some(notices),
                Err(error) => (context.warn)(&format!(
                    "a changed tool in another user's guard will not end learning: {error}; name its home with --from"
                )),
            }
        }
        sync.keep_up(judge.terms(), true, now)?;
        Ok(sync)
    }

    /// Whether new agents and servers learn by themselves.
    pub fn is_timed(&self) -> bool {
        self.file.is_some()
    }

    pub fn keep_up(
        &mut self,
        terms: &mut Terms,
        has_changed: bool,
        now: Timestamp,
    ) -> Result<(), Error> {
        for drifts in &mut self.drifts {
            drifts.apply(terms, now);
        }
        #[cfg(target_os = "linux")]
        for notice in self.notices.iter().flat_map(|notices| notices.take()) {
            crate::drift::end_learning(terms, notice, now, now);
        }
        let Some(file) = &self.file else { return Ok(()) };
        let revision = file.revision();
        let is_fresh = self.stored_at.is_some_and(|at| now.duration_since(at).abs() < STORE_EVERY);
        if terms.take_new_code() || has_changed || !is_fresh || revision.is_none() {
            self.stored_at = None;
            self.merged = None;
            change_terms(file, |stored| {
                terms.merge(stored);
                stored.merge(terms);
                Ok(())
            })?;
            self.stored_at = Some(now);
        } else if self.merged != revision {
            // Another monitor's change is only read. Writing it back would make the two take turns for ever.
            terms.merge(&load_terms(file)?);
            self.merged = revision;
        }
        Ok(())
    }
}

pub fn load_terms(file: &BaselineFile<Terms>) -> Result<Terms, Error> {
    Ok(file.load().map_err(Error::Terms)?.unwrap_or_default())
}

/// Changes the file under its lock, and not at all if `change` fails.
pub fn change_terms<T>(
    file: &BaselineFile<Terms>,
    change: impl FnOnce(&mut Terms) -> Result<T, Error>,
) -> Result<T, Error> {
    let locked = file.lock().map_err(Error::Terms)?;
    let mut terms = locked.baseline().clone();
    let result = change(&mut terms)?;
    locked.draft(&terms)?.commit()?;
    Ok(result)
}
