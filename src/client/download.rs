//! Downloading a file whose size and checksum are known beforehand.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::tls;
use crate::config::ClientTls;

const PATIENCE: Duration = Duration::from_secs(30);

/// What the file must be.
pub struct Expected<'a> {
    pub bytes: usize,
    pub sha256: &'a str,
}

impl Expected<'_> {
    pub fn matches(&self, content: &[u8]) -> bool {
        hex::encode(Sha256::digest(content)) == self.sha256
    }
}

#[derive(Debug, thiserror::Error)]
pub enum DownloadError {
    #[error(transparent)]
    Tls(#[from] tls::TlsError),
    #[error("the transfer failed")]
    Transfer(#[from] reqwest::Error),
    #[error("it is not the expected file, which has the SHA-256 {sha256}; nothing was saved")]
    Checksum { sha256: String },
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
}

/// `target` is written whole or not at all.
pub async fn download(
    url: &str,
    expected: &Expected<'_>,
    target: &Path,
) -> Result<(), DownloadError> {
    let client = reqwest::Client::builder()
        .tls_backend_preconfigured(tls::config(&ClientTls::default())?)
        .connect_timeout(PATIENCE)
        .read_timeout(PATIENCE)
        .build()?;
    let mut reply = client.get(url).send().await?.error_for_status()?;
    let mut content = Vec::new();
    while content.len() <= expected.bytes
        && let Some(chunk) = reply.chunk().await?
    {
        content.extend(chunk);
    }
    if !expected.matches(&content) {
        let sha256 = expected.sha256.to_owned();
        return Err(DownloadError::Checksum { sha256 });
    }
    save(&content, target).map_err(|cause| DownloadError::Write {
        path: target.to_owned(),
        cause,
    })
}

fn save(content: &[u8], target: &Path) -> io::Result<()> {
    std::fs::create_dir_all(target.parent().unwrap_or(target))?;
    let partial = target.with_extension(format!("{}.part", std::process::id()));
    std::fs::write(&partial, content)?;
    std::fs::rename(partial, target)
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;

    /// The SHA-256 of "abc", from FIPS 180.
    const ABC: Expected = Expected {
        bytes: 3,
        sha256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
    };

    /// Downloads from a server that gives these replies in turn. Gives the outcome, and the files left.
    async fn fetch(replies: &'static [&str]) -> (Result<(), DownloadError>, Vec<Vec<u8>>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/file", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for (reply, mut stream) in replies.iter().zip(listener.incoming().flatten()) {
                let _ = BufReader::new(&stream)
                    .lines()
                    .find(|line| line.as_ref().unwrap().is_empty());
                write!(stream, "HTTP/1.1 {reply}").unwrap();
            }
        });
        let dir = tempfile::tempdir().unwrap();
        let outcome = download(&url, &ABC, &dir.path().join("new/file")).await;
        let files = std::fs::read_dir(dir.path().join("new"))
            .into_iter()
            .flatten();
        (
            outcome,
            files
                .map(|file| std::fs::read(file.unwrap().path()).unwrap())
                .collect(),
        )
    }

    #[tokio::test]
    async fn the_right_file_is_saved_after_a_redirect() {
        let replies = &[
            "302 Found\r\nConnection: close\r\nLocation: /other\r\n\r\n",
            "200 OK\r\n\r\nabc",
        ];
        let (outcome, files) = fetch(replies).await;
        assert!(outcome.is_ok() && files == [b"abc"], "{outcome:?}");
    }

    #[tokio::test]
    async fn a_wrong_file_or_a_broken_transfer_leaves_nothing() {
        let (outcome, files) = fetch(&["200 OK\r\n\r\nabd"]).await;
        assert!(matches!(outcome, Err(DownloadError::Checksum { .. })) && files.is_empty());
        for reply in [
            &["200 OK\r\nContent-Length: 3\r\n\r\nab"],
            &["404 Not Found\r\n\r\n"],
        ] {
            let (outcome, files) = fetch(reply).await;
            assert!(matches!(outcome, Err(DownloadError::Transfer(_))) && files.is_empty());
        }
    }
}
