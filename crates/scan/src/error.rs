use std::io;

/// Why a file was not read in full. No message holds the file's name or any of its content.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is {kind}, not text; {remedy}")]
    Container { kind: &'static str, remedy: &'static str },
    #[error("its compressed data is cut or corrupt ({0}); look for a whole copy")]
    Damaged(io::Error),
    #[error("it is compressed too many times over; unpack it first")]
    Nested,
    #[error(
        "it mixes UTF-16 with 8-bit text, and only one of the two was read; split it and convert with `iconv`"
    )]
    MixedEncodings,
    #[error("it is binary, so only its plain text was read; export it as text, or leave it out")]
    Binary,
    #[error("it is a device or a socket; pipe what it holds to `-`")]
    Special,
}
