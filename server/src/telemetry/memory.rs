//! How much memory the process holds, and how much it could have. Only Linux tells.

use std::fs::read_to_string;
use std::path::Path;

/// The bytes of the process that are in RAM.
pub(crate) fn resident() -> Option<u64> {
    bytes_of(&read_to_string("/proc/self/status").ok()?, "VmRSS:")
}

/// Runs a check of the resident size, and again without freed memory if it fails.
pub(crate) fn retry_after_trim<E>(check: impl Fn() -> Result<(), E>) -> Result<(), E> {
    check().or_else(|_| {
        release_freed();
        check()
    })
}

/// Hands freed memory back to the system. glibc keeps it otherwise, and a deleted world would still count.
pub(crate) fn release_freed() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: `malloc_trim` is thread-safe, takes no pointer, and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// The machine's RAM, or the tightest cap of the control groups around the process.
pub(crate) fn capacity() -> Option<u64> {
    let machine = bytes_of(&read_to_string("/proc/meminfo").ok()?, "MemTotal:")?;
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    Some(group_cap(Path::new("/sys/fs/cgroup"), &groups).map_or(machine, |cap| cap.min(machine)))
}

/// Reads a line such as `VmRSS:   1234 kB`.
fn bytes_of(table: &str, key: &str) -> Option<u64> {
    let value = table.lines().find_map(|line| line.strip_prefix(key))?;
    Some(value.trim().strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}

/// `groups` has a line `ID:CONTROLLERS:PATH` for each hierarchy; version 2 names no controllers.
fn group_cap(mount: &Path, groups: &str) -> Option<u64> {
    let tightest = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (root, file) = match controllers {
            "" => (mount.to_owned(), "memory.max"),
            "memory" => (mount.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let cap = |group: &Path| read_to_string(root.join(group).join(file)).ok()?.trim().parse::<u64>().ok();
        Path::new(group).ancestors().filter_map(cap).min()
    };
    groups.lines().filter_map(tightest).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_in_kibibytes() {
        assert_eq!(bytes_of("VmHWM:\t 9 kB\nVmRSS:\t    1234 kB\n", "VmRSS:"), Some(1234 * 1024));
    }

    #[test]
    fn the_tightest_cap_around_the_process_counts() {
        let mount = tempfile::tempdir().unwrap();
        for (file, cap) in [
            ("a/memory.max", "5000"),
            ("a/b/memory.max", "max"),
            ("a/b/c/memory.max", "7000"),
            ("memory/memory.limit_in_bytes", "3000"),
        ] {
            let file = mount.path().join(file);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, format!("{cap}\n")).unwrap();
        }
        assert_eq!(group_cap(mount.path(), "0::/a/b/c\n"), Some(5000));
        assert_eq!(group_cap(mount.path(), "3:cpu:/a\n2:memory:/container/seen/from/outside\n"), Some(3000));
        assert_eq!(group_cap(mount.path(), "0::/\n"), None);
    }
}
