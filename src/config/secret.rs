//! Secrets. The configuration says where one is, never what it is, and nothing prints one.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::{Context, Problem, yaml};

const MAX_BYTES: usize = 64 << 10;

/// Where a secret is: `{ file: PATH }` or `{ env: NAME }`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
enum SecretLocation {
    File { file: PathBuf },
    Env { env: String },
}

/// A secret, read from a file or from an environment variable.
#[derive(Clone, PartialEq, Eq, JsonSchema)]
#[schemars(with = "SecretLocation")]
pub struct Secret {
    source: SecretLocation,
    text: String,
}

impl Secret {
    /// The secret, without surrounding white space. It is empty only if
    /// [`Config::load_as_client`](super::Config::load_as_client) could not read it.
    pub fn expose(&self) -> &str {
        &self.text
    }

    /// Reads the secret. Every section that holds one calls this as it settles.
    pub(super) fn settle(&mut self, key: &str, context: &Context) -> Result<(), Problem> {
        if let SecretLocation::File { file } = &mut self.source {
            context.path(key, file)?;
        }
        match self.read() {
            Ok(text) => self.text = text,
            Err(message) if context.needs_secrets => return Err(Problem::new(key, message)),
            Err(_) => {}
        }
        Ok(())
    }

    fn read(&self) -> Result<String, String> {
        let bytes = match &self.source {
            SecretLocation::File { file } => {
                yaml::read(file).map_err(|cause| format!("cannot read {self}: {cause}"))?
            }
            SecretLocation::Env { env } => std::env::var_os(env)
                .ok_or_else(|| format!("{self} is not set: set it where reidd runs"))?
                .into_encoded_bytes(),
        };
        match yaml::decode(&bytes).as_deref().map(str::trim) {
            Ok("") => Err(format!("{self} is empty: put the secret in it")),
            Ok(text) if text.len() <= MAX_BYTES => Ok(text.to_owned()),
            _ => Err(format!("{self} must hold UTF-8 text of at most 64 KiB")),
        }
    }
}

/// Says where the secret is.
impl fmt::Display for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            SecretLocation::File { file } => write!(f, "the file {}", file.display()),
            SecretLocation::Env { env } => write!(f, "the environment variable {env}"),
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}

/// The error never quotes the value, which may be the secret itself, written in by mistake.
impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let source = SecretLocation::deserialize(input).map_err(|_| {
            D::Error::custom("say where the secret is: { file: PATH } or { env: NAME }")
        })?;
        Ok(Self {
            source,
            text: String::new(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_read_but_never_shown() {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("token"), "\u{feff}hunter2\r\n").unwrap();
        let settled = |text: &str, needs_secrets| {
            let mut secret: Secret = yaml::parse(text)?;
            let context = Context {
                base: dir.path(),
                needs_secrets,
            };
            secret.settle("key", &context).map(|()| secret)
        };
        let secret = settled("{ file: token }", true).unwrap();
        assert_eq!(secret.expose(), "hunter2");
        assert!(!format!("{secret} {secret:?}").contains("hunter2"));
        let inline = settled("hunter2", true).unwrap_err().to_string();
        assert!(inline.contains("{ file: PATH }") && !inline.contains("hunter2"));
        let unset = "{ env: REIDD_NO_SUCH_VARIABLE }";
        assert!(
            settled(unset, true)
                .unwrap_err()
                .to_string()
                .contains("is not set")
        );
        assert_eq!(settled(unset, false).unwrap().expose(), "");
    }
}
