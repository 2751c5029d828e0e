//! The report as poppler and veraPDF read it, and the notice. veraPDF's samples stay in `target/tmp/reports`.

mod notice;
mod report;
mod samples;

use std::path::Path;
use std::process::Command;

use samples::Sample;
use sigilo_lgpd::Language;

const LANGUAGES: [Language; 2] = [Language::Portuguese, Language::English];

/// What a poppler tool prints for the sample's report. `last` are the arguments after the file.
fn poppler(
    tool: &str,
    options: &[&str],
    last: &[&str],
    sample: &Sample,
    language: Language,
) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, sigilo_report::pdf(&sample.dossier(), language).unwrap()).unwrap();
    let output = Command::new(tool).args(options).arg(file.path()).args(last).output();
    let output = output.expect("poppler is missing: run scripts/setup.sh test");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Each page's text, in reading order and on one line.
fn pages(sample: &Sample, language: Language) -> Vec<String> {
    let text = poppler("pdftotext", &["-raw", "-enc", "UTF-8"], &["-"], sample, language);
    text.split_terminator('\u{c}')
        .map(|page| page.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect()
}

#[track_caller]
fn assert_in_order(mut text: &str, phrases: &[&str]) {
    for phrase in phrases {
        text = text.split_once(phrase).unwrap_or_else(|| panic!("no {phrase:?} in: {text}")).1;
    }
}

#[test]
#[ignore = "needs veraPDF: run make test-slow"]
fn verapdf_accepts_every_sample_and_rejects_a_spoiled_one() {
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (folder, tool) = (
        scratch.join("reports"),
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/verapdf"),
    );
    std::fs::create_dir_all(&folder).unwrap();
    let mut files = Vec::new();
    let mut keep = |name: String, bytes: &[u8]| {
        std::fs::write(folder.join(&name), bytes).unwrap();
        files.push(name);
    };
    for (name, sample) in samples::all() {
        for language in LANGUAGES {
            keep(
                format!("{name}-{}.pdf", language.tag()),
                &sigilo_report::pdf(&sample.dossier(), language).unwrap(),
            );
        }
    }
    let mut spoiled = sigilo_report::pdf(&samples::full().dossier(), Language::English).unwrap();
    let entry = spoiled.windows(9).position(|bytes| bytes == b"/MarkInfo").unwrap();
    spoiled[entry + 1] = b'X';
    keep("spoiled.pdf".into(), &spoiled);

    let mut verapdf = Command::new(tool.join("bin/verapdf"));
    verapdf.env("JAVA_HOME", tool.join("lib/jvm")).current_dir(&folder);
    let output =
        verapdf.args(["--flavour", "2a", "--format", "text"]).args(&files).output().unwrap();
    let verdicts = String::from_utf8_lossy(&output.stdout);
    for file in files {
        let verdict = if file == "spoiled.pdf" { "FAIL" } else { "PASS" };
        assert!(
            verdicts.lines().any(|line| line.starts_with(verdict) && line.contains(&file)),
            "{file}: {output:?}"
        );
    }
}
