//! Brokers of a test's own, on loopback, and certificates for them.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rumqttc::{Client, Event, MqttOptions, Packet, Publish, QoS};
use rustix::process::{Pid, kill_process};
use tempfile::TempDir;

use crate::harness::{Signal, wait_for, wait_until};

/// A port below those that the system hands out, so that it stays free across a restart.
pub fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    wait_for("a free port", || {
        let turn = std::process::id() % 100 * 100 + TAKEN.fetch_add(1, Ordering::Relaxed);
        let port = (20_000 + turn % 10_000) as u16;
        TcpListener::bind(("127.0.0.1", port))
            .is_ok()
            .then_some(port)
    })
}

/// A broker whose files last across restarts. It runs once `start` is called.
pub struct Broker {
    program: &'static str,
    dir: TempDir,
    pub port: u16,
    child: Option<Child>,
}

impl Broker {
    /// Paths in `settings` start at [`Self::path`].
    pub fn mosquitto(settings: &str) -> Self {
        Self::new("mosquitto", |port| {
            // `user` matters only to root, who would otherwise lose the right to the folder.
            format!(
                "user root\npersistence true\npersistence_location ./\nmax_queued_messages 0\n\
                 listener {port} 127.0.0.1\nallow_anonymous true\n{settings}\n"
            )
        })
    }

    pub fn nats(settings: &str) -> Self {
        Self::new("nats-server", |port| {
            let store = "store_dir: \"./store\", max_file_store: 100GB";
            format!("listen: \"127.0.0.1:{port}\"\njetstream {{ {store} }}\n{settings}\n")
        })
    }

    /// An RTSP server. Anyone may publish to it, and `viewer` may watch with this password.
    pub fn mediamtx(password: &str) -> Self {
        Self::new("mediamtx", |port| {
            format!(
                "{{ rtspAddress: '127.0.0.1:{port}', rtspTransports: [tcp], rtmp: false, hls: false, \
                 webrtc: false, srt: false, logLevel: error, paths: {{ all_others: {{}} }}, \
                 authInternalUsers: [{{ user: any, permissions: [{{ action: publish }}] }}, \
                 {{ user: viewer, pass: '{password}', permissions: [{{ action: read }}] }}] }}"
            )
        })
    }

    /// The same, which also serves RTSPS and HLS over HTTPS on these ports. Call
    /// [`Self::make_certificates`] before it starts.
    pub fn mediamtx_with_tls(password: &str, rtsps: u16, https: u16) -> Self {
        let server = Self::mediamtx(password);
        let encrypted = format!(
            "rtspEncryption: optional, rtspsAddress: '127.0.0.1:{rtsps}', \
             rtspServerKey: server.key, rtspServerCert: server.pem, \
             hls: true, hlsAddress: '127.0.0.1:{https}', hlsEncryption: true, hlsVariant: mpegts, \
             hlsServerKey: server.key, hlsServerCert: server.pem"
        );
        let settings = fs::read_to_string(server.path("broker.conf")).unwrap();
        fs::write(
            server.path("broker.conf"),
            settings.replace("hls: false", &encrypted),
        )
        .unwrap();
        server
    }

    /// Three servers that are one cluster.
    pub fn nats_cluster() -> [Self; 3] {
        let ports = [free_port(), free_port(), free_port()];
        let routes = ports
            .map(|port| format!("\"nats://127.0.0.1:{port}\""))
            .join(", ");
        ports.map(|port| {
            Self::nats(&format!(
                "server_name: n{port}\n\
                 cluster {{ name: site, listen: \"127.0.0.1:{port}\", routes: [{routes}] }}"
            ))
        })
    }

    fn new(program: &'static str, settings: impl Fn(u16) -> String) -> Self {
        let broker = Self {
            program,
            dir: tempfile::tempdir().unwrap(),
            port: free_port(),
            child: None,
        };
        fs::write(broker.path("broker.conf"), settings(broker.port)).unwrap();
        broker
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// The `brokers` key of a configuration. `keys` is such as `, user: reidd`.
    pub fn yaml(&self, scheme: &str, keys: &str) -> String {
        format!(
            "brokers: [{{ id: bus, url: '{scheme}://127.0.0.1:{}' {keys} }}]\n",
            self.port
        )
    }

    pub fn started(mut self) -> Self {
        self.start();
        self
    }

    pub fn start(&mut self) {
        let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap());
        let flag = (self.program != "mediamtx").then_some("-c");
        let child = (Command::new(self.program).args(flag).arg("broker.conf"))
            .env("PATH", path)
            .current_dir(&self.dir)
            .stderr(File::create(self.path("log")).unwrap())
            .spawn()
            .unwrap_or_else(|cause| panic!("install {}: {cause}", self.program));
        let child = self.child.insert(child);
        wait_until("the broker to listen", || {
            let log = || fs::read_to_string(self.dir.path().join("log")).unwrap();
            assert!(child.try_wait().unwrap().is_none(), "{}", log());
            TcpStream::connect(("127.0.0.1", self.port)).is_ok()
        });
    }

    pub fn end(&mut self, signal: Signal) {
        if let Some(mut child) = self.child.take() {
            let _ = kill_process(Pid::from_child(&child), signal);
            let _ = child.wait();
        }
    }

    /// Writes `ca.pem`, and a `.pem` and a `.key` that it signs for `server` and for `client`.
    pub fn make_certificates(&self) {
        let mut authority = CertificateParams::new([]).unwrap();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority
            .distinguished_name
            .push(rcgen::DnType::CommonName, "authority");
        let authority =
            CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        fs::write(self.path("ca.pem"), authority.pem()).unwrap();
        for name in ["server", "client"] {
            let key = KeyPair::generate().unwrap();
            let wanted = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
            let signed = wanted.signed_by(&key, &authority).unwrap();
            fs::write(self.path(&format!("{name}.pem")), signed.pem()).unwrap();
            fs::write(self.path(&format!("{name}.key")), key.serialize_pem()).unwrap();
        }
    }

    /// The `tls` key for those certificates.
    pub fn tls_yaml(&self) -> String {
        let [ca, cert, key] = ["ca.pem", "client.pem", "client.key"].map(|name| self.path(name));
        format!("tls: {{ ca: {ca:?}, cert: {cert:?}, key: {key:?} }}")
    }

    /// Waits until mosquitto's log, with `log_type subscribe`, shows a subscription.
    pub fn wait_for_subscription(&self, topic: &str) {
        let ending = format!(" 1 {topic}\n");
        wait_until(&ending, || {
            fs::read_to_string(self.path("log"))
                .unwrap()
                .contains(&ending)
        });
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        self.end(Signal::KILL);
    }
}

#[derive(Default)]
struct Heard {
    messages: Vec<Publish>,
    acknowledgements: usize,
}

/// An MQTT client whose session the broker keeps. It ends with its connection.
pub struct Peer {
    client: Client,
    heard: Arc<Mutex<Heard>>,
}

impl Peer {
    pub fn connect(broker: &Broker, id: &str, topics: &[&str]) -> Self {
        let mut options = MqttOptions::new(id, "127.0.0.1", broker.port);
        options
            .set_clean_session(false)
            .set_max_packet_size(64 << 20, 64 << 20);
        let (client, mut connection) = Client::new(options, 1024);
        let heard = Arc::<Mutex<Heard>>::default();
        let peer = Self {
            client,
            heard: heard.clone(),
        };
        std::thread::spawn(move || {
            for event in connection.iter().map_while(Result::ok) {
                let mut heard = heard.lock().unwrap();
                match event {
                    Event::Incoming(Packet::Publish(message)) => heard.messages.push(message),
                    Event::Incoming(Packet::PubAck(_) | Packet::SubAck(_)) => {
                        heard.acknowledgements += 1
                    }
                    _ => {}
                }
            }
        });
        for topic in topics {
            peer.acknowledged(|| peer.client.subscribe(*topic, QoS::AtLeastOnce).unwrap());
        }
        peer
    }

    fn acknowledged(&self, send: impl FnOnce()) {
        let count = || self.heard.lock().unwrap().acknowledgements;
        let before = count();
        send();
        wait_until("the broker's acknowledgement", || count() > before);
    }

    pub fn publish(&self, topic: &str, payload: impl Into<Vec<u8>>) {
        self.acknowledged(|| {
            self.client
                .publish(topic, QoS::AtLeastOnce, false, payload)
                .unwrap()
        });
    }

    pub fn publish_at_most_once(&self, topic: &str, payload: Vec<u8>) {
        (self.client.publish(topic, QoS::AtMostOnce, false, payload)).unwrap();
    }

    pub fn retain(&self, topic: &str, payload: impl Into<Vec<u8>>) {
        self.acknowledged(|| {
            self.client
                .publish(topic, QoS::AtLeastOnce, true, payload)
                .unwrap()
        });
    }

    pub fn messages(&self) -> Vec<Publish> {
        self.heard.lock().unwrap().messages.clone()
    }

    /// The payloads that have come on a topic.
    pub fn on(&self, topic: &str) -> Vec<String> {
        let messages = self
            .messages()
            .into_iter()
            .filter(|message| message.topic == topic);
        messages
            .map(|message| String::from_utf8(message.payload.to_vec()).unwrap())
            .collect()
    }
}
