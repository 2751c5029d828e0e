//! Whose program is at the other end of a loopback connection.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};

/// Whether this system says who is connecting. It is tried on a connection of our own.
pub fn is_knowable() -> bool {
    let attempt = || {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).ok()?;
        let stream = TcpStream::connect(listener.local_addr().ok()?).ok()?;
        Some(is_trusted(stream.local_addr().ok()?, stream.peer_addr().ok()?))
    };
    attempt() == Some(true)
}

/// Our own account, or root, who could read our credentials anyway.
pub fn is_trusted(theirs: SocketAddr, ours: SocketAddr) -> bool {
    owner(theirs, ours).is_some_and(|uid| uid == 0 || uid == rustix::process::geteuid().as_raw())
}

/// Asks the kernel about this one socket.
#[cfg(target_os = "linux")]
fn owner(theirs: SocketAddr, ours: SocketAddr) -> Option<u32> {
    use netlink_packet_core::{NLM_F_REQUEST, NetlinkMessage, NetlinkPayload};
    use netlink_packet_sock_diag::inet::{ExtensionFlags, InetRequest, SocketId, StateFlags};
    use netlink_packet_sock_diag::{AF_INET, AF_INET6, IPPROTO_TCP, SockDiagMessage};
    use netlink_sys::{Socket, protocols::NETLINK_SOCK_DIAG};

    const ANY_COOKIE: [u8; 8] = [0xff; 8];
    let mut request = NetlinkMessage::from(SockDiagMessage::InetRequest(InetRequest {
        family: if theirs.is_ipv4() { AF_INET } else { AF_INET6 },
        protocol: IPPROTO_TCP,
        extensions: ExtensionFlags::empty(),
        states: StateFlags::all(),
        socket_id: SocketId {
            source_address: theirs.ip(),
            source_port: theirs.port(),
            destination_address: ours.ip(),
            destination_port: ours.port(),
            interface_id: 0,
            cookie: ANY_COOKIE,
        },
    }));
    request.header.flags = NLM_F_REQUEST;
    request.finalize();
    let mut bytes = vec![0; request.buffer_len()];
    request.serialize(&mut bytes);
    let socket = Socket::new(NETLINK_SOCK_DIAG).ok()?;
    socket.send(&bytes, 0).ok()?;
    match NetlinkMessage::deserialize(&socket.recv_from_full().ok()?.0).ok()?.payload {
        // A closed socket has no inode and passes for root's. Once it is gone, a listener on its port may answer.
        NetlinkPayload::InnerMessage(SockDiagMessage::InetResponse(found))
            if found.header.inode != 0
                && found.header.socket_id.destination_port == ours.port() =>
        {
            Some(found.header.uid)
        }
        _ => None,
    }
}

#[cfg(not(target_os = "linux"))]
fn owner(_: SocketAddr, _: SocketAddr) -> Option<u32> {
    None
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_client_that_has_closed_its_socket_is_nobody() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let ours = listener.local_addr().unwrap();
        let client = TcpStream::connect(ours).unwrap();
        let (_accepted, theirs) = listener.accept().unwrap();
        assert!(is_trusted(theirs, ours));
        drop(client);
        assert!(!is_trusted(theirs, ours));
    }
}
