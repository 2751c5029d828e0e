//! Who is running this program, and who owns a file.

use std::fs::Metadata;

use sigilo_core::event::Actor;
use sigilo_redact::Redactor;

/// Names are masked, since a directory's accounts can be e-mail addresses.
pub fn actor(redactor: &Redactor) -> Actor {
    let actor = platform::actor();
    Actor { by: actor.by.map(|name| redactor.redact(&name).into_owned()), ..actor }
}

/// The name of the account that owns the file, masked.
pub fn owner_of(file: &Metadata, redactor: &Redactor) -> Option<String> {
    platform::owner_of(file).map(|name| redactor.redact(&name).into_owned())
}

pub use platform::uid_of;

#[cfg(unix)]
mod platform {
    use std::os::unix::fs::MetadataExt;
    use std::{env, fs};

    use super::{Actor, Metadata};

    pub fn actor() -> Actor {
        let uid = uzers::get_current_uid();
        let login = fs::read_to_string("/proc/self/loginuid").ok();
        let login_uid = login.and_then(|text| text.parse().ok()).filter(|&uid| uid != u32::MAX);
        // Anyone can set a variable, so it counts only for root or where the kernel agrees.
        let sudo_uid = env::var("SUDO_UID").ok().and_then(|text| text.parse().ok());
        let sudo_uid = sudo_uid.filter(|_| uid == 0 || sudo_uid == login_uid);
        Actor { by: Some(name_of(sudo_uid.unwrap_or(uid))), uid: Some(uid), login_uid }
    }

    pub fn owner_of(file: &Metadata) -> Option<String> {
        Some(name_of(file.uid()))
    }

    pub fn uid_of(name: &str) -> Option<u32> {
        uzers::get_user_by_name(name).map(|user| user.uid())
    }

    fn name_of(uid: u32) -> String {
        let user = uzers::get_user_by_uid(uid);
        user.map_or_else(|| format!("#{uid}"), |user| user.name().to_string_lossy().into_owned())
    }
}

#[cfg(not(unix))]
mod platform {
    use super::{Actor, Metadata};

    pub fn actor() -> Actor {
        Actor { by: std::env::var("USERNAME").ok(), ..Actor::default() }
    }

    pub fn uid_of(_: &str) -> Option<u32> {
        None
    }

    pub fn owner_of(_: &Metadata) -> Option<String> {
        None
    }
}
