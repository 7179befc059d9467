//! A fence in two halves: free for the thread that records, dear for the one that drains.
//!
//! Linux's `membarrier` runs a fence on every core that is executing this process, so the recording
//! side only has to keep the compiler from reordering. Elsewhere both sides use a real fence.

use super::atomic::{Ordering::SeqCst, fence};

/// A pair of fences that order memory as two sequentially consistent ones would.
#[derive(Debug, Clone, Copy)]
pub struct Barrier {
    asymmetric: bool,
}

impl Barrier {
    /// The cheapest pair that this system offers. It is the same throughout a process.
    pub fn of_this_system() -> Self {
        static ASYMMETRIC: once_cell::race::OnceBool = once_cell::race::OnceBool::new();
        Self { asymmetric: ASYMMETRIC.get_or_init(system::is_available) }
    }

    #[inline]
    pub(super) fn light(self) {
        if self.asymmetric {
            std::sync::atomic::compiler_fence(SeqCst);
        } else {
            profiler_model::cold_path();
            fence(SeqCst);
        }
    }

    pub(super) fn heavy(self) {
        fence(SeqCst);
        if self.asymmetric {
            system::fence_all_threads();
        }
    }
}

#[cfg(all(target_os = "linux", not(loom), not(miri)))]
mod system {
    use libc::{MEMBARRIER_CMD_PRIVATE_EXPEDITED as FENCE, MEMBARRIER_CMD_QUERY as QUERY};
    use libc::{MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED as REGISTER, c_int, c_long};

    fn membarrier(command: c_int) -> c_long {
        // SAFETY: the call takes three integers and touches no memory of this process.
        unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) }
    }

    pub fn is_available() -> bool {
        let commands = membarrier(QUERY);
        commands > 0 && commands & c_long::from(FENCE) != 0
    }

    pub fn fence_all_threads() {
        // Registering can take milliseconds, so it waits for the first drain.
        let fenced = membarrier(FENCE) == 0 || (membarrier(REGISTER) == 0 && membarrier(FENCE) == 0);
        if !fenced {
            // A sandbox has taken the call away since start-up. A core's stores become visible within
            // microseconds, and at the latest with its next timer interrupt.
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }
}

#[cfg(not(all(target_os = "linux", not(loom), not(miri))))]
mod system {
    pub fn is_available() -> bool {
        false
    }

    pub fn fence_all_threads() {}
}
