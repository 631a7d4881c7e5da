//! Ten times more than the daemon can take.

#![cfg(target_os = "linux")]

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread;

use rand::rngs::ChaCha8Rng;
use rand::{Rng, SeedableRng};

use crate::harness::{Site, picture, wait_until};

/// A megabyte that takes far longer to decode than to send.
fn noisy_frame() -> Vec<u8> {
    let mut frame = image::RgbImage::new(1200, 1200);
    ChaCha8Rng::seed_from_u64(1).fill_bytes(&mut frame);
    let mut jpeg = Vec::new();
    frame
        .write_with_encoder(image::codecs::jpeg::JpegEncoder::new_with_quality(
            &mut jpeg, 75,
        ))
        .unwrap();
    jpeg
}

/// Stops the senders even if the test fails.
struct Finish<'a>(&'a AtomicBool);

impl Drop for Finish<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

#[test]
fn senders_are_pushed_back_and_a_quiet_camera_is_still_served() {
    let site = Site::new("cameras: [id: busy, id: quiet]");
    let (daemon, frame) = (site.start(), noisy_frame());
    let (accepted, pushed_back, done) =
        (AtomicU64::new(0), AtomicU64::new(0), AtomicBool::new(false));
    let send = || {
        while !done.load(SeqCst) {
            let reply = daemon.upload("busy", "track=1", &frame);
            match reply.status {
                200 => accepted.fetch_add(1, SeqCst),
                429 if reply.headers.contains_key("retry-after") => {
                    pushed_back.fetch_add(1, SeqCst)
                }
                _ => panic!("{reply:?}"),
            };
        }
    };
    let overload = |rounds: u64| {
        wait_until("a tenfold overload", || {
            assert_eq!(daemon.upload("quiet", "track=1", picture(0, 0)).status, 200);
            pushed_back.load(SeqCst) >= (200 * rounds).max(9 * accepted.load(SeqCst))
        });
        daemon.memory("VmHWM")
    };
    let (early, late) = thread::scope(|scope| {
        let _finish = Finish(&done);
        (0..24).for_each(|_| drop(scope.spawn(send)));
        (overload(1), overload(3))
    });
    assert!(
        late < early + 40_000,
        "400 MB more were sent, and memory rose from {early} to {late} kB"
    );
    let busy = daemon.camera("busy");
    assert_eq!(
        [&busy["accepted"], &busy["refused"]["busy"]],
        [accepted.into_inner(), pushed_back.into_inner()]
    );
}
