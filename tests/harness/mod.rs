//! Runs the real binary for tests: a site in a temporary folder, its daemon, and simulated crops.

// Each test target uses its own part of this.
#![allow(dead_code)]

pub mod video;
pub mod walkers;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};
use serde_json::Value;
use tempfile::TempDir;

/// Long enough for a loaded machine. Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(90);

/// Waits until `look` finds something, and gives it.
#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(
            (start.elapsed() / 10).clamp(Duration::from_millis(5), Duration::from_millis(200)),
        );
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

pub fn now_millis() -> i64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap()
        .as_millis() as i64
}

pub const BINARY: &str = env!("CARGO_BIN_EXE_reidd");

/// The binary, unaffected by the environment of the tests.
pub fn reidd() -> Command {
    let mut command = Command::new(BINARY);
    command
        .env_remove("REIDD_LOG")
        .env_remove("NOTIFY_SOCKET")
        .env(
            "XDG_CACHE_HOME",
            concat!(env!("CARGO_TARGET_TMPDIR"), "/empty-cache"),
        )
        .stdin(Stdio::null());
    command
}

/// What a command that must succeed printed.
#[track_caller]
pub fn stdout_of(output: Output) -> Vec<u8> {
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{complaint}");
    output.stdout
}

/// The same, as text.
#[track_caller]
pub fn printed(output: Output) -> String {
    String::from_utf8(stdout_of(output)).unwrap()
}

/// The same, as JSON.
#[track_caller]
pub fn json_of(output: Output) -> Value {
    serde_json::from_slice(&stdout_of(output)).unwrap()
}

/// What a command that must fail with this code said.
#[track_caller]
pub fn complaint_of(output: Output, code: i32) -> String {
    let complaint = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(code), "{complaint}");
    complaint
}

/// One crop of a simulated site.
#[derive(Debug, Clone, serde::Deserialize)]
pub struct Crop {
    pub path: String,
    pub camera: String,
    pub track: String,
    pub person: String,
    #[serde(skip)]
    pub jpeg: Vec<u8>,
}

/// Writes a simulated site into `dir`, and gives its crops in capture order.
pub fn simulate(dir: &Path, options: &[&str]) -> Vec<Crop> {
    let output = reidd()
        .arg("simulate")
        .args(options)
        .arg("--out")
        .arg(dir)
        .output()
        .unwrap();
    stdout_of(output);
    let rows = csv::Reader::from_path(dir.join("manifest.csv"))
        .unwrap()
        .into_deserialize();
    let read = |crop: Crop| Crop {
        jpeg: fs::read(dir.join(&crop.path)).unwrap(),
        ..crop
    };
    rows.map(|row| read(row.unwrap())).collect()
}

/// The crops of a minute in a small office, the same every time.
pub fn crops() -> &'static [Crop] {
    static CROPS: LazyLock<Vec<Crop>> = LazyLock::new(|| {
        let dir = tempfile::tempdir().unwrap();
        simulate(
            dir.path(),
            &["--scenario", "office", "--seed", "1", "--duration", "60s"],
        )
    });
    &CROPS
}

/// The `number`th picture of one person, from one track.
pub fn picture(person: usize, number: usize) -> &'static [u8] {
    let mut firsts: Vec<&Crop> = Vec::new();
    for crop in crops() {
        if firsts.iter().all(|first| first.person != crop.person) {
            firsts.push(crop);
        }
    }
    let first = firsts[person % firsts.len()];
    let track = crops()
        .iter()
        .filter(|crop| (&crop.camera, &crop.track) == (&first.camera, &first.track));
    &track.cycle().nth(number).unwrap().jpeg
}

/// A PNG of so many people side by side, each in a box of 48x128.
pub fn line_up(people: usize) -> Vec<u8> {
    use image::imageops::{Triangle, replace, resize};
    let mut frame = image::RgbImage::new(48 * people as u32, 128);
    for person in 0..people {
        let crop = image::load_from_memory(picture(person, 0)).unwrap();
        let crop = resize(&crop.to_rgb8(), 48, 128, Triangle);
        replace(&mut frame, &crop, 48 * person as i64, 0);
    }
    let mut bytes = std::io::Cursor::new(Vec::new());
    frame.write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}

/// The events of one `type`, given without its `reidd.`.
pub fn of_type<'a>(events: &'a [Value], kind: &str) -> Vec<&'a Value> {
    events
        .iter()
        .filter(|event| event["type"] == format!("reidd.{kind}"))
        .collect()
}

/// The whole lines of an event log, in order.
pub fn read_log(dir: &Path) -> Vec<Value> {
    let entries = fs::read_dir(dir)
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path());
    let mut segments: Vec<_> = entries
        .filter(|path| path.extension().is_some_and(|end| end == "jsonl"))
        .collect();
    segments.sort();
    let mut events = Vec::new();
    for segment in segments {
        let bytes = fs::read(segment).unwrap_or_default();
        let lines = bytes
            .split_inclusive(|byte| *byte == b'\n')
            .filter(|line| line.ends_with(b"\n"));
        events.extend(lines.map(|line| serde_json::from_slice::<Value>(line).unwrap()));
    }
    events
}

/// A temporary folder with a configuration in it.
pub struct Site {
    dir: TempDir,
}

impl Site {
    /// See [`Self::configure`].
    pub fn new(yaml: &str) -> Self {
        let site = Self {
            dir: tempfile::tempdir().unwrap(),
        };
        site.configure(yaml);
        site
    }

    /// Writes `reidd.yaml`. Unless `yaml` sets them, the state is in `state`, there is one worker,
    /// and the system picks the port.
    pub fn configure(&self, yaml: &str) {
        let defaults = [
            "state_dir: state\n",
            "listen: 127.0.0.1:0\n",
            "workers: 1\n",
        ];
        let is_unset = |default: &&str| {
            !yaml
                .lines()
                .any(|line| line.starts_with(default.split(' ').next().unwrap()))
        };
        let text: String = defaults
            .into_iter()
            .filter(is_unset)
            .chain([yaml])
            .collect();
        self.write("reidd.yaml", text);
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.dir.path().join(relative)
    }

    /// Writes a file, and any folders above it.
    pub fn write(&self, relative: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    /// `reidd ARGS --config reidd.yaml`, in the site's folder.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = reidd();
        command
            .args(args)
            .arg("--config")
            .arg(self.path("reidd.yaml"))
            .current_dir(self.dir.path());
        command
    }

    pub fn run(&self, args: &[&str]) -> Output {
        self.command(args).output().unwrap()
    }

    /// Starts the daemon, and waits until it listens.
    pub fn start(&self) -> Daemon {
        Daemon::start(&mut self.command(&["run"]))
    }

    /// The event log in its default place.
    pub fn events(&self) -> Vec<Value> {
        read_log(&self.path("state/events"))
    }

    /// Waits until the log holds at least `count` events of a type, and gives all of that type.
    #[track_caller]
    pub fn wait_for_events(&self, kind: &str, count: usize) -> Vec<Value> {
        wait_for(&format!("{count} of {kind}"), || {
            let found: Vec<Value> = of_type(&self.events(), kind).into_iter().cloned().collect();
            (found.len() >= count).then_some(found)
        })
    }
}

/// An HTTP reply. `body` is null unless it is JSON.
#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: reqwest::header::HeaderMap,
    pub body: Value,
}

impl Reply {
    pub fn to(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send()?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Ok(Self {
            status,
            headers,
            body: serde_json::from_slice(&response.bytes()?).unwrap_or_default(),
        })
    }

    /// The body of a reply that must be a success.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{self:?}");
        self.body
    }
}

pub fn client() -> &'static Client {
    static CLIENT: LazyLock<Client> = LazyLock::new(|| {
        #[expect(deprecated, reason = "ring needs only a C compiler")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .timeout(PATIENCE)
            .build()
            .unwrap()
    });
    &CLIENT
}

/// A running `reidd run`. Dropping it kills it, and shows its log if the test is failing.
pub struct Daemon {
    child: Child,
    log: tempfile::NamedTempFile,
    /// Such as `http://127.0.0.1:40123`.
    pub url: String,
}

impl Daemon {
    /// Spawns a command that runs a daemon, without waiting for it to listen.
    pub fn spawn(command: &mut Command) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let child = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
        Self {
            child,
            log,
            url: String::new(),
        }
    }

    /// Spawns a command that runs a daemon, and waits until it listens.
    pub fn start(command: &mut Command) -> Self {
        let mut daemon = Self::spawn(command);
        daemon.url = wait_for("the daemon to listen", || {
            assert!(
                daemon.child.try_wait().unwrap().is_none(),
                "the daemon exited"
            );
            Some(
                daemon
                    .log()
                    .split_once("listening on ")?
                    .1
                    .split_once('\n')?
                    .0
                    .to_owned(),
            )
        });
        daemon
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// What it has written to standard error.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap()).into_owned()
    }

    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        wait_until(&format!("{text:?} in the log"), || {
            self.log().contains(text)
        });
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        client().request(method, format!("{}{path}", self.url))
    }

    pub fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path)).unwrap()
    }

    /// An upload to add headers to. `query` is such as `track=7&end=true`.
    pub fn upload_request(&self, camera: &str, query: &str, image: &[u8]) -> RequestBuilder {
        let camera =
            percent_encoding::utf8_percent_encode(camera, percent_encoding::NON_ALPHANUMERIC);
        self.request(Method::POST, &format!("/v1/cameras/{camera}/crops?{query}"))
            .body(image.to_vec())
    }

    pub fn upload(&self, camera: &str, query: &str, image: &[u8]) -> Reply {
        Reply::to(self.upload_request(camera, query, image)).unwrap()
    }

    /// A frame to add headers to: JSON alone, or a form if there are pictures, each with its name.
    pub fn frame_request(
        &self,
        camera: &str,
        frame: &Value,
        pictures: &[(&str, &[u8])],
    ) -> RequestBuilder {
        let request = self.request(Method::POST, &format!("/v1/cameras/{camera}/frames"));
        if pictures.is_empty() {
            return request.json(frame);
        }
        let (json, mut body) = (frame.to_string(), Vec::new());
        for (name, bytes) in pictures.iter().chain(&[("frame", json.as_bytes())]) {
            let head =
                format!("--fence\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n");
            body.extend([head.as_bytes(), bytes, b"\r\n"].concat());
        }
        body.extend(b"--fence--\r\n");
        (request.header("content-type", "multipart/form-data; boundary=fence")).body(body)
    }

    pub fn frame(&self, camera: &str, frame: &Value, pictures: &[(&str, &[u8])]) -> Reply {
        Reply::to(self.frame_request(camera, frame, pictures)).unwrap()
    }

    /// Uploads a whole track of one picture, and gives its identity.
    #[track_caller]
    pub fn show(&self, camera: &str, track: &str, image: &[u8]) -> String {
        let reply = self
            .upload(camera, &format!("track={track}&end=true"), image)
            .ok();
        reply["identity"].as_str().unwrap().to_owned()
    }

    pub fn metrics(&self) -> String {
        let reply = self.request(Method::GET, "/metrics").send().unwrap();
        reply.text().unwrap()
    }

    pub fn status(&self) -> Value {
        self.get("/v1/status").ok()
    }

    /// One camera's part of the status.
    pub fn camera(&self, id: &str) -> Value {
        let status = self.status();
        status["cameras"]
            .as_array()
            .unwrap()
            .iter()
            .find(|camera| camera["id"] == id)
            .unwrap()
            .clone()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Sends SIGHUP, and waits until the reload is applied or rejected. Says whether it was applied.
    pub fn reload(&self) -> bool {
        let before = self.status()["reloads"].clone();
        self.signal(Signal::HUP);
        let after = wait_for("the reload", || {
            Some(self.status()["reloads"].clone()).filter(|after| *after != before)
        });
        after["applied"] != before["applied"]
    }

    pub fn wait(&mut self) -> ExitStatus {
        wait_for("the daemon to exit", || self.child.try_wait().unwrap())
    }

    /// Sends SIGTERM, and checks that it exits with 0.
    #[track_caller]
    pub fn stop(mut self) {
        self.signal(Signal::TERM);
        assert_eq!(self.wait().code(), Some(0));
    }
}

impl Drop for Daemon {
    #[allow(clippy::print_stderr)]
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("the daemon's log:\n{}", self.log());
        }
    }
}
