//! The monitor's counters, in Prometheus's text format.

use std::fmt::Write as _;
use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use sigilo_egress::{Event, Severity, Summary};

use crate::Error;

/// A client gets this long for its request, so that it cannot keep the next one waiting.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);
const LONGEST_REQUEST: usize = 16 << 10;

pub struct Metrics {
    page: Arc<Mutex<String>>,
    alerts: [(Severity, u64); 3],
}

impl Metrics {
    pub fn serve(address: SocketAddr) -> Result<Self, Error> {
        let listener =
            TcpListener::bind(address).map_err(|error| Error::Metrics(address, error))?;
        let alerts =
            [Severity::Low, Severity::Medium, Severity::High].map(|severity| (severity, 0));
        let metrics = Self { page: Arc::default(), alerts };
        metrics.publish(&Summary::default(), Duration::ZERO);
        let page = metrics.page.clone();
        // A scraper that goes away is its own problem.
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let _ = answer(client, &page);
            }
        });
        Ok(metrics)
    }

    pub fn count(&mut self, event: &Event) {
        if let Event::Novel(novel) = event {
            for (severity, count) in &mut self.alerts {
                *count += u64::from(*severity == novel.severity);
            }
        }
    }

    pub fn publish(&self, summary: &Summary, now: Duration) {
        *self.page.lock().unwrap_or_else(PoisonError::into_inner) = self.render(summary, now);
    }

    fn render(&self, summary: &Summary, now: Duration) -> String {
        let mut page = String::new();
        let mut family = |name: &str, kind: &str, help: &str, samples: &[(String, u64)]| {
            _ = writeln!(page, "# HELP sigilo_{name} {help}\n# TYPE sigilo_{name} {kind}");
            for (labels, value) in samples {
                _ = writeln!(page, "sigilo_{name}{labels} {value}");
            }
        };
        let counters = [
            ("packets", "Packets read.", summary.packets),
            ("connections", "Connections seen.", summary.connections),
            ("lookups", "Name lookups seen.", summary.lookups),
            ("novel", "Endpoints reached outside the baseline.", summary.novel),
            ("learned", "Endpoints that joined the baseline by learning.", summary.learned),
            ("unattributed", "Flows whose process was not found.", summary.unattributed),
            ("evicted", "Flows given up to stay within the memory bounds.", summary.evicted),
            ("dropped", "Packets that the kernel discarded unread.", summary.dropped),
        ];
        for (name, help, value) in counters {
            family(&format!("{name}_total"), "counter", help, &[(String::new(), value)]);
        }
        let alerts = self
            .alerts
            .map(|(severity, count)| (format!("{{severity=\"{}\"}}", severity.as_str()), count));
        family("alerts_total", "counter", "Alerts raised.", &alerts);
        let help = "The time up to which traffic has been read.";
        family("read_until_timestamp_seconds", "gauge", help, &[(String::new(), now.as_secs())]);
        page
    }
}

fn answer(mut client: TcpStream, page: &Mutex<String>) -> io::Result<()> {
    let deadline = Instant::now() + REQUEST_TIMEOUT;
    let mut request = [0; LONGEST_REQUEST];
    let mut filled = 0;
    while !request[..filled].ends_with(b"\r\n\r\n") {
        // A timeout of zero is an error, which is what a late client should get.
        client.set_read_timeout(Some(deadline.saturating_duration_since(Instant::now())))?;
        match client.read(&mut request[filled..])? {
            0 => return Ok(()),
            length => filled += length,
        }
    }
    let (status, body) = match request.strip_prefix(b"GET /metrics").map(|rest| rest[0]) {
        Some(b' ' | b'?') => {
            ("200 OK", page.lock().unwrap_or_else(PoisonError::into_inner).clone())
        }
        _ => ("404 Not Found", "The metrics are at /metrics.\n".into()),
    };
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4\r\n\
         Content-Length: {}\r\nConnection: close\r\n\r\n{body}",
        body.len()
    );
    client.write_all(response.as_bytes())
}
