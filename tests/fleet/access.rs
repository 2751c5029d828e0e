//! Who may do what, and what is said when they may not.

use crate::common::{SIGILO, Scratch};
use crate::postgres::Postgres;
use crate::{Fleet, assert_has, eventually};

#[test]
fn a_host_can_add_and_nothing_else_and_a_reader_can_only_read() {
    let fleet = Fleet::new();
    fleet.work("web1", 1, 0..3);
    assert!(!fleet.ship(0, "web1").contains("can also change"));
    let changes = [
        "UPDATE sigilo.events SET event = ''",
        "DELETE FROM sigilo.events",
        "TRUNCATE sigilo.checkpoints",
        "UPDATE sigilo.branches SET explanation = 'fine'",
        "INSERT INTO sigilo.checkpoints VALUES (1, 99)",
        "SELECT sigilo.prune(now())",
        "CREATE TABLE sigilo.more ()",
    ];
    let reads = ["TABLE sigilo.events", "TABLE sigilo.log", "TABLE sigilo.branches"];
    for (user, statements) in [("web", &changes[..]), ("web", &reads), ("dpo", &changes)] {
        for statement in statements {
            assert_has(
                &fleet.finish(1, &mut fleet.store.psql(user, statement)),
                "permission denied",
            );
        }
    }
    let own_query =
        "SELECT count(*) FROM sigilo.log WHERE event->>'server' = 'hr' AND time < now()";
    assert_eq!(fleet.finish(0, &mut fleet.store.psql("dpo", own_query)), "6\n");
    assert_has(&fleet.run(2, "web1", "events --from @web"), "reading sigilo_reader");
    assert_has(&fleet.run(2, "web1", "ship --once --postgres @dpo"), "sigilo_shipper");
    assert_has(&fleet.run(0, "web1", "ship --once --postgres @owner"), "can also change");
    assert_eq!(fleet.stored(), 15);
}

#[test]
fn the_server_must_prove_its_name_and_each_failure_says_what_to_do() {
    let fleet = Fleet::new();
    fleet.work("web1", 1, 0..1);
    let url = fleet.store.url("web");
    let (bare, _) = url.split_once('?').unwrap();
    let no_password = url.replace(&format!(":{}", fleet.store.password), "");
    for (url, expected) in [
        (format!("{bare}?sslmode=require"), "sslrootcert=FILE"),
        (url.replace("127.0.0.1", "localhost"), "not valid for name"),
        (format!("{bare}?sslrootcert=missing.pem"), "cannot read a certificate from missing.pem"),
        (no_password.clone(), "PGPASSWORD"),
        (url.replace("web:", "web:x"), "password authentication failed"),
        (url.replace("postgres://", "postgress://"), "must start with postgres://"),
    ] {
        assert_has(&fleet.run(2, "web1", &format!("ship --once --postgres {url}")), expected);
        assert_has(&fleet.run(2, "web1", &format!("events --from {url}")), expected);
    }
    assert_eq!(fleet.stored(), 0);

    fleet.scratch.write("web1/sigilo.toml", format!("[ship.postgres]\nurl = '{no_password}'\n"));
    fleet.finish(0, fleet.command("web1", "ship --once").env("PGPASSWORD", &fleet.store.password));
    fleet.work("web2", 2, 0..1);
    let [certificate, key] = ["machine.crt", "machine.key"].map(|name| fleet.store.path(name));
    let url = format!(
        "{}&sslcert={}&sslkey={}",
        no_password.replace("web@", "machine@"),
        certificate.display(),
        key.display()
    );
    fleet.run(0, "web2", &format!("ship --once --postgres {url}"));
    assert_eq!(
        fleet.store.sql("SELECT machine, sender FROM sigilo.branches ORDER BY 1"),
        "web1|web\nweb2|machine"
    );
}

#[test]
fn a_store_is_set_up_once_by_sigilo_or_from_its_sql_and_a_newer_one_is_refused() {
    let fleet =
        Fleet { scratch: Scratch::new(), store: Postgres::blank(""), start: Default::default() };
    assert_has(&fleet.run(2, "dpo", "verify --from @owner"), "sigilo ship setup");
    let sql = fleet.scratch.program(SIGILO, ["ship", "setup", "--print"]).output().unwrap().stdout;
    fleet.store.sql(str::from_utf8(&sql).unwrap());
    assert_has(&fleet.run(0, "dpo", "ship setup @owner"), "was set up already");
    assert_has(&fleet.run(2, "dpo", "verify --from @owner"), "no ledger to verify");
    fleet.store.sql(
        "CREATE OR REPLACE FUNCTION sigilo.format() RETURNS integer LANGUAGE sql AS 'SELECT 2'",
    );
    assert_has(&fleet.run(2, "dpo", "events --from @owner"), "upgrade Sigilo");
}

#[test]
fn a_self_signed_certificate_is_trusted_once_it_is_named() {
    let fleet = Fleet::new();
    let make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=db -addext subjectAltName=IP:127.0.0.1 -keyout own.key -out own.crt";
    fleet.finish(0, &mut fleet.scratch.program("openssl", make.split(' ')));
    for part in ["key", "crt"] {
        let own = std::fs::read(fleet.scratch.path(&format!("own.{part}"))).unwrap();
        std::fs::write(fleet.store.path(&format!("data/server.{part}")), own).unwrap();
    }
    fleet.store.crash();
    eventually(|| fleet.store.try_start());
    assert_has(&fleet.run(2, "dpo", "events --from @dpo"), "self-signed certificate");
    let url = format!("{}&sslrootcert=own.crt", fleet.store.url("dpo"));
    fleet.run(0, "dpo", &format!("events --from {url}"));
    let misnamed = url.replace("127.0.0.1", "localhost");
    assert_has(&fleet.run(2, "dpo", &format!("events --from {misnamed}")), "subjectAltName");
}

#[test]
fn a_server_that_never_answers_is_given_up_on_and_no_slip_prints_a_password() {
    let (scratch, listener) = (Scratch::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let password: String = std::iter::repeat_with(fastrand::alphanumeric).take(12).collect();
    let bare = format!("web:{password}@{}/fleet?connect_timeout=1", listener.local_addr().unwrap());
    for (words, expected) in [
        ("ship --once --postgres postgres://", "did not answer for 2 s"),
        ("ship postgres://", "unrecognized"),
        ("events postgres://", "unexpected"),
        ("verify postgres://", "cannot"),
        ("events --from ", "must start with postgres://"),
    ] {
        let output = scratch.program(SIGILO, format!("{words}{bare}").split(' ')).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_has(&said, expected);
        assert!(output.status.code() == Some(2) && !said.contains(&password), "{said}");
    }
}
