//! Who may read and change the home and its keys.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{Access, access};
use rustix::process::geteuid;
use sigilo_core::{Home, IoError};
use sigilo_ledger::{Ledger, SECRET_FILE, used_token_key};

use super::Finding;

const SET_GROUP: u32 = 0o2000;

pub fn home(home: &Home) -> anyhow::Result<Vec<Finding>> {
    let (path, system) = (home.path(), Home::system());
    let mut findings = match metadata(path)? {
        None => vec![unmade(path)],
        Some(found) if !found.is_dir() => {
            vec![Finding::problem(
                format!("{} is not a directory", path.display()),
                "set SIGILO_HOME to one",
            )]
        }
        Some(found) => existing(path, &found)?,
    };
    if system.path().exists() && system.path().canonicalize().ok() != path.canonicalize().ok() {
        findings.push(Finding::note(
            "the service's home is not checked; `sudo -u sigilo sigilo doctor` does that",
        ));
    }
    Ok(findings)
}

pub fn keys(home: &Home) -> Vec<Finding> {
    let (tokens, signing) = (home.token_key_path(), home.path().join(SECRET_FILE));
    let for_tokens = "new tokens match within one run only, and nobody can be looked up";
    let for_signing = "events wait unsigned in the spool";
    let keys = [
        (tokens, used_token_key(home).map(|_| for_tokens)),
        (signing, Ledger::exists_in(home).then_some(for_signing)),
    ];
    let checked = keys.map(|(path, loss)| {
        key(&path, path.starts_with(home.path()), loss)
            .unwrap_or_else(|error| Finding::failed(&error))
    });
    checked.into()
}

/// `None` if there is no such file.
pub fn metadata(path: &Path) -> Result<Option<Metadata>, IoError> {
    match fs::metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        found => found.map(Some).map_err(IoError::on("look at", path)),
    }
}

fn unmade(path: &Path) -> Finding {
    let parent = std::path::absolute(path).unwrap_or_default();
    let parent = parent.ancestors().find(|folder| folder.exists());
    match parent.is_some_and(|folder| folder.is_dir() && access(folder, Access::WRITE_OK).is_ok()) {
        true => Finding::ok(format!("{} will be made on first use", path.display())),
        false => Finding::problem(
            format!("{} cannot be made", path.display()),
            "set SIGILO_HOME to a place that you may write to",
        ),
    }
}

fn existing(path: &Path, found: &Metadata) -> Result<Vec<Finding>, IoError> {
    let (mode, shown, mut findings) = (found.mode() & 0o7777, path.display(), Vec::new());
    // The service's home is set-group-id, so that its group may read the ledger.
    let allowed = if mode & SET_GROUP == 0 { 0o700 } else { 0o2750 };
    if mode & 0o077 & !allowed != 0 {
        let message = format!(
            "{shown} has mode {mode:o}, which opens its pseudonyms or its baseline to other accounts"
        );
        findings.push(
            Finding::problem(message, "close it").run_on(&format!("chmod {allowed:o}"), path),
        );
    }
    if !geteuid().is_root() && geteuid().as_raw() != found.uid() {
        let message = format!("{shown} belongs to another account");
        findings.push(Finding::problem(
            message,
            "run Sigilo as that account, or set SIGILO_HOME to a directory of your own",
        ));
    }
    for state in [path.into(), path.join("ledger.db"), path.join("ledger.db-wal")] {
        if metadata(&state)?.is_some_and(|found| found.mode() & 0o200 == 0) {
            let message = format!("{} is read-only, so nothing can be recorded", state.display());
            findings
                .push(Finding::problem(message, "let its owner write").run_on("chmod u+w", &state));
        }
    }
    let owner = format!("sudo chown -hR {}:{}", found.uid(), found.gid());
    let entries = fs::read_dir(path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    for entry in entries.map_err(IoError::on("read", path))? {
        let is_strangers =
            entry.metadata().is_ok_and(|file| file.uid() != found.uid() && !file.is_symlink());
        if is_strangers && is_state(&entry.path()) {
            let message = format!(
                "{} belongs to another account than the home, as after a run under sudo",
                entry.path().display()
            );
            findings.push(Finding::problem(message, "give it back").run_on(&owner, &entry.path()));
        }
    }
    if findings.is_empty() {
        findings.push(Finding::ok(format!("{shown} has mode {mode:o}")));
    }
    Ok(findings)
}

/// What Sigilo must be able to write. An administrator may own the configuration or the baseline on purpose.
fn is_state(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.is_dir() && name != "lost+found"
        || name.starts_with("ledger.")
        || ["token.key", "token.used", "reserve", "learning.txt"].contains(&&*name)
}

/// A key outside the home is shared on purpose, perhaps through a group. `loss` is what its absence costs.
fn key(path: &Path, is_own: bool, loss: Option<&str>) -> anyhow::Result<Finding> {
    let shown = path.display();
    let Some(found) = metadata(path)? else {
        return Ok(loss.map_or_else(
            || unmade(path),
            |loss| {
                Finding::problem(
                    format!("{shown} is gone, so {loss}"),
                    "restore it from a backup, or see `sigilo key rotate --help`",
                )
            },
        ));
    };
    let (mode, closed) = (found.mode() & 0o777, if is_own { 0o077 } else { 0o027 });
    if mode & closed != 0 {
        let message = format!(
            "{shown} has mode {mode:o}, and whoever can read it can undo pseudonyms or forge signatures"
        );
        return Ok(Finding::problem(message, "close it")
            .run_on(&format!("chmod {:o}", mode & !closed), path));
    }
    match sigilo_core::secret(path) {
        Ok(_) => Ok(Finding::ok(format!("{shown} has mode {mode:o}"))),
        Err(error @ sigilo_core::Error::ShortKey { .. }) => Ok(Finding::problem(
            error.to_string(),
            "restore it from a backup, or see `sigilo key rotate --help`",
        )),
        Err(error) => Err(error.into()),
    }
}
