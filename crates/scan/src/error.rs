use std::io;

/// Why a file was not read in full. No message holds the file's name or any of its content.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is {kind}, not text; {remedy}")]
    Container { kind: &'static str, remedy: &'static str },
    #[error("part of it is {kind}, and only the rest was read; unpack that part on its own")]
    Appended { kind: &'static str },
    #[error("its compressed data is cut or corrupt ({0}); look for a whole copy")]
    Damaged(io::Error),
    #[error("it is compressed too many times over; unpack it first")]
    Nested,
    #[error(
        "it mixes UTF-16 with 8-bit text, and only one of the two was read; split it and convert with `iconv`"
    )]
    MixedEncodings,
    #[error(
        "it is binary, wholly or in part, so only its plain text was read; export it as text, or leave it out"
    )]
    Binary,
    #[error("it has {0} too large to be read whole; unpack or export that on its own")]
    Oversized(&'static str),
    #[error("it holds a compressed value that could not be read in full: {0}")]
    Inner(Box<ReadError>),
    #[error("it was {0} during the scan, so some of it may not have been read; scan again")]
    Changed(&'static str),
    #[error("it is a device or a socket; pipe what it holds to `-`")]
    Special,
}
