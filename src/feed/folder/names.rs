//! What can be told from a file's name alone.

use std::ffi::OsStr;
use std::path::Path;

/// Some of these are not read, but a refusal tells the user more than silence would.
const IMAGES: [&str; 12] = [
    "jpg", "jpeg", "jpe", "jfif", "png", "webp", "bmp", "gif", "tif", "tiff", "heic", "avif",
];
const UNFINISHED: [&str; 6] = ["tmp", "temp", "part", "partial", "filepart", "crdownload"];

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    (path.extension()).is_some_and(|found| {
        extensions
            .iter()
            .any(|known| found.eq_ignore_ascii_case(known))
    })
}

pub fn is_image(path: &Path) -> bool {
    has_extension(path, &IMAGES)
}

/// Whether a file or folder is hidden, temporary or the file system's own.
pub fn is_ignored(name: &OsStr) -> bool {
    let bytes = name.as_encoded_bytes();
    bytes.starts_with(b".")
        || bytes.ends_with(b"~")
        || name == "lost+found"
        || has_extension(Path::new(name), &UNFINISHED)
}
