//! A PostgreSQL of the test's own, on loopback, that takes only TLS and passwords.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65_534;

/// It has the logins `owner`, `web` (a shipper) and `dpo` (a reader), and `machine`, which shows a certificate.
pub struct Postgres {
    folder: TempDir,
    port: u16,
    pub password: String,
}

impl Postgres {
    /// A store that `sigilo` has set up. `settings` are lines of postgresql.conf.
    pub fn new(sigilo: &str, settings: &str) -> Self {
        let server = Self::blank(settings);
        succeed(Command::new(sigilo).args(["ship", "setup", &server.url("owner")]));
        server.sql(&format!(
            "CREATE ROLE web LOGIN PASSWORD '{0}' IN ROLE sigilo_shipper;
             CREATE ROLE dpo LOGIN PASSWORD '{0}' IN ROLE sigilo_reader;
             CREATE ROLE machine LOGIN IN ROLE sigilo_shipper",
            server.password
        ));
        server
    }

    pub fn blank(settings: &str) -> Self {
        let password = std::iter::repeat_with(fastrand::alphanumeric).take(20).collect();
        let mut server = Self { folder: tempfile::tempdir().unwrap(), port: 0, password };
        server.own(server.folder.path());
        server.write("password", &server.password);
        succeed(server.tool("initdb").args([
            "--pgdata=data",
            "--username=owner",
            "--pwfile=password",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        ]));
        server.issue_certificates();
        server.write(
            "data/pg_hba.conf",
            "hostssl all machine 127.0.0.1/32 cert\nhostssl all all 127.0.0.1/32 scram-sha-256\n",
        );
        let fixed = "listen_addresses = '127.0.0.1'\nunix_socket_directories = ''\nssl = on\nssl_ca_file = '../ca.pem'";
        server.write("data/postgresql.auto.conf", &format!("{fixed}\n{settings}\n"));
        // Another test may take the port between our look and the server's start.
        let has_started = (0..5).any(|_| {
            server.port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            server.try_start()
        });
        assert!(has_started, "{}", fs::read_to_string(server.path("log")).unwrap());
        server
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn url(&self, user: &str) -> String {
        let (password, port, authority) = (&self.password, self.port, self.path("ca.pem"));
        format!(
            "postgres://{user}:{password}@127.0.0.1:{port}/postgres?sslrootcert={}",
            authority.display()
        )
    }

    /// As the owner.
    pub fn sql(&self, statements: &str) -> String {
        let output = succeed(&mut self.psql("owner", statements));
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    pub fn psql(&self, user: &str, statements: &str) -> Command {
        let mut command = self.tool("psql");
        command.args(["-XAtq", "--command", statements, &self.url(user)]);
        command
    }

    /// With no shutdown, so that the next start recovers from its log.
    pub fn crash(&self) {
        let _ = self.tool("pg_ctl").args(["stop", "--pgdata=data", "--mode=immediate"]).output();
    }

    pub fn try_start(&self) -> bool {
        let mut command = self.tool("pg_ctl");
        command.args(["start", "--pgdata=data", "--log=log", "-o", &format!("-p {}", self.port)]);
        command.output().unwrap().status.success()
    }

    fn issue_certificates(&self) {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let issuer = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        self.write("ca.pem", &issuer.pem());
        for (name, file) in [("127.0.0.1", "data/server"), ("machine", "machine")] {
            let (mut wanted, key) =
                (CertificateParams::new([name.into()]).unwrap(), KeyPair::generate().unwrap());
            wanted.distinguished_name.push(DnType::CommonName, name);
            self.write(&format!("{file}.crt"), &wanted.signed_by(&key, &issuer).unwrap().pem());
            self.write(&format!("{file}.key"), &key.serialize_pem());
        }
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
        self.own(&self.path(name));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o600)).unwrap();
    }

    fn own(&self, path: &Path) {
        chown(path, is_root().then_some(NOBODY), None).unwrap();
    }

    /// Debian keeps the server's programs off the PATH.
    pub fn tool(&self, name: &str) -> Command {
        let releases = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let folders = releases.map(|release| release.path().join("bin"));
        let folder = folders.filter(|folder| folder.join("initdb").exists()).max();
        let mut command = Command::new(folder.unwrap_or_default().join(name));
        command.current_dir(self.folder.path()).env("HOME", self.folder.path());
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

#[track_caller]
fn succeed(command: &mut Command) -> Output {
    let output = command.output().expect("`scripts/setup.sh test` installs PostgreSQL");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output
}
