//! Reading a file whole, and the steps that replacing one takes beyond the rename.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;

/// All of `source`, or an error that names the limit.
pub fn read_at_most(mebibytes: u64, source: impl Read) -> io::Result<Vec<u8>> {
    let (mut bytes, mut source) = (Vec::new(), source.take(mebibytes << 20));
    source.read_to_end(&mut bytes)?;
    // A source that has ended is not asked again, since a terminal would wait.
    match source.limit() == 0 && source.into_inner().read(&mut [0])? > 0 {
        true => Err(io::Error::other(format!("it is larger than {mebibytes} MiB"))),
        false => Ok(bytes),
    }
}

/// [`read_at_most`], for UTF-8.
pub fn read_text_at_most(mebibytes: u64, source: impl Read) -> io::Result<String> {
    String::from_utf8(read_at_most(mebibytes, source)?)
        .map_err(|_| io::Error::other("it is not UTF-8; save it in that encoding"))
}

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
