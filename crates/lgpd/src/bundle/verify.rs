//! Checks a bundle: the signature first, then the manifests that it covers, then the files that those list.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, BufReader, Read};
use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;
use sigilo_core::IoError;
use sigilo_ledger::{Extract, Hash, Proved, PublicKey, is_manifest_signed};

use super::manifest::{self, Manifest, Measured};
use super::package::Package;
use super::{
    EXTRACT_LABEL, Error, FORMAT, FORMAT_LABEL, INCIDENT_LABEL, INFO, MANIFEST, SIGNATURE, SIGNER,
    TAG_MANIFEST, UNPROVED_LABEL, parse_key,
};

/// Of a file that is read whole.
const LARGEST_TAG_FILE: u64 = 4 << 20;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Verdict {
    pub incident: String,
    pub files: u64,
    /// The key that made the signature, in hexadecimal.
    pub signer: Option<String>,
    /// Whether that is a key that the caller gave.
    pub trusted: bool,
    pub extracts: Vec<ProvedExtract>,
    /// Ledgers whose events were copied with no proof, or with one that casts doubt on them.
    pub unproved: BTreeSet<String>,
    /// The first thing that is wrong.
    pub fault: Option<Fault>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ProvedExtract {
    pub file: String,
    pub ledger: String,
    pub events: u64,
    /// That of the ledger's checkpoints, in hexadecimal.
    pub public_key: Option<String>,
    /// Whether the caller gave that key too. Otherwise the bundle's signer vouches for it.
    pub trusted: bool,
    pub signed_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
pub struct Fault {
    pub kind: FaultKind,
    /// Empty if it is the whole bundle.
    pub file: String,
    /// Follows the file's name in a sentence.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    Altered,
    Missing,
    Extra,
    Duplicate,
    /// A link, or a name that leads out of the bundle.
    Unsafe,
    Signature,
    /// The signature is sound, but made by none of the trusted keys.
    OtherKey,
    Proof,
    Damaged,
}

/// Why checking ended early.
pub(super) enum Stop {
    Fault(Fault),
    Error(Error),
}

/// Checks the ZIP or folder at `path`. The key inside the bag is never trusted: with no key in `trusted`, a verdict
/// may have no fault, and is still not clean.
pub fn verify(path: &Path, trusted: &[PublicKey]) -> Result<Verdict, Error> {
    let mut verdict = Verdict::default();
    match Package::open(path).and_then(|package| check(&package, trusted, &mut verdict)) {
        Ok(()) => Ok(verdict),
        Err(Stop::Fault(fault)) => Ok(Verdict { fault: Some(fault), ..verdict }),
        Err(Stop::Error(error)) => Err(error),
    }
}

impl Verdict {
    pub fn is_clean(&self) -> bool {
        self.fault.is_none() && self.unproved.is_empty() && self.trusted
    }
}

impl Stop {
    pub fn fault(kind: FaultKind, file: &str, detail: impl Display) -> Self {
        Self::Fault(Fault { kind, file: file.into(), detail: detail.to_string() })
    }
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

fn check(package: &Package, trusted: &[PublicKey], verdict: &mut Verdict) -> Result<(), Stop> {
    let tags = signed_manifest(package, trusted, verdict)?;
    let info = String::from_utf8_lossy(&listed_tag_file(package, &tags, INFO)?).into_owned();
    match values(&info, FORMAT_LABEL).next().and_then(|format| format.parse().ok()) {
        Some(FORMAT) => {}
        Some(format) if format > FORMAT => return Err(Error::Newer(format).into()),
        _ => return Err(Error::NotABundle.into()),
    }
    verdict.incident = values(&info, INCIDENT_LABEL).collect();
    verdict.unproved = values(&info, UNPROVED_LABEL).map(String::from).collect();
    let mut listed = parsed(MANIFEST, &listed_tag_file(package, &tags, MANIFEST)?)?;
    listed.extend(tags);

    let is_extra =
        |name: &&String| !listed.contains_key(*name) && *name != TAG_MANIFEST && *name != SIGNATURE;
    if let Some(name) = package.names.iter().find(is_extra) {
        return Err(Stop::fault(FaultKind::Extra, name, "is in no manifest"));
    }
    let extracts: BTreeSet<_> = values(&info, EXTRACT_LABEL).collect();
    if let Some(name) = extracts.iter().find(|&&name| !listed.contains_key(name)) {
        return Err(missing(name));
    }
    for (name, digest) in &listed {
        let mut file = BufReader::with_capacity(1 << 16, open(package, name)?);
        let proved = extracts.contains(name.as_str()).then(|| Extract::new(&mut file).finish());
        io::copy(&mut file, &mut io::sink()).map_err(|error| unreadable(name, error))?;
        compare(name, file.get_ref().digest(), Some(digest))?;
        match proved {
            None => {}
            Some(Ok(proved)) => verdict.add(name, proved, trusted),
            Some(Err(error @ sigilo_ledger::Error::BadExtract { .. })) => {
                return Err(Stop::fault(FaultKind::Proof, name, format!("is no proof: {error}")));
            }
            Some(Err(error)) => return Err(Error::from(error).into()),
        }
    }
    verdict.files = package.names.len() as u64;
    Ok(())
}

/// The tag manifest, once its signature holds.
fn signed_manifest(
    package: &Package,
    trusted: &[PublicKey],
    verdict: &mut Verdict,
) -> Result<Manifest, Stop> {
    let (tags, _) = tag_file(package, TAG_MANIFEST)?;
    let signature: Option<[u8; 64]> = tag_file(package, SIGNATURE)?.0.try_into().ok();
    let claimed = parse_key(&String::from_utf8_lossy(&tag_file(package, SIGNER)?.0));
    let signs = |key: &&PublicKey| signature.is_some_and(|it| is_manifest_signed(&tags, key, &it));
    let signer = (trusted.iter().chain(&claimed).find(signs)).ok_or_else(|| {
        Stop::fault(FaultKind::Signature, TAG_MANIFEST, "does not match its signature")
    })?;
    (verdict.signer, verdict.trusted) = (Some(hex::encode(signer)), trusted.contains(signer));
    if !verdict.trusted && !trusted.is_empty() {
        let detail = "is signed by another key than the trusted one";
        return Err(Stop::fault(FaultKind::OtherKey, TAG_MANIFEST, detail));
    }
    parsed(TAG_MANIFEST, &tags)
}

impl Verdict {
    fn add(&mut self, file: &str, proved: Proved, trusted: &[PublicKey]) {
        if !proved.unsigned.is_empty() {
            self.unproved.insert(proved.ledger.clone());
        }
        self.extracts.push(ProvedExtract {
            file: file.into(),
            events: proved.events,
            public_key: proved.public_key().map(hex::encode),
            trusted: proved.public_key().is_some_and(|key| trusted.contains(&key)),
            signed_at: proved.checkpoints.last().map(|checkpoint| checkpoint.time),
            ledger: proved.ledger,
        });
    }
}

fn values<'a>(info: &'a str, label: &'a str) -> impl Iterator<Item = &'a str> {
    info.lines().filter_map(move |line| line.strip_prefix(label)?.strip_prefix(": "))
}

fn parsed(name: &str, text: &[u8]) -> Result<Manifest, Stop> {
    manifest::parse(text).ok_or_else(|| Stop::fault(FaultKind::Damaged, name, "is not a manifest"))
}

fn listed_tag_file(package: &Package, tags: &Manifest, name: &str) -> Result<Vec<u8>, Stop> {
    let (content, digest) = tag_file(package, name)?;
    compare(name, digest, tags.get(name)).map(|()| content)
}

fn tag_file(package: &Package, name: &str) -> Result<(Vec<u8>, Hash), Stop> {
    let (mut file, mut content) = (open(package, name)?, Vec::new());
    let read = file.by_ref().take(LARGEST_TAG_FILE + 1).read_to_end(&mut content);
    if read.map_err(|error| unreadable(name, error))? as u64 > LARGEST_TAG_FILE {
        return Err(Stop::fault(FaultKind::Altered, name, "is over 4 MB"));
    }
    Ok((content, file.digest()))
}

fn open<'a>(package: &'a Package, name: &str) -> Result<Measured<Box<dyn Read + 'a>>, Stop> {
    if !package.names.contains(name) {
        return Err(missing(name));
    }
    package.read(name).map(Measured::new).map_err(|error| unreadable(name, error))
}

fn compare(name: &str, found: Hash, listed: Option<&Hash>) -> Result<(), Stop> {
    let altered = || Stop::fault(FaultKind::Altered, name, "is not as it was signed");
    if listed == Some(&found) { Ok(()) } else { Err(altered()) }
}

fn missing(name: &str) -> Stop {
    Stop::fault(FaultKind::Missing, name, "is missing")
}

/// What the system could not read is a failure to look. What cannot be unpacked is a finding.
fn unreadable(name: &str, error: io::Error) -> Stop {
    match error.raw_os_error() {
        Some(_) => IoError::on("read", name)(error).into(),
        None => Stop::fault(FaultKind::Damaged, name, "cannot be unpacked as the ZIP describes it"),
    }
}
