use rawzip::{CompressionMethod, DataDescriptorOutput, ZipArchiveWriter};

use crate::{Capped, LITTLE, MUCH};

fn with_an_incident() -> Capped {
    let capped = Capped::at(LITTLE);
    capped.run("incident open --logs in --aware 2026-04-01", "cpf 529.982.247-25\n", 0);
    capped
}

/// A ZIP of files that each claim to unpack to `bytes`.
fn claiming(files: usize, bytes: u64) -> Vec<u8> {
    let mut zip = ZipArchiveWriter::new(Vec::new());
    for name in (0..files).map(|number| number.to_string()) {
        let file = zip.new_file(name.as_str()).compression_method(CompressionMethod::DEFLATE);
        file.start().unwrap().0.finish(DataDescriptorOutput::new(0, bytes)).unwrap();
    }
    zip.finish().unwrap()
}

#[test]
fn a_bundle_past_a_limit_is_refused_unread() {
    let capped = Capped::at(LITTLE);
    capped.refuses("verify in", claiming(10_001, 0), "over 10,000 files");
    capped.refuses("verify in", claiming(1, 17_000_000_000), "16 GB");
    capped.refuses("verify in", claiming(1, 200_000_000), "100 times its size");
    capped.refuses("verify huge", "", "not a ZIP");
    capped.refuses("verify in --key huge", "", "one Ed25519 public key");
}

#[test]
fn a_file_of_checkpoints_past_the_limit_is_refused() {
    Capped::at(MUCH).refuses("verify --checkpoint huge", "", "larger than 128 MiB");
}

#[test]
fn a_subject_is_not_read_without_end() {
    with_an_incident().refuses("events --subject - <huge", "", "CPF");
}

#[test]
fn a_row_of_a_roster_past_the_limit_is_refused() {
    with_an_incident().refuses("incident subjects last --lang en --match huge", "", "over 1 MB");
}

#[test]
fn answers_past_a_limit_are_refused() {
    let (capped, edit) = (with_an_incident(), "incident edit last --lang en --answers");
    capped.refuses(&format!("{edit} huge"), "", "4 MB");
    capped.refuses(
        &format!("{edit} in"),
        format!("[description]\n{}", "a".repeat(10_001)),
        "10,000",
    );
}
