//! What a folder may hold that is certainly no log, and would otherwise fail every scan of a repository.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// A version control system's folder, and something that it always has.
const REPOSITORIES: [(&str, &str); 3] = [(".git", "HEAD"), (".hg", "requires"), (".svn", "wc.db")];

/// Extensions, and the offset and bytes of their signature.
const MEDIA: [(&[&str], usize, &[u8]); 14] = [
    (&["png"], 0, b"\x89PNG\r\n\x1A\n"),
    (&["jpg", "jpeg"], 0, b"\xFF\xD8\xFF"),
    (&["gif"], 0, b"GIF8"),
    (&["webp", "wav", "avi"], 0, b"RIFF"),
    (&["ico"], 0, b"\0\0\x01\0"),
    (&["avif", "heic", "mp4", "m4a", "mov"], 4, b"ftyp"),
    (&["webm", "mkv"], 0, b"\x1A\x45\xDF\xA3"),
    (&["mp3"], 0, b"ID3"),
    (&["ogg"], 0, b"OggS"),
    (&["woff"], 0, b"wOFF"),
    (&["woff2"], 0, b"wOF2"),
    (&["ttf"], 0, b"\0\x01\0\0"),
    (&["otf"], 0, b"OTTO"),
    (&["eot"], 34, b"LP"),
];

/// Why `path` is not scanned. Name and content must agree, so that no log is passed over for either alone.
pub(crate) fn reason(path: &Path, is_folder: bool) -> Option<&'static str> {
    if is_folder {
        let (_, inner) = REPOSITORIES.iter().find(|(name, _)| path.ends_with(name))?;
        return path.join(inner).is_file().then_some("it is a repository's history");
    }
    let extension = path.extension()?.to_str()?.to_ascii_lowercase();
    let (_, at, signature) = MEDIA.iter().find(|(names, ..)| names.contains(&&*extension))?;
    let mut head = vec![0; at + signature.len()];
    File::open(path).ok()?.read_exact(&mut head).ok()?;
    head.ends_with(signature).then_some("it is an image, a font, sound or video")
}
