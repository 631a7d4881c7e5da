//! Which user of this host is at the other end of a TCP connection.
//!
//! Linux tells through `sock_diag(7)`, as it does for `ss`. That is one hash lookup in the kernel,
//! which never blocks and needs no privilege.

use std::io::{self, Read};
use std::net::{IpAddr, SocketAddr};

use socket2::{Socket, Type};
use tokio::net::TcpStream;

const AF_INET: u8 = 2;
const AF_INET6: u8 = 10;
const AF_NETLINK: i32 = 16;
const IPPROTO_TCP: u8 = 6;
const NETLINK_SOCK_DIAG: i32 = 4;
const SOCK_DIAG_BY_FAMILY: u16 = 20;
const NLM_F_REQUEST: u16 = 1;
const TCP_LISTEN: u8 = 10;
/// An `nlmsghdr` and an `inet_diag_req_v2`.
const REQUEST_BYTES: u32 = 72;
/// Offsets in a reply, which is an `nlmsghdr` and an `inet_diag_msg`.
const TYPE: usize = 4;
const STATE: usize = 17;
const UID: usize = 80;
const INODE: usize = 84;

/// The user id of the peer's socket. There is none if the peer is on another host, or has closed it.
pub fn of_peer(connection: &TcpStream) -> io::Result<Option<u32>> {
    if !cfg!(target_os = "linux") {
        return Err(io::ErrorKind::Unsupported.into());
    }
    // A connection that was reset has no peer.
    let (Ok(theirs), Ok(ours)) = (connection.peer_addr(), connection.local_addr()) else {
        return Ok(None);
    };
    let mut kernel = Socket::new(
        AF_NETLINK.into(),
        Type::DGRAM,
        Some(NETLINK_SOCK_DIAG.into()),
    )?;
    kernel.set_nonblocking(true)?;
    kernel.send(&request(theirs, ours))?;
    let mut reply = [0; 512];
    let length = kernel.read(&mut reply)?;
    Ok(owner_in(&reply[..length]))
}

fn request(source: SocketAddr, destination: SocketAddr) -> Vec<u8> {
    let family_and_bytes = |address: SocketAddr| match address.ip().to_canonical() {
        IpAddr::V4(ip) => (AF_INET, [&ip.octets()[..], &[0; 12]].concat()),
        IpAddr::V6(ip) => (AF_INET6, ip.octets().to_vec()),
    };
    let ((family, from), (_, to)) = (family_and_bytes(source), family_and_bytes(destination));
    let (sequence_and_port, any_state, any_interface, any_cookie) =
        ([0; 8], [0xFF; 4], [0; 4], [0xFF; 8]);
    let fields: [&[u8]; _] = [
        &REQUEST_BYTES.to_ne_bytes(),
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &NLM_F_REQUEST.to_ne_bytes(),
        &sequence_and_port,
        &[family, IPPROTO_TCP, 0, 0],
        &any_state,
        &source.port().to_be_bytes(),
        &destination.port().to_be_bytes(),
        &from,
        &to,
        &any_interface,
        &any_cookie,
    ];
    fields.concat()
}

fn owner_in(reply: &[u8]) -> Option<u32> {
    let word = |offset: usize| Some(u32::from_ne_bytes(*reply.get(offset..)?.first_chunk()?));
    let is_found = reply
        .get(TYPE..)?
        .starts_with(&SOCK_DIAG_BY_FAMILY.to_ne_bytes());
    // If the connection has gone, the kernel gives any socket that listens on its port.
    let is_connection = *reply.get(STATE)? != TCP_LISTEN;
    // A socket that its process has closed has no inode, and may be reported as root's.
    let is_open = word(INODE)? != 0;
    word(UID).filter(|_| is_found && is_connection && is_open)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn a_socket_has_an_owner_only_while_it_is_open() {
        for address in ["127.0.0.1:0", "[::1]:0", "[::ffff:127.0.0.1]:0"] {
            let listener = match TcpListener::bind(address).await {
                // Some hosts have no IPv6.
                Err(_) if address.starts_with('[') => continue,
                bound => bound.unwrap(),
            };
            let client = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
            let (accepted, _) = listener.accept().await.unwrap();
            let own = Some(rustix::process::geteuid().as_raw());
            assert_eq!(of_peer(&accepted).unwrap(), own, "{address}");
            client.shutdown(std::net::Shutdown::Write).unwrap();
            assert_eq!(of_peer(&accepted).unwrap(), own, "{address}");
            drop(client);
            // A child process that another test is starting may hold the socket for a moment.
            let start = std::time::Instant::now();
            while of_peer(&accepted).unwrap().is_some() {
                assert!(start.elapsed().as_secs() < 30, "{address}");
            }
        }
    }
}
