//! Reading, deleting and moving files below a folder that others write to.
//!
//! A path is opened one name at a time, and no link is followed. So whatever a producer puts in the
//! folder, or swaps while reidd is at work, nothing outside it is touched.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{Access, AtFlags, Mode, OFlags, mkdirat, openat, renameat, statat, unlinkat};
use rustix::io::Errno;

use crate::config::{After, Folder};

const FOLDER: OFlags = OFlags::RDONLY
    .union(OFlags::DIRECTORY)
    .union(OFlags::CLOEXEC);
/// Not blocking keeps a named pipe from holding up the feed.
const FILE: OFlags = OFlags::NOFOLLOW
    .union(OFlags::NONBLOCK)
    .union(OFlags::CLOEXEC);

/// What could not be done to a path, and the remedy.
#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {path:?}: {cause}{}", remedy(cause))]
pub struct AccessError {
    pub action: &'static str,
    pub path: std::path::PathBuf,
    pub cause: io::Error,
}

fn remedy(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
            "; give reidd's user access, and under systemd add a drop-in (`systemctl edit reidd`) \
             with ReadWritePaths= for the folder and SupplementaryGroups= for its group"
        }
        io::ErrorKind::NotFound => "; create or mount the folder, or correct its path",
        _ => "",
    }
}

/// Whether an error means that a path no longer leads to a plain file without a link.
pub fn is_gone(cause: &io::Error) -> bool {
    matches!(
        Errno::from_io_error(cause),
        Some(Errno::NOENT | Errno::LOOP | Errno::NOTDIR | Errno::NXIO)
    )
}

/// Checks, changing nothing, that this user can do to a folder what its feed would.
pub fn check(folder: &Folder) -> Result<(), AccessError> {
    let attempt = |action, path: &Path, access| {
        (rustix::fs::open(path, FOLDER, Mode::empty())
            .and_then(|_| rustix::fs::access(path, access)))
        .map_err(|cause| AccessError {
            action,
            path: path.to_owned(),
            cause: cause.into(),
        })
    };
    attempt("read", &folder.path, Access::EXEC_OK)?;
    if folder.after != After::Keep {
        attempt("remove files from", &folder.path, Access::WRITE_OK)?;
    }
    match folder
        .move_to
        .iter()
        .flat_map(|target| target.ancestors())
        .find(|path| path.exists())
    {
        Some(target) => attempt("move files to", target, Access::WRITE_OK),
        None => Ok(()),
    }
}

/// The folder that holds `relative`, and its last name.
fn parent<'a>(root: &Path, relative: &'a Path, make: bool) -> io::Result<(OwnedFd, &'a OsStr)> {
    let mut folder = rustix::fs::open(root, FOLDER, Mode::empty())?;
    let mut names = relative.iter();
    let last = names.next_back().ok_or(Errno::NOENT)?;
    for name in names {
        if make
            && let Err(cause) = mkdirat(&folder, name, Mode::from_raw_mode(0o770))
            && cause != Errno::EXIST
        {
            return Err(cause.into());
        }
        folder = openat(&folder, name, FOLDER | OFlags::NOFOLLOW, Mode::empty())?;
    }
    Ok((folder, last))
}

fn open_in(folder: &OwnedFd, name: &OsStr) -> io::Result<(File, Metadata)> {
    let file = File::from(openat(folder, name, FILE | OFlags::RDONLY, Mode::empty())?);
    let metadata = file.metadata()?;
    if metadata.is_file() {
        Ok((file, metadata))
    } else {
        Err(Errno::NOENT.into())
    }
}

pub fn open(root: &Path, relative: &Path) -> io::Result<(File, Metadata)> {
    let (folder, name) = parent(root, relative, false)?;
    open_in(&folder, name)
}

/// Removes a folder if it is empty.
pub fn remove_folder(root: &Path, relative: &Path) -> io::Result<()> {
    let (folder, name) = parent(root, relative, false)?;
    Ok(unlinkat(folder, name, AtFlags::REMOVEDIR)?)
}

/// Deletes a file, or moves it if `move_to` is set, unless it has been replaced since it was read.
/// Says whether it did.
pub fn dispose(
    config: &Folder,
    relative: &Path,
    is_the_one_read: impl FnOnce(&Metadata) -> bool,
) -> io::Result<bool> {
    let (folder, name) = parent(&config.path, relative, false)?;
    let (mut file, metadata) = open_in(&folder, name)?;
    if !is_the_one_read(&metadata) {
        return Ok(false);
    }
    if let Some(target) = &config.move_to {
        // A target inside the feed folder is as open to producers as the rest of it.
        let (root, path) = match target.strip_prefix(&config.path) {
            Ok(inside) => (&config.path, inside.join(relative)),
            Err(_) => (
                fs::create_dir_all(target).map(|()| target)?,
                relative.to_owned(),
            ),
        };
        // An error at the target must not be mistaken for a missing source file.
        let (destination, _) =
            parent(root, &path, true).map_err(|cause| io::Error::new(cause.kind(), cause))?;
        let free = free_name(&destination, name, &metadata);
        match renameat(&folder, name, &destination, &free) {
            Err(Errno::XDEV) => copy(&mut file, &metadata, &destination, &free)?,
            moved => return Ok(moved.map(|()| true)?),
        }
    }
    Ok(unlinkat(folder, name, AtFlags::empty()).map(|()| true)?)
}

/// `name`, or if that is taken, `name` with the file's modification time before its extension.
fn free_name(folder: &OwnedFd, name: &OsStr, metadata: &Metadata) -> std::ffi::OsString {
    if statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).is_err() {
        return name.to_owned();
    }
    let extension = Path::new(name)
        .extension()
        .unwrap_or_default()
        .to_string_lossy();
    let stamped = format!(
        "{}{:09}.{extension}",
        metadata.mtime(),
        metadata.mtime_nsec()
    );
    Path::new(name).with_extension(stamped).into()
}

/// Copies to another file system, durably, so that the original can go.
fn copy(file: &mut File, metadata: &Metadata, folder: &OwnedFd, name: &OsStr) -> io::Result<()> {
    let draft = ".reidd-moving";
    let _ = unlinkat(folder, draft, AtFlags::empty());
    let flags = FILE | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
    let mut copy = File::from(openat(folder, draft, flags, Mode::from_raw_mode(0o660))?);
    io::copy(file, &mut copy)?;
    copy.set_modified(metadata.modified()?)?;
    copy.sync_all()?;
    renameat(folder, draft, folder, name)?;
    Ok(rustix::fs::fsync(folder)?)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::config::Config;

    /// These are the paths that a scan would have found before a producer swapped in the links.
    #[test]
    fn links_swapped_in_lead_nowhere() {
        let dir = tempfile::tempdir().unwrap();
        let (feed, outside) = (dir.path().join("feed"), dir.path().join("outside"));
        for folder in [&feed, &outside] {
            fs::create_dir(folder).unwrap();
            fs::write(folder.join("a.jpg"), "picture").unwrap();
        }
        symlink(&outside, feed.join("track")).unwrap();
        symlink(outside.join("a.jpg"), feed.join("b.jpg")).unwrap();
        symlink(&outside, feed.join("done")).unwrap();
        let text = "state_dir: s\ncameras: [{ id: a, folder: { path: feed, after: move, move_to: feed/done } }]";
        let folder = Config::parse(text, dir.path())
            .unwrap()
            .cameras
            .remove(0)
            .folder
            .unwrap();

        assert!(open(&feed, Path::new("a.jpg")).is_ok());
        for path in ["track/a.jpg", "b.jpg"].map(Path::new) {
            assert!(is_gone(&open(&feed, path).unwrap_err()));
            assert!(is_gone(&dispose(&folder, path, |_| true).unwrap_err()));
        }
        assert!(!is_gone(
            &dispose(&folder, Path::new("a.jpg"), |_| true).unwrap_err()
        ));
        assert_eq!(fs::read_dir(&outside).unwrap().count(), 1);
    }
}
