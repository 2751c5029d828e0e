//! Keeps a running judge's terms of learning in step with the home and with `drift` events.

use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context as _, ensure};
use jiff::Timestamp;
use sigilo_core::Home;
use sigilo_egress::{BaselineFile, Judge, Terms};

use super::Duty;
use super::drift::Drifts;
use crate::Context;
use crate::baseline::{TERMS_REMEDY, store_terms};

/// How often the clock's reading is stored while anyone learns.
const STORE_EVERY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Tutor {
    /// `None` unless new agents and servers learn by themselves.
    file: Option<BaselineFile<Terms>>,
    stored: Option<(Instant, (SystemTime, u64))>,
    drifts: Vec<Drifts>,
    #[cfg(target_os = "linux")]
    notices: Option<sigilo_ledger::DriftNotices>,
}

impl Tutor {
    pub fn open(duty: &Duty<'_>, judge: &mut Judge, context: &Context) -> anyhow::Result<Self> {
        let (config, now) = (context.config.watch(), Timestamp::now());
        let is_timed = duty.grants_terms() && !config.learn_for.is_zero();
        if !is_timed && (!duty.learn || duty.capture().is_some()) {
            return Ok(Self::default());
        }
        for path in duty.from {
            ensure!(path.is_dir(), "--from {} is no folder that you may read", path.display());
        }
        let home = context.home()?;
        let file = is_timed.then(|| BaselineFile::terms_in(home.path()));
        let mut since = now;
        if let Some(file) = &file {
            judge.terms().merge(&file.load().context(TERMS_REMEDY)?.unwrap_or_default());
            judge.learn_for(config.learn_for, now);
            let open = judge.terms().iter().filter(|(_, term)| term.is_learning());
            let earliest = open.map(|(_, term)| term.since).fold(now, Timestamp::min);
            since = earliest.checked_sub(config.learn_for).unwrap_or(Timestamp::MIN);
            judge.terms().advance(now);
        }
        let homes = duty.from.iter().chain(&config.from).map(Home::at).chain([home]);
        let drifts = homes.map(|home| Drifts::new(home, since)).collect();
        let mut tutor = Self { file, drifts, ..Self::default() };
        #[cfg(target_os = "linux")]
        if is_timed && duty.post == super::duty::Post::Host {
            let warn = |error: &std::io::Error| {
                crate::output::note(format_args!(
                    "a changed tool in another user's guard will not end learning: {error}; name its home with --from"
                ))
            };
            tutor.notices = sigilo_ledger::DriftNotices::listen().inspect_err(warn).ok();
        }
        tutor.keep_up(judge.terms(), true)?;
        Ok(tutor)
    }

    pub fn is_timed(&self) -> bool {
        self.file.is_some()
    }

    pub fn keep_up(&mut self, terms: &mut Terms, has_changed: bool) -> anyhow::Result<()> {
        let now = Timestamp::now();
        self.drifts.iter_mut().for_each(|drifts| drifts.apply(terms, now));
        #[cfg(target_os = "linux")]
        for origin in self.notices.iter().flat_map(|notices| notices.take()) {
            super::drift::end_learning(terms, origin, now);
        }
        let Some(file) = &self.file else { return Ok(()) };
        let current = self.stored.zip(file.revision());
        let stored_at = match current.filter(|((at, _), _)| at.elapsed() < STORE_EVERY) {
            Some(((_, known), revision)) if !has_changed && known == revision => return Ok(()),
            // Writing after each change by another watch would make the two take turns for ever.
            Some(((at, _), revision)) if !has_changed => {
                terms.merge(&file.load().context(TERMS_REMEDY)?.unwrap_or_default());
                Some((at, revision))
            }
            _ => {
                self.stored = None;
                store_terms(file, |stored| {
                    terms.merge(stored);
                    stored.merge(terms);
                    Ok(())
                })?;
                // No revision is known, so that a change made just now is not taken for this one.
                Some((Instant::now(), (SystemTime::UNIX_EPOCH, 0)))
            }
        };
        self.stored = stored_at;
        Ok(())
    }
}
