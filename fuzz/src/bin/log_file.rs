//! Log files in the envelopes that `scan` and `redact` open: Docker, CRI, the journal and CSV.

#![no_main]

use std::sync::LazyLock;

use sigilo_fuzz::{assert_same, sow};
use sigilo_redact::Redactor;
use sigilo_scan::{Masker, ReadError, Scanner};

static REDACTOR: LazyLock<Redactor> = LazyLock::new(Redactor::default);
static SCANNER: LazyLock<Scanner> = LazyLock::new(|| Scanner::new(REDACTOR.clone()).unwrap());

const SEEDS: [&str; 6] = [
    "{\"log\":\"a 529.982.\",\"stream\":\"stdout\"}\n{\"log\":\"247-25\\n\",\"stream\":\"stdout\",\"time\":\"2027-01-02T10:00:00Z\"}\n",
    "2027-01-02T10:00:00Z stdout P a 529.982.\n2027-01-02T10:00:00Z stdout F 247-25\n",
    "{\"MESSAGE\":[99,112,102,10,255],\"_PID\":\"1\"}\n{\"MESSAGE\":\"senha=é1234\",\"_LINE_BREAK\":\"line-max\"}\n",
    "Date,Content\n2027-01-02T10:00:00Z,\"{\"\"cpf\"\":\n 52998224725}\"\n",
    "[{\"ts\":1798894800,\"m\":\"a \\\"b\\\"\",\"ssn\":\"123-45-1029\"}]\n",
    "Jan  2 10:00:00 app[7]: ana@example.com\r\n[02/Jan/2027:10:00:00 -0300] cpf=52998224725\n",
];

libfuzzer_sys::fuzz_target!(init: sow(SEEDS), |file: &[u8]| {
    let mut lines = Vec::new();
    let report = SCANNER.read(file, |finding| lines.push(finding.line));
    assert_eq!(report.counts.findings, lines.len() as u64, "findings are miscounted");
    assert!(lines.is_sorted(), "findings are out of order");

    // Other files may be compressed or UTF-16, and so come out as other bytes.
    let is_plain = str::from_utf8(file).is_ok_and(|text| !text.contains(['\0', '\u{feff}']));
    let (Ok(masked), true) = (mask(file), is_plain) else { return };
    let feeds = |bytes| memchr::memchr_iter(b'\n', bytes).count() as u64;
    assert_eq!(feeds(&masked), feeds(file), "lines were lost or gained");
    assert!(lines.iter().all(|line| (1..=feeds(file) + 1).contains(line)), "no such line");
    if lines.is_empty() && report.problem.is_none() {
        assert_same(file, &masked, "a file with no finding changed");
    }
});

fn mask(file: &[u8]) -> Result<Vec<u8>, ReadError> {
    let mut masker = Masker::open(&REDACTOR, file)?;
    while masker.advance()? {}
    Ok(masker.take(<[u8]>::to_vec))
}
