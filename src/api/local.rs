//! Who has the daemon's own rights where no tokens are configured.
//!
//! They are those who could read the store anyway: its user and root. The kernel says whether a
//! connection is theirs. From anywhere else, such as a browser behind an ssh tunnel, they show a
//! token that the daemon keeps beside the store.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Once;

use tempfile::NamedTempFile;
use tokio::net::TcpStream;

use crate::client::socket_owner;

const TOKEN_FILE: &str = "admin.token";
const TOKEN_BYTES: usize = 32;

/// Whose a connection is. Each of its requests carries this as an extension.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Peer {
    /// The daemon's user, or root.
    Owner,
    Other,
}

impl Peer {
    pub fn of(connection: &TcpStream) -> Self {
        static WARNING: Once = Once::new();
        match socket_owner::of_peer(connection) {
            Ok(Some(user)) if user == 0 || user == rustix::process::geteuid().as_raw() => {
                Self::Owner
            }
            Ok(_) => Self::Other,
            Err(cause) => {
                WARNING.call_once(|| {
                    tracing::warn!(
                        "cannot tell which user a connection is from ({cause}), so reidd's own \
                         user needs a token too: let reidd open AF_NETLINK sockets"
                    );
                });
                Self::Other
            }
        }
    }
}

/// The token in a state folder.
pub fn read_local_token(state_dir: &Path) -> io::Result<String> {
    let text = std::fs::read_to_string(state_dir.join(TOKEN_FILE))?;
    match text.trim() {
        token if token.len() == 2 * TOKEN_BYTES => Ok(token.to_owned()),
        _ => Err(io::Error::other(format!("{TOKEN_FILE} is damaged"))),
    }
}

/// The same, which is first made if there is none. It lasts until its file is deleted.
pub fn read_or_make_token(state_dir: &Path) -> io::Result<String> {
    if let Ok(token) = read_local_token(state_dir) {
        return Ok(token);
    }
    let token = hex::encode(rand::random::<[u8; TOKEN_BYTES]>());
    // Only its owner can read such a file.
    let mut draft = NamedTempFile::with_prefix_in(".reidd-", state_dir)?;
    writeln!(draft, "{token}")?;
    draft.persist(state_dir.join(TOKEN_FILE))?;
    Ok(token)
}
