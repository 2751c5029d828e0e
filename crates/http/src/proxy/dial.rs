//! Connects to addresses that the policy has passed. No name comes here.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;

use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::timeout;

const PATIENCE: Duration = Duration::from_secs(15);
/// How long an address has to itself before the next is tried too (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);
const MOST_TRIED: usize = 8;

pub async fn first_to_answer(addresses: &[SocketAddr]) -> io::Result<(TcpStream, SocketAddr)> {
    let dialled = async {
        match addresses {
            [only] => connect(*only).await,
            _ => race(addresses).await,
        }
    };
    timeout(PATIENCE, dialled).await?
}

/// Whether dialling `address` would reach a listener at `own`.
pub fn is_own(address: SocketAddr, own: SocketAddr) -> bool {
    let (ip, own_ip) = (address.ip().to_canonical(), own.ip().to_canonical());
    // Only an address of this machine can be bound.
    let is_local = || ip.is_loopback() || UdpSocket::bind((ip, 0)).is_ok();
    address.port() == own.port()
        && (ip == own_ip || ip.is_unspecified() || (own_ip.is_unspecified() && is_local()))
}

async fn race(addresses: &[SocketAddr]) -> io::Result<(TcpStream, SocketAddr)> {
    let mut untried = families_in_turn(addresses).take(MOST_TRIED);
    let (mut attempts, mut failure) = (JoinSet::new(), ErrorKind::AddrNotAvailable.into());
    loop {
        if let Some(address) = untried.next() {
            attempts.spawn(connect(address));
        }
        match timeout(HEAD_START, attempts.join_next()).await {
            Ok(Some(ended)) => match ended? {
                Ok(connected) => return Ok(connected),
                Err(error) => failure = error,
            },
            Ok(None) => return Err(failure),
            Err(_) => {}
        }
    }
}

/// So that a family with no route cannot use up the tries.
fn families_in_turn(addresses: &[SocketAddr]) -> impl Iterator<Item = SocketAddr> + Send {
    let is_preferred = |address: &SocketAddr| address.is_ipv4() == addresses[0].is_ipv4();
    let (preferred, others): (Vec<_>, Vec<_>) = addresses.iter().copied().partition(is_preferred);
    let pair = move |at: usize| [preferred.get(at).copied(), others.get(at).copied()];
    (0..addresses.len()).flat_map(pair).flatten()
}

async fn connect(address: SocketAddr) -> io::Result<(TcpStream, SocketAddr)> {
    let socket = TcpStream::connect(address).await?;
    // If it fails, so will the first write.
    let _ = socket.set_nodelay(true);
    Ok((socket, address))
}
