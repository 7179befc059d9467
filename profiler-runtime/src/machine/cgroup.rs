//! The memory limit of the process's control group.
//!
//! sysinfo reads only the root group, and so misses the limit of a Slurm job or a systemd service.

use std::fs;
use std::path::Path;

/// `None` where no group sets one. Version 1 says that with a number above any machine's memory.
pub fn memory_limit() -> Option<u64> {
    if !super::procfs::EXISTS {
        return None;
    }
    lowest_limit(&fs::read_to_string("/proc/self/cgroup").ok()?, Path::new("/sys/fs/cgroup"))
}

/// A group is bound by its ancestors too. A container may see only some of them, its own as the root.
fn lowest_limit(memberships: &str, mount: &Path) -> Option<u64> {
    let limit_of = |membership: &str| {
        let (controllers, group) = membership.split_once(':')?.1.split_once(":/")?;
        let (root, file) = match controllers {
            "" => (mount.into(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (mount.join("memory"), "memory.limit_in_bytes")
            }
            _ => return None,
        };
        let read = |group| fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group).ancestors().filter_map(read).min()
    };
    memberships.lines().filter_map(limit_of).min()
}

#[cfg(all(test, not(miri)))]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_above_the_process_counts_in_either_version() {
        let mount = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("slurm/memory.max", "9000\n"),
            ("slurm/job/memory.max", "4000\n"),
            ("slurm/job/step/memory.max", "max\n"),
            ("memory/memory.limit_in_bytes", "700\n"),
        ] {
            let file = mount.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, limit).unwrap();
        }
        assert_eq!(lowest_limit("0::/slurm/job/step\n", mount.path()), Some(4000));
        assert_eq!(lowest_limit("5:cpu:/slurm\n4:memory:/docker/unseen\n0::/\n", mount.path()), Some(700));
        assert_eq!(lowest_limit("0::/user\n", mount.path()), None);
    }
}
