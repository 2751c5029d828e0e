//! The monitor's events as lines for people, or as JSON Lines.
//!
//! Hosts, agents and processes are printable by construction, so there is nothing to escape here.

use std::io::{self, BufWriter, Write};

use sigilo_egress::{Contact, Endpoint, Event, NamedBy, Novel, Summary};

use super::{Duty, Post, alert};
use crate::baseline;
use crate::output::{counted, json_line};

pub struct Printer {
    pub out: BufWriter<Box<dyn Write + Send>>,
    json: bool,
    all: bool,
    learn: bool,
    live: bool,
    /// A proxy knows the address behind a name that it is given.
    is_proxy: bool,
}

impl Printer {
    pub fn new(out: Box<dyn Write + Send>, duty: &Duty<'_>) -> Self {
        let Duty { json, all, learn, post, .. } = *duty;
        let (live, is_proxy) = (duty.capture().is_none(), post == Post::Proxy);
        Self { out: BufWriter::new(out), json, all, learn, live, is_proxy }
    }

    pub fn event(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::Usage(_) => Ok(()),
            Event::Unwatched(owner) if self.json => json_line(&mut self.out, "unwatched", owner),
            Event::Unwatched(owner) => writeln!(
                self.out,
                "unwatched {}: it runs in a container; name that in an [[agent]] rule by `cgroup` or `argument`",
                baseline::describe(owner)
            ),
            Event::Connection(_) | Event::Lookup(_) if !self.all => Ok(()),
            Event::Connection(contact) => self.contact("connection", contact),
            Event::Lookup(contact) => self.contact("lookup", contact),
            Event::Novel(novel) if self.json => json_line(&mut self.out, "novel", novel),
            Event::Novel(novel) if novel.digest && !self.all => Ok(()),
            Event::Novel(novel @ Novel { contact, severity, endpoint, .. }) => {
                self.line(&format!("novel {}", severity.as_str()), contact, endpoint)?;
                alert::write_verdict(&mut self.out, novel)
            }
            Event::Digest(digest) if self.json => json_line(&mut self.out, "digest", digest),
            Event::Digest(digest) => alert::write_digest(&mut self.out, digest),
            Event::Learned(entry, _) => {
                baseline::write_entry(&mut self.out, self.json, "learned", entry)
            }
            Event::Learning(owner, term) => {
                baseline::write_term(&mut self.out, self.json, owner, term)
            }
        }
    }

    pub fn summary(&mut self, summary: &Summary) -> io::Result<()> {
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

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    fn contact(&mut self, kind: &str, contact: &Contact) -> io::Result<()> {
        if self.json {
            return json_line(&mut self.out, kind, contact);
        }
        self.line(if contact.inbound { "inbound" } else { kind }, contact, &contact.endpoint())?;
        writeln!(self.out)
    }

    fn line(&mut self, kind: &str, contact: &Contact, endpoint: &Endpoint) -> io::Result<()> {
        let (time, owner) = (contact.time, baseline::describe(&contact.owner));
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
            Some(by) => write!(self.out, " (at {ip}, named by {})", by.as_str()),
            None => Ok(()),
        }
    }
}
