//! Proofs that travel: an extract shows that some events stand in a signed ledger, without the ledger or its other
//! events. `docs/bundle.md` describes the format.

mod read;
mod seal;
mod write;

pub use read::{Extract, Proved};
pub use seal::{is_manifest_signed, sign_manifest};
pub use write::write_extract;

const FORMAT: u32 = 1;
const HEADING: &str = "sigilo extract ";
const CHECKPOINT: &str = "checkpoint ";
const AFTER: &str = "after ";
const END: &str = "end";
