//! The shapes of file that users mask.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::dependencies;
use crate::logs::Logs;

/// Each has about `length` bytes, and a name.
pub fn all(length: usize) -> Vec<(&'static str, String)> {
    let mut maker = Maker {
        logs: Logs::with_wide_vocabulary(),
        random: Rng::with_seed(7),
        names: [sigilo_patterns::GIVEN_NAMES, sigilo_patterns::SURNAMES]
            .map(|list| list.lines().collect()),
    };
    let mut repeated = |record: fn(&mut Maker) -> String| {
        let mut text = String::new();
        while text.len() < length {
            text += &record(&mut maker);
        }
        text
    };
    let real = |extension| {
        let text = dependencies::texts(|_| true, "", extension).concat();
        text[..text.floor_char_boundary(length)].to_owned()
    };
    vec![
        ("ordinary log", repeated(|maker| maker.logs.text(1, 0.02))),
        ("dense log", repeated(|maker| maker.logs.text(1, 1.0))),
        ("Docker records", repeated(Maker::docker_record)),
        ("stack traces", repeated(Maker::stack_trace)),
        ("CSV", format!("{}\n{}", KEYS.join(","), repeated(Maker::row))),
        ("indented JSON", repeated(Maker::object)),
        ("XML", repeated(Maker::element)),
        ("real Markdown", real("md")),
        ("real source code", real("rs")),
    ]
}

const KEYS: [&str; 6] = ["id", "nome", "cpf", "email", "setor", "admitido_em"];

struct Maker {
    logs: Logs,
    random: Rng,
    /// Given names and surnames.
    names: [Vec<&'static str>; 2],
}

impl Maker {
    fn docker_record(&mut self) -> String {
        let (line, time) =
            (json!(self.logs.text(1, 0.02)), self.logs.fill("2027-03-12T10:1#:3#.#########Z"));
        format!("{{\"log\":{line},\"stream\":\"stdout\",\"time\":\"{time}\"}}\n")
    }

    fn stack_trace(&mut self) -> String {
        let (message, cpf) = (self.logs.message(), self.logs.valid("###.###.###-##"));
        let mut trace = format!("java.io.IOException: {message} {cpf}\n");
        for _ in 0..24 {
            let [package, first, second, method] = [(); 4].map(|()| self.logs.word());
            let (class, line) =
                (capitalised(first) + &capitalised(second), self.random.u16(1..999));
            trace += &format!("\tat org.example.{package}.{class}.{method}({class}.java:{line})\n");
        }
        trace
    }

    fn row(&mut self) -> String {
        self.person().join(",") + "\n"
    }

    fn object(&mut self) -> String {
        let members = KEYS.into_iter().zip(self.person());
        format!("{:#}\n", members.collect::<Value>())
    }

    fn element(&mut self) -> String {
        let members = KEYS.into_iter().zip(self.person());
        let members: String =
            members.map(|(key, value)| format!("<{key}>{value}</{key}>")).collect();
        format!("<funcionario>{members}</funcionario>\n")
    }

    fn person(&mut self) -> [String; KEYS.len()] {
        let [given, surname] =
            self.names.each_ref().map(|list| list[self.random.usize(..list.len())]);
        [
            self.logs.fill("1#####"),
            format!("{} {}", capitalised(given), capitalised(surname)),
            self.logs.valid("###.###.###-##"),
            format!("{given}.{surname}@correio.example.org"),
            self.logs.word().to_owned(),
            self.logs.fill("201#-11-1#"),
        ]
    }
}

fn capitalised(word: &str) -> String {
    word[..1].to_uppercase() + &word[1..]
}
