//! The secret under which pseudonyms are made.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use sigilo_redact::TokenKey;

use crate::home::path_from_env;
use crate::{Error, Home};

const SECRET_BYTES: usize = 32;

/// The key in `$SIGILO_KEY_FILE`, or else the home's own. Either is made on first use, for its owner only.
pub fn token_key() -> Result<TokenKey, Error> {
    let path = match path_from_env("SIGILO_KEY_FILE") {
        Some(path) => path,
        None => Home::locate()?.create()?.join("token.key"),
    };
    Ok(TokenKey::new(&secret(&path)?))
}

/// The file's text is the secret, without what an editor or `echo` puts around it.
fn secret(path: &Path) -> Result<Vec<u8>, Error> {
    if !path.exists() {
        create(path).map_err(Error::io("create the key", path))?;
    }
    let content = fs::read(path).map_err(Error::io("read the key", path))?;
    let secret = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&content).trim_ascii();
    // Random bytes may begin or end with what reads as white space.
    if secret.len() < SECRET_BYTES && (content.is_ascii() || content.len() < SECRET_BYTES) {
        return Err(Error::ShortKey { path: path.into() });
    }
    Ok(secret.to_vec())
}

/// The file appears whole or not at all, and of two processes that race the first one's key stays.
fn create(path: &Path) -> io::Result<()> {
    let mut secret = [0; SECRET_BYTES];
    getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", secret.map(|byte| format!("{byte:02x}")).concat())?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn racing_first_uses_agree_on_one_key() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("key");
        let secrets: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..8).map(|_| scope.spawn(|| secret(&path).unwrap())).collect();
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
