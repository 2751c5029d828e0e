//! Secrets in files.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::disk::{Draft, read_at_most};
use crate::{Error, IoError};

const SECRET_BYTES: usize = 32;
const LARGEST_MIB: u64 = 1;

/// [`secret`], after making the file if there is none.
pub fn secret_or_new(path: &Path) -> Result<Vec<u8>, Error> {
    if !path.exists() {
        create(path).map_err(IoError::on("create the key", path))?;
    }
    secret(path)
}

/// The file's text is the secret, without what an editor or `echo` puts around it.
pub fn secret(path: &Path) -> Result<Vec<u8>, Error> {
    let content = fs::File::open(path)
        .and_then(|file| read_at_most(LARGEST_MIB, file))
        .map_err(IoError::on("read the key", path))?;
    let secret = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&content).trim_ascii();
    // Random bytes may begin or end with what reads as white space.
    if secret.len() < SECRET_BYTES && (content.is_ascii() || content.len() < SECRET_BYTES) {
        return Err(Error::ShortKey { path: path.into() });
    }
    Ok(secret.to_vec())
}

/// The text of a new key's file.
pub fn new_secret() -> io::Result<String> {
    Ok(hex::encode(random_secret()?))
}

/// The file appears whole or not at all, and of two processes that race the first one's key stays.
fn create(path: &Path) -> io::Result<()> {
    let line = new_secret()? + "\n";
    match Draft::beside(path, line.as_bytes())?.finish()?.create(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

pub(crate) fn random_secret() -> io::Result<[u8; SECRET_BYTES]> {
    let mut secret = [0; SECRET_BYTES];
    getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(secret)
}

/// For names that only have to differ.
pub(crate) fn random_number() -> u64 {
    RandomState::new().hash_one(std::process::id())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn racing_first_uses_agree_on_one_key() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("key");
        let secrets: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> =
                (0..8).map(|_| scope.spawn(|| secret_or_new(&path).unwrap())).collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect()
        });
        assert!(secrets.iter().all(|secret| *secret == secrets[0] && secret.len() == 64));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn an_editors_additions_do_not_change_the_key() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = "ab".repeat(32);
        fs::write(&file, format!("\u{feff}{text} \r\n")).unwrap();
        assert_eq!(secret(file.path()).unwrap(), text.as_bytes());
        fs::write(&file, "short\n").unwrap();
        assert!(matches!(secret(file.path()), Err(Error::ShortKey { .. })));
    }
}
