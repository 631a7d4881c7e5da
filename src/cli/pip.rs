//! Finding what pip installed beside this command.

use std::path::{Path, PathBuf};

/// The entries of a folder whose names begin in this way.
fn entries(folder: &Path, start: &'static str) -> impl Iterator<Item = PathBuf> + use<> {
    let all = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let wanted = all.filter(move |entry| entry.file_name().to_string_lossy().starts_with(start));
    wanted.map(|entry| entry.path())
}

/// The library in the package `onnxruntime`, if this command is `bin/reidd` of the same environment.
pub fn onnxruntime() -> Option<PathBuf> {
    let command = std::env::current_exe().ok()?;
    let pythons =
        entries(command.parent()?.parent()?, "lib").flat_map(|lib| entries(&lib, "python3"));
    let packages =
        pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)));
    packages
        .flat_map(|folder| entries(&folder.join("onnxruntime/capi"), "libonnxruntime.so"))
        .max()
}
