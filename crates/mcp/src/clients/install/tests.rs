use std::fs;

use fastrand::Rng;

use super::*;

const WORDS: [&str; 8] = ["-y", "hr@1.2.3", "ação 🙂", r"C:\a b\c", "a\"b", "#x", "[y]", "--"];

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

/// A config of three servers in a random format and layout. Its first comment holds `MARK`.
fn config(random: &mut Rng) -> Vec<u8> {
    let format = random.usize(..4);
    let mut text = String::from(
        [
            "// MARK é\n{\"mcpServers\": {\n",
            "# MARK é\n[mcp_servers]\n",
            "# MARK é\nextensions:\n",
            "# MARK é\nmcpServers:\n",
        ][format],
    );
    for number in 0..3 {
        let quote = document::splice::quote;
        let words: Vec<_> = (0..random.usize(..3)).map(|_| quote(pick(random, &WORDS))).collect();
        let arguments = match random.usize(..3) {
            0 if format >= 2 && !words.is_empty() => {
                words.iter().map(|word| format!("\n    - {word} # word")).collect()
            }
            1 if format < 2 && !words.is_empty() => format!("[\n\t{},\n]", words.join(",\n\t")),
            _ => format!("[{}]", words.join(", ")),
        };
        let sign = if format == 1 { " = " } else { ": " };
        let mut pairs = match random.usize(..4) {
            0 => vec![
                ("type", quote("sse")),
                ("url", quote("https://hr.example/mcp")),
                ("headers", format!("{{ \"Authorization\"{sign}\"Bearer ${{T}}\" }}")),
            ],
            1 => vec![("command", quote(pick(random, &["./hr", "uvx hr --x"])))],
            _ if format >= 2 => {
                vec![("command", pick(random, &["npx", "'npx'"]).into()), ("args", arguments)]
            }
            _ => vec![("command", quote("npx")), ("args", arguments)],
        };
        pairs.push(("timeout", "30".into()));
        random.shuffle(&mut pairs);
        let joined = |before: &str, after: &str, between: &str| {
            let pairs =
                pairs.iter().map(|(key, value)| format!("{before}{key}{after}{sign}{value}"));
            pairs.collect::<Vec<_>>().join(between)
        };
        text += &match (format, random.bool()) {
            (0, true) => format!("\"s{number}\": {{{}}},\n", joined("\"", "\"", ",")),
            (0, false) => {
                format!("\"s{number}\": {{\n{}\n}},\n", joined("  \"", "\"", ", // note\n"))
            }
            (1, _) if number == 0 => format!("s{number} = {{ {} }}\n", joined("", "", ", ")),
            (1, _) if number == 1 => joined("s1.", "", "\n") + "\n",
            (1, _) => format!("[mcp_servers.s{number}]\n{}\n", joined("", "", " # note\n")),
            (2, _) => format!("  s{number}:\n{}\n", joined("    ", "", " # note\n")),
            _ => format!("  - {}\n    name: s{number}\n", joined("", "", "\n    ")),
        };
    }
    text += if format == 0 { "}}" } else { "" };
    let text = text.replace('\n', pick(random, &["\n", "\r\n"]));
    let marks: [&[u8]; 4] = [b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"];
    storage::encode_like(marks[random.usize(..4)], &text)
}

fn edited(bytes: &[u8]) -> Vec<u8> {
    let text = document(bytes, Path::new("config")).unwrap().text;
    storage::encode_like(bytes, &text.replace("MARK", "edited since"))
}

#[test]
fn any_layout_is_wrapped_and_comes_back_with_its_edits() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("config");
    let places = Places { system: folder.path().into(), ..Places::default() };
    let installer = Installer {
        program: folder.path().join("sigilo").display().to_string(),
        agent: None,
        without_oauth: Vec::new(),
        is_dry_run: false,
        redactor: Redactor::default(),
        backups: folder.path().join("backups"),
    };
    let (sources, read) = (|| vec![Source::named(&path)], || fs::read(&path).unwrap());
    let shown = |bytes: &[u8]| document(bytes, &path).unwrap().text;
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let mut original = config(&mut random);
        fs::write(&path, &original).unwrap();
        let report = installer.install(&places, sources()).remove(0);
        let wrapped = Config::read(Source::named(&path)).servers;
        assert_eq!(wrapped.len(), 3, "{report:?}\n{}", shown(&original));
        for ((before, _), after) in report.servers.iter().zip(&wrapped) {
            assert_eq!(
                after.guard_name().as_ref(),
                Some(&before.name),
                "{report:?}\n{}",
                shown(&original)
            );
            assert!(before.transport.kind() == "remote" || after.upstream() == before.transport);
        }
        let once = read();
        installer.install(&places, sources());
        assert_eq!(read(), once);
        if seed % 4 != 0 {
            fs::write(&path, edited(&once)).unwrap();
            original = edited(&original);
        }
        let report = installer.uninstall(sources()).remove(0);
        assert!(
            report.servers.iter().all(|it| it.1 == Outcome::Unwrapped),
            "{report:?}\n{}",
            shown(&once)
        );
        assert_eq!(shown(&read()), shown(&original));
        assert_eq!(read(), original);
    }
}

#[test]
fn a_damaged_config_is_never_clean_and_empty() {
    for seed in 0..2000 {
        let mut random = Rng::with_seed(seed);
        let mut text = document(&config(&mut random), Path::new("config")).unwrap().text;
        let at = text.floor_char_boundary(random.usize(..text.len()));
        text.insert_str(
            at,
            pick(&mut random, &["\"", "'", "{", "]", "&a ", "*a", "\n", ": ", "\\", "é"]),
        );
        let config = Config::parse(Source::named("config"), text.as_bytes());
        assert!(!config.servers.is_empty() || !config.problems.is_empty(), "{text}");
    }
}
