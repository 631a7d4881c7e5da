//! The certificates of encrypted cameras. These tests need what those of the video feed do.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::brokers::{Broker, free_port};
use crate::harness::complaint_of;
use crate::harness::video::ffmpeg;
use crate::stand_in::StandIn;
use crate::video::{PASSWORD, Publisher, configure, count, site};
use crate::*;

const DISTRUSTED: &str = "a certificate that reidd does not trust";

fn camera(id: &str, url: &str, keys: &str) -> String {
    format!("{{ id: {id}, video: {{ url: '{url}', fps: 1, {keys} }} }}")
}

#[track_caller]
fn wait_for_frames(daemon: &Daemon, camera: &str) {
    wait_until(&format!("a frame of {camera}"), || {
        count(daemon, camera, "/frames/detected") > 0
    });
}

#[track_caller]
fn wait_for_refusal(daemon: &Daemon, camera: &str, text: &str) {
    wait_until(&format!("{text:?} of {camera}"), || {
        let faults = daemon.status()["faults"].take();
        faults.as_array().unwrap().iter().any(|fault| {
            fault["component"] == format!("video {camera}")
                && fault["message"].as_str().unwrap().contains(text)
        })
    });
    assert_eq!(count(daemon, camera, "/frames/detected"), 0);
}

#[test]
#[ignore = "needs mediamtx, ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn a_camera_is_watched_only_if_its_certificate_is_trusted_or_checking_is_off() {
    let (rtsps, https) = (free_port(), free_port());
    let mut server = Broker::mediamtx_with_tls(PASSWORD, rtsps, https);
    server.make_certificates();
    server.start();
    let site = site("");
    let _publisher = Publisher::start(&site, &server);
    let trusting = |name| format!("ca: {:?}", server.path(name));
    for place in [
        format!("rtsps://HOST:{rtsps}/yard"),
        format!("https://HOST:{https}/yard/index.m3u8"),
    ] {
        // The certificate names 127.0.0.1 alone.
        let cameras = [
            ("default", "127.0.0.1", String::new()),
            ("misnamed", "localhost", trusting("ca.pem")),
            ("impostor", "127.0.0.1", trusting("client.pem")),
            ("signed", "127.0.0.1", trusting("ca.pem")),
            ("pinned", "localhost", trusting("server.pem")),
            ("unchecked", "127.0.0.1", "verify: false".to_owned()),
        ];
        let cameras = cameras.map(|(id, host, tls)| {
            let keys = format!("user: viewer, password: {{ file: right }}, tls: {{ {tls} }}");
            camera(id, &place.replace("HOST", host), &keys)
        });
        configure(&site, &cameras.join(", "));
        let daemon = start_talkative(&site);
        for id in ["signed", "pinned", "unchecked"] {
            wait_for_frames(&daemon, id);
        }
        for id in ["default", "misnamed", "impostor"] {
            wait_for_refusal(&daemon, id, DISTRUSTED);
        }
        assert!(!daemon.log().contains("hunter2"));
        daemon.stop();
    }
}

/// An HTTPS server with a certificate of its own, which is written to `<name>.pem`. It serves the
/// site's files, and redirects to what follows `/to/`. Gives its address and the paths asked for.
fn serve(site: &Site, name: &str) -> (String, Arc<Mutex<Vec<String>>>) {
    let pair = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
    site.write(&format!("{name}.pem"), pair.cert.pem());
    let key = PrivateKeyDer::from_pem_slice(pair.signing_key.serialize_pem().as_bytes()).unwrap();
    #[expect(deprecated, reason = "ring needs only a C compiler")]
    let provider = rustls::crypto::ring::default_provider();
    let builder = rustls::ServerConfig::builder_with_provider(provider.into());
    let builder = builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth();
    let config = builder.with_single_cert(vec![CertificateDer::from(pair.cert)], key);
    let (config, folder) = (Arc::new(config.unwrap()), site.path(""));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let asked = Arc::<Mutex<Vec<String>>>::default();
    let paths = asked.clone();
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let session = rustls::ServerConnection::new(config.clone()).unwrap();
            let mut stream = rustls::StreamOwned::new(session, socket);
            let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
            let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else {
                continue;
            };
            paths.lock().unwrap().push(path.to_owned());
            let (status, body) = match path.strip_prefix("/to/") {
                Some(rest) => (format!("302 Found\r\nLocation: https://{rest}"), Vec::new()),
                None => (
                    "200 OK".to_owned(),
                    fs::read(folder.join(&path[1..])).unwrap(),
                ),
            };
            let length = body.len();
            let head = format!(
                "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n"
            );
            let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    (url, asked)
}

#[test]
#[ignore = "needs ffmpeg, ONNX Runtime, REIDD_PETS_FRAMES and REIDD_DATA"]
fn redirects_and_segments_are_checked_too() {
    let site = site("");
    ffmpeg(&site, "-i clip.mp4 -c copy clip.ts");
    let [(front, _), (good, _), (bad, asked_of_bad)] =
        ["front", "good", "bad"].map(|name| serve(&site, name));
    let trusted = ["front.pem", "good.pem"].map(|name| fs::read(site.path(name)).unwrap());
    site.write("trusted.pem", trusted.concat());
    let location = format!("{bad}/clip.ts");
    let plain = StandIn::new(move |_, _| {
        axum::response::IntoResponse::into_response(axum::response::Redirect::temporary(&location))
    });

    let mut cameras = vec![camera("plain", &format!("{}/clip.ts", plain.url), "")];
    for (name, server) in [("good", &good), ("bad", &bad)] {
        let playlist = format!(
            "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{server}/clip.ts\n#EXT-X-ENDLIST\n"
        );
        site.write(&format!("{name}.m3u8"), playlist);
        let (tls, host) = ("tls: { ca: trusted.pem }", &server["https://".len()..]);
        cameras.push(camera(
            &format!("{name}-list"),
            &format!("{front}/{name}.m3u8"),
            tls,
        ));
        cameras.push(camera(
            &format!("{name}-moved"),
            &format!("{front}/to/{host}/clip.ts"),
            tls,
        ));
    }
    configure(&site, &cameras.join(", "));
    let daemon = site.start();
    for way in ["list", "moved"] {
        wait_for_frames(&daemon, &format!("good-{way}"));
        wait_for_refusal(&daemon, &format!("bad-{way}"), DISTRUSTED);
    }
    wait_for_refusal(&daemon, "plain", "leads to an encrypted address");
    assert_eq!(*asked_of_bad.lock().unwrap(), [""; 0]);
}

#[test]
fn a_certificate_file_that_cannot_be_read_is_named_by_check() {
    let yard = camera("yard", "rtsps://127.0.0.1/a", "tls: { ca: absent.pem }");
    let site = Site::new(&format!(
        "detector: {{ model: d, format: yolox }}\ncameras: [{yard}]"
    ));
    assert!(
        complaint_of(site.run(&["check"]), 78).contains("cameras[0].video.tls.ca: cannot read")
    );
}
