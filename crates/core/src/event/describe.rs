//! One line about an event, for people.

use super::{
    BaselineAction, BaselineChange, Body, ChangedVia, FindingCount, GapCause, Watching, Witness,
};
use crate::Language;
use crate::text::counted;

/// It holds outside text, which is not escaped.
pub fn describe(body: &Body) -> String {
    match body {
        Body::Start { what, release } => format!("{what}, Sigilo {release}"),
        Body::Stop { what } | Body::Alive { what } => what.to_string(),
        Body::Gap(gap) => {
            let Some(cause) = gap.cause.known() else {
                return format!("{} lost to {} since {:.0}", gap.lost, gap.cause, gap.since);
            };
            let (noun, cause) = match cause {
                GapCause::Overflow => ("event", "a full queue"),
                GapCause::DiskFull => ("event", "a full disk"),
                GapCause::WriteFailed => ("event", "a failed write"),
                GapCause::Unreadable => ("event", "a cut or garbled line"),
                GapCause::LedgerLost => ("event", "a deleted or shortened ledger"),
                GapCause::DroppedPackets => ("packet", "the capture"),
                GapCause::LostForks => ("fork notice", "the monitor"),
                GapCause::Unattributed => ("endpoint", "a process that was not found"),
                GapCause::Unwatched => {
                    return format!("unwatched in a container or daemon since {:.0}", gap.since);
                }
            };
            let remedy = if gap.logged { "; stderr has them" } else { "" };
            format!("{} lost to {cause} since {:.0}{remedy}", counted(gap.lost, noun), gap.since)
        }
        Body::Masked(data) | Body::Observed(data) | Body::Exposed(data) | Body::Blocked(data) => {
            let parts = [
                data.tool.as_ref().map(|tool| format!("tool {tool}")),
                data.call.zip(data.part).map(|(call, part)| format!("{part} of call {call}")),
                Some(match data.total {
                    Some(total) => {
                        format!("{} of {}", data.subjects.len(), counted(total, "subject"))
                    }
                    None => counted(data.subjects.len() as u64, "subject"),
                }),
                findings(&data.findings),
            ];
            parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
        }
        Body::Call(call) => {
            let reason = call.reason.as_ref().map(|reason| format!(" ({reason})"));
            let by = call.answered.as_ref().and_then(|answerer| answerer.actor.by.as_ref());
            format!(
                "call {} of {}: {}{}{}",
                call.call,
                call.tool,
                call.decision,
                by.map(|name| format!(" by {name}")).unwrap_or_default(),
                reason.unwrap_or_default()
            )
        }
        Body::Outbound(sum) => {
            let parts = [
                Some(format!("{} {}", counted(sum.count, "request"), sum.decision)),
                sum.reason.as_ref().map(|reason| format!(" ({reason})")),
                sum.tool.as_ref().map(|tool| format!(" for {tool}")),
                sum.url.as_ref().or(sum.host.as_ref()).map(|url| format!(": {url}")),
            ];
            parts.into_iter().flatten().collect()
        }
        Body::Scan(file) => {
            let problem = file
                .error
                .as_ref()
                .map(|error| format!("; not read whole: {error}"))
                .unwrap_or_default();
            format!(
                "{}: {}{problem}",
                file.path,
                findings(&file.findings).unwrap_or_else(|| "nothing found".into())
            )
        }
        Body::Watching(watching) => coverage(watching),
        Body::Novel(novel) => {
            let flood = novel.count.map(|count| format!(", first of a flood of {count}"));
            let (endpoint, flood) = (&novel.destination.endpoint, flood.unwrap_or_default());
            format!("{endpoint} ({}){flood}{}", novel.severity, source(&novel.witness))
        }
        Body::Connections(sum) => {
            let amount = match sum.bytes_sent {
                Some(bytes) => {
                    format!("{}, {} sent", counted(sum.count, "connection"), counted(bytes, "byte"))
                }
                None => counted(sum.count, "lookup"),
            };
            format!("{}: {amount}{}", sum.destination.endpoint, source(&sum.witness))
        }
        Body::Baseline(change) => baseline_change(change),
        Body::Learning(learning) => match learning.until {
            Some(until) => format!("until {until:.0}"),
            None => format!("ended ({})", learning.state),
        },
        Body::Drift(drift) => {
            let what = if drift.before.is_some() { "changed" } else { "is new" };
            format!("the {} {} {what}", drift.item, drift.name)
        }
        Body::Definition(form) => format!("the {} {}, {:.19}", form.item, form.name, form.hash),
        Body::Updated(updated) => {
            let (part, before, after) = updated.change();
            format!("its {part} went from {before:.20} to {after:.20}")
        }
        Body::Listed(listed) => {
            let shown = listed.items.iter().filter(|item| item.shown).count();
            format!("{}, {shown} shown", counted(listed.items.len() as u64, "definition"))
        }
        Body::Approval(approval) => {
            let who = approval.actor.by.as_deref().unwrap_or("an unknown account");
            format!("the {} {} approved by {who}", approval.item, approval.name)
        }
        Body::Incident(change) => format!("{} {}", change.incident, change.action),
        Body::Prune { before, count, .. } => {
            format!("{} from before {before:.0}", counted(*count, "event"))
        }
        Body::Unsigned { first, last } => {
            format!("events {first} to {last} were found without a signature")
        }
        Body::Fork { position } => {
            format!("the fleet's store has another history of this ledger from event {position} on")
        }
        Body::Rotation(rotation) => {
            let who = rotation.actor.by.as_deref().unwrap_or("an unknown account");
            let key = rotation.key.words(Language::English);
            format!("{who} replaced the {key} with {:.16}", rotation.new)
        }
        Body::ClockJump { seconds } => {
            format!("the clock moved by {} hours; pruning stopped", seconds / 3600)
        }
    }
}

fn findings(counts: &[FindingCount]) -> Option<String> {
    (!counts.is_empty()).then(|| {
        counts
            .iter()
            .map(|found| format!("{} {}", found.count, found.rule))
            .collect::<Vec<_>>()
            .join(", ")
    })
}

fn coverage(watching: &Watching) -> String {
    let limits: Vec<_> = watching.limits().cloned().collect();
    let parts = [
        watching.interface.as_ref().map(|interface| format!("interface {interface}")),
        watching.capture.as_ref().map(|capture| format!("capture {capture}")),
        (!limits.is_empty()).then(|| format!("only {}", limits.join(" "))),
        watching.learning.then(|| "learning".into()),
        watching.actor.by.as_ref().map(|account| format!("run by {account}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn baseline_change(change: &BaselineChange) -> String {
    let what = match (change.via, change.action) {
        (ChangedVia::Review, _) | (_, BaselineAction::Reviewed) => "reviewed",
        (ChangedVia::Learn, _) => "learned",
        (ChangedVia::Accept, _) => "accepted",
        (ChangedVia::Forget, _) => "forgotten",
        (ChangedVia::Found, _) => "found in the baseline",
        (ChangedVia::Edit, BaselineAction::Added) => "added by an edit",
        (ChangedVia::Edit, BaselineAction::Removed) => "removed by an edit",
    };
    let who = match (&change.actor.by, &change.file_owner) {
        (Some(account), _) => format!(" by {account}"),
        (None, Some(owner)) => format!("; {owner} owns the file"),
        (None, None) => String::new(),
    };
    format!("{} {what}{who}{}", change.endpoint, source(&change.witness))
}

fn source(witness: &Witness) -> String {
    witness.capture.as_ref().map(|capture| format!("; from capture {capture}")).unwrap_or_default()
}
