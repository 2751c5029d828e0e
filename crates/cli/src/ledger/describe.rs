//! One line about an event, for people.

use sigilo_core::event::{Body, Destination, FindingCount, GapCause};

use crate::output::counted;

pub fn describe(body: &Body) -> String {
    match body {
        Body::Start { what, release } => format!("{what}, Sigilo {release}"),
        Body::Stop { what } | Body::Alive { what } => what.clone(),
        Body::Gap(gap) => {
            let (noun, cause) = match gap.cause {
                GapCause::Overflow => ("event", "a full queue"),
                GapCause::DiskFull => ("event", "a full disk"),
                GapCause::WriteFailed => ("event", "a failed write"),
                GapCause::Unreadable => ("event", "a cut or garbled line"),
                GapCause::DroppedPackets => ("packet", "the capture"),
            };
            format!("{} lost to {cause} since {:.0}", counted(gap.lost, noun), gap.since)
        }
        Body::Masked(data) | Body::Observed(data) | Body::Exposed(data) => {
            let parts = [
                data.tool.as_ref().map(|tool| format!("tool {tool}")),
                Some(counted(data.subjects.len() as u64, "subject")),
                findings(&data.findings),
            ];
            parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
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
        Body::Novel(novel) => format!("{} ({})", endpoint(&novel.destination), novel.severity),
        Body::Connections(sum) => format!(
            "{}: {}, {} sent",
            endpoint(&sum.destination),
            counted(sum.count, "connection"),
            counted(sum.bytes_sent, "byte")
        ),
        Body::Baseline(change) => format!("{} {} by {}", change.action, change.endpoint, change.by),
        Body::Prune { before, count, .. } => {
            format!("{} from before {before:.0}", counted(*count, "event"))
        }
        Body::Unsigned { first, last } => {
            format!("events {first} to {last} were found without a signature")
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

fn endpoint(destination: &Destination) -> String {
    let host =
        destination.host.clone().or_else(|| Some(destination.ip?.to_string())).unwrap_or_default();
    let port = destination.port.map(|port| format!(":{port}")).unwrap_or_default();
    format!("{host}{port}/{}", destination.transport)
}
