//! The monitor's events as lines for people, or as JSON Lines.
//!
//! Hosts, agents and processes are printable by construction, so only commands and URLs are escaped here.

use std::io::{self, BufWriter, Write};

use sigilo_core::event::{self, Body, Decision, Outbound, alert_id};
use sigilo_egress::{Contact, Digest, Endpoint, Event, NamedBy, Novel, Owner, Summary, Unwatched};
use sigilo_model::launcher::shell_word;
use sigilo_monitor::{Output, Settings, Traffic};

use super::entries::{describe, flags_for, write_entry, write_term};
use crate::output::{Escaped, counted, json_line};

pub struct Printer {
    out: BufWriter<Box<dyn Write + Send>>,
    json: bool,
    all: bool,
    learn: bool,
    live: bool,
    /// A proxy knows the address behind a name that it is given.
    is_proxy: bool,
}

impl Printer {
    /// With `all`, every connection and lookup gets a line.
    pub fn new(out: Box<dyn Write + Send>, settings: &Settings, json: bool, all: bool) -> Self {
        Self {
            out: BufWriter::new(out),
            json,
            all,
            learn: settings.learn,
            live: settings.capture().is_none(),
            is_proxy: settings.traffic == Traffic::Proxy,
        }
    }

    fn contact(&mut self, kind: &str, contact: &Contact) -> io::Result<()> {
        if self.json {
            return json_line(&mut self.out, kind, contact);
        }
        self.line(if contact.inbound { "inbound" } else { kind }, contact, &contact.endpoint())?;
        writeln!(self.out)
    }

    fn line(&mut self, kind: &str, contact: &Contact, endpoint: &Endpoint) -> io::Result<()> {
        let (time, owner) = (contact.time, describe(&contact.owner));
        write!(self.out, "{time:.0}  {kind:<12}  {owner} -> {endpoint}")?;
        self.naming(contact)?;
        contact.process.as_ref().map_or(Ok(()), |it| {
            write!(
                self.out,
                " from {} (pid {}, by {})",
                it.process,
                it.pid,
                it.attributed_by.as_str()
            )
        })
    }

    fn naming(&mut self, contact @ Contact { ip, .. }: &Contact) -> io::Result<()> {
        if let Some((address, host)) = contact.contradicted.zip(contact.host.as_ref()) {
            return write!(self.out, " ({address} was called {host})");
        }
        match contact.named_by {
            Some(NamedBy::Lookup) => write!(self.out, " (asked of {ip})"),
            Some(NamedBy::Proxy) if self.is_proxy => write!(self.out, " (at {ip})"),
            Some(NamedBy::Proxy) => write!(self.out, " (through {ip})"),
            Some(by) => {
                write!(self.out, " (at {ip}, named by {}", by.as_str())?;
                contact
                    .other_hosts
                    .iter()
                    .try_for_each(|other| write!(self.out, ", or {other}"))?;
                write!(self.out, ")")
            }
            None => Ok(()),
        }
    }
}

impl Output for Printer {
    fn event(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::Usage(_) => Ok(()),
            Event::Unwatched(unwatched) if self.json => {
                json_line(&mut self.out, "unwatched", unwatched)
            }
            Event::Unwatched(Unwatched { owner, daemon: Some(pid) }) => writeln!(
                self.out,
                "unwatched {}: a daemon from an earlier start (pid {pid}) may do its work; stop that, or watch the whole host",
                describe(owner)
            ),
            Event::Unwatched(Unwatched { owner, daemon: None }) => writeln!(
                self.out,
                "unwatched {}: it runs in a container; name that in an [[agent]] rule by `cgroup` or `argument`",
                describe(owner)
            ),
            Event::Connection(_) | Event::Lookup(_) if !self.all => Ok(()),
            Event::Connection(contact) => self.contact("connection", contact),
            Event::Lookup(contact) => self.contact("lookup", contact),
            Event::Novel(novel) if self.json => json_line(&mut self.out, "novel", novel),
            Event::Novel(novel) if novel.digest && !self.all => Ok(()),
            Event::Novel(novel @ Novel { contact, severity, endpoint, .. }) => {
                self.line(&format!("novel {}", severity.as_str()), contact, endpoint)?;
                write_verdict(&mut self.out, novel)
            }
            Event::Digest(digest) if self.json => json_line(&mut self.out, "digest", digest),
            Event::Digest(digest) => write_digest(&mut self.out, digest),
            Event::Learned(entry, _) => write_entry(&mut self.out, self.json, "learned", entry),
            Event::Learning(owner, term) => write_term(&mut self.out, self.json, owner, term),
        }
    }

    fn summary(&mut self, summary: &Summary) -> io::Result<()> {
        if self.json {
            json_line(&mut self.out, "summary", summary)?;
            return self.flush();
        }
        let mut parts = vec![
            counted(summary.packets, "packet"),
            counted(summary.connections, "connection"),
            counted(summary.lookups, "lookup"),
        ];
        let counts = [
            (summary.inbound, "inbound", false),
            (summary.unattributed, "unattributed", false),
            (summary.malformed, "malformed", false),
            (summary.clipped, "clipped", false),
            (summary.evicted, "evicted", false),
            (summary.dropped, "dropped", self.live),
            (summary.lost_forks, "lost forks", false),
            (summary.learned, "learned", self.learn),
            (summary.novel, "novel", !self.learn),
        ];
        let shown = counts.iter().filter(|(count, _, always)| *count > 0 || *always);
        parts.extend(shown.map(|(count, what, _)| format!("{count} {what}")));
        writeln!(self.out, "{}", parts.join(", "))?;
        self.flush()
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    fn refusal(&mut self, owner: &Owner, event: &event::Event) -> io::Result<()> {
        if self.json {
            return writeln!(self.out, "{}", serde_json::to_string(event)?);
        }
        let Body::Outbound(Outbound { decision, reason, url, count, .. }) = &event.body else {
            return Ok(());
        };
        let kind = if *decision == Decision::Reported { "would refuse" } else { "refused" };
        let url = Escaped(url.as_deref().unwrap_or("*"));
        let reason = reason.as_ref().map_or("-", |reason| reason.as_str());
        let times = if *count > 1 { format!(", {count} times") } else { String::new() };
        writeln!(
            self.out,
            "{:.0}  {kind:<12}  {} -> {url}: {reason}{times}",
            event.time,
            describe(owner)
        )
    }
}

/// Ends the line that names the connection, and adds what to do about it.
fn write_verdict(out: &mut impl Write, novel: &Novel) -> io::Result<()> {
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
    write!(out, "    if expected: sigilo baseline accept {}", flags_for(owner))?;
    let endpoint = novel.endpoint.to_string();
    if endpoint.contains('[') || endpoint.starts_with('-') {
        write!(out, " --")?;
    }
    writeln!(out, " {}", shell_word(&endpoint))
}

fn write_digest(out: &mut impl Write, digest: &Digest) -> io::Result<()> {
    let Digest { time, owner, count, examples, .. } = digest;
    let (owner, total) = (describe(owner), counted(*count, "new endpoint"));
    writeln!(out, "{time:.0}  {:<12}  {owner} -> {total}: {}", "digest", listed(examples, *count))
}

fn listed(examples: &[Endpoint], count: u64) -> String {
    let more = (count > examples.len() as u64).then(|| "...".into());
    examples.iter().map(ToString::to_string).chain(more).collect::<Vec<_>>().join(", ")
}
