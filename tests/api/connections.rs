//! Clients that are slow, idle or too large, on raw sockets to the test's own daemon.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use crate::harness::{Daemon, picture, wait_until};
use crate::office;

const MIB: usize = 1 << 20;

fn connect(daemon: &Daemon, sent: &str) -> TcpStream {
    let mut socket = TcpStream::connect(daemon.url.strip_prefix("http://").unwrap()).unwrap();
    socket
        .set_read_timeout(Some(Duration::from_secs(90)))
        .unwrap();
    socket.write_all(sent.as_bytes()).unwrap();
    socket
}

fn upload(daemon: &Daemon, length: &str) -> TcpStream {
    let head =
        format!("POST /v1/cameras/lobby/crops HTTP/1.1\r\nHost: localhost\r\n{length}\r\n\r\n");
    connect(daemon, &head)
}

/// All that the daemon says before it closes the connection.
fn last_words(mut socket: TcpStream) -> String {
    let mut said = String::new();
    socket.read_to_string(&mut said).unwrap();
    said
}

#[test]
fn an_announced_body_past_the_limit_is_refused_unsent() {
    let (_site, daemon) = office("");
    for length in [
        "Content-Length: 16777217",
        "Expect: 100-continue\r\nContent-Length: 99999999999",
    ] {
        let said = last_words(upload(&daemon, length));
        assert!(
            said.starts_with("HTTP/1.1 413") && said.contains("16 MiB"),
            "{said}"
        );
    }
}

#[test]
fn an_unannounced_body_is_refused_at_the_limit() {
    let (_site, daemon) = office("");
    let mut socket = upload(&daemon, "Transfer-Encoding: chunked");
    write!(socket, "{:x}\r\n", 1024 * MIB).unwrap();
    socket.write_all(&vec![0; 16 * MIB + 1]).unwrap();
    assert!(last_words(socket).starts_with("HTTP/1.1 413"));
}

#[test]
fn unfinished_bodies_hold_bounded_memory() {
    let (_site, daemon) = office("");
    let unfinished = |_| {
        let mut socket = upload(&daemon, &format!("Content-Length: {}", 16 * MIB));
        // The one that is refused may be closed before it is all written.
        let _ = socket.write_all(&vec![0; 15 * MIB]);
        socket
    };
    let sockets = Vec::from_iter((0..5).map(unfinished));
    wait_until("a refusal", || {
        daemon.camera("lobby")["refused"]["busy"].is_u64()
    });
    drop(sockets);
    wait_until("room", || {
        daemon.upload("lobby", "", picture(0, 0)).status == 200
    });
}

#[test]
fn idle_connections_make_room_and_do_not_delay_a_stop() {
    let (_site, daemon) = office("");
    let idle = Vec::from_iter((0..600).map(|_| connect(&daemon, "GET /hea")));
    daemon.show("lobby", "1", picture(0, 0));
    let is_open = |socket: &&TcpStream| {
        socket.set_nonblocking(true).unwrap();
        (socket.peek(&mut [0])).is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
    };
    assert!(idle.iter().filter(is_open).count() <= 512);
    daemon.stop();
}

#[test]
#[ignore = "needs 15 s of waiting"]
fn silent_clients_are_cut_off() {
    let (_site, daemon) = office("");
    let silent = [connect(&daemon, ""), connect(&daemon, "GET /hea")];
    let answered = connect(&daemon, "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n");
    assert!(last_words(upload(&daemon, "Content-Length: 100")).starts_with("HTTP/1.1 408"));
    assert_eq!(silent.map(last_words), ["", ""]);
    assert!(last_words(answered).ends_with("ok\n"));
}
