//! A camera's video feed, and the detector that all such feeds share.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::decoding::{Aspect, Clock, Hwaccel, Transport};
use super::values::{self, written_as_text};
use super::{Config, Context, Period, Problem, Secret};
use crate::domain::Probability;
use crate::network::DetectorFormat;
use crate::presence::polygon_contains;

const MAX_URL_BYTES: usize = 2048;
const MAX_MASK_POINTS: usize = 1024;
/// Each has an ffmpeg and three threads of its own.
pub const MAX_VIDEOS: usize = 256;

/// The network that finds people in video.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "keys, such as `{ model: yolox_nano.onnx, format: yolox }`"
)]
pub struct Detector {
    /// Its ONNX file.
    pub model: PathBuf,
    /// Its family.
    pub format: DetectorFormat,
    /// The score that a box needs to begin a track. The default is 0.5.
    pub min_score: Option<Probability>,
}

impl Detector {
    /// Ends any message that says that there is none.
    pub const HOW_TO_GET: &str =
        "`reidd fetch yolox-nano` downloads one (Apache-2.0, 4 MB), and makes it the default";

    /// Where `reidd fetch` saves the default detector.
    pub fn cache_path() -> Option<PathBuf> {
        Some(dirs::cache_dir()?.join("reidd/yolox_nano.onnx"))
    }

    /// The default detector, if this user has fetched it.
    pub fn fetched() -> Option<Self> {
        Some(Self {
            model: Self::cache_path().filter(|path| path.is_file())?,
            format: DetectorFormat::Yolox,
            min_score: None,
        })
    }
}

/// A stream or a file that ffmpeg reads.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Video {
    /// Where the video is.
    pub url: VideoUrl,
    /// The user to log in as.
    #[serde(default, deserialize_with = "values::optional_name")]
    pub user: Option<String>,
    /// That user's password.
    pub password: Option<Secret>,
    /// How the certificate of an encrypted stream is checked.
    #[serde(default)]
    pub tls: VideoTls,
    /// The most frames a second that are looked at. The default is 7.
    #[serde(default)]
    pub fps: FrameRate,
    /// Polygons in which no one is looked for. A corner is `[x, y]`, in shares of the frame's width
    /// and height.
    #[serde(default)]
    pub mask: Vec<Vec<[f32; 2]>>,
    /// A stream has stalled after this long with no frame. The default is 10s.
    #[serde(default = "default_timeout")]
    pub timeout: Period,
    /// The picture's true shape, such as `16:9`, for a camera that squeezes it and does not say so.
    pub aspect: Option<Aspect>,
    /// How RTSP carries the video. The default is `tcp`.
    #[serde(default)]
    pub transport: Transport,
    /// Whose clock spaces the frames. The default is `camera`.
    #[serde(default)]
    pub clock: Clock,
    /// The hardware that decodes the video, in place of the processor.
    pub hwaccel: Option<Hwaccel>,
    /// Which device, such as `/dev/dri/renderD129`, or a CUDA device's number.
    #[serde(default, deserialize_with = "values::optional_name")]
    pub hwaccel_device: Option<String>,
}

/// How a camera's certificate is checked.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "the key ca or verify")]
pub struct VideoTls {
    /// A PEM file of authorities to trust in place of the host's, or of the camera's own
    /// certificate.
    pub ca: Option<PathBuf>,
    /// With false, any certificate is accepted, so anyone on the network can pose as the camera.
    #[serde(deserialize_with = "values::switch")]
    pub verify: bool,
}

impl Default for VideoTls {
    fn default() -> Self {
        Self {
            ca: None,
            verify: true,
        }
    }
}

fn default_timeout() -> Period {
    Period::seconds(10)
}

/// Reads a camera's `video`. serde would quote a bare URL in its error, with any password.
pub(super) fn section<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Video>, D::Error> {
    const EXPECTED: &str = "keys, such as `{ url: \"rtsp://camera.lan/stream\" }`";
    struct Keys;
    impl<'de> Visitor<'de> for Keys {
        type Value = Video;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(EXPECTED)
        }

        fn visit_str<E: Error>(self, _: &str) -> Result<Video, E> {
            Err(E::custom(format!("expected {EXPECTED}")))
        }

        fn visit_map<M: MapAccess<'de>>(self, keys: M) -> Result<Video, M::Error> {
            Video::deserialize(MapAccessDeserializer::new(keys))
        }
    }
    input.deserialize_any(Keys).map(Some)
}

/// Frames a second, from 1 to 60.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct FrameRate(f64);

impl FrameRate {
    pub const fn get(self) -> f64 {
        self.0
    }
}

impl Default for FrameRate {
    /// Someone who walks moves a quarter of their width between two such frames.
    fn default() -> Self {
        Self(7.0)
    }
}

impl TryFrom<f64> for FrameRate {
    type Error = String;

    fn try_from(rate: f64) -> Result<Self, String> {
        if !(1.0..=60.0).contains(&rate) {
            return Err(format!("{rate} is not from 1 to 60 frames a second"));
        }
        Ok(Self(rate))
    }
}

impl FromStr for FrameRate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let rate: f64 = text.parse().map_err(|_| "expected a number, such as 7")?;
        rate.try_into()
    }
}

/// Where a video is. A URL prints without its path and query, which may be a secret.
#[derive(Clone, PartialEq)]
pub enum VideoUrl {
    File(PathBuf),
    /// It holds no white space or control character.
    Stream {
        /// In lower case.
        scheme: String,
        /// The host, and any port.
        server: String,
        /// The path and the query, as written.
        rest: String,
    },
}

impl VideoUrl {
    /// For a stream over TLS: the scheme of what is inside, and the default port.
    pub fn inside_tls(&self) -> Option<(&'static str, u16)> {
        let Self::Stream { scheme, .. } = self else {
            return None;
        };
        match scheme.as_str() {
            "rtsps" => Some(("rtsp", 322)),
            "https" => Some(("http", 443)),
            "rtmps" => Some(("rtmp", 443)),
            "rtmpts" => Some(("rtmpt", 443)),
            "tls" => Some(("tcp", 443)),
            _ => None,
        }
    }
}

/// Why some text is not a video's URL. The text is not quoted, since it may hold a secret.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum VideoUrlError {
    #[error("is not a path, or a URL such as rtsp://camera.lan/stream with no spaces in it")]
    Malformed,
    #[error("is past the limit of {MAX_URL_BYTES} bytes")]
    TooLong,
    #[error(
        "holds a user or a password: move them to their own keys, and write any other @ as %40"
    )]
    Credentials,
}

impl FromStr for VideoUrl {
    type Err = VideoUrlError;

    fn from_str(text: &str) -> Result<Self, VideoUrlError> {
        let text = text.trim();
        if text.len() > MAX_URL_BYTES {
            return Err(VideoUrlError::TooLong);
        }
        let Some((scheme, place)) = text.split_once("://") else {
            // A URL that lacks a slash or its scheme would be shown whole, as a path is.
            return match text.split_once('@') {
                Some((login, _)) if login.contains(':') => Err(VideoUrlError::Credentials),
                _ => Ok(Self::File(text.into())),
            };
        };
        let scheme = scheme.to_ascii_lowercase();
        if scheme == "file" {
            return Ok(Self::File(place.into()));
        }
        // Multicast addresses are written with an @ in front.
        if place.rfind('@').is_some_and(|at| at > 0) {
            return Err(VideoUrlError::Credentials);
        }
        let (server, rest) = place.split_at(place.find(['/', '?', '#']).unwrap_or(place.len()));
        let is_scheme = scheme.starts_with(|letter: char| letter.is_ascii_alphabetic())
            && scheme.chars().all(|letter| letter.is_ascii_alphanumeric());
        let is_unfit = |letter: char| letter.is_whitespace() || letter.is_control();
        if !is_scheme || server.is_empty() || place.contains(is_unfit) {
            return Err(VideoUrlError::Malformed);
        }
        let (server, rest) = (server.to_owned(), rest.to_owned());
        Ok(Self::Stream {
            scheme,
            server,
            rest,
        })
    }
}

written_as_text!(
    VideoUrl,
    "A URL with no user or password in it, or a file's path."
);

impl fmt::Display for VideoUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Stream { scheme, server, .. } => write!(f, "{scheme}://{server}"),
        }
    }
}

impl fmt::Debug for VideoUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Video {
    /// Where a URL's path or query takes the password, for cameras that want it there.
    pub const PASSWORD: &str = "{password}";

    fn settle(&mut self, key: &str, context: &Context) -> Result<(), Problem> {
        let problem =
            |name: &str, message: &str| Err(Problem::new(format!("{key}.{name}"), message));
        let (has_user, has_password) = (self.user.is_some(), self.password.is_some());
        match &mut self.url {
            VideoUrl::File(_) if has_user || has_password => {
                return problem(
                    "url",
                    "is a file, which takes no user or password: remove them",
                );
            }
            VideoUrl::File(path) => context.path(&format!("{key}.url"), path)?,
            VideoUrl::Stream { rest, .. } => {
                let has_place = rest.contains(Self::PASSWORD);
                if has_place && !has_password {
                    return problem(
                        "password",
                        "is required by the {password} in the url: add it",
                    );
                }
                if has_password && !has_user && !has_place {
                    return problem("user", "is required with a password: add it");
                }
            }
        }
        if let Some(password) = &mut self.password {
            password.settle(&format!("{key}.password"), context)?;
        }
        if let Some(ca) = &mut self.tls.ca {
            if self.url.inside_tls().is_none() {
                return problem(
                    "tls.ca",
                    "has no effect, as the url is not encrypted: use rtsps:// or https://",
                );
            }
            if !self.tls.verify {
                return problem("tls.ca", "has no effect with `verify: false`: remove one");
            }
            context.path(&format!("{key}.tls.ca"), ca)?;
        }
        let is_rtsp = matches!(&self.url, VideoUrl::Stream { scheme, .. } if scheme == "rtsp");
        if self.transport == Transport::Udp && !is_rtsp {
            return problem("transport", "applies only to an rtsp:// url: remove it");
        }
        if self.hwaccel_device.is_some() && self.hwaccel.is_none() {
            return problem("hwaccel", "is required by hwaccel_device: add it");
        }
        if self.timeout < Period::seconds(2) {
            return problem("timeout", "must be at least 2s");
        }
        if self.mask.iter().map(Vec::len).sum::<usize>() > MAX_MASK_POINTS {
            return problem(
                "mask",
                &format!("is past the limit of {MAX_MASK_POINTS} corners"),
            );
        }
        for (place, polygon) in self.mask.iter().enumerate() {
            let is_share = |share: &f32| (0.0..=1.0).contains(share);
            if polygon.len() < 3 || !polygon.as_flattened().iter().all(is_share) {
                let message = "needs three or more corners [x, y], in shares of the frame from 0 \
                               to 1, not in pixels";
                return problem(&format!("mask[{place}]"), message);
            }
        }
        if hides_everything(&self.mask) {
            let message =
                "covers the whole frame, so no one would be seen: a mask is the part to ignore";
            return problem("mask", message);
        }
        Ok(())
    }
}

/// Judged at the centres of a grid of cells.
fn hides_everything(mask: &[Vec<[f32; 2]>]) -> bool {
    const CELLS: u32 = 40;
    (0..CELLS * CELLS).all(|cell| {
        let point = [cell % CELLS, cell / CELLS].map(|index| (index as f32 + 0.5) / CELLS as f32);
        mask.iter().any(|corners| polygon_contains(corners, point))
    })
}

pub(super) fn settle(config: &mut Config, context: &Context) -> Result<(), Problem> {
    if let Some(detector) = &mut config.detector {
        context.path("detector.model", &mut detector.model)?;
    }
    let cameras = config.cameras.iter_mut().enumerate();
    let videos = cameras.filter_map(|(place, camera)| Some((place, camera.video.as_mut()?)));
    for (earlier, (place, video)) in videos.enumerate() {
        let key = format!("cameras[{place}].video");
        if earlier == MAX_VIDEOS {
            let message = format!("is past the limit of {MAX_VIDEOS} on a host: use more edges");
            return Err(Problem::new(key, message));
        }
        video.settle(&key, context)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn read(video: &str) -> Result<Video, String> {
        let text = format!(
            "state_dir: s\ndetector: {{ model: d.onnx, format: yolox }}\n\
             cameras:\n  - id: yard\n    video: {video}"
        );
        let config = Config::parse(&text, Path::new("/etc")).map_err(|error| error.to_string())?;
        Ok(config.cameras[0].video.clone().unwrap())
    }

    #[test]
    fn a_url_is_shown_without_its_path_and_a_file_is_absolute() {
        let shown = |url: &str| {
            read(&format!("{{ url: '{url}' }}"))
                .unwrap()
                .url
                .to_string()
        };
        assert_eq!(shown("RTSP://cam.lan:554/a?key=1"), "rtsp://cam.lan:554");
        assert_eq!(shown("udp://@239.0.0.1:1234"), "udp://@239.0.0.1:1234");
        assert_eq!(shown("-i.mp4"), "/etc/-i.mp4");
        assert_eq!(shown("concat:a|b"), "/etc/concat:a|b");
        assert_eq!(shown("file:///srv/a b.mp4"), "/srv/a b.mp4");
    }

    #[test]
    fn each_slip_names_its_key_and_never_the_password() {
        for (video, expected) in [
            (
                "'rtsp://u:hunter2@cam/a'",
                "cameras[0].video: expected keys",
            ),
            (
                "{ url: 'rtsp://u:hunter2@cam/a' }",
                "video.url: holds a user",
            ),
            (
                "{ url: 'rtsp://u:hunter2/x@cam/a' }",
                "video.url: holds a user",
            ),
            (
                "{ url: 'rtsp:/u:hunter2@cam/a' }",
                "video.url: holds a user",
            ),
            (
                "{ url: \"rtsp://cam/a\\nfile b\" }",
                "video.url: is not a path",
            ),
            ("{ url: '-f://cam' }", "video.url: is not a path"),
            (
                "{ url: 'rtsp://cam', user: u, password: hunter2 }",
                "video.password: say where",
            ),
            (
                "{ url: 'rtsp://cam', password: { env: PATH } }",
                "video.user: is required",
            ),
            (
                "{ url: 'http://cam/?p={password}' }",
                "video.password: is required",
            ),
            ("{ url: a.mp4, user: u }", "video.url: is a file"),
            ("{ url: a.mp4, fps: 0 }", "video.fps: 0 is not from 1 to 60"),
            ("{ url: a.mp4, fps: .nan }", "video.fps"),
            (
                "{ url: a.mp4, aspect: wide }",
                "video.aspect: expected a width and a height",
            ),
            (
                "{ url: 'rtsps://cam', transport: udp }",
                "video.transport: applies only",
            ),
            (
                "{ url: a.mp4, hwaccel_device: 0 }",
                "video.hwaccel: is required",
            ),
            (
                "{ url: a.mp4, timeout: 1s }",
                "video.timeout: must be at least",
            ),
            (
                "{ url: a.mp4, mask: [[[0, 0], [640, 0], [0, 9]]] }",
                "mask[0]: needs three",
            ),
            (
                "{ url: a.mp4, mask: [[[0, 0], [1, 0], [1, 1], [0, 1]]] }",
                "covers the whole frame",
            ),
            ("{ url: a.mp4, fsp: 7 }", "fps"),
            ("{ url: 'rtsp://cam', tls: { ca: a.pem } }", "not encrypted"),
            (
                "{ url: 'rtsps://cam', tls: { ca: a.pem, verify: false } }",
                "remove one",
            ),
            (
                "{ url: a.mp4 }\n    folder: { path: in }",
                "give only one of",
            ),
        ] {
            let message = read(video).unwrap_err();
            assert!(
                message.contains(expected) && !message.contains("hunter2"),
                "{message}"
            );
        }
    }
}
