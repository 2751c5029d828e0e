//! The monitor, the baseline and the capture reader, through the public interface.

mod agents;
mod baseline;
mod bounds;
mod capture;
mod contradiction;
mod grading;
mod launches;
mod learning;
mod naming;
mod novelty;
mod processes;
mod protocols;
mod side_channels;
mod uploads;
mod verdicts;

use jiff::Timestamp;
use sigilo_egress::synthetic::Traffic;
use sigilo_egress::{Baseline, Contact, Event, Host, Mode, Monitor, NamedBy, Owner, Vantage};

fn monitor(baseline: &str, mode: Mode, vantage: Vantage) -> Monitor {
    Monitor::new(baseline.parse().unwrap(), mode, vantage, |name| {
        name.replace("52998224725", "[CPF]").into()
    })
}

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 + second).unwrap()
}

/// A connection as a proxy would tell of it. `owner` is an agent and a server.
fn contact(owner: &str, host: &str, second: i64) -> Contact {
    let (agent, server) = owner.split_once(' ').unwrap();
    let owner = Owner::from_columns(agent, server).unwrap();
    let [source, peer] = ["10.0.0.5:40000", "192.0.2.1:443"].map(|end| end.parse().unwrap());
    Contact { host: Host::new(host), ..Contact::new(at(second), owner, source, peer) }
}

/// Hands over the traffic so far, and returns the events that are ready.
fn feed(monitor: &mut Monitor, traffic: &mut Traffic) -> Vec<Event> {
    traffic.frames().for_each(|frame| monitor.observe(&frame));
    traffic.packets.clear();
    monitor.events().collect()
}

fn run(mut monitor: Monitor, traffic: &Traffic) -> Vec<Event> {
    traffic.frames().for_each(|frame| monitor.observe(&frame));
    monitor.finish();
    monitor.events().collect()
}

fn watch(baseline: &str, traffic: &Traffic) -> Vec<Event> {
    run(monitor(baseline, Mode::Watch, Vantage::default()), traffic)
}

fn learn(traffic: &Traffic) -> String {
    let mut baseline = Baseline::default();
    for event in run(monitor("", Mode::Learn, Vantage::default()), traffic) {
        if let Event::Learned(entry, _) = event {
            baseline.insert(entry);
        }
    }
    baseline.to_string()
}

/// `ENDPOINT SEVERITY` for each alert.
fn alerts(events: &[Event]) -> Vec<String> {
    let describe = |event: &Event| match event {
        Event::Novel(novel) => Some(format!("{} {}", novel.endpoint, novel.severity.as_str())),
        _ => None,
    };
    events.iter().filter_map(describe).collect()
}

/// `ENDPOINT NAMED_BY` for each connection.
fn connections(traffic: &Traffic) -> Vec<String> {
    let describe = |event: Event| match event {
        Event::Connection(contact) => Some(format!(
            "{} {}",
            contact.endpoint(),
            contact.named_by.map_or("-", NamedBy::as_str)
        )),
        _ => None,
    };
    watch("", traffic).into_iter().filter_map(describe).collect()
}
