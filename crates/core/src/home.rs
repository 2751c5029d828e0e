use std::fs::DirBuilder;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::{Error, IoError};

/// The directory that holds Sigilo's state.
#[derive(Clone, Debug)]
pub struct Home {
    root: PathBuf,
}

impl Home {
    /// `$SIGILO_HOME`, or else `sigilo` in the XDG state directory. Nothing is created.
    pub fn locate() -> Result<Self, Error> {
        if let Some(root) = path_from_env("SIGILO_HOME") {
            return Ok(Self::at(root));
        }
        let base = etcetera::choose_base_strategy().map_err(|_| Error::NoHome)?;
        // The service's account, so that `sudo -u sigilo sigilo …` acts on the service.
        if base.home_dir() == Self::system().root {
            return Ok(Self::system());
        }
        Ok(Self::at(base.state_dir().unwrap_or_else(|| base.data_dir()).join("sigilo")))
    }

    /// The system service's home: `$SIGILO_SYSTEM_HOME`, or else `/var/lib/sigilo`.
    pub fn system() -> Self {
        Self::at(path_from_env("SIGILO_SYSTEM_HOME").unwrap_or_else(|| "/var/lib/sigilo".into()))
    }

    /// The home in this directory, whatever the environment says. Nothing is created or checked.
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    /// The directory, which may not exist until [`create`](Self::create) is called.
    pub fn path(&self) -> &Path {
        &self.root
    }

    /// `$SIGILO_KEY_FILE`, or else the home's own key for tokens.
    pub fn token_key_path(&self) -> PathBuf {
        path_from_env("SIGILO_KEY_FILE")
            .unwrap_or_else(|| self.root.join(crate::token_key::KEY_FILE))
    }

    /// Makes the directory, for its owner only, unless it exists.
    pub fn create(&self) -> Result<&Path, Error> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.root).map_err(IoError::on("create", &self.root))?;
        Ok(&self.root)
    }
}

/// An empty variable counts as unset, as it does for XDG's.
pub(crate) fn path_from_env(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
