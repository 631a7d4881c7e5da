//! Whether a list fits in memory.
//!
//! A list is held whole, since its rows may come in any order. A process that runs out of memory is
//! ended with no useful message, so the need is estimated first and compared with every limit that
//! Linux states. Where none can be read, nothing is refused.

use std::fs;
use std::path::Path;

use super::Fault;

/// The most that is left over for workers, the gallery and the store.
const RESERVE_BYTES: u64 = 256 << 20;

/// Checks that this process can take this many more bytes, and still do its work.
pub fn require(bytes: u64) -> Result<(), Fault> {
    let needed = bytes.saturating_add(bytes.min(RESERVE_BYTES));
    match available() {
        Some(available) if available < needed => Err(Fault::OutOfMemory { needed, available }),
        _ => Ok(()),
    }
}

fn available() -> Option<u64> {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let (status, limits) = (read("/proc/self/status"), read("/proc/self/limits"));
    let host = read("/proc/meminfo");
    let kilobytes = |text: &str, name| Some(number_after(text, name)? * 1024);
    let left = |limit: Option<u64>, used| Some(limit?.saturating_sub(kilobytes(&status, used)?));
    let swap = kilobytes(&host, "SwapFree:").unwrap_or(0);
    let group = group_limit(Path::new("/sys/fs/cgroup"), &read("/proc/self/cgroup"));
    let bounds = [
        left(number_after(&limits, "Max address space"), "VmSize:"),
        left(number_after(&limits, "Max data size"), "VmData:"),
        left(group, "VmRSS:"),
        kilobytes(&host, "MemAvailable:").map(|free| free + swap),
    ];
    bounds.into_iter().flatten().min()
}

/// The number that follows a line's name. There is none for `unlimited`.
fn number_after(text: &str, name: &str) -> Option<u64> {
    let rest = text.lines().find_map(|line| line.strip_prefix(name))?;
    rest.split_whitespace().next()?.parse().ok()
}

/// The lowest limit of this process's control group and those above it, in either version of cgroups.
fn group_limit(root: &Path, memberships: &str) -> Option<u64> {
    let mut limits = Vec::new();
    for membership in memberships.lines() {
        let (mount, file, group) = match Vec::from_iter(membership.splitn(3, ':'))[..] {
            [_, "", group] => ("", "memory.max", group),
            [_, "memory", group] => ("memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        for group in Path::new(group.trim_start_matches('/')).ancestors() {
            let text = fs::read_to_string(root.join(mount).join(group).join(file));
            limits.extend(text.unwrap_or_default().trim().parse::<u64>());
        }
    }
    limits.into_iter().min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_of_the_groups_above_counts() {
        let root = tempfile::tempdir().unwrap();
        for (path, limit) in [
            ("a/memory.max", "1000\n"),
            ("a/b/memory.max", "max\n"),
            ("other/memory.max", "1\n"),
            ("memory/memory.limit_in_bytes", "500\n"),
        ] {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, limit).unwrap();
        }
        assert_eq!(group_limit(root.path(), "0::/a/b\n"), Some(1000));
        assert_eq!(group_limit(root.path(), "4:memory:/box\n0::/\n"), Some(500));
        assert_eq!(group_limit(root.path(), "1:cpu:/other\n0::/\n"), None);
    }
}
