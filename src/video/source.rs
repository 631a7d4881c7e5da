//! How ffmpeg is told where a video is.
//!
//! A file is named by its absolute path, which can be read as neither an option nor a protocol. A
//! URL is never an argument, since anyone can list those: it goes to ffmpeg's standard input, as a
//! playlist of one entry.
//!
//! ffmpeg may use TLS itself only where no certificate is to be checked. Any other encrypted stream
//! reaches it in the clear, from a relay in this process.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::Path;

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use rustix::fs::{Access, access};

use super::VideoError;
use crate::config::{Aspect, Clock, Secret, Transport, Video, VideoUrl};

/// What a URL may lead to, besides its own scheme. Files on this host are not among them.
const PROTOCOLS: &str = "pipe,fd,tcp,udp,rtp,srtp,http,httpproxy,crypto";
const TLS_PROTOCOLS: &str = "tls,https";
/// Over HTTP these come faster than they were filmed, and anything else as it is filmed.
const RECORDED_ENDINGS: [&str; 7] = [".m3u8", ".mpd", ".mp4", ".mov", ".mkv", ".webm", ".avi"];
/// A URL with one of these in it is unlikely to be Motion JPEG.
const TIMED_MARKERS: [&str; 2] = ["flv", ".ts"];
/// What would break a path or a query. Some cameras compare a password without decoding it, so nothing
/// else is encoded.
const IN_PATH: &AsciiSet = &CONTROLS.add(b' ').add(b'#').add(b'%').add(b'/').add(b'?');
const IN_QUERY: &AsciiSet = &CONTROLS.add(b' ').add(b'#').add(b'%').add(b'&').add(b'+');
/// In MPEG-TS, ffmpeg takes a jump in time of over 10 s for a fault, and hides it. This raises that to
/// 25 hours, just short of where those times wrap round.
const LONGEST_PAUSE_SECONDS: u32 = 90_000;
/// Microseconds of a stream that ffmpeg studies before its first frame. Its default is 5 s.
const STUDY: &str = "1000000";

/// Not `Debug`, since it holds the password.
#[derive(Default)]
pub struct VideoInput {
    /// Up to and including the input.
    pub(super) arguments: Vec<OsString>,
    /// For standard input.
    pub(super) playlist: String,
    /// The password, in each spelling that ffmpeg might repeat.
    pub(super) secrets: Vec<String>,
    /// Its frames have no times of their own, as in Motion JPEG, so each is dated as it comes.
    pub(super) is_undated: bool,
    /// For a live stream over HTTP: whether it is taken to be Motion JPEG.
    pub assumes_motion_jpeg: Option<bool>,
    /// It takes the place of the shape that the video states.
    pub(super) aspect: Option<Aspect>,
    /// Where every HTTP request must go.
    pub(super) proxy: Option<SocketAddr>,
}

impl VideoInput {
    /// A file, to be read as fast as possible.
    pub fn file(path: &Path) -> Result<Self, VideoError> {
        // Opening it would wait, if it is a pipe.
        access(path, Access::READ_OK).map_err(|cause| VideoError::Unreadable(cause.into()))?;
        let mut source = Self::default();
        source.add_file(&std::path::absolute(path).map_err(VideoError::Unreadable)?);
        source.add_option("-dts_delta_threshold", LONGEST_PAUSE_SECONDS);
        Ok(source)
    }

    /// A camera's video. A recording is played at its own pace.
    ///
    /// A `relay` adds TLS. For HTTP it is a proxy, and otherwise it stands in for the camera.
    /// `is_motion_jpeg` is what an earlier connection found.
    pub fn live(video: &Video, relay: Option<SocketAddr>, is_motion_jpeg: Option<bool>) -> Self {
        let mut source = Self {
            aspect: video.aspect,
            is_undated: video.clock == Clock::Host,
            ..Self::default()
        };
        if let Some(hwaccel) = video.hwaccel {
            source.add_option("-hwaccel", hwaccel.name());
        }
        if let Some(device) = &video.hwaccel_device {
            source.add_option("-hwaccel_device", device);
        }
        let (mut scheme, mut server, rest) = match &video.url {
            VideoUrl::File(path) => {
                source.add(&["-re"]);
                source.add_file(path);
                return source;
            }
            VideoUrl::Stream {
                scheme,
                server,
                rest,
            } => (scheme.as_str(), server.clone(), rest),
        };
        if let Some((relay, (inner, _))) = relay.zip(video.url.inside_tls()) {
            scheme = inner;
            if inner == "http" {
                source.proxy = Some(relay);
            } else {
                server = relay.to_string();
            }
        }
        let encode = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        let plain = video.password.as_ref().map_or("", Secret::expose);
        let password = encode(plain);
        let login = (video.user.as_deref()).map(|user| format!("{}:{password}@", encode(user)));
        let (path, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
        let [in_path, in_query] =
            [IN_PATH, IN_QUERY].map(|set| utf8_percent_encode(plain, set).to_string());
        let filled =
            path.replace(Video::PASSWORD, &in_path) + &query.replace(Video::PASSWORD, &in_query);
        let login = login.unwrap_or_default();
        let quoted = format!("{scheme}://{login}{server}{filled}").replace('\'', r"'\''");
        source.playlist =
            format!("ffconcat version 1.0\nfile '{quoted}'\noption analyzeduration {STUDY}\n");
        if scheme.starts_with("rtsp") {
            let transport = if video.transport == Transport::Udp {
                "udp"
            } else {
                "tcp"
            };
            source.playlist +=
                &format!("option rtsp_transport {transport}\noption allowed_media_types video\n");
        }
        if scheme.starts_with("http") {
            let path = path.to_lowercase();
            if RECORDED_ENDINGS.iter().any(|ending| path.ends_with(ending)) {
                source.add(&["-re"]);
            } else {
                let seems_timed = TIMED_MARKERS.iter().any(|marker| path.contains(marker));
                let assumed = is_motion_jpeg.unwrap_or(!seems_timed);
                source.assumes_motion_jpeg = Some(assumed);
                source.is_undated |= assumed;
            }
        }
        if !plain.is_empty() {
            source.secrets = vec![password, in_path, in_query, plain.to_owned()];
        }
        let mut protocols = format!("{PROTOCOLS},{scheme}");
        if !video.tls.verify {
            // From version 9 it verifies by default.
            source.playlist += "option tls_verify 0\n";
            protocols = format!("{protocols},{TLS_PROTOCOLS}");
        }
        source.add(&["-protocol_whitelist", &protocols]);
        source.add(&[
            "-analyzeduration",
            STUDY,
            "-f",
            "concat",
            "-safe",
            "0",
            "-i",
            "pipe:0",
        ]);
        source
    }

    /// Adds an option of the input.
    pub(super) fn add_option(&mut self, name: &str, value: impl ToString) {
        self.arguments
            .splice(..0, [name.into(), value.to_string().into()]);
    }

    fn add(&mut self, words: &[&str]) {
        self.arguments.extend(words.iter().map(OsString::from));
    }

    fn add_file(&mut self, absolute: &Path) {
        self.add(&["-protocol_whitelist", "file", "-i"]);
        self.arguments.push(absolute.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    fn live(keys: &str) -> VideoInput {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("secret"), "it's 1/2@#").unwrap();
        let text = format!(
            "{{ state_dir: s, detector: {{ model: d, format: yolox }}, \
             cameras: [{{ id: yard, video: {{ {keys} }} }}] }}"
        );
        let config = Config::parse(&text, dir.path()).unwrap();
        VideoInput::live(config.cameras[0].video.as_ref().unwrap(), None, None)
    }

    #[test]
    fn a_url_and_its_login_are_one_quoted_word_of_the_playlist_and_no_argument() {
        let source = live("url: \"rtsp://cam/a'b\", user: a@b, password: { file: secret }");
        assert_eq!(
            source.playlist.lines().nth(1),
            Some(r"file 'rtsp://a%40b:it%27s%201%2F2%40%23@cam/a'\''b'")
        );
        assert!(!format!("{:?}", source.arguments).contains("cam"));

        let source = live("url: 'http://cam/feed?p={password}', password: { file: secret }");
        assert!(
            source
                .playlist
                .contains(r"'http://cam/feed?p=it'\''s%201/2@%23'")
        );
    }

    #[test]
    fn only_a_recording_is_held_to_its_own_pace() {
        let pace = |url: &str| {
            let source = live(&format!("url: '{url}'"));
            (source.arguments.contains(&"-re".into()), source.is_undated)
        };
        assert_eq!(pace("rtsp://cam/a.mp4"), (false, false));
        assert_eq!(pace("http://cam/video.cgi"), (false, true));
        assert_eq!(pace("https://cam/index.M3U8?key=1"), (true, false));
        assert_eq!(pace("http://cam/flv?port=1935"), (false, false));
        assert_eq!(pace("a.mp4"), (true, false));
    }
}
