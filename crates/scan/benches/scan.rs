//! Megabytes of text per second, from the disk to the headcount: `cargo bench -p sigilo-scan`.

use std::error::Error;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use flate2::write::GzEncoder;
use sigilo_redact::Redactor;
use sigilo_scan::{Event, Inputs, Scanner};

const LINES: usize = 200_000;

fn main() -> Result<(), Box<dyn Error>> {
    let (sparse, dense) = (invent(1000), invent(1));
    let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(sparse.as_bytes())?;
    let wrap = |line| serde_json::json!({"log": line, "stream": "stdout"}).to_string() + "\n";
    let docker: String = sparse.split_inclusive('\n').map(wrap).collect();
    let lines: Vec<_> = sparse.split_inclusive('\n').collect();
    let cases: [(&str, usize, Vec<Vec<u8>>); 6] = [
        ("few findings", sparse.len(), vec![sparse.clone().into()]),
        ("a person a line", dense.len(), vec![dense.into()]),
        ("gzip", sparse.len(), vec![gzip.finish()?]),
        ("zstd", sparse.len(), vec![zstd::encode_all(sparse.as_bytes(), 0)?]),
        ("Docker", docker.len(), vec![docker.into()]),
        ("small files", sparse.len(), lines.chunks(20).map(|part| part.concat().into()).collect()),
    ];
    for (label, size, files) in cases {
        let folder = tempfile::tempdir()?;
        for (index, content) in files.iter().enumerate() {
            fs::write(folder.path().join(index.to_string()), content)?;
        }
        let mut best = Duration::MAX;
        for _ in 0..5 {
            best = best.min(scan(folder.path())?);
        }
        println!("scan, {label:<16} {:>5.0} MB/s", size as f64 / best.as_secs_f64() / 1e6);
    }
    Ok(())
}

/// One line in `period` names a person.
fn invent(period: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let line = |index: usize| {
        let (minute, second, request) = (index / 60 % 60, index % 60, random.u128(..));
        let message = match index % period {
            0 => format!("no account for user{index}@example.com"),
            _ => format!("request completed in {} ms", random.u16(..900)),
        };
        let time = format!("2027-01-02T10:{minute:02}:{second:02}Z");
        format!(
            r#"{{"timestamp":"{time}","level":"INFO","trace_id":"{request:032x}","message":"{message}"}}"#
        ) + "\n"
    };
    (0..LINES).map(line).collect()
}

fn scan(folder: &Path) -> Result<Duration, Box<dyn Error>> {
    let scanner = Scanner::new(Redactor::default())?;
    let (started, mut findings) = (Instant::now(), 0);
    scanner.run(Inputs::find(&[folder], &[]), false, |_, event| {
        let Event::Report(report) = event else { return Ok(()) };
        findings += report.counts.findings;
        report.problem.map_or(Ok(()), Err)
    })?;
    assert!(findings >= LINES as u64 / 1000);
    Ok(started.elapsed())
}
