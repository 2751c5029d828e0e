//! Writing an extract. The chain is recomputed on the way, so what is written without an error will verify.

use std::collections::BTreeSet;
use std::io::{self, BufWriter, Write};

use sigilo_core::IoError;
use sigilo_core::event::{Body, EventType};

use super::{AFTER, CHECKPOINT, END, FORMAT, HEADING, Proved};
use crate::chain::{self, GENESIS};
use crate::{BODIES_AT_ONCE, ChainSource, Checkpoint, Error, Filter};

/// Digests are read this many at a time.
const PAGE: u64 = 8192;

/// Writes the events at `positions` with their proof, and any `unsigned` event that casts doubt on one of them.
///
/// Each stretch runs from a chosen event to the nearest checkpoint, and what lies between stretches is left out.
/// After an error, what was written is of no use.
pub fn write_extract(
    source: &dyn ChainSource,
    positions: impl IntoIterator<Item = u64>,
    out: impl Write,
) -> Result<Proved, Error> {
    let mut chosen: BTreeSet<u64> = positions.into_iter().collect();
    let mut proved = Proved { ledger: source.ledger_id().into(), ..Proved::default() };
    let doubts = Filter::of(&[EventType::Unsigned]);
    let mut added = Vec::new();
    for stored in source.select(&doubts, source.head()?) {
        let stored = stored?;
        if let Body::Unsigned { first, last } = stored.event()?.body
            && (chosen.contains(&stored.position)
                || chosen.range(first..).next().is_some_and(|&position| position <= last))
        {
            added.push(stored.position);
            proved.unsigned.push((first, last));
        }
    }
    chosen.extend(added);
    proved.unsigned.sort_unstable();
    proved.events = chosen.len() as u64;

    let mut checkpoints: Vec<_> = source.checkpoints()?.into_iter().flatten().collect();
    let key = source.public_key();
    checkpoints.sort_by_key(|checkpoint| (checkpoint.count, checkpoint.time));
    let mut checkpoints = checkpoints.into_iter();
    let mut out = BufWriter::with_capacity(1 << 16, out);
    writeln!(out, "{HEADING}{FORMAT} {}", proved.ledger).map_err(unwritten)?;
    while let Some(&first) = chosen.first() {
        let checkpoint = checkpoints
            .find(|checkpoint| {
                checkpoint.count >= first
                    && checkpoint.ledger == proved.ledger
                    && key.is_some_and(|key| checkpoint.is_signed_by(&key))
            })
            .ok_or(Error::Unprovable { position: first, why: "no signed checkpoint covers it" })?;
        write_stretch(source, first, &mut chosen, &checkpoint, &mut out)?;
        proved.checkpoints.push(checkpoint);
    }
    writeln!(out, "{END}").and_then(|()| out.flush()).map_err(unwritten)?;
    Ok(proved)
}

/// Takes out of `chosen` the positions that `checkpoint` covers, of which `first` is the lowest.
fn write_stretch(
    source: &dyn ChainSource,
    first: u64,
    chosen: &mut BTreeSet<u64>,
    checkpoint: &Checkpoint,
    out: &mut impl Write,
) -> Result<(), Error> {
    let broken = || Error::Unprovable {
        position: first,
        why: "the chain from it does not lead to the signed checkpoint",
    };
    let mut position = first.checked_sub(1).ok_or_else(broken)?;
    let mut link =
        if position == 0 { GENESIS } else { source.link(position)?.ok_or_else(broken)? };
    let json = serde_json::to_string(checkpoint).expect("a checkpoint is plain data");
    writeln!(out, "{CHECKPOINT}{json}\n{AFTER}{position} {}", hex::encode(link))
        .map_err(unwritten)?;
    let (mut line, mut bodies) = ([b'\n'; 65], Vec::new().into_iter());
    while position < checkpoint.count {
        let digests = source.digests(position, checkpoint.count.min(position + PAGE))?;
        if digests.is_empty() {
            return Err(broken());
        }
        for digest in digests {
            position += 1;
            link = chain::link(&link, &digest);
            if chosen.first() != Some(&position) {
                hex::encode_to_slice(digest, &mut line[..64]).expect("a digest has 32 bytes");
                out.write_all(&line).map_err(unwritten)?;
                continue;
            }
            if bodies.len() == 0 {
                let next = chosen.range(..=checkpoint.count).take(BODIES_AT_ONCE);
                bodies = source.bodies(&next.copied().collect::<Vec<_>>())?.into_iter();
            }
            chosen.pop_first();
            let (salt, event) =
                bodies.next().flatten().ok_or(Error::Unprovable { position, why: "it is gone" })?;
            if chain::digest(&salt, event.as_bytes()) != digest {
                return Err(Error::Unprovable { position, why: "it was edited" });
            }
            writeln!(out, "{} {event}", hex::encode(salt)).map_err(unwritten)?;
        }
    }
    if link == checkpoint.head { Ok(()) } else { Err(broken()) }
}

fn unwritten(error: io::Error) -> Error {
    IoError::on("write", "the extract")(error).into()
}
