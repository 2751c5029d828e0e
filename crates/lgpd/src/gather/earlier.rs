//! The events that an incident copied before. A search goes through them many times, mostly for the rare types, and
//! each reading checks the whole proof, so the rare ones are held in memory.

use std::collections::HashMap;
use std::io::BufRead;

use sigilo_core::event::{Event, EventType};
use sigilo_core::{Home, IoError};
use sigilo_ledger::{Extract, Stored};

use crate::evidence::FileKind;
use crate::{Error, Incident};

/// For each type.
const MOST_BYTES_HELD: usize = 1 << 20;

pub(super) struct Earlier<'a> {
    home: &'a Home,
    incident: &'a Incident,
    /// The size of each type's events.
    sizes: HashMap<String, usize>,
    /// In the order of the copies. Whole only for the types within the limit.
    held: Vec<Stored>,
}

impl<'a> Earlier<'a> {
    pub fn read(home: &'a Home, incident: &'a Incident) -> Result<Self, Error> {
        let (mut sizes, mut held) = (HashMap::new(), Vec::new());
        each_copied(home, incident, |stored| {
            let size = sizes.entry(stored.kind().to_owned()).or_insert(0);
            *size += stored.json.len();
            held.extend((*size <= MOST_BYTES_HELD).then_some(stored));
            Ok(())
        })?;
        Ok(Self { home, incident, sizes, held })
    }

    pub fn each(
        &self,
        types: &[EventType],
        mut visit: impl FnMut(Stored) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let is_wanted =
            |stored: &Stored| stored.event_type().is_some_and(|kind| types.contains(&kind));
        if types
            .iter()
            .all(|&kind| self.sizes.get(kind.as_str()).is_none_or(|&it| it <= MOST_BYTES_HELD))
        {
            return self
                .held
                .iter()
                .filter(|stored| is_wanted(stored))
                .cloned()
                .try_for_each(visit);
        }
        each_copied(self.home, self.incident, |stored| match is_wanted(&stored) {
            true => visit(stored),
            false => Ok(()),
        })
    }
}

fn each_copied(
    home: &Home,
    incident: &Incident,
    mut visit: impl FnMut(Stored) -> Result<(), Error>,
) -> Result<(), Error> {
    for file in incident.files() {
        match file.kind {
            FileKind::Events => {
                Extract::new(incident.read(home, file)?).try_for_each(|stored| visit(stored?))?;
            }
            FileKind::Unproved => {
                for json in incident.read(home, file)?.lines() {
                    let json = json.map_err(IoError::on("read", &file.name))?;
                    if let Ok(Event { time, .. }) = serde_json::from_str(&json) {
                        visit(Stored { position: 0, time, json })?;
                    }
                }
            }
            FileKind::Packets | FileKind::Subjects => {}
        }
    }
    Ok(())
}
