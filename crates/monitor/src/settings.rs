//! What a monitor is asked to do.

use std::path::{Path, PathBuf};

use sigilo_core::Home;
use sigilo_core::event::Component;
use sigilo_egress::{Baseline, BaselineFile, Mode};
use sigilo_ledger::Context;

use crate::Error;

#[derive(Clone, Debug)]
pub struct Settings {
    pub traffic: Traffic,
    pub baseline: BaselineLocation,
    /// Add what is seen to the baseline instead of reporting it.
    pub learn: bool,
    /// Homes besides this one whose `drift` events end learning.
    pub other_homes: Vec<PathBuf>,
}

/// Whose connections are judged.
#[derive(Clone, Debug, PartialEq)]
pub enum Traffic {
    /// This machine's, or a cgroup's, live.
    Host,
    /// One command's, live.
    Command,
    /// Those in a capture file; `-` is stdin.
    Capture(PathBuf),
    /// Those of a proxy's clients.
    Proxy,
}

/// A baseline file that the user named, or with `None` the home's own.
#[derive(Clone, Debug, Default)]
pub struct BaselineLocation(pub Option<PathBuf>);

impl Settings {
    pub fn capture(&self) -> Option<&Path> {
        if let Traffic::Capture(path) = &self.traffic { Some(path) } else { None }
    }

    /// Whether new agents and servers learn by themselves, for a term.
    pub(crate) fn grants_terms(&self) -> bool {
        matches!(self.traffic, Traffic::Host | Traffic::Proxy)
            && !self.learn
            && self.baseline.0.is_none()
    }

    /// Its name in `start`, `alive` and `stop` events. Only `watch` says that the machine was monitored.
    pub(crate) fn component(&self) -> Component {
        match self.traffic {
            Traffic::Host | Traffic::Command => Component::Watch,
            Traffic::Capture(_) => Component::Capture,
            Traffic::Proxy => Component::Proxy,
        }
    }

    /// What a judge starts from. A learner may start a named file that does not exist yet.
    pub(crate) fn load_baseline(&self, context: &Context) -> Result<(Baseline, Mode), Error> {
        if self.learn {
            return Ok((self.baseline.file(context)?.load()?.unwrap_or_default(), Mode::Learn));
        }
        Ok((self.baseline.load(context)?, Mode::Watch))
    }
}

impl BaselineLocation {
    /// Where a home keeps its own baseline.
    pub fn path_in(home: &Home) -> PathBuf {
        home.path().join("baseline.txt")
    }

    /// Touches nothing on disk.
    pub fn path(&self) -> Result<PathBuf, sigilo_core::Error> {
        self.0.clone().map_or_else(|| Ok(Self::path_in(&Home::locate()?)), Ok)
    }

    /// The home's file may not exist yet, but one that was named and is missing is a mistake.
    pub fn load(&self, context: &Context) -> Result<Baseline, Error> {
        match (self.file(context)?.load()?, &self.0) {
            (None, Some(path)) => Err(Error::NoBaseline(path.clone())),
            (baseline, _) => Ok(baseline.unwrap_or_default()),
        }
    }

    pub(crate) fn file(&self, context: &Context) -> Result<BaselineFile, Error> {
        Ok(BaselineFile::at(match &self.0 {
            Some(path) => path.clone(),
            None => Self::path_in(&context.home()?),
        }))
    }
}
