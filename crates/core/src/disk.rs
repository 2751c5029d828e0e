//! The steps that replacing a file takes, beyond the rename.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

/// Gives `new` the owner and mode of the file that it will replace.
pub fn inherit_access(new: &File, old: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Root must not take the file from its owner. Anyone else is refused, harmlessly.
        let _ = fchown(new, Some(old.uid()), Some(old.gid()));
    }
    new.set_permissions(old.permissions())
}

/// Makes a rename in `folder` survive a power cut. Only Unix can open a folder for that.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
