//! Who may use the HTTP API.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Config, Context, Problem, Secret, values};
use crate::domain::CameraId;

/// Shorter tokens could be guessed.
const MIN_TOKEN_BYTES: usize = 16;
const MAX_TOKEN_BYTES: usize = 1024;

/// Who may use the HTTP API.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "keys such as tokens")]
pub struct Access {
    /// Bearer tokens. With none, the daemon's user and root may do anything, and other users may
    /// only upload and read metrics. `listen` must then be a loopback address.
    pub tokens: Vec<Token>,
    /// Serve HTTPS instead of HTTP.
    pub tls: Option<Tls>,
    /// The names that clients call this daemon by. `localhost` and IP addresses always work.
    pub hosts: Vec<String>,
}

/// A bearer token.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "the keys name, secret and scope")]
pub struct Token {
    /// Stands for its holder in the audit record.
    #[serde(deserialize_with = "values::name")]
    pub name: String,
    /// The token itself: at least 16 characters.
    pub secret: Secret,
    /// What its holder may do.
    pub scope: Scope,
    /// The only cameras that an `upload` token may send for. The default is all of them.
    pub cameras: Option<Vec<CameraName>>,
}

/// The id of a configured camera.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct CameraName(#[serde(deserialize_with = "values::name")] CameraId);

/// What a token's holder may do.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// Send crops, and nothing else.
    Upload,
    /// See events, identities, thumbnails, status and metrics, and search by picture.
    Read,
    /// The same, and correct and tag identities.
    Operate,
    /// Everything, which adds forgetting, exporting and the audit record.
    Admin,
}

/// A certificate and its key. A reload reads both again.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "the keys cert and key")]
pub struct Tls {
    /// A PEM file with the certificate, followed by any intermediate ones.
    pub cert: PathBuf,
    /// A PEM file with the private key.
    pub key: PathBuf,
}

impl Scope {
    /// Whether this scope allows what `needed` does.
    pub fn covers(self, needed: Self) -> bool {
        self == needed || self == Self::Admin || (self, needed) == (Self::Operate, Self::Read)
    }

    /// The scope as the configuration spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Upload => "upload",
            Self::Read => "read",
            Self::Operate => "operate",
            Self::Admin => "admin",
        }
    }
}

impl Token {
    /// Whether `cameras` leaves this camera open to the token.
    pub fn reaches(&self, camera: &CameraId) -> bool {
        (self.cameras.as_ref()).is_none_or(|named| named.iter().any(|name| name.0 == *camera))
    }
}

pub(super) fn settle(config: &mut Config, context: &Context) -> Result<(), Problem> {
    let access = &mut config.access;
    if access.tokens.is_empty() && !config.listen.ip().to_canonical().is_loopback() {
        let message = format!(
            "{} can be reached from other hosts, and there are no tokens: add access.tokens, or \
             listen on 127.0.0.1",
            config.listen
        );
        return Err(Problem::new("listen", message));
    }
    if let Some(tls) = &mut access.tls {
        context.path("access.tls.cert", &mut tls.cert)?;
        context.path("access.tls.key", &mut tls.key)?;
    }
    for (place, host) in access.hosts.iter().enumerate() {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-._:".contains(c);
        if host.is_empty() || !host.chars().all(allowed) {
            let message = format!("{host:?} is not a host name, such as reidd.example.org");
            return Err(Problem::new(format!("access.hosts[{place}]"), message));
        }
    }
    for (place, token) in access.tokens.iter_mut().enumerate() {
        (token.secret).settle(&format!("access.tokens[{place}].secret"), context)?;
    }
    (0..config.access.tokens.len()).try_for_each(|place| check_token(config, place))
}

fn check_token(config: &Config, place: usize) -> Result<(), Problem> {
    let (earlier, token) = (&config.access.tokens[..place], &config.access.tokens[place]);
    let key = |field: &str| format!("access.tokens[{place}].{field}");
    if token.name.is_empty() || earlier.iter().any(|other| other.name == token.name) {
        let message = format!(
            "{:?} is empty or taken: give each token its own",
            token.name
        );
        return Err(Problem::new(key("name"), message));
    }
    match &token.cameras {
        Some(cameras) if token.scope != Scope::Upload || cameras.is_empty() => {
            let message = "lists the cameras of an upload token: name some, or remove the key";
            return Err(Problem::new(key("cameras"), message));
        }
        cameras => (cameras.iter().flatten())
            .try_for_each(|name| config.require_camera(&key("cameras"), &name.0))?,
    }
    let (source, text) = (&token.secret, token.secret.expose());
    if text.is_empty() {
        // A client that cannot read this secret has no use for it.
        return Ok(());
    }
    if !(MIN_TOKEN_BYTES..=MAX_TOKEN_BYTES).contains(&text.len())
        || !text.bytes().all(|byte| byte.is_ascii_graphic())
    {
        let message = format!(
            "{source} must hold {MIN_TOKEN_BYTES} to {MAX_TOKEN_BYTES} ASCII characters with no \
             space: make a token with `openssl rand -hex 32`"
        );
        return Err(Problem::new(key("secret"), message));
    }
    if let Some(twin) = earlier.iter().find(|other| other.secret.expose() == text) {
        let message = format!("is also the secret of {:?}: make another", twin.name);
        return Err(Problem::new(key("secret"), message));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Config, Problem> {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("long"), "0123456789abcdef\n").unwrap();
        std::fs::write(dir.path().join("short"), "hunter2").unwrap();
        let text = format!("state_dir: s\ncameras: [{{id: gate}}, {{id: 7}}]\n{text}");
        Config::parse(&text, dir.path())
    }

    #[test]
    fn only_loopback_goes_without_tokens() {
        for address in ["127.0.0.2:1", "[::1]:1"] {
            assert!(parse(&format!("listen: '{address}'")).is_ok());
        }
        let tokens = "access: {tokens: [{name: a, secret: {file: long}, scope: read}]}";
        for address in ["0.0.0.0:1", "[::]:1", "192.0.2.1:1"] {
            let refusal = parse(&format!("listen: '{address}'")).unwrap_err();
            assert!(refusal.to_string().contains("add access.tokens"));
            assert!(parse(&format!("listen: '{address}'\n{tokens}")).is_ok());
        }
    }

    #[test]
    fn faulty_tokens_are_named_but_not_shown() {
        let first = "{name: a, secret: {file: long}, scope: upload, cameras: [7]}";
        for (second, expected) in [
            ("name: a, secret: {file: long}, scope: read", "[1].name"),
            (
                "name: b, secret: {file: long}, scope: read",
                "also the secret",
            ),
            ("name: b, secret: {file: short}, scope: read", "16 to 1024"),
            (
                "name: b, secret: {file: long}, scope: read, cameras: [gate]",
                "of an upload token",
            ),
            (
                "name: b, secret: {file: long}, scope: upload, cameras: [gat]",
                "`gate`",
            ),
        ] {
            let refusal = parse(&format!("access: {{tokens: [{first}, {{{second}}}]}}"));
            let refusal = refusal.unwrap_err().to_string();
            assert!(refusal.contains(expected), "{refusal}");
            assert!(!refusal.contains("hunter2") && !refusal.contains("0123456789"));
        }
    }
}
