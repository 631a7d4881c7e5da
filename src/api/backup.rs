//! A backup, for a caller on another host.
//!
//! SQLite can only write one to a file. That file is made in the state folder and unlinked before
//! it is sent, so that no copy stays behind to outlive an erasure.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::IntoResponse;
use tokio::io::AsyncReadExt;

use super::App;
use super::guard::Caller;
use super::problem::Problem;
use crate::engine::Action;
use crate::pipeline::Rejection;
use crate::store::{Reader, StoreError};

pub const SQLITE: &str = "application/vnd.sqlite3";
const CHUNK_BYTES: usize = 64 << 10;

fn workspace(state_dir: &Path) -> PathBuf {
    state_dir.join("outgoing")
}

/// Removes the copy being made, or one that a crash left.
pub fn tidy(state_dir: &Path) {
    let _ = std::fs::remove_dir_all(workspace(state_dir));
}

fn unlinked_copy(store: &Reader, state_dir: &Path) -> Result<(std::fs::File, u64), StoreError> {
    let path = workspace(state_dir).join("backup");
    let failed = |cause| StoreError::Io {
        path: path.clone(),
        cause,
    };
    std::fs::create_dir_all(workspace(state_dir)).map_err(failed)?;
    let file = store
        .back_up(&path)
        .and_then(|()| std::fs::File::open(&path).map_err(failed));
    tidy(state_dir);
    let file = file?;
    let bytes = file.metadata().map_err(failed)?.len();
    Ok((file, bytes))
}

pub async fn download(
    State(app): State<Arc<App>>,
    caller: Caller,
) -> Result<impl IntoResponse, Problem> {
    let turn = app
        .backing_up
        .clone()
        .try_lock_owned()
        .map_err(|_| Rejection::Busy)?;
    app.pipeline
        .audit(Action::Backup, None, caller.name().to_owned())
        .await?;
    let config = app.config();
    let copy = app.read(move |store| {
        let _turn = turn;
        unlinked_copy(store, &config.state_dir)
    });
    let (file, bytes) = copy.await?;
    let chunks = futures_util::stream::try_unfold(tokio::fs::File::from(file), async |mut file| {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        let read = file.read_buf(&mut chunk).await?;
        Ok::<_, std::io::Error>((read > 0).then(|| (Bytes::from(chunk), file)))
    });
    Ok((
        [(CONTENT_TYPE, SQLITE)],
        [(CONTENT_LENGTH, bytes)],
        Body::from_stream(chunks),
    ))
}
