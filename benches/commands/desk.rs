//! A folder with a home and every kind of input, all at one scale.

use std::fs::{self, File};
use std::io::Write;
use std::process::{Command, Stdio};

use flate2::write::GzEncoder;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use sigilo_core::Home;

use crate::common::Scratch;
use crate::ledger::History;
use crate::logs::Logs;
use crate::{samples, server, traffic};

const DAY: SignedDuration = SignedDuration::from_hours(24);

pub struct Desk {
    pub scratch: Scratch,
    /// Of the usual size. At 0 there is one of everything.
    pub percent: usize,
}

impl Desk {
    pub fn new(percent: usize) -> Self {
        let desk = Self { scratch: Scratch::new(), percent };
        let home = Home::at(desk.scratch.path("home"));
        let history = History::new(&home, desk.scaled(10_000));
        history.store(&home);
        let (scratch, events) = (&desk.scratch, history.log());
        scratch.write("garbled.log", events.replace("}\n", "\n"));
        scratch.write("events.log", events);
        scratch.write("home/baseline.txt", samples::baseline(desk.scaled(500)));
        scratch.write("mix.pcap", traffic::invent(desk.scaled(4000) as u32, 1).to_pcap());
        let url = |number| {
            format!(
                "https://93.184.{}.{}/v2/items?page={number}\n",
                number / 250 % 250,
                number % 250
            )
        };
        scratch.write("urls.txt", desk.lines(10_000, url));
        desk.write_logs();
        desk.write_people();
        desk.write_servers();
        desk
    }

    pub fn scaled(&self, usual: usize) -> usize {
        (usual * self.percent / 100).max(1)
    }

    /// `program` with its input from the file that `line` names after a `<`, and the words before that.
    pub fn command(&self, program: &str, line: &str) -> (Command, Vec<String>) {
        let yesterday = Offset::UTC.to_datetime(Timestamp::now() - DAY).date().to_string();
        let line = line.replace("YESTERDAY", &yesterday).replace("BUNDLE", &self.bundle());
        let (words, input) = line.split_once(" <").unwrap_or((&line, ""));
        let mut command = self.scratch.program(program, [""; 0]);
        command.env("HOME", self.scratch.path("")).stdout(Stdio::null());
        command.stdin(match input {
            "" => Stdio::null(),
            name => File::open(self.scratch.path(name)).unwrap().into(),
        });
        (command, words.split(' ').map(String::from).collect())
    }

    fn bundle(&self) -> String {
        let exported = fs::read_dir(self.scratch.path("out")).into_iter().flatten().flatten();
        let mut paths = exported.map(|file| file.path().display().to_string());
        paths.find(|path| path.ends_with(".zip")).unwrap_or_default()
    }

    fn lines(&self, usual: usize, line: impl FnMut(usize) -> String) -> String {
        (0..self.scaled(usual)).map(line).collect()
    }

    fn write_logs(&self) {
        let (scratch, repeats) = (&self.scratch, self.scaled(2));
        let text =
            Logs::new().text(self.scaled(5_000_000).min(5_000_000), 0.02) + &samples::people(1);
        let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::default());
        gzip.write_all(text.as_bytes()).unwrap();
        scratch.write("app.log", text.repeat(repeats));
        scratch.write("app.log.gz", gzip.finish().unwrap().repeat(repeats));
        scratch.write("app.log.zst", zstd::encode_all(text.as_bytes(), 0).unwrap().repeat(repeats));
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let record = |line: &&str| {
            format!(
                r#"{{"log":{},"stream":"stdout","time":"2027-01-02T10:00:00.123456789Z"}}"#,
                json!(line)
            ) + "\n"
        };
        scratch.write("docker.log", lines.iter().map(record).collect::<String>().repeat(repeats));
        for (number, part) in lines.chunks(20).cycle().take(self.scaled(1000)).enumerate() {
            scratch.write(&format!("many/{number}.log"), part.concat());
        }
    }

    fn write_people(&self) {
        let people = samples::people(self.scaled(30_000));
        self.scratch.write("export.json", format!("[{}]", people.trim_end().replace('\n', ",")));
        self.scratch.write("rewritten.log", &people);
        self.scratch.write("people.log", people);
        let row = |number| {
            let (cpf, address) = (samples::cpf(number), format!("cliente{number}@exemplo.com.br"));
            format!("{number};João Araújo;{cpf};{address};119{number:08};Rua das Acácias, 12\n")
        };
        let header = "Código;Nome;CPF;E-mail;Celular;Endereço\n".to_owned();
        self.scratch.write("list.csv", header + &self.lines(100_000, row));
    }

    fn write_servers(&self) {
        let scratch = &self.scratch;
        fs::copy(std::env::current_exe().unwrap(), scratch.path("server")).unwrap();
        scratch.write("tools.json", samples::tools(self.scaled(100)).to_string());
        let request = |id, method, params: Value| {
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string()
                + "\n"
        };
        let hello = request(1, "initialize", server::hello());
        scratch.write("listing", hello + &request(2, "tools/list", json!({})));
        let entry = |number| {
            let arguments = ["-y".into(), format!("@vendor/server-{number}")];
            (format!("server-{number}"), json!({"command": "npx", "args": arguments}))
        };
        let servers = Value::from_iter((0..self.scaled(50)).map(entry));
        scratch.write("mcp.json", format!("{:#}", json!({"mcpServers": servers})));
    }
}
