//! Works out how many people some records are.
//!
//! Records that share an identifier form a group. A table of every identifier would take several times the memory of
//! the records, so the identifiers are divided into shares by their tokens, and one share is in the table at a time.

use std::ops::Range;

use foldhash::HashMap;
use sigilo_redact::{Category, Token};

use super::tag::{CPF, Firmness, KINDS, SSN, Tag};
use super::{Tally, span};
use crate::event::AgeBand;

/// About how many identifiers are in one share.
const SHARE: usize = if cfg!(test) { 4 } else { 400_000 };

/// How many people some tallies hold together.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct People {
    /// The larger of the numbers of distinct confirmed CPFs and distinct confirmed SSNs.
    pub floor: u64,
    /// Takes records for different people unless they share an identifier. Never below the floor.
    pub upper: u64,
    /// Children, adolescents, adults and the elderly. Somebody seen in two bands is in the more protected.
    pub bands: [u64; 4],
    /// Distinct identifiers that may be chance, and count nobody.
    pub doubtful: u64,
    /// Distinct identifiers of each of [`KINDS`].
    pub(super) distinct: [u64; KINDS.len()],
}

/// The records that are being counted.
#[derive(Clone, Copy)]
struct Selection<'a> {
    tallies: &'a [&'a Tally],
    category: Option<Category>,
}

/// One of them. Records and identifiers are numbered on from one tally to the next.
struct Row<'a> {
    number: usize,
    identifiers: Range<usize>,
    tokens: &'a [Token],
    tags: &'a [Tag],
    band: Option<AgeBand>,
}

/// What is noted of each sighting of an identifier.
#[derive(Clone, Copy, Default)]
struct Note(u8);

/// What all the sightings of one identifier show.
struct Sightings {
    tag: Tag,
    is_firm: bool,
    is_confirmed: bool,
    /// A contact seen beside a document, so that its owner is counted there.
    is_claimed: bool,
    band: Option<AgeBand>,
    /// The numbers of the first record that it stands for, and of its sighting there.
    first: Option<(u32, u32)>,
}

/// A distinct identifier of a group.
#[derive(Clone, Copy)]
struct Member {
    group: u32,
    kind: u8,
    note: Note,
}

/// Records, joined into groups: a disjoint-set forest.
struct Groups {
    parents: Vec<u32>,
    /// Whether each record shares its group.
    is_joined: Vec<bool>,
}

struct Counter<'a> {
    selection: Selection<'a>,
    shares: u64,
    notes: Vec<Note>,
    groups: Groups,
    people: People,
    /// Distinct confirmed identifiers of each of [`KINDS`].
    confirmed: [u64; KINDS.len()],
}

impl People {
    /// All their tokens must be under one key.
    pub fn of(tallies: &[&Tally]) -> Self {
        Counter::count(Selection { tallies, category: None })
    }

    /// The same, among the records that hold data of `category`.
    pub fn with(category: Category, tallies: &[&Tally]) -> Self {
        Counter::count(Selection { tallies, category: Some(category) })
    }

    /// `members` is sorted by kind.
    fn add_group(&mut self, members: &[Member]) {
        self.upper += headcount(members, |_| true);
        for (band, people) in AgeBand::ALL.into_iter().zip(&mut self.bands) {
            *people += headcount(members, |member| member.note.band() == Some(band));
        }
    }
}

/// A group is as many people as it has values of its commonest kind, less those counted elsewhere.
fn headcount(members: &[Member], is_wanted: impl Fn(&&Member) -> bool) -> u64 {
    let kinds = members.chunk_by(|a, b| a.kind == b.kind);
    let commonest = kinds.map(|kind| kind.iter().filter(&is_wanted).count()).max().unwrap_or(0);
    let claimed = members.iter().filter(&is_wanted).filter(|it| it.note.has(Note::CLAIMED)).count();
    commonest.saturating_sub(claimed) as u64
}

impl<'a> Counter<'a> {
    fn count(selection: Selection<'a>) -> People {
        let identifiers = selection.tallies.iter().map(|tally| tally.tokens.len()).sum();
        let records = selection.tallies.iter().map(|tally| tally.len()).sum();
        let mut counter = Self {
            selection,
            shares: usize::div_ceil(identifiers, SHARE) as u64,
            notes: vec![Note::default(); identifiers],
            groups: Groups {
                parents: (0..records as u32).collect(),
                is_joined: vec![false; records],
            },
            people: People::default(),
            confirmed: Default::default(),
        };
        let mut tags = selection.tallies.iter().flat_map(|tally| &tally.tags);
        if tags.any(|tag| tag.firmness() == Firmness::Doubtful) {
            for share in 0..counter.shares {
                counter.set_aside_doubtful(share);
            }
        }
        for share in 0..counter.shares {
            counter.join(share);
        }
        counter.sum_groups();
        People { floor: counter.confirmed[CPF].max(counter.confirmed[SSN]), ..counter.people }
    }

    /// An identifier that is firm in any record is so in all.
    fn set_aside_doubtful(&mut self, share: u64) {
        let mut is_firm = HashMap::<Token, bool>::default();
        for row in self.selection.rows() {
            for at in row.in_share(share, self.shares) {
                *is_firm.entry(row.tokens[at]).or_default() |=
                    row.tags[at].firmness() != Firmness::Doubtful;
            }
        }
        for row in self.selection.rows() {
            for at in row.in_share(share, self.shares).filter(|&at| !is_firm[&row.tokens[at]]) {
                self.notes[row.identifiers.start + at] = Note(Note::SET_ASIDE);
            }
        }
    }

    /// Documents join only documents: a help desk's address must not make one person of everybody.
    fn join(&mut self, share: u64) {
        let mut seen = HashMap::<Token, Sightings>::default();
        for row in self.selection.rows() {
            let notes = &self.notes[row.identifiers.clone()];
            let counts = |at: usize| !notes[at].has(Note::SET_ASIDE);
            for at in row.in_share(share, self.shares) {
                let tag = row.tags[at];
                // The kind went into the token, so the token alone tells identifiers apart.
                let sightings = seen.entry(row.tokens[at]).or_insert(Sightings::none(tag));
                sightings.is_firm |= counts(at);
                sightings.is_confirmed |= tag.firmness() == Firmness::Confirmed;
                if !counts(at) || tag.is_company() {
                    continue;
                }
                let is_document = |at: usize| row.tags[at].is_document() && counts(at);
                if !tag.is_document() && (0..notes.len()).any(is_document) {
                    sightings.is_claimed = true;
                    continue;
                }
                sightings.band = AgeBand::more_protected(sightings.band, row.band);
                match sightings.first {
                    Some((record, _)) => self.groups.join(record as usize, row.number),
                    None => {
                        sightings.first =
                            Some((row.number as u32, (row.identifiers.start + at) as u32));
                    }
                }
            }
        }
        for sightings in seen.values() {
            self.add_identifier(sightings);
        }
    }

    fn add_identifier(&mut self, sightings: &Sightings) {
        let kind = sightings.tag.kind();
        if kind < KINDS.len() {
            self.people.distinct[kind] += 1;
            self.confirmed[kind] += u64::from(sightings.is_confirmed);
        }
        self.people.doubtful += u64::from(!sightings.is_firm && !sightings.tag.is_company());
        if let Some((_, first)) = sightings.first {
            self.notes[first as usize] = Note::member(sightings.is_claimed, sightings.band);
        }
    }

    /// Most records are a group by themselves, and are counted without being kept.
    fn sum_groups(&mut self) {
        let mut members = Vec::new();
        for row in self.selection.rows() {
            let (start, group) = (members.len(), self.groups.root(row.number) as u32);
            for (tag, &note) in row.tags.iter().zip(&self.notes[row.identifiers]) {
                if note.has(Note::MEMBER) {
                    members.push(Member { group, kind: tag.kind() as u8, note });
                }
            }
            if !self.groups.is_joined[row.number] {
                members[start..].sort_unstable_by_key(|member| member.kind);
                self.people.add_group(&members[start..]);
                members.truncate(start);
            }
        }
        members.sort_unstable_by_key(|member| (member.group, member.kind));
        for group in members.chunk_by(|a, b| a.group == b.group) {
            self.people.add_group(group);
        }
    }
}

impl<'a> Selection<'a> {
    fn rows(self) -> impl Iterator<Item = Row<'a>> {
        let (mut records, mut identifiers) = (0, 0);
        self.tallies.iter().flat_map(move |&tally| {
            let (first_record, first_identifier) = (records, identifiers);
            records += tally.len();
            identifiers += tally.tokens.len();
            let wanted = tally.records.iter().enumerate().filter(move |(_, record)| {
                self.category.is_none_or(|category| record.categories.has(category))
            });
            wanted.map(move |(place, record)| {
                let span = span(&tally.records, place);
                Row {
                    number: first_record + place,
                    identifiers: first_identifier + span.start..first_identifier + span.end,
                    tokens: &tally.tokens[span.clone()],
                    tags: &tally.tags[span],
                    band: record.band,
                }
            })
        })
    }
}

impl Row<'_> {
    /// The places of its identifiers that belong to `share`. Tokens are as good as random, so shares are of one size.
    fn in_share(&self, share: u64, shares: u64) -> impl Iterator<Item = usize> {
        (0..self.tokens.len())
            .filter(move |&at| ((self.tokens[at].0 >> 32) * shares) >> 32 == share)
    }
}

impl Sightings {
    fn none(tag: Tag) -> Self {
        Self {
            tag,
            is_firm: false,
            is_confirmed: false,
            is_claimed: false,
            band: None,
            first: None,
        }
    }
}

impl Note {
    /// It is doubtful wherever it was seen.
    const SET_ASIDE: u8 = 1;
    /// This sighting stands for the identifier in its group.
    const MEMBER: u8 = 2;
    const CLAIMED: u8 = 4;
    /// The bits from here up number the band, from 1.
    const BAND_SHIFT: u8 = 3;

    fn member(is_claimed: bool, band: Option<AgeBand>) -> Self {
        let claimed = if is_claimed { Self::CLAIMED } else { 0 };
        Self(Self::MEMBER | claimed | band.map_or(0, |band| band as u8 + 1) << Self::BAND_SHIFT)
    }

    fn has(self, flag: u8) -> bool {
        self.0 & flag != 0
    }

    fn band(self) -> Option<AgeBand> {
        Some(AgeBand::ALL[usize::from((self.0 >> Self::BAND_SHIFT).checked_sub(1)?)])
    }
}

impl Groups {
    fn join(&mut self, a: usize, b: usize) {
        self.is_joined[a] = true;
        self.is_joined[b] = true;
        let (a, b) = (self.root(a), self.root(b));
        self.parents[b] = a as u32;
    }

    fn root(&mut self, mut record: usize) -> usize {
        while self.parents[record] as usize != record {
            self.parents[record] = self.parents[self.parents[record] as usize];
            record = self.parents[record] as usize;
        }
        record
    }
}
