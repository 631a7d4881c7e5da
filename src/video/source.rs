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

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rustix::fs::{Access, access};

use super::VideoError;
use crate::config::{Secret, Video, VideoUrl};

/// What a URL may lead to, besides its own scheme. Files on this host are not among them.
const PROTOCOLS: &str = "pipe,fd,tcp,udp,rtp,srtp,http,httpproxy,crypto";
const TLS_PROTOCOLS: &str = "tls,https";
/// Over HTTP these come faster than they were filmed, and anything else as it is filmed.
const RECORDED_ENDINGS: [&str; 7] = [".m3u8", ".mpd", ".mp4", ".mov", ".mkv", ".webm", ".avi"];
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
        Ok(source)
    }

    /// A camera's video. A recording is played at its own pace.
    ///
    /// A `relay` adds TLS. For HTTP it is a proxy, and otherwise it stands in for the camera.
    pub fn live(video: &Video, relay: Option<SocketAddr>) -> Self {
        let mut source = Self::default();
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
        let (login, rest) = (
            login.unwrap_or_default(),
            rest.replace(Video::PASSWORD, &password),
        );
        let quoted = format!("{scheme}://{login}{server}{rest}").replace('\'', r"'\''");
        source.playlist =
            format!("ffconcat version 1.0\nfile '{quoted}'\noption analyzeduration {STUDY}\n");
        if scheme.starts_with("rtsp") {
            // UDP loses packets, which smears the picture until the next key frame.
            source.playlist += "option rtsp_transport tcp\noption allowed_media_types video\n";
        }
        if scheme.starts_with("http") {
            let path = rest.split('?').next().unwrap_or_default().to_lowercase();
            if RECORDED_ENDINGS.iter().any(|ending| path.ends_with(ending)) {
                source.add(&["-re"]);
            } else {
                source.is_undated = true;
            }
        }
        if !plain.is_empty() {
            source.secrets = vec![password, plain.to_owned()];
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
        VideoInput::live(config.cameras[0].video.as_ref().unwrap(), None)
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
                .contains("'http://cam/feed?p=it%27s%201%2F2%40%23'")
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
        assert_eq!(pace("a.mp4"), (true, false));
    }
}
