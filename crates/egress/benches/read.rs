//! Packets per second from a capture file to verdicts: `cargo bench -p sigilo-egress`.

use std::error::Error;
use std::path::Path;
use std::time::{Duration, Instant};

use sigilo_egress::capture::{Progress, Recording, Source};
use sigilo_egress::synthetic::{ACK, Side, Traffic, client_hello};
use sigilo_egress::{Baseline, Mode, Monitor, Vantage};

const HOSTS: u32 = 500;

fn main() -> Result<(), Box<dyn Error>> {
    let directory = tempfile::tempdir()?;
    let path = directory.path().join("bench.pcap");
    for (label, connections, replies) in [("downloads", 17_000, 10), ("short requests", 45_000, 1)]
    {
        let traffic = invent(connections, replies);
        std::fs::write(&path, traffic.to_pcap())?;
        let mut best = Duration::MAX;
        for _ in 0..7 {
            best = best.min(read(&path)?);
        }
        let packets = traffic.packets.len();
        let rate = packets as f64 / best.as_secs_f64() / 1e6;
        println!("{label:<15} {connections} connections, {packets} packets: {rate:.2} M packets/s");
    }
    Ok(())
}

/// Every connection has its own lookup, address and two-segment hello.
fn invent(connections: u32, replies: usize) -> Traffic {
    let mut traffic = Traffic::default();
    for index in 0..connections {
        let name = format!("api.vendor-{}.example", index % HOSTS);
        let address = format!("198.18.{}.{}", index / 250, index % 250);
        traffic.look_up(&name, &[(&name, &address)]);
        let mut session = traffic.connect(&address, 443);
        traffic.send(&mut session, Side::Client, &client_hello(&name));
        for _ in 0..replies {
            traffic.send(&mut session, Side::Server, &[0x17; 1100]);
            traffic.segment(&mut session, Side::Client, ACK, &[]);
        }
        traffic.close(&mut session);
    }
    traffic
}

fn read(path: &Path) -> Result<Duration, Box<dyn Error>> {
    let started = Instant::now();
    let (baseline, vantage) = (Baseline::default(), Vantage::default());
    let mut monitor = Monitor::new(baseline, Mode::Watch, vantage, |name| name.into());
    let mut recording = Recording::open(path)?;
    while recording.read(&mut |frame| monitor.observe(frame))? != Progress::Ended {
        monitor.events().for_each(drop);
    }
    monitor.finish();
    assert_eq!(monitor.summary().novel, u64::from(HOSTS));
    Ok(started.elapsed())
}
