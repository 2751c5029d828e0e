//! `sigilo verify BUNDLE`.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use serde::Serialize;
use sigilo_core::Home;
use sigilo_ledger::PublicKey;
use sigilo_lgpd::bundle::{self, FaultKind, Verdict};

use crate::output::{self, Escaped, counted, note};
use crate::{FAILED, FOUND};

const LARGEST_KEY_FILE: u64 = 1 << 16;

#[derive(Serialize)]
struct Line<'a> {
    path: String,
    clean: bool,
    #[serde(flatten)]
    verdict: &'a Verdict,
}

/// Trusts the keys in `key_files`, or else the home's own. Nothing is created.
pub fn verify(path: &Path, key_files: &[PathBuf], json: bool) -> anyhow::Result<ExitCode> {
    let keys: Vec<_> = match key_files {
        [] => Home::locate().map(|home| sigilo_ledger::home_keys(&home)).unwrap_or_default(),
        files => files.iter().map(|file| read_key(file, path)).collect::<anyhow::Result<_>>()?,
    };
    let verdict =
        bundle::verify(path, &keys).with_context(|| format!("cannot verify {}", path.display()))?;
    let line =
        Line { path: path.display().to_string(), clean: verdict.is_clean(), verdict: &verdict };
    let out = &mut io::stdout().lock();
    let printed = if json { output::json_line(out, "bundle", &line) } else { print(out, &line) };
    let remedy =
        "ask the sender for the output of `sigilo key`, by another channel, and give it with --key";
    let code = match &verdict.fault {
        Some(fault) if fault.kind == FaultKind::OtherKey && key_files.is_empty() => {
            note(format_args!(
                "the trusted key is this home's; if the bundle was made elsewhere, {remedy}"
            ));
            FOUND
        }
        _ if verdict.fault.is_some() || !verdict.unproved.is_empty() => FOUND,
        _ if !verdict.trusted => {
            note(format_args!("there is no key to trust; {remedy}"));
            FAILED
        }
        // Only here may a closed pipe end the program with 0.
        _ => printed.map(|()| 0)?,
    };
    Ok(ExitCode::from(code))
}

fn read_key(file: &Path, bundle: &Path) -> anyhow::Result<PublicKey> {
    let read = || -> anyhow::Result<PublicKey> {
        let is_inside = matches!(
            (file.canonicalize(), bundle.canonicalize()),
            (Ok(file), Ok(bundle)) if file.starts_with(&bundle)
        );
        let is_in_a_bag = file.with_file_name("tagmanifest-sha256.txt").exists();
        ensure!(
            !is_inside && !is_in_a_bag,
            "a key inside a bundle proves nothing; get it separately"
        );
        let mut text = String::new();
        super::verify::text_in(file)?.take(LARGEST_KEY_FILE).read_to_string(&mut text)?;
        bundle::parse_key(&text)
            .context("it should hold one Ed25519 public key, as `sigilo key` prints it")
    };
    read().with_context(|| format!("cannot read a key from {}", file.display()))
}

fn print(out: &mut impl Write, Line { path, verdict, .. }: &Line<'_>) -> io::Result<()> {
    let path = Escaped(path);
    if let Some(fault) = &verdict.fault {
        let sentence = format!("{} {}", fault.file, fault.detail);
        return writeln!(out, "{path}: BROKEN: {}", Escaped(sentence.trim_start()));
    }
    let state = match (verdict.trusted, verdict.unproved.is_empty()) {
        (false, _) => "NOT VERIFIED: it agrees with its own key, which anybody could have made",
        (true, false) => "UNPROVED: it is as it was signed, but some of its events have no proof",
        (true, true) => "intact",
    };
    let (incident, files) = (Escaped(&verdict.incident), counted(verdict.files, "file"));
    writeln!(out, "{path}: {state}\n  incident {incident}, {files}")?;
    writeln!(out, "  signed by {}", verdict.signer.as_deref().unwrap_or_default())?;
    for extract in &verdict.extracts {
        let (events, ledger) = (counted(extract.events, "event"), Escaped(&extract.ledger));
        writeln!(out, "  {}: {events} of the ledger {ledger}", Escaped(&extract.file))?;
        if !extract.trusted && extract.public_key != verdict.signer {
            let key = extract.public_key.as_deref().unwrap_or_default();
            writeln!(out, "    under the key {key}, on the signer's word")?;
        }
    }
    verdict.unproved.iter().try_for_each(|ledger| {
        writeln!(out, "  the ledger {} was broken or partly unsigned", Escaped(ledger))
    })
}
