//! Invented logs and hostile shapes.

use fastrand::Rng;
use serde_json::json;

const MESSAGES: [&str; 8] = [
    "tool call finished",
    "upstream answered with an error",
    "consulta concluída sem resultados",
    "cache entry refreshed for user query",
    "Too Many Requests from the billing service",
    "não foi possível gravar o lote",
    "connection returned to the pool",
    "schema validation passed",
];
const MODULES: [&str; 4] =
    ["rmcp::service", "hyper_util::client::legacy::pool", "payroll::sync", "sqlx::postgres"];

/// With the words of its messages, unless they are the few fixed ones.
pub struct Logs(Rng, Vec<&'static str>);

impl Logs {
    pub fn new() -> Self {
        Self(Rng::with_seed(2027), Vec::new())
    }

    /// No message comes twice, so nothing that is remembered of one serves for the next but its words.
    pub fn with_wide_vocabulary() -> Self {
        let mut logs = Self::new();
        logs.1.extend(sigilo_patterns::COMMON_WORDS.lines());
        logs.0.shuffle(&mut logs.1);
        logs
    }

    /// As frequent as its rank makes it in real text.
    pub fn word(&mut self) -> &'static str {
        self.1[(self.1.len() as f64).powf(self.0.f64()) as usize - 1]
    }

    /// JSON, text and access-log lines, of which the share `personal` hold one to three values.
    pub fn text(&mut self, length: usize, personal: f64) -> String {
        let mut text = String::with_capacity(length + 1024);
        while text.len() < length {
            let count = if self.0.f64() < personal { [1, 1, 2, 3][self.0.usize(..4)] } else { 0 };
            let values: Vec<_> = (0..count).map(|place| self.value(place)).collect();
            text += &self.line(values);
            text.push('\n');
        }
        text
    }

    pub fn message(&mut self) -> String {
        if self.1.is_empty() {
            return MESSAGES[self.0.usize(..MESSAGES.len())].to_owned();
        }
        (0..self.0.u8(3..9)).map(|_| self.word()).collect::<Vec<_>>().join(" ")
    }

    /// Each `#` becomes a digit, `x` a hexadecimal digit, `a` a small letter and `?` any letter or digit.
    pub fn fill(&mut self, template: &str) -> String {
        let fill = |mark| match mark {
            '#' => self.0.digit(10),
            'x' => self.0.digit(16),
            'a' => self.0.lowercase(),
            '?' => self.0.alphanumeric(),
            _ => mark,
        };
        template.chars().map(fill).collect()
    }

    fn line(&mut self, values: Vec<(String, String)>) -> String {
        let (time, id) = (self.fill("2027-03-1#T0#:1#:3#.######Z"), self.uuid());
        let (message, module) = (self.message(), MODULES[self.0.usize(..MODULES.len())]);
        let path = match self.0.u8(..3) {
            0 => format!("/v2/employees/{}/payslips", self.0.u32(..9_000_000)),
            1 => format!("/v2/jobs/{}", self.uuid()),
            _ => "/v2/plans?status=open&limit=50".to_owned(),
        };
        let pairs: String = values.iter().map(|(key, value)| format!(" {key}={value}")).collect();
        let with_values = |mut object: serde_json::Value| {
            values.iter().for_each(|(key, value)| object[key] = json!(value));
            object
        };
        let (trace, took, peer) =
            (self.fill(&"x".repeat(32)), self.0.u16(..900), self.fill("10.1#.1##.##"));
        match self.0.u8(..20) {
            0..9 => {
                let fields = with_values(
                    json!({"message": message, "path": path, "status": 200, "took_ms": took}),
                );
                json!({"timestamp": time, "level": "INFO", "fields": fields, "target": module, "request_id": id, "trace_id": trace}).to_string()
            }
            9..12 => {
                let rows: Vec<_> = (0..self.0.u8(1..5))
                    .map(|_| json!({"id": self.uuid(), "changed_at": 1_805_000_000_000 + self.0.u64(..1 << 30), "note": message}))
                    .collect();
                let body = with_values(json!({"rows": rows})).to_string();
                json!({"timestamp": time, "level": "WARN", "body": body, "trace_id": trace})
                    .to_string()
            }
            12..18 => format!(
                "{time}  INFO call{{id={id} path={path}}}: {module}: {message} took={took}ms peer={peer}:8443{pairs}"
            ),
            _ => format!(
                r#"{peer} - - [12/Mar/2027:{} -0300] "POST {path} HTTP/2.0" 201 {took} "-" "node-fetch/3.3"{pairs}"#,
                &time[11..19]
            ),
        }
    }

    fn value(&mut self, place: usize) -> (String, String) {
        let value = match self.0.u8(..12) {
            0 => self.valid("###.###.###-##"),
            1 => self.valid("###########"),
            2 | 3 => self.valid("##.###.###/0001-##"),
            4 => self.fill("3##-4#-1###"),
            5 => self.valid("4###############"),
            6 => self.valid("53## #### #### ####"),
            7 => self.fill("aaaaaa.aaaaa@") + "correio.example.org",
            8 => self.fill("(21) 98###-####"),
            9 => self.fill("+553199#######"),
            10 => return ("password".into(), self.fill("????????????")),
            _ => {
                return (
                    "access_token".into(),
                    self.fill(&format!(
                        "eyJ{}.eyJ{}.{}",
                        "?".repeat(33),
                        "?".repeat(60),
                        "?".repeat(43)
                    )),
                );
            }
        };
        (format!("ref{place}"), value)
    }

    /// Draws until the check digits fit.
    pub fn valid(&mut self, template: &str) -> String {
        let redactor = sigilo_redact::Redactor::default();
        std::iter::repeat_with(|| self.fill(template))
            .find(|value| redactor.redact(value) != *value)
            .expect("the draws never end")
    }

    fn uuid(&mut self) -> String {
        self.fill("xxxxxxxx-xxxx-4xxx-9xxx-xxxxxxxxxxxx")
    }
}

/// Texts made to cost a scanner as much as they can, each with its name.
pub fn hostile(length: usize) -> Vec<(&'static str, String)> {
    let mut logs = Logs::new();
    let repeated = |unit: &str| unit.repeat(length / unit.len());
    let nested = (0..9).fold(r#"{"id":7,"cpf":"529.982.247-25"}"#.to_owned(), |inner, _| {
        json!({"body": inner}).to_string()
    });
    vec![
        ("all digits", logs.fill(&repeated("#"))),
        ("11-digit numbers", logs.fill(&repeated("###########,"))),
        ("all @", repeated("@")),
        ("a@a@…", repeated("a@")),
        ("base64 of noise", logs.fill(&repeated("???????????????????????????????/"))),
        ("base64 of text", repeated("dGhlIHF1aWNrIGJyb3duIGZveCBqdW1wcyBvdmVyIGEgZG9n")),
        ("base64 of zeros", repeated("A")),
        ("JSON escaped 9 deep", repeated(&(nested + "\n"))),
        ("all backslashes", repeated("\\")),
        ("all percent escapes", repeated("%41%20")),
        ("all \\u escapes", repeated("\\u00e7")),
        ("password=password=…", repeated("password=")),
        ("eyJ-eyJ-…", repeated("eyJ-")),
        ("open brackets", "\"endereco\":".to_owned() + &repeated("[")),
        ("generic keys", repeated(r#"{"name":"Item","number":"12345"},"#)),
        ("a key every 6 bytes", repeated("cpf=1 ")),
        ("headers", repeated("id,senha\n")),
        ("indented keys", repeated("  senha: a\n")),
        ("statements", repeated("INSERT INTO t (senha) VALUES ")),
        ("names", repeated("Marina Teles Duarte, ")),
    ]
}
