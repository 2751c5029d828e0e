//! `sigilo proxy` against Squid, with the same lists, each recording as it does by default.

mod load;

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fs, thread};

use common::Scratch;
use running::Running;
use sigilo_testing::running;

sigilo_testing::common!();

const SQUID: &str = "/usr/sbin/squid";
const ROUNDS: usize = 5;
const DENIED_ADDRESS: &str = "127.0.0.3";

type Load = fn(SocketAddr) -> io::Result<f64>;

fn main() -> io::Result<()> {
    assert!(Path::new(SQUID).exists(), "Squid is missing: run scripts/setup.sh bench");
    let scratch = Scratch::new();
    let domains: Vec<_> = (0..100).map(|number| format!("denied{number}.example")).collect();
    let mut ranges: Vec<_> = (0..20).map(|number| format!("198.18.{}.0/24", 2 * number)).collect();
    ranges.push(format!("{DENIED_ADDRESS}/32"));
    let denied = [&domains[..], &ranges].concat();
    scratch.write(
        "home/sigilo.toml",
        format!("[http]\nallow_private = [\"127.0.0.0/8\"]\nports = [\"1024-65535\"]\ndeny = {denied:?}\n"),
    );
    let (sigilo, squid) = (Running::proxy(&scratch, ""), squid(&scratch, &domains, &ranges)?);
    let proxies = [sigilo.address, squid.address];
    proxies.into_iter().try_for_each(check_the_list_applies)?;

    let mut is_met = true;
    println!("| Load | Sigilo | Squid | Ratio |");
    for (name, load, target) in [
        ("New tunnels a second", load::tunnels as Load, 2.0),
        ("Plain requests a second, each on a new connection", load::plain_requests, 2.0),
        ("One tunnel, MB/s", load::bulk, 1.0),
    ] {
        let mut rates = [Vec::new(), Vec::new()];
        for _ in 0..ROUNDS {
            for (proxy, rates) in proxies.into_iter().zip(&mut rates) {
                rates.push(load(proxy)?);
            }
        }
        let [ours, theirs] = rates.map(|mut rates| {
            rates.sort_by(f64::total_cmp);
            rates[ROUNDS / 2]
        });
        println!("| {name} | {ours:.0} | {theirs:.0} | {:.2} |", ours / theirs);
        is_met &= ours / theirs >= target;
    }
    sigilo.stop();
    assert!(is_met, "the targets are twice Squid's connections, and its throughput");
    Ok(())
}

fn squid(scratch: &Scratch, domains: &[String], ranges: &[String]) -> io::Result<Running> {
    // Started by root, it writes its logs as another user.
    fs::create_dir(scratch.path("squid"))?;
    fs::set_permissions(scratch.path(""), fs::Permissions::from_mode(0o711))?;
    fs::set_permissions(scratch.path("squid"), fs::Permissions::from_mode(0o777))?;
    let (folder, address) =
        (scratch.path("squid"), TcpListener::bind("127.0.0.1:0")?.local_addr()?);
    let domains: String =
        domains.iter().map(|it| format!("acl names dstdomain -n .{it}\n")).collect();
    let (folder, ranges) = (folder.display(), ranges.join(" "));
    let config = format!(
        "http_port {address}\n{domains}acl ranges dst {ranges}\nacl ports port 1024-65535\n\
         http_access deny names\nhttp_access deny ranges\nhttp_access deny !ports\nhttp_access allow all\n\
         cache deny all\ncache_mem 0\naccess_log daemon:{folder}/access.log\ncache_log {folder}/cache.log\n\
         pid_filename none\npinger_enable off\nvisible_hostname bench\nshutdown_lifetime 0 seconds\n"
    );
    scratch.write("squid.conf", config);
    let (name, config) = (format!("bench{}", std::process::id()), scratch.path("squid.conf"));
    let mut command = scratch.program(SQUID, ["-N", "-n", &name, "-f"]);
    let running = Running { child: command.arg(config).stderr(Stdio::inherit()).spawn()?, address };
    let started = Instant::now();
    while TcpStream::connect(address).is_err() {
        assert!(started.elapsed() < Duration::from_secs(30), "Squid did not start");
        thread::sleep(Duration::from_millis(50));
    }
    Ok(running)
}

fn check_the_list_applies(proxy: SocketAddr) -> io::Result<()> {
    let denied = TcpListener::bind((DENIED_ADDRESS, 0))?;
    let (mut client, mut status) = (TcpStream::connect(proxy)?, [0; 12]);
    client.write_all(format!("CONNECT {} HTTP/1.1\r\n\r\n", denied.local_addr()?).as_bytes())?;
    client.read_exact(&mut status)?;
    assert_eq!(&status, b"HTTP/1.1 403");
    Ok(())
}
