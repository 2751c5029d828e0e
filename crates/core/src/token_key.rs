//! The key under which pseudonyms are made. A home remembers which it has used, so that none is replaced by accident.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sigilo_redact::TokenKey;

use crate::disk::{self, folder_of};
use crate::home::path_from_env;
use crate::key::{new_secret, random_number, random_secret};
use crate::{Error, Home, IoError, secret, secret_or_new};

pub(crate) const KEY_FILE: &str = "token.key";
/// A line for each key that the home has used: its id, and where it was.
const USED_FILE: &str = "token.used";
/// Follows a key's name in that of a copy that was kept when it was replaced.
const RETIRED: &str = ".retired-";

/// The key in `$SIGILO_KEY_FILE`, or else the home's own. Either is made on first use, for its owner only, and never
/// again once the home has used it.
pub fn token_key() -> Result<TokenKey, Error> {
    let home = Home::locate();
    let (path, home) = match path_from_env("SIGILO_KEY_FILE") {
        Some(path) => (path, home.ok()),
        None => {
            let home = home?;
            (home.create()?.join(KEY_FILE), Some(home))
        }
    };
    // A key is made before it is noted, so this order suits two first uses that race.
    let used = home.as_ref().and_then(|home| last_used(home, &path));
    if used.is_some() && matches!(path.try_exists(), Ok(false)) {
        return Err(Error::MissingKey { path, remedy: "sigilo key rotate --tokens" });
    }
    secret_or_new(&path)?;
    let key = token_key_in(&path)?;
    if let Some(home) = home.filter(|_| used != Some(key.id().to_string())) {
        // A read-only home must not stop the masking.
        let _ = note_use(&home, &path, &key.id().to_string());
    }
    Ok(key)
}

/// The key in this file, which must exist.
pub fn token_key_in(path: &Path) -> Result<TokenKey, Error> {
    TokenKey::new(&secret(path)?).map_err(|_| Error::ShortKey { path: path.into() })
}

/// Those of `$SIGILO_KEY_FILE` and the homes' own keys that exist and that this user may read, and the keys that they
/// replaced. None is made.
pub fn known_token_keys<'a>(homes: impl IntoIterator<Item = &'a Home>) -> Vec<TokenKey> {
    let own = homes.into_iter().map(|home| home.path().join(KEY_FILE));
    let mut paths: Vec<_> = path_from_env("SIGILO_KEY_FILE").into_iter().chain(own).collect();
    paths.extend(paths.iter().flat_map(|path| retired(path)).collect::<Vec<_>>());
    paths.iter().filter_map(|path| token_key_in(path).ok()).collect()
}

/// A key that lasts only as long as the process.
pub fn passing_token_key() -> io::Result<TokenKey> {
    Ok(random_secret()?.into())
}

/// Makes a new key, and keeps any old one beside it for look-ups. Returns the ids of the old one and the new one.
pub fn rotate_token_key(home: &Home) -> Result<(Option<String>, String), Error> {
    let path = home.token_key_path();
    let present = token_key_in(&path).ok().map(|key| key.id().to_string());
    if path.exists() {
        let id = present.clone().unwrap_or_else(|| format!("{:x}", random_number()));
        let copy = path.with_file_name(retired_prefix(&path) + &id);
        let keep = || disk::replace(&copy, &fs::read(&path)?);
        keep().map_err(IoError::on("keep a copy of", &path))?;
    }
    let old = present.or_else(|| last_used(home, &path));
    disk::replace_like(
        &path,
        (new_secret().map_err(IoError::on("make", &path))? + "\n").as_bytes(),
    )
    .map_err(IoError::on("write", &path))?;
    let key = token_key_in(&path)?;
    note_use(home, &path, &key.id().to_string()).map_err(IoError::on("write to", home.path()))?;
    Ok((old, key.id().to_string()))
}

/// For a home that has neither its own key nor a note of any. If `find_id` says that it once used one, that is noted.
pub fn recall_token_key(home: &Home, find_id: impl FnOnce() -> Option<String>) {
    let path = home.path().join(KEY_FILE);
    if home.token_key_path() == path
        && !path.exists()
        && !home.path().join(USED_FILE).exists()
        && let Some(id) = find_id()
    {
        // A home that cannot take the note cannot take a new key either.
        let _ = note_use(home, &path, &id);
    }
}

fn retired(path: &Path) -> Vec<PathBuf> {
    let prefix = retired_prefix(path);
    let entries = fs::read_dir(folder_of(path)).into_iter().flatten().flatten();
    let copies = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix));
    copies.map(|entry| entry.path()).collect()
}

fn retired_prefix(path: &Path) -> String {
    format!("{}{RETIRED}", path.file_name().unwrap_or_default().to_string_lossy())
}

/// The id of the key that the home last used at `path`.
fn last_used(home: &Home, path: &Path) -> Option<String> {
    let lines = fs::read_to_string(home.path().join(USED_FILE)).ok()?;
    let place = place(home, path);
    let mut uses = lines.lines().filter_map(|line| line.split_once(' '));
    uses.rfind(|(_, at)| *at == place).map(|(id, _)| id.to_owned())
}

fn note_use(home: &Home, path: &Path, id: &str) -> io::Result<()> {
    let mut file =
        OpenOptions::new().append(true).create(true).open(home.path().join(USED_FILE))?;
    disk::give_to_owner_of(home.path(), &file);
    file.write_all(format!("{id} {}\n", place(home, path)).as_bytes())
}

/// Relative to the home where it is inside, since a home may be moved.
fn place(home: &Home, path: &Path) -> String {
    path.strip_prefix(home.path()).unwrap_or(path).to_string_lossy().escape_debug().to_string()
}
