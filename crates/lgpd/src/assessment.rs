//! What the evidence shows, as plain data in no language. `None` means that it cannot be known, and never zero.
//! Names, paths and definitions are outside text.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sigilo_core::event::{
    Actor, ApprovedVia, Assumed, Code, FindingCount, GapCause, ItemKind, ScannedFile,
};
use sigilo_redact::{Category, Redactor};

/// Each list is cut at this length, and [`Assessment::omitted`] says by how much. Counts and copies never are.
pub const MOST_LISTED: usize = 200;

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Assessment {
    pub machines: Vec<String>,
    pub agents: Vec<String>,
    pub servers: Vec<String>,
    pub runs: Vec<Run>,
    pub destinations: Vec<Destination>,
    /// The exposed and the possibly exposed, each person once: the number for the notice.
    pub affected: Option<Count>,
    /// Found in the clear in leaked logs.
    pub exposed: Option<Count>,
    /// Passed through a run before its last connection to the destination, or within the window.
    pub possibly_exposed: Option<Count>,
    /// Masked before it was written, or in a call that was refused. These people may be possibly exposed as well.
    pub safeguarded: Option<Count>,
    /// The first and last connection to the destination, dated line of the logs, or data in the window.
    pub first_occurrence: Option<Timestamp>,
    pub last_occurrence: Option<Timestamp>,
    /// What was supplied in order to read the times of the logs.
    pub assumed: Assumed,
    /// All six, in the article's order.
    pub criteria: Vec<Criterion>,
    /// The kinds of credential to rotate.
    pub credentials: Vec<FindingCount>,
    pub definitions: Vec<ChangedDefinition>,
    /// In time order.
    pub timeline: Vec<Moment>,
    pub gaps: Vec<Gap>,
    pub files: Vec<ScannedFile>,
    pub packets: Vec<Packets>,
    pub omitted: Omitted,
}

/// Distinct people.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Count {
    /// The larger of distinct confirmed CPFs and SSNs, under the key that has most.
    pub floor: u64,
    /// Takes records for different people unless they share an identifier, and adds up the keys.
    pub upper: u64,
    /// Why there may be more than either figure. Empty if nothing is known to be missing.
    pub at_least: Vec<Shortfall>,
    /// `None` if no birth date passed.
    pub ages: Option<Ages>,
    /// Of the people's data. A system's credential, such as an API key, adds none.
    pub categories: Vec<Category>,
    /// Occurrences by rule, commonest first.
    pub findings: Vec<FindingCount>,
    /// Records with no identifier, such as a name alone, in scanned files. They are in neither figure.
    pub unidentified_records: u64,
    /// Distinct values that may be identifiers only by chance. They are in neither figure.
    pub doubtful_identifiers: u64,
    pub keys: Vec<KeyCount>,
    pub methods: Vec<Method>,
}

impl Count {
    /// The findings, less the credentials of systems.
    pub fn personal_findings(&self) -> impl Iterator<Item = &FindingCount> + Clone {
        self.findings.iter().filter(|found| {
            found.category != Category::Authentication || !finds_service_secrets(&found.rule)
        })
    }

    /// The findings behind [`categories`](Self::categories).
    pub fn subjects_findings(&self) -> impl Iterator<Item = &FindingCount> + Clone {
        self.personal_findings().filter(|found| self.categories.contains(&found.category))
    }
}

fn finds_service_secrets(rule: &str) -> bool {
    Redactor::default().rules().iter().any(|it| it.id() == rule && it.finds_service_secrets())
}

/// Among the people whose birth date passed, under the key that has most of each.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Ages {
    pub children: u64,
    pub adolescents: u64,
    pub adults: u64,
    pub elderly: u64,
}

/// Tokens can be compared only under one key.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct KeyCount {
    pub key_id: String,
    pub floor: u64,
    pub upper: u64,
}

/// How people came to be counted.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// In the clear in a scanned file.
    FoundInLogs,
    /// Through a run, before its last connection to the destination.
    BeforeLastConnection,
    /// Through an agent's servers, before the last connection of the agent or of its own tools.
    ReturnedToAgent,
    /// Through the machine's servers, before a connection whose owner is unknown.
    SameMachine,
    /// Through the server or agent, within the window.
    InWindow,
    MaskedBeforeWritten,
    CallRefused,
}

/// Why a count is "at least".
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Shortfall {
    /// Events or packets were lost.
    Lost,
    /// A run has no `stop`: it was killed, or is still running.
    NoStop,
    /// Connections were not being watched for part of a run.
    Unwatched,
    /// Nothing recorded what data passed through a run or an agent that connected.
    Unobserved,
    /// Events of the time had been pruned.
    Pruned,
    /// A file could not be read to its end.
    Unreadable,
    /// A source's chain is broken or partly unsigned.
    Unverified,
}

/// One launch of a server.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Run {
    pub run: String,
    pub machine: String,
    pub agent: Option<String>,
    pub server: Option<String>,
    pub started: Option<Timestamp>,
    pub stopped: Option<Timestamp>,
    /// Its own or its agent's, to the destination.
    pub last_connection: Option<Timestamp>,
    /// Tool calls that reached the server.
    pub calls: u64,
    pub refused_calls: u64,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Destination {
    /// The host's name, or else its address.
    pub host: String,
    /// Absent for a lookup.
    pub port: Option<u16>,
    pub addresses: Vec<String>,
    /// The names of the processes that connected.
    pub processes: Vec<String>,
    pub first: Timestamp,
    pub last: Timestamp,
    /// Connections, lookups or requests that went out.
    pub connections: u64,
    /// Requests that the destination policy stopped.
    pub refused: u64,
    pub bytes_sent: Option<u64>,
}

/// A criterion of art. 5 of the incident regulation.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Criterion {
    pub kind: CriterionKind,
    pub support: Support,
    /// The floor of the people concerned, where it is known.
    pub subjects: Option<u64>,
    pub findings: Vec<FindingCount>,
}

/// Incisos I to VI.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CriterionKind {
    Sensitive,
    ChildrenOrElderly,
    Financial,
    Authentication,
    Secrecy,
    LargeScale,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Support {
    /// Such data is among the affected.
    Supported,
    /// None was seen in what was observed, which does not rule it out.
    NotSeen,
    /// Nothing was observed that could tell.
    Unknown,
    /// Only the controller can say.
    ForController,
}

/// Something that a server offers to the model, and that differs from what was approved.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct ChangedDefinition {
    /// When it was first noticed.
    pub time: Timestamp,
    pub server: Option<String>,
    pub item: Code<ItemKind>,
    pub name: String,
    /// Absent if it was added.
    pub before: Option<Form>,
    /// Absent if it was removed.
    pub after: Option<Form>,
    pub approved: Option<Approved>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Form {
    pub hash: String,
    /// The definition's JSON as the server sent it, if the ledger still had it.
    pub json: Option<String>,
    /// That which the server declared.
    pub version: Option<String>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Approved {
    pub time: Timestamp,
    pub via: ApprovedVia,
    pub actor: Actor,
}

/// Like things that happened to one server, from `time` to `until`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Moment {
    pub time: Timestamp,
    pub until: Timestamp,
    pub kind: MomentKind,
    pub server: Option<String>,
    /// The tool, host or file.
    pub name: Option<String>,
    /// Calls, connections or findings, as the kind says; otherwise how often it happened.
    pub count: u64,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MomentKind {
    Started,
    DefinitionChanged,
    DefinitionApproved,
    Calls,
    CallsRefused,
    DataPassed,
    Alert,
    Connections,
    ConnectionsRefused,
    /// The dated lines of a leaked file.
    Logged,
    Scanned,
    Gap,
    Stopped,
}

/// A time of which the record is incomplete. An end that is not known is absent.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Gap {
    pub kind: Shortfall,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub machine: Option<String>,
    pub server: Option<String>,
    /// From a `gap` event.
    pub cause: Option<Code<GapCause>>,
    pub lost: Option<u64>,
}

/// The headers of a flow's first packets.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Packets {
    pub time: Timestamp,
    pub host: String,
    /// As the alert recorded it.
    pub sha256: String,
    /// The copy's name among the evidence's files. Absent if the original was gone, unreadable or altered.
    pub file: Option<String>,
}

/// How many entries each list lacks.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(default)]
pub struct Omitted {
    pub runs: u64,
    pub destinations: u64,
    pub definitions: u64,
    pub timeline: u64,
    pub gaps: u64,
    pub files: u64,
    pub packets: u64,
}
