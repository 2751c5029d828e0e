//! A monitor that is told of connections, on a clock of the test's own.

use std::io;
use std::sync::mpsc::{self, Sender};

use jiff::{SignedDuration, Timestamp};
use sigilo_core::event::{self, EventType};
use sigilo_core::{CommandConfig, Home, Origin};
use sigilo_egress::{AlertReason, Event, Owner, Summary, Verdict};
use sigilo_ledger::{Context, EventSource, Filter, Ledger};
use sigilo_monitor::{BaselineLocation, Connection, ConnectionMonitor, Output, Settings, Traffic};

struct Findings(Sender<String>);

impl Output for Findings {
    fn event(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::Learned(entry, _) => self.0.send(format!("learned {}", entry.endpoint)).unwrap(),
            Event::Novel(novel) => self.0.send(format!("novel {}", novel.endpoint)).unwrap(),
            _ => {}
        }
        Ok(())
    }

    fn refusal(&mut self, _: &Owner, _: &event::Event) -> io::Result<()> {
        Ok(())
    }

    fn summary(&mut self, _: &Summary) -> io::Result<()> {
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn to(host: &str, time: Timestamp) -> Connection {
    let [client, address] = ["127.0.0.1:50000", "192.0.2.1:443"].map(|end| end.parse().unwrap());
    Connection { time, host: host.into(), client, address }
}

#[test]
fn a_verdict_comes_before_the_connection_and_follows_the_time_that_is_handed_in() {
    let folder = tempfile::tempdir().unwrap();
    let context = Context::new(CommandConfig::default(), |warning| panic!("{warning}"))
        .in_home(Home::at(folder.path()));
    let settings = Settings {
        traffic: Traffic::Proxy,
        baseline: BaselineLocation(None),
        learn: false,
        other_homes: Vec::new(),
    };
    let origin = Origin { agent: Some("coder".into()), ..Origin::this_run() };
    let start = Timestamp::from_second(Timestamp::now().as_second()).unwrap()
        - SignedDuration::from_hours(60 * 24);
    let later = start + SignedDuration::from_hours(30 * 24);
    let (sender, findings) = mpsc::channel();
    let mut monitor =
        ConnectionMonitor::open(&settings, origin, Box::new(Findings(sender)), &context, start)
            .unwrap();

    assert_eq!(monitor.verdict(&to("usual.example", start)), Verdict::Learning);
    assert_eq!(monitor.verdict(&to("only-asked.example", start)), Verdict::Learning);
    monitor.opened(&to("usual.example", start));
    monitor.keep_up(start).unwrap();

    monitor.keep_up(later).unwrap();
    assert_eq!(monitor.verdict(&to("usual.example", later)), Verdict::Known);
    for host in ["only-asked.example", "new.example"] {
        assert_eq!(monitor.verdict(&to(host, later)), Verdict::Novel(AlertReason::NewDomain));
    }
    monitor.opened(&to("new.example", later));
    monitor.finish(later).unwrap();

    assert_eq!(
        findings.iter().collect::<Vec<_>>(),
        ["learned usual.example:443/tcp", "novel new.example:443/tcp"]
    );
    let ledger = Ledger::read(&Home::at(folder.path())).unwrap().unwrap();
    let filter =
        Filter::of(&[EventType::Start, EventType::Baseline, EventType::Novel, EventType::Stop]);
    let times: Vec<_> =
        ledger.select(&filter, u64::MAX).map(|stored| stored.unwrap().time).collect();
    assert_eq!(times, [start, start, later, later]);
}
