//! A reader's shell: one bash for a whole page, in a folder and a home of its own.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, ChildStdout};
use std::{env, fs};

use sigilo_lgpd::deadline::today;

use crate::ROOT;
use crate::common::{SIGILO, Scratch};

pub struct Session {
    pub scratch: Scratch,
    bash: Child,
    codes: BufReader<ChildStdout>,
    /// What the manual says, and what stands for it here.
    stand_ins: Vec<(String, String)>,
    _service: TcpListener,
}

impl Session {
    pub fn new() -> Self {
        let scratch = Scratch::new();
        let (here, built) = (scratch.path(""), Path::new(SIGILO).parent().unwrap());
        let mut bash = scratch.program("bash", ["-o", "pipefail"]);
        bash.env_clear()
            .env("PATH", format!("{}:{}", built.display(), env::var("PATH").unwrap()))
            .envs(
                [("HOME", "user"), ("SIGILO_HOME", "home")].map(|(name, it)| (name, here.join(it))),
            )
            .envs(["HOME", "PINS", "ROOT"].map(|it| (format!("SIGILO_SYSTEM_{it}"), here.join(it))))
            .envs([("TMPDIR", &*here), ("CHECKOUT", Path::new(ROOT))]);
        let mut bash = bash.spawn().unwrap();
        let codes = BufReader::new(bash.stdout.take().unwrap());

        let [proxy, service] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let port = |listener: &TcpListener| format!(":{}", listener.local_addr().unwrap().port());
        let mut stand_ins = vec![
            (":8940".into(), port(&proxy)),
            (":9200".into(), port(&service)),
            ("2027-001".into(), format!("{}-001", today().year())),
        ];
        let folders = [" /home/", " /mnt/", " /var/log/"];
        stand_ins.extend(folders.map(|folder| (folder.into(), folder.replace(' ', " ./root"))));

        let mut session = Self { scratch, bash, codes, stand_ins, _service: service };
        assert_eq!(session.run(". \"$CHECKOUT/tests/manual/stage.sh\""), (0, String::new()));
        session
    }

    /// Returns the exit code, and stdout with stderr.
    pub fn run(&mut self, commands: &str) -> (i32, String) {
        self.scratch.write("typed", self.localised(commands));
        self.ask(". ./typed")
    }

    /// Leaves it running, once it has printed something.
    pub fn start(&mut self, command: &str) -> (i32, String) {
        self.scratch.write("typed", self.localised(command));
        self.ask("in_background . ./typed")
    }

    pub fn run_at_terminal(&mut self, command: &str, line: &str) -> (i32, String) {
        self.scratch.write("typed", self.localised(command));
        let (code, screen) = self.ask(&format!("script -qec 'bash typed' /dev/null <<< '{line}'"));
        // It was typed ahead, so its echo stands before the question.
        let screen = screen.replace('\r', "").replacen(&format!("{line}\n"), "", 1);
        (code, screen.replace("[y/N] ", &format!("[y/N] {line}\n")))
    }

    fn localised(&self, text: &str) -> String {
        self.stand_ins.iter().fold(text.into(), |text, (said, here)| text.replace(said, here))
    }

    fn ask(&mut self, command: &str) -> (i32, String) {
        let (keyboard, mut code) = (self.bash.stdin.as_mut().unwrap(), String::new());
        writeln!(keyboard, "{{ {command}; }} > printed 2>&1 < /dev/null; echo $?").unwrap();
        self.codes.read_line(&mut code).unwrap();
        let printed = fs::read(self.scratch.path("printed")).unwrap();
        let printed = String::from_utf8_lossy(&printed)
            .replace(self.scratch.path("root").to_str().unwrap(), "");
        let as_said = |text: String, (said, here): &(String, String)| text.replace(here, said);
        (code.trim().parse().expect(&printed), self.stand_ins.iter().fold(printed, as_said))
    }
}

impl Drop for Session {
    /// At the end of its input, bash stops the jobs that it started.
    fn drop(&mut self) {
        self.bash.wait().unwrap();
    }
}
