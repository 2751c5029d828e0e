use std::io;
use std::sync::mpsc;
use std::time::Duration;

use sigilo_core::event::{Body, Decision, Event, Outbound};
use sigilo_core::{Origin, Outbox, Sink};
use sigilo_http::{Client, ErrorKind, Lists, Recorder};
use sigilo_redact::Redactor;

use crate::site::Site;
use crate::{OPEN, SHUT, builder, lists, refusal, text};

struct Channel(mpsc::Sender<Outbound>);

impl Sink for Channel {
    fn write(&mut self, events: &[Event]) -> io::Result<()> {
        events.iter().try_for_each(|event| match &event.body {
            Body::Outbound(outbound) => self.0.send(outbound.clone()).map_err(io::Error::other),
            other => panic!("{other:?}"),
        })
    }
}

fn recorded(lists: Lists) -> (Client, mpsc::Receiver<Outbound>) {
    let (sender, events) = mpsc::channel();
    let outbox = Outbox::start(Channel(sender), Origin::default(), |_| ()).unwrap();
    let recorder = Recorder::start(
        outbox,
        Origin::default(),
        Redactor::default(),
        sigilo_http::OutboundVia::Client,
    );
    (builder(lists).recorder(recorder.unwrap()).build().unwrap().for_tool("fetch"), events)
}

#[tokio::test]
async fn a_refusal_is_sent_at_once_masked_and_allowed_requests_are_summed() {
    let (site, (client, events)) = (Site::echo(), recorded(lists()));
    refusal(client.get(site.url("ana:tigre@inner.test", "/?cpf=52998224725#x"))).await;
    let event = events.recv().unwrap();
    assert_eq!(event.url.unwrap(), site.url("inner.test", "/?cpf=[CPF]"));
    assert_eq!((event.decision, event.ip), (Decision::Refused.into(), Some(SHUT)));
    assert_eq!([event.tool.unwrap(), event.reason.unwrap().to_string()], ["fetch", "not_public"]);

    for page in 0..200 {
        text(client.get(site.url("site.test", &format!("/page/{page}")))).await;
    }
    drop(client);
    let sums: Vec<_> = events.iter().collect();
    assert!(sums.len() < 10 && sums.iter().all(|sum| sum.ip == Some(OPEN)), "{sums:?}");
    assert_eq!(sums.iter().map(|sum| sum.count).sum::<u64>(), 200);
}

#[tokio::test]
async fn a_flood_is_counted_in_few_events_and_host_names_are_masked() {
    let (client, events) = recorded(lists().deny(["evil.test"]));
    let key = format!("AKIA{}", "Q7RT2MZX5WLP3NVB");
    for n in 0..3000 {
        refusal(client.get(format!("http://{key}.52998224725.n{n}.evil.test:2000/"))).await;
    }
    drop(client);
    let sums: Vec<_> = events.iter().collect();
    assert!(sums.len() < 600, "{}", sums.len());
    assert_eq!(sums.iter().map(|sum| sum.count).sum::<u64>(), 3000);
    let shown = format!("{:?}", sums[0]).to_uppercase();
    assert!(shown.contains("N0.EVIL.TEST"), "{shown}");
    assert!(!shown.contains(&key) && !shown.contains("52998224725"), "{shown}");
}

#[tokio::test]
async fn a_request_that_its_caller_abandons_is_recorded() {
    let (silent, (client, events)) = (Site::start(|_| Vec::new()), recorded(lists()));
    let request = client.get(silent.url("site.test", "/")).send();
    tokio::time::timeout(Duration::from_millis(50), request).await.unwrap_err();
    client.flush().unwrap();
    assert_eq!(events.try_recv().unwrap().decision, Decision::Allowed);
}

#[tokio::test]
async fn report_only_needs_a_recorder_and_tells_it_what_would_be_refused() {
    let (site, preview) = (Site::echo(), lists().deny([OPEN]).report_only());
    assert_eq!(builder(preview.clone()).build().unwrap_err().kind(), ErrorKind::Setup);
    let (client, events) = recorded(preview);
    text(client.get(site.url("site.test", "/"))).await;
    let event = events.recv().unwrap();
    assert_eq!(
        (event.decision, event.reason.as_ref().map(|it| it.as_str())),
        (Decision::Reported.into(), Some("denied"))
    );
}
