//! A folder that is kept to one writer.

use std::fs::File;
use std::io;
use std::path::Path;

/// An open folder. Dropping it gives up any lock that was taken on it.
///
/// Closing the file would not be enough. While another thread starts a program, such as ffmpeg, the
/// child has a copy of every open file, and a lock lasts until the last copy is closed.
pub struct LockableFolder {
    pub file: File,
}

impl LockableFolder {
    pub fn open(dir: &Path) -> io::Result<Self> {
        File::open(dir).map(|file| Self { file })
    }
}

impl Drop for LockableFolder {
    fn drop(&mut self) {
        // Should this fail, closing still ends the lock.
        let _ = self.file.unlock();
    }
}
