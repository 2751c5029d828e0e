//! Sigilo connects where `psql` does, and refuses where it refuses.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::{Fleet, assert_has};

impl Fleet {
    /// Runs both programs with this URL and these variables. Returns what Sigilo said.
    #[track_caller]
    fn both(&self, connects: bool, url: &str, variables: &[(&str, &str)]) -> String {
        let program = self.store.tool("psql").get_program().to_string_lossy().into_owned();
        let mut psql = self.scratch.program(&program, ["-Xw", "--command", "SELECT 1", url]);
        psql.env("HOME", self.scratch.path("user")).envs(variables.iter().copied());
        let output = psql.output().unwrap();
        assert_eq!(output.status.success(), connects, "psql {url} {variables:?}: {output:?}");
        let mut sigilo = self.command("dpo", &format!("events --from {url}"));
        self.finish(if connects { 0 } else { 2 }, sigilo.envs(variables.iter().copied()))
    }

    fn keep_private(&self, name: &str, text: impl AsRef<[u8]>) {
        self.scratch.write(name, text);
        fs::set_permissions(self.scratch.path(name), fs::Permissions::from_mode(0o600)).unwrap();
    }
}

#[test]
fn the_variables_decide_where_to_connect_and_what_the_server_must_prove() {
    let fleet = Fleet::new();
    let port = fleet.store.port().to_string();
    let authority = fleet.store.path("ca.pem").display().to_string();
    let other = Fleet::new();
    let stranger = other.store.path("ca.pem").display().to_string();
    let login = [
        ("PGPORT", &*port),
        ("PGUSER", "dpo"),
        ("PGDATABASE", "postgres"),
        ("PGPASSWORD", &fleet.store.password),
    ];
    // The certificate names 127.0.0.1, so `localhost` stands for a port-forward. The server takes only TLS.
    for (connects, host, mode, authority) in [
        (true, "127.0.0.1", "verify-full", &authority),
        (false, "localhost", "verify-full", &authority),
        (false, "127.0.0.1", "verify-full", &stranger),
        (true, "localhost", "verify-ca", &authority),
        (false, "localhost", "verify-ca", &stranger),
        (false, "127.0.0.1", "disable", &authority),
    ] {
        let tls = [("PGHOST", host), ("PGSSLMODE", mode), ("PGSSLROOTCERT", authority)];
        fleet.both(connects, "postgres://", &[&login[..], &tls].concat());
    }
    fleet.both(true, "postgres://localhost", &login);
    let unproved = [&login[..], &[("PGSSLMODE", "verify-full")]].concat();
    assert_has(&fleet.both(false, "postgres://127.0.0.1", &unproved), "sslrootcert");
    let wrong =
        [&login[..], &[("PGSSLMODE", "disable"), ("PGPORT", "1"), ("PGUSER", "nobody")]].concat();
    fleet.both(true, &format!("postgres://dpo@localhost:{port}?sslmode=prefer"), &wrong);
}

#[test]
fn the_users_own_files_give_the_password_the_authority_and_a_service() {
    let fleet = Fleet::new();
    let port = fleet.store.port();
    fleet.store.sql(r"ALTER ROLE dpo PASSWORD 'a:b\*'");
    let url = format!("postgres://dpo@127.0.0.1:{port}/postgres");
    assert_has(&fleet.both(false, &url, &[]), ".pgpass");

    let others =
        format!("# dpo\r\n*:1:*:dpo:wrong\r\n\\*:{port}:*:dpo:wrong\r\n*:*:*:web:wrong\r\n");
    fleet.keep_private(
        "user/.pgpass",
        others + r"127.0.0.1:*:postgres:dpo:a\:b\\*" + "\r\n*:*:*:*:wrong",
    );
    fleet.both(true, &url, &[]);
    fleet.both(false, &url, &[("PGPASSWORD", "wrong")]);
    let two_hosts = url.replace("/postgres", ",localhost:2/postgres");
    assert_has(&fleet.run(2, "dpo", &format!("events --from {two_hosts}")), "the same one");

    fleet.scratch.write("user/.postgresql/root.crt", fs::read(fleet.store.path("ca.pem")).unwrap());
    let service = format!(
        "[other]\nport=1\n\n[fleet]\n# Ours\nhost=127.0.0.1\nport={port}\nuser=dpo\ndbname=postgres\nsslmode=verify-full\n[last]\nsslmode=disable"
    );
    fleet.scratch.write("user/.pg_service.conf", service);
    fleet.both(true, "postgres://?service=fleet", &[("PGPORT", "1")]);
    fleet.both(true, "postgres://", &[("PGSERVICE", "fleet")]);

    fs::set_permissions(fleet.scratch.path("user/.pgpass"), fs::Permissions::from_mode(0o644))
        .unwrap();
    assert_has(&fleet.both(false, &url, &[]), "chmod 600");
}
