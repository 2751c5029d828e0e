//! The evidence bundle: a signed BagIt bag in a ZIP. `docs/bundle.md` describes it.

mod archive;
mod bag;
mod custody;
mod export;
mod key;
mod manifest;
mod package;
#[cfg(test)]
mod tests;
mod verify;

use sigilo_core::IoError;

pub use export::{Documents, Exported, ExportedFile, MAX_MB, Request, export};
pub use key::{parse_key, pem};
pub use verify::{Fault, FaultKind, ProvedExtract, Verdict, verify};

const FORMAT: u32 = 1;

const DECLARATION: &str = "bagit.txt";
const INFO: &str = "bag-info.txt";
const MANIFEST: &str = "manifest-sha256.txt";
const TAG_MANIFEST: &str = "tagmanifest-sha256.txt";
const SIGNATURE: &str = "signature.bin";
const SIGNER: &str = "signer.pem";

/// Labels in [`INFO`].
const FORMAT_LABEL: &str = "Sigilo-Bundle-Format";
const INCIDENT_LABEL: &str = "External-Identifier";
const EXTRACT_LABEL: &str = "Sigilo-Extract";
const UNPROVED_LABEL: &str = "Sigilo-Unproved-Ledger";

/// Folders count too.
const MOST_FILES: usize = 10_000;
const LONGEST_NAME: usize = 255;
const MOST_BYTES: u64 = 16_000_000_000;

/// Why a bundle could not be made or checked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(
        "the ZIP would be over {0} MB, so nothing was written; raise --max-mb, or max_bundle_mb under [lgpd], and \
         ask the recipient how to deliver a file of that size"
    )]
    OverCap(f64),
    #[error("it has over 10,000 files or 16 GB, which no bundle may")]
    TooLarge,
    #[error(
        "it would unpack to over 100 times its size; if you trust it, unpack it and verify the folder"
    )]
    TooDense,
    #[error("it is not a ZIP, or is cut short")]
    NotAZip,
    #[error(
        "it is encrypted, or compressed by a method other than deflate; unpack it and verify the folder"
    )]
    Unsupported,
    #[error("it holds no bundle; give the ZIP, or the folder that has bagit.txt")]
    NotABundle,
    #[error("it has format {0}, and this release reads up to {FORMAT}; upgrade Sigilo")]
    Newer(u32),
    #[error(transparent)]
    Io(#[from] IoError),
    #[error(transparent)]
    Incident(#[from] crate::Error),
    #[error(transparent)]
    Ledger(#[from] sigilo_ledger::Error),
    #[error(transparent)]
    Home(#[from] sigilo_core::Error),
}
