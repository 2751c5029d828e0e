//! Where pins and withheld items are kept, and how one becomes the other.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use sha2::{Digest, Sha256};
use sigilo_core::{Home, IoError};

use super::disk;
use super::file::PinFile;
use super::{Approved, Error, Pin, Reach, Seen, Verdict, Withheld};

const SYSTEM_PINS: &str =
    if cfg!(windows) { r"C:\ProgramData\sigilo\pins.json" } else { "/etc/sigilo/pins.json" };

#[derive(Clone, Debug)]
pub struct Store {
    pub(super) home: Home,
    pub(super) pins: PathBuf,
    pub(super) system: PathBuf,
}

/// A withheld item, and what approving it would do.
#[derive(Clone, Debug)]
pub struct Pending {
    pub withheld: Withheld,
    /// The approved form to compare it with.
    pub before: Option<Pin>,
    /// The hashes of the forms that would stop being approved.
    pub replaces: Vec<String>,
}

impl Store {
    /// `pins` is a file to use instead of the home's. Nothing is read or created.
    pub fn new(home: &Home, pins: Option<&Path>) -> Self {
        let stand_in = std::env::var_os("SIGILO_SYSTEM_PINS").filter(|path| !path.is_empty());
        Self {
            home: home.clone(),
            pins: pins.map_or_else(|| home.path().join("mcp").join("pins.json"), Path::to_owned),
            system: system_pins(SYSTEM_PINS.into(), stand_in.map(PathBuf::from)),
        }
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    /// The administrator's file, if there is one.
    pub fn system_pins(&self) -> Option<&Path> {
        may_exist(&self.system).then_some(&self.system)
    }

    /// Every server that has pins or that a guard has seen.
    pub fn servers(&self) -> Result<BTreeSet<String>, Error> {
        let mut names = BTreeSet::new();
        for path in [&self.system, &self.pins] {
            names.extend(PinFile::load(path)?.names().map(String::from));
        }
        let folder = self.seen_folder();
        if may_exist(&folder) {
            for entry in fs::read_dir(&folder).map_err(IoError::on("read", &folder))? {
                let path = entry.map_err(IoError::on("read", &folder))?.path();
                if path.extension().is_some_and(|extension| extension == "json") {
                    names.extend(disk::load::<Seen>(&path)?.map(|seen| seen.server));
                }
            }
        }
        Ok(names)
    }

    /// The administrator's pins if they name this server, else the user's.
    pub fn approved(&self, server: &str) -> Result<Approved, Error> {
        Ok(match self.administered(server)? {
            Some(approved) => approved,
            None => PinFile::load(&self.pins)?.get(server, &self.pins)?.unwrap_or_default(),
        })
    }

    pub fn seen(&self, server: &str) -> Result<Seen, Error> {
        let blank = || Seen { format: disk::FORMAT, server: server.into(), ..Seen::default() };
        Ok(disk::load(&self.seen_path(server))?.unwrap_or_else(blank))
    }

    /// Keeps the way to the server for `mcp check`, which finds it in [`seen`](Self::seen).
    pub fn remember(&self, server: &str, reach: Reach) -> Result<(), Error> {
        self.change_seen(server, |seen| seen.reach = Some(reach))
    }

    /// What waits for a person, by kind and name.
    pub fn pending(&self, server: &str) -> Result<Vec<Pending>, Error> {
        let (approved, seen) = (self.approved(server)?, self.seen(server)?);
        let mut listed = BTreeSet::new();
        let mut pending = Vec::new();
        for withheld in &seen.withheld {
            let Withheld { item, client, version, .. } = withheld;
            let forms = approved.forms(item.kind, &item.name);
            let served = seen.served(client, item);
            let is_settled =
                withheld.verdict != Verdict::Duplicate && Approved::admits(forms, item, served);
            if is_settled || !listed.insert(&item.hash) {
                continue;
            }
            // The same release may tell another client something else, and that form stays.
            let is_replaced = |pin: &&Pin| {
                pin.client.as_ref().is_none_or(|own| own == client)
                    || pin.version != *version
                    || served == Some(&pin.item.hash)
            };
            let replaces =
                forms.iter().filter(is_replaced).map(|pin| pin.item.hash.clone()).collect();
            let before = Approved::closest(forms, served).cloned();
            pending.push(Pending { withheld: withheld.clone(), before, replaces });
        }
        pending.sort_by_cached_key(|one| (one.withheld.item.kind, one.withheld.item.name.clone()));
        Ok(pending)
    }

    /// Fails if approvals for this server are not this store's to give.
    pub fn may_approve(&self, server: &str) -> Result<(), Error> {
        match self.administered(server)?.is_some()
            && disk::target(&self.pins) != disk::target(&self.system)
        {
            true => Err(Error::Administered(self.system.clone())),
            false => Ok(()),
        }
    }

    /// Pins exactly these definitions, whatever the server has listed since.
    pub fn approve(&self, server: &str, chosen: &[Pending]) -> Result<(), Error> {
        self.may_approve(server)?;
        let since = Timestamp::now();
        self.change_pins(server, |approved| {
            for Pending { withheld: Withheld { item, version, client, .. }, replaces, .. } in chosen
            {
                approved.first_used.entry(item.kind).or_insert(since);
                let forms = approved.forms_mut(item);
                forms
                    .retain(|pin| pin.item.hash != item.hash && !replaces.contains(&pin.item.hash));
                let (version, client) = (version.clone(), Some(client.clone()));
                forms.push(Pin { item: item.clone(), since, version, client });
            }
        })?;
        let hashes: BTreeSet<_> = chosen.iter().map(|one| &one.withheld.item.hash).collect();
        self.change_seen(server, |seen| {
            seen.withheld.retain(|one| !hashes.contains(&one.item.hash))
        })
    }

    pub(super) fn administered(&self, server: &str) -> Result<Option<Approved>, Error> {
        PinFile::load(&self.system)?.get(server, &self.system)
    }

    pub(super) fn change_pins<T>(
        &self,
        server: &str,
        change: impl FnOnce(&mut Approved) -> T,
    ) -> Result<T, Error> {
        self.home.create()?;
        let _lock = disk::lock(&self.pins)?;
        let mut file = PinFile::load(&self.pins)?;
        let old = file.get(server, &self.pins)?.unwrap_or_default();
        let mut approved = old.clone();
        let outcome = change(&mut approved);
        if approved != old {
            file.set(server, &approved);
            disk::store(&self.pins, &file)?;
        }
        Ok(outcome)
    }

    pub(super) fn change_seen<T>(
        &self,
        server: &str,
        change: impl FnOnce(&mut Seen) -> T,
    ) -> Result<T, Error> {
        self.home.create()?;
        let path = self.seen_path(server);
        let _lock = disk::lock(&path)?;
        let old = self.seen(server)?;
        let mut seen = old.clone();
        let outcome = change(&mut seen);
        seen.trim();
        if seen != old {
            disk::store(&path, &seen)?;
        }
        Ok(outcome)
    }

    fn seen_folder(&self) -> PathBuf {
        self.home.path().join("mcp").join("seen")
    }

    /// Named by a digest, so that a server's name is never a path.
    fn seen_path(&self, server: &str) -> PathBuf {
        self.seen_folder().join(format!("{:.32}.json", hex::encode(Sha256::digest(server))))
    }
}

/// The stand-in counts only where there are no real pins to escape.
pub(super) fn system_pins(real: PathBuf, stand_in: Option<PathBuf>) -> PathBuf {
    stand_in.filter(|_| !may_exist(&real)).unwrap_or(real)
}

fn may_exist(path: &Path) -> bool {
    !fs::symlink_metadata(path).is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound)
}
