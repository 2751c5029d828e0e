//! Compression, encodings and containers, which both commands read alike.

use std::io::Write;

use super::*;

#[test]
fn packing_hides_nothing_from_either_command() {
    let (start, end) = LEAK.split_at(36);
    for packed in [
        [gzip(start), gzip(end)].concat(),
        [b"\x50\x2A\x4D\x18\0\0\0\0".to_vec(), zstd(start), zstd(end)].concat(),
        gzip(gzip(LEAK)),
        utf16(LEAK, u16::to_le_bytes),
        gzip(utf16(LEAK, u16::to_be_bytes)),
    ] {
        let folder = Folder::with([("log", packed)]);
        assert_eq!(folder.scan(1, "log").1["subjects"], 1);
        assert_eq!(text(&folder.run(0, "redact log").stdout), MASKED);
        let piped = |command| {
            folder
                .sigilo(command)
                .stdin(fs::File::open(folder.path("log")).unwrap())
                .output()
                .unwrap()
        };
        assert_eq!(text(&piped("redact").stdout), MASKED);
        assert_eq!(piped("scan -").status.code(), Some(1));
    }
}

#[test]
fn a_cut_archive_gives_what_it_has_and_then_fails() {
    let whole = gzip(LEAK);
    let folder = Folder::with([("cut.gz", &whole[..whole.len() - 5])]);
    assert_eq!(
        text(&folder.fails("redact cut.gz", "cut.gz: its compressed data is cut").stdout),
        MASKED
    );
    let (findings, summary) = folder.scan(2, "cut.gz");
    assert_eq!((findings.len(), &summary["unreadable"]), (1, &1.into()));
}

#[test]
fn containers_are_named_with_a_remedy_and_not_passed_on() {
    let tar = [&[b'a'; 257][..], b"ustar\x0000", LEAK.as_bytes()].concat();
    for (content, remedy) in [
        (b"PK\x03\x04\x14\0".to_vec(), "save it as CSV"),
        (b"\xFD7zXZ\0\0".to_vec(), "xz -dc"),
        (b"BZh91AY&SY\n".to_vec(), "bzip2 -dc"),
        (b"LPKSHHRH\0\0".to_vec(), "journalctl"),
        (b"SQLite format 3\0".to_vec(), "export its tables"),
        (gzip(tar), "tar archive"),
        (utf16(LEAK, u16::to_le_bytes)[2..].to_vec(), "iconv"),
        (utf16(LEAK, u16::to_be_bytes)[2..].to_vec(), "iconv"),
    ] {
        let folder = Folder::with([("export", content)]);
        assert!(!text(&folder.fails("scan export", remedy).stdout).contains("Nothing found"));
        assert_eq!(folder.fails("redact export", "cannot read export").stdout, b"");
    }
}

#[test]
fn a_file_of_two_encodings_is_never_clean() {
    let (narrow, line) = ("started in 12 ms\n".repeat(20), "refused 529.982.247-25\r\n");
    let folder = Folder::with([
        ("a", [narrow.as_bytes(), &utf16(line, u16::to_le_bytes)[2..]].concat()),
        ("b", [&utf16(&narrow, u16::to_le_bytes), line.as_bytes()].concat()),
    ]);
    for name in ["a", "b"] {
        folder.fails(&format!("scan {name}"), "mixes UTF-16");
        assert_eq!(text(&folder.fails(&format!("redact {name}"), "mixes UTF-16").stdout), narrow);
    }
}

#[test]
fn images_and_history_are_skipped_in_a_folder_but_no_log_is() {
    let image = [&b"\x89PNG\r\n\x1A\n"[..], &[1; 99]].concat();
    let folder = Folder::with([
        ("repository/.git/HEAD", &b"ref: main\n"[..]),
        ("repository/.git/index", &[1; 99]),
        ("repository/logo.PNG", &image),
        ("repository/notes", b"started\n"),
        ("misnamed/.git/app.log", LEAK.as_bytes()),
        ("misnamed/app.png", LEAK.as_bytes()),
        ("misnamed/logo.log", &image),
    ]);
    let counts = |code, path| columns(&[folder.scan(code, path).1], &["skipped", "findings"]);
    assert_eq!([counts(0, "repository"), counts(2, "misnamed")], [["2 0"], ["0 2"]]);
    folder.fails("scan repository/logo.PNG repository/.git", "it is binary");
}

#[test]
fn stray_bytes_and_latin_1_pass_through_redact() {
    for start in [&b"\xFF\xFE bad "[..], b"\0\0\0\0\x80\x1F\x8B ", b"\xEF\xBB\xBF", b"n\xE3o "] {
        let folder =
            Folder::with([("log", [start, b"nome=\"Jo\xE3o Concei\xE7\xE3o\"\n"].concat())]);
        assert_eq!(folder.run(0, "redact log").stdout, [start, b"nome=\"[NAME]\"\n"].concat());
        assert_eq!(folder.scan(1, "log").0.len(), 1);
    }
}

#[test]
fn an_unknown_binary_passes_redact_but_is_not_called_clean() {
    let noise: Vec<u8> = (0..4000).map(|index| [1, 0x90, 0, 0x14, 0xFE][index % 5]).collect();
    let folder = Folder::with([("blob", &noise)]);
    assert_eq!(folder.run(0, "redact blob").stdout, noise);
    folder.fails("scan blob", "it is binary");
}

#[test]
fn each_line_comes_out_while_the_input_stays_open() {
    let docker = "{\"log\":\"cpf 529.982.247-25\\n\",\"stream\":\"stdout\"}\n";
    let cases = ["\n", "a\n", "ab\n"].map(|line| (line.as_bytes().to_vec(), line.to_owned()));
    for (line, expected) in cases.into_iter().chain([
        (utf16("\n", u16::to_le_bytes), "\n".into()),
        (utf16(LEAK, u16::to_le_bytes), MASKED.into()),
        (gzip(LEAK), MASKED.into()),
        (docker.into(), docker.replace("529.982.247-25", "[CPF]")),
    ]) {
        let folder = Folder::with::<&str>([]);
        let mut child =
            folder.sigilo("redact").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        input.write_all(&line).unwrap();
        let (sender, receiver) = std::sync::mpsc::channel();
        let length = expected.len() as u64;
        std::thread::spawn(move || sender.send(drain(output.take(length))));
        // The limit only turns a hang into a failure.
        let came = receiver.recv_timeout(std::time::Duration::from_secs(60));
        drop(input);
        assert!(child.wait().unwrap().success());
        assert_eq!(came.as_deref(), Ok(expected.as_bytes()));
    }
}
