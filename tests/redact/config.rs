use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::{Scratch, feed};

const CONFIG: &str = r#"[redact]
enable = ["ip-address"]
disable = ["cnpj"]
allow = ["Suporte@example.com", "11144477735"]

[[rule]]
id = "badge"
label = "BADGE"
category = "identification"
keys = ["*crachá"]
pattern = '\bBDG-\d{6}\b'
examples = ["holder «BDG-204817»"]
near_misses = ["BDG-20"]
"#;

#[test]
fn rules_are_added_switched_and_excepted() {
    let scratch = Scratch::new();
    let line = "BDG-204817 numeroCracha=7 203.0.113.7 11.222.333/0001-81 suporte@example.com 111.444.777-35 529.982.247-25\n";
    let masked = "[BADGE] numeroCracha=[BADGE] [IP] 11.222.333/0001-81 suporte@example.com 111.444.777-35 [CPF]\n";
    for saved in [CONFIG.to_owned(), format!("\u{feff}{}", CONFIG.replace('\n', "\r\n"))] {
        scratch.write("home/sigilo.toml", saved);
        assert_eq!(scratch.expect(0, &["redact"], line).0, masked);
    }
    let (list, _) = scratch.expect(0, &["rules", "list"], "");
    let state = |id: &str| {
        list.lines()
            .find(|row| row.starts_with(&format!("{id} ")))
            .unwrap()
            .split_whitespace()
            .nth(1)
    };
    assert_eq!(
        [state("badge"), state("cnpj"), state("ip-address")],
        [Some("on"), Some("off"), Some("on")]
    );
    scratch.expect(0, &["rules", "test"], "");
}

#[test]
fn the_working_directory_is_never_read_and_the_flag_beats_the_variable() {
    let scratch = Scratch::new();
    scratch.write("sigilo.toml", "[redact]\ndisable = [\"cpf\"]\n");
    scratch.write("empty.toml", "");
    let run = |arguments: &[&str], variable: &str| {
        let mut command = scratch.command(arguments);
        command.env("SIGILO_CONFIG", variable);
        feed(command, b"529.982.247-25").stdout
    };
    assert_eq!(run(&["redact"], ""), b"[CPF]");
    assert_eq!(run(&["redact"], "sigilo.toml"), b"529.982.247-25");
    assert_eq!(run(&["redact", "--config", "empty.toml"], "sigilo.toml"), b"[CPF]");
}

#[test]
fn a_bad_configuration_stops_start_up_and_names_the_line() {
    let scratch = Scratch::new();
    for (from, to, complaint) in [
        ("disable", "disabled", "line 3: unknown field `disabled`"),
        ("\"cnpj\"", "\"cnjp\"", "line 3: there is no rule `cnjp`"),
        ("identification", "personal", "line 9: unknown variant `personal`"),
        (r"\d{6}", r"(\d", "line 6: rule `badge`: bad `pattern`"),
        (r"\bBDG-\d{6}\b", r"\d*", "line 6: rule `badge`: bad `pattern`: it matches empty text"),
        ("\"badge\"", "\"cpf\"", "line 6: rule `cpf`: another rule has this id"),
        ("\"BADGE\"", "\"a b\"", "line 6: rule `badge`: `label`"),
    ] {
        scratch.write("home/sigilo.toml", CONFIG.replace(from, to));
        let (stdout, stderr) = scratch.expect(2, &["redact"], "text\n");
        assert!(stdout.is_empty() && stderr.contains(complaint), "{stderr}");
    }
    assert!(
        scratch
            .expect(2, &["redact", "--config", "absent.toml"], "")
            .1
            .contains("cannot read absent.toml")
    );
}

#[test]
fn a_rule_that_contradicts_its_examples_fails_the_test() {
    let scratch = Scratch::new();
    scratch.write("home/sigilo.toml", CONFIG.replace("{6}", "{2}"));
    let (stdout, _) = scratch.expect(1, &["rules", "test"], "");
    assert!(
        stdout.contains("badge: holder «BDG-204817»")
            && stdout.contains("badge: BDG-20\n")
            && stdout.ends_with("2 failures\n"),
        "{stdout}"
    );
}

#[test]
fn every_spelling_gives_one_token_under_one_key() {
    let (scratch, other) = (Scratch::new(), Scratch::new());
    let spellings = "012.345.678-90\n01234567890\ncpf=1234567890\n012%2E345%2E678%2D90\n{\"tipo\":\"CPF\",\"numero\":1234567890.0}\nsenha=012.345.678-90\n";
    let (masked, _) = scratch.expect(0, &["redact", "--tokens"], spellings);
    let mask = masked.lines().next().unwrap();
    assert!(
        mask.len() == "[CPF:3f9a1c0b2e7d4a65]".len()
            && masked.matches(mask).count() == 5
            && masked.ends_with("senha=[SECRET]\n"),
        "{masked}"
    );
    assert_eq!(scratch.expect(0, &["redact", "--tokens"], &masked).0, masked);

    let mode = |name: &str| fs::metadata(scratch.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("home"), mode("home/token.key")), (0o700, 0o600));
    assert!(!other.expect(0, &["redact", "--tokens"], spellings).0.contains(mask));
    let mut sharing = other.command(&["redact", "--tokens"]);
    sharing.env("SIGILO_KEY_FILE", scratch.path("home/token.key"));
    assert_eq!(feed(sharing, spellings.as_bytes()).stdout, masked.as_bytes());
}

#[test]
fn the_manual_lists_every_rule() {
    let manual = include_str!("../../docs/rules.md");
    let redactor = sigilo_redact::Redactor::default();
    let missing: Vec<_> = redactor
        .rules()
        .iter()
        .map(|rule| rule.id())
        .filter(|id| !manual.contains(&format!("`{id}`")))
        .collect();
    assert!(missing.is_empty(), "{missing:?}");
}
