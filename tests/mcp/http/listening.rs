//! Clients on HTTP.

use std::io::Read;
use std::sync::{Barrier, Mutex, mpsc};

use super::mock::{Http, Mock, PATIENCE, events, finish, open, reply};
use super::{INITIALIZED, Wrap, echo, greeting, stateless_echo};
use crate::common::{SIGILO, Scratch};

const STATELESS: [(&str, &str); 3] =
    [("mcp-protocol-version", "2026-07-28"), ("mcp-method", "tools/call"), ("mcp-name", "echo")];

struct Front {
    address: String,
    _running: (Wrap, Scratch),
}

impl Front {
    fn of_url(server: &Mock) -> Self {
        Self::start(&["--url", &server.url])
    }

    /// The command is another guard, which makes a stdio server of the mock.
    fn of_command(server: &Mock) -> Self {
        Self::start(&["--", SIGILO, "mcp", "wrap", "--name", "inner", "--url", &server.url])
    }

    fn start(server: &[&str]) -> Self {
        let scratch = Scratch::new();
        let guard = Wrap::start(&scratch, &[&["--listen", "127.0.0.1:0"], server].concat());
        let line = guard.log.iter().find(|line| line.contains("listening at")).unwrap();
        Self { address: line.split('/').nth(2).unwrap().into(), _running: (guard, scratch) }
    }

    fn send(&self, method: &str, headers: &[(&str, &str)], body: &str) -> Http {
        finish(open(&self.address, method, headers, body))
    }

    fn post(&self, session: &str, body: &str) -> Http {
        self.send("POST", &[("mcp-session-id", session)], body)
    }

    fn greet(&self) -> String {
        let session = self.send("POST", &[], &greeting()).header("mcp-session-id").to_owned();
        assert_eq!(self.post(&session, INITIALIZED).status(), 202);
        session
    }
}

#[test]
fn refuses_what_is_foreign_or_malformed() {
    let server = Mock::new(|request, _| request.usual_reply("s1"));
    let front = Front::of_url(&server);
    for (header, body, status) in [
        (("origin", "https://localhost.example"), greeting(), 403),
        (("origin", "null"), greeting(), 403),
        (("host", "rebound.example"), greeting(), 403),
        (("content-type", "text/plain"), greeting(), 415),
        (("content-length", "99999999"), String::new(), 413),
        (("mcp-session-id", "guessed"), echo(1, "a"), 404),
        (("x", "y"), echo(1, "a"), 400),
        (("x", "y"), greeting().replace(r#""id":0"#, r#""id":0,"id":1"#), 400),
    ] {
        assert_eq!(front.send("POST", &[header], &body).status(), status, "{header:?} {body}");
    }
    let lie = front.send(
        "POST",
        &[STATELESS[0], STATELESS[1], ("mcp-name", "other")],
        &stateless_echo(1, "a"),
    );
    assert_eq!((lie.status(), &lie.json()["error"]["code"]), (400, &(-32020).into()));
    assert!(server.heard("initialize").is_empty() && server.heard("tools/call").is_empty());
    assert_eq!(
        front.send("POST", &[("origin", "http://localhost:6274")], &greeting()).status(),
        200
    );
}

#[test]
fn sessions_with_the_same_ids_stay_apart_and_end() {
    for start in [Front::of_url, Front::of_command] {
        let both = Barrier::new(2);
        let server = Mock::new(move |request, _| {
            if request.method() == "tools/call" {
                both.wait();
            }
            request.usual_reply("s1")
        });
        let front = start(&server);
        let sessions = [front.greet(), front.greet()];
        let calls = sessions
            .each_ref()
            .map(|name| open(&front.address, "POST", &[("mcp-session-id", name)], &echo(1, name)));
        for (call, name) in calls.into_iter().zip(&sessions) {
            let sent = || {
                server
                    .heard("tools/call")
                    .into_iter()
                    .find(|call| call.body == echo(1, name))
                    .unwrap()
            };
            assert_eq!(finish(call).body, sent().usual_answer().unwrap());
        }
        let stateless = ["one", "two"]
            .map(|text| (text, open(&front.address, "POST", &STATELESS, &stateless_echo(1, text))));
        for (text, call) in stateless {
            assert_eq!(finish(call).json()["result"]["content"][0]["text"], text);
        }
        assert_eq!(front.send("DELETE", &[("mcp-session-id", &sessions[0])], "").status(), 200);
        server.wait_for("DELETE", 1);
        assert_eq!(sessions.map(|name| front.post(&name, INITIALIZED).status()), [404, 202]);
    }
}

#[test]
fn the_longest_idle_session_makes_way() {
    let server = Mock::new(|request, _| request.usual_reply("s1"));
    let front = Front::of_url(&server);
    let sessions: Vec<_> = (0..33).map(|_| front.greet()).collect();
    assert_eq!(
        [0, 1, 32].map(|at| front.post(&sessions[at], INITIALIZED).status()),
        [404, 202, 202]
    );
}

#[test]
fn the_clients_credentials_and_the_servers_challenge_pass() {
    let server = Mock::new(|request, _| match request.header("authorization") {
        "Bearer fresh" => request.usual_reply(""),
        _ => reply(401, "www-authenticate: Bearer scope=\"read\"\r\n", ""),
    });
    let front = Front::of_url(&server);
    for refused in [
        front.send("POST", &[], &greeting()),
        front.send("POST", &STATELESS, &stateless_echo(1, "a")),
    ] {
        assert_eq!(
            (refused.status(), refused.header("www-authenticate")),
            (401, "Bearer scope=\"read\"")
        );
        assert_eq!(refused.header("mcp-session-id"), "");
    }
    let own = [("authorization", "Bearer fresh"), ("mcp-param-text", "a"), ("cookie", "other=app")];
    let answer = front.send("POST", &[STATELESS, own].concat(), &stateless_echo(1, "a"));
    let call = server.heard("tools/call").pop().unwrap();
    assert_eq!(answer.body, call.usual_answer().unwrap());
    assert_eq!([call.header("mcp-param-text"), call.header("cookie")], ["a", ""]);
}

#[test]
fn a_client_resumes_a_reply_and_learns_of_expiry() {
    let answer = Mutex::new(String::new());
    let server = Mock::new(move |request, _| match request.method().as_str() {
        "tools/call" if request.body.contains("late") => reply(404, "", ""),
        "tools/call" => {
            *answer.lock().unwrap() = request.usual_answer().unwrap();
            events("id: a\nretry: 5\ndata:\n\n")
        }
        "GET" if request.header("last-event-id") == "a" => {
            events(&format!("id: b\ndata: {}\n\n", answer.lock().unwrap()))
        }
        _ => request.usual_reply("s1"),
    });
    let front = Front::of_url(&server);
    let session = front.greet();
    assert_eq!(front.send("GET", &[("mcp-session-id", &session)], "").status(), 405);
    assert_eq!(front.post(&session, &echo(1, "resumed")).body, "id: a\nretry: 5\ndata: \n\n");
    let rest = front.send("GET", &[("mcp-session-id", &session), ("last-event-id", "a")], "").body;
    assert!(rest.contains("id: b\n") && rest.contains("resumed"), "{rest}");
    assert_eq!(front.post(&session, &echo(2, "late")).status(), 404);
    assert_eq!(front.post(&session, INITIALIZED).status(), 404);
}

#[test]
fn hanging_up_cancels_a_stateless_call() {
    for start in [Front::of_url, Front::of_command] {
        let (hung_up, has_hung_up) = mpsc::channel();
        let server = Mock::new(move |request, connection| {
            if request.body.contains("slow") {
                hung_up.send(connection.read(&mut [0]).unwrap_or(0)).unwrap();
            }
            request.usual_reply("")
        });
        let front = start(&server);
        let call = open(&front.address, "POST", &STATELESS, &stateless_echo(1, "slow"));
        server.wait_for("tools/call", 1);
        drop(call);
        assert_eq!(has_hung_up.recv_timeout(PATIENCE), Ok(0));
        assert!(front.send("POST", &STATELESS, &stateless_echo(1, "next")).body.contains("next"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn another_account_is_served_only_on_request() {
    use std::os::unix::process::CommandExt;

    const ASK: &str = r#"exec 3<>"/dev/tcp/${0/:/\/}"; printf 'GET /mcp HTTP/1.0\r\nhost: localhost\r\n\r\n' >&3; cat <&3"#;
    if !rustix::process::geteuid().is_root() {
        assert!(std::env::var_os("CI").is_none(), "this test needs root");
        return eprintln!("skipped: this test needs root");
    }
    let server = Mock::new(|request, _| request.usual_reply("s1"));
    for (flags, status) in [(&[][..], " 403 "), (&["--dangerous-any-user"], " 405 ")] {
        let front = Front::start(&[flags, &["--url", &server.url]].concat());
        let mut nobody = std::process::Command::new("bash");
        let heard = nobody.args(["-c", ASK, &front.address]).uid(65534).output().unwrap();
        assert!(String::from_utf8_lossy(&heard.stdout).contains(status), "{heard:?}");
    }
}
