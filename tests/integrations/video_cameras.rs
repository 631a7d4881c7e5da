//! The habits of real cameras, played by servers on loopback. The tests need what those of
//! [`crate::video`] do.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::Duration;

use crate::brokers::Broker;
use crate::harness::video::{H264, PETS, ffmpeg};
use crate::video::{PASSWORD, Publisher, configure, count, site};
use crate::*;

/// Gives its address, and the head of each request.
pub fn serve(
    answer: impl Fn(TcpStream) -> std::io::Result<()> + Send + 'static,
) -> (String, Receiver<String>) {
    let (listener, (tell, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
            let _ = tell.send(head.concat());
            let _ = answer(stream);
        }
    });
    (url, requests)
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn a_password_goes_as_typed_and_once_refused_is_not_tried_again_until_a_reload() {
    let (url, requests) =
        serve(|mut stream| stream.write_all(b"HTTP/1.1 401 Unauthorized\r\n\r\n"));
    let video = format!("url: '{url}/flv?password={{password}}', password: {{ file: typed }}");
    let site = site(&format!("{{ id: yard, video: {{ {video} }} }}"));
    site.write("typed", "my-Pass_1!");
    let daemon = site.start();
    wait_for_fault(&daemon, "SHA-256");
    assert!(
        requests
            .recv()
            .unwrap()
            .starts_with("GET /flv?password=my-Pass_1! ")
    );
    // Any other fault would be tried again three times in this long.
    assert!(requests.recv_timeout(Duration::from_secs(2)).is_err());
    assert!(daemon.reload());
    assert!(requests.recv_timeout(Duration::from_secs(30)).is_ok());
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn a_stream_that_comes_in_a_burst_loses_no_frame_whatever_its_address() {
    let site = site("");
    let video = ffmpeg(&site, &format!("{PETS} -t 4 -s 384x288 {H264} -f flv -"));
    for path in ["flv?port=1935", "stream.cgi"] {
        let video = video.clone();
        let (url, _) = serve(move |mut stream| {
            stream.write_all(&[b"HTTP/1.1 200 OK\r\n\r\n", &video[..]].concat())?;
            // The camera stays connected until reidd hangs up.
            std::io::copy(&mut stream, &mut std::io::sink()).map(drop)
        });
        configure(
            &site,
            &format!("{{ id: yard, video: {{ url: '{url}/{path}', timeout: 10m }} }}"),
        );
        let daemon = site.start();
        // Of 28, the decoder holds the last few back.
        wait_until("its frames", || {
            count(&daemon, "yard", "/frames/detected") >= 24
        });
        assert_eq!(count(&daemon, "yard", "/frames/dropped"), 0);
        daemon.stop();
    }
}

#[test]
#[ignore = "needs mediamtx, ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn the_hosts_clock_can_date_a_stream_and_absent_hardware_is_a_clear_fault() {
    let server = Broker::mediamtx(PASSWORD).started();
    let url = format!(
        "url: 'rtsp://127.0.0.1:{}/yard', user: viewer, password: {{ file: right }}",
        server.port
    );
    let site = site(&format!(
        "{{ id: yard, video: {{ {url}, clock: host }} }}, \
         {{ id: gpu, video: {{ url: clip.mp4, hwaccel: vaapi, hwaccel_device: absent }} }}"
    ));
    let _publisher = Publisher::start(&site, &server);
    let daemon = site.start();
    wait_for_fault(&daemon, "hardware decoding failed");
    assert_eq!(
        site.wait_for_events("identity.created", 1)[0]["data"]["camera"],
        "yard"
    );
}
