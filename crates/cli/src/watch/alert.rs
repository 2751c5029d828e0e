//! What the judge says, as lines for people.

use std::io::{self, Write};

use sigilo_core::event::alert_id;
use sigilo_egress::{Digest, Endpoint, Novel};
use sigilo_model::launcher::shell_word;

use crate::baseline::describe;
use crate::output::{Escaped, counted};

/// Ends the line that names the connection, and adds what to do about it.
pub fn write_verdict(out: &mut impl Write, novel: &Novel) -> io::Result<()> {
    write!(out, ": {}", novel.reason.words(sigilo_core::Language::English))?;
    if let Some(count) = novel.count {
        let examples = listed(&novel.examples, count);
        return writeln!(out, "; a flood of {}: {examples}", counted(count, "more endpoint"));
    }
    if let Some(bytes) = novel.bytes_sent {
        write!(out, ", {} sent", counted(bytes, "byte"))?;
    }
    writeln!(out)?;
    if let Some(process) = &novel.contact.process {
        writeln!(out, "    started by: {}", Escaped(&process.chain.join(" > ")))?;
    }
    let (owner, id) = (&novel.contact.owner, alert_id(novel.contact.time, novel.contact.source));
    writeln!(out, "    if it may be a leak: sigilo incident open --alert {id}")?;
    write!(out, "    if expected: sigilo baseline accept --agent={}", owner.agent)?;
    if let Some(server) = &owner.server {
        write!(out, " --server={server}")?;
    }
    let endpoint = novel.endpoint.to_string();
    if endpoint.contains('[') || endpoint.starts_with('-') {
        write!(out, " --")?;
    }
    writeln!(out, " {}", shell_word(&endpoint))
}

pub fn write_digest(out: &mut impl Write, digest: &Digest) -> io::Result<()> {
    let Digest { time, owner, count, examples, .. } = digest;
    let (owner, total) = (describe(owner), counted(*count, "new endpoint"));
    writeln!(out, "{time:.0}  {:<12}  {owner} -> {total}: {}", "digest", listed(examples, *count))
}

fn listed(examples: &[Endpoint], count: u64) -> String {
    let more = (count > examples.len() as u64).then(|| "...".into());
    examples.iter().map(ToString::to_string).chain(more).collect::<Vec<_>>().join(", ")
}
