//! Reads the configuration, the baseline and the pins as the commands that use them would.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Context as _;
use sigilo_core::{CommandConfig, Home};
use sigilo_egress::{Baseline, BaselineFile, Judge, Mode};
use sigilo_http::Policy;
use sigilo_mcp::pins::Store;

use super::{Finding, Setup, modes};

const EDIT: &str = "correct that; the commands that need it will not start until then";

pub fn check(setup: &Setup) -> Vec<Finding> {
    let mut errors = Vec::new();
    match &setup.config {
        Ok(config) => errors.extend(uses(config).into_iter().filter_map(Result::err)),
        Err(error) => errors.push(anyhow::anyhow!(sigilo_core::causes(error))),
    }
    if let Ok(home) = &setup.home {
        errors.extend(stored(home, setup.config.as_ref().ok()).into_iter().filter_map(Result::err));
    }
    let mut findings: Vec<_> =
        errors.iter().map(|error| Finding::problem(format!("{error:#}"), EDIT)).collect();
    findings.extend(setup.config.as_ref().ok().and_then(destinations));
    let file = setup.config.as_ref().ok().and_then(|config| config.path());
    if let Ok(ship) = setup.config.as_ref().map(CommandConfig::ship) {
        findings.extend(file.and_then(|path| mode(path, ship.holds_secrets())));
        findings.extend(ship.webhook.as_ref().and_then(|it| mode(it.url_file.as_ref()?, true)));
    }
    if findings.is_empty() {
        findings.push(Finding::ok(match file {
            Some(path) => format!("{} is valid", path.display()),
            None => "there is no sigilo.toml, so the defaults apply".into(),
        }));
    }
    findings
}

fn uses(config: &CommandConfig) -> [anyhow::Result<()>; 4] {
    let mut judge = Judge::new(Baseline::default(), Mode::Watch);
    [
        config.redactor().map(drop).map_err(Into::into),
        Policy::from_config(config).map(drop).map_err(Into::into),
        config.agents(sigilo_process::account::uid_of).map(drop).map_err(Into::into),
        judge.configure(config.watch()).context("cannot use `open` in [watch]"),
    ]
}

/// A service is given its URLs in variables that this process may lack.
fn destinations(config: &CommandConfig) -> Option<Finding> {
    let error = crate::shared::destinations::configured(config.ship()).err()?;
    Some(match error.downcast_ref() {
        Some(sigilo_core::Error::Unset(_)) => Finding::unknown(
            error.to_string(),
            "set it, or run this with the variables that `sigilo ship` has",
        ),
        _ => Finding::problem(format!("{error:#}"), EDIT),
    })
}

fn stored(home: &Home, config: Option<&CommandConfig>) -> [anyhow::Result<()>; 2] {
    let pins = Store::new(home, config.and_then(|config| config.mcp().pins.as_deref()));
    [
        BaselineFile::at(sigilo_monitor::BaselineLocation::path_in(home))
            .load()
            .map(drop)
            .map_err(Into::into),
        pins.servers().map(drop).map_err(Into::into),
    ]
}

/// A file inside a closed directory is safe whatever its own mode.
fn mode(path: &Path, holds_secrets: bool) -> Option<Finding> {
    let real = path.canonicalize().ok()?;
    let mode_of = |path: &Path| Some(modes::metadata(path).ok()??.mode() & 0o777);
    let (mode, shown) = (mode_of(&real)?, path.display());
    if real.ancestors().skip(1).any(|folder| mode_of(folder).is_some_and(|mode| mode & 0o001 == 0))
    {
        return None;
    }
    let (message, change) = match mode {
        _ if holds_secrets && mode & 0o006 != 0 => {
            (format!("{shown} holds a credential, and every account can read it"), "chmod o-rw")
        }
        _ if mode & 0o002 != 0 => {
            (format!("every account can edit {shown}, and so turn masking off"), "chmod o-w")
        }
        _ => return None,
    };
    Some(Finding::problem(message, "close it").run_on(change, path))
}
