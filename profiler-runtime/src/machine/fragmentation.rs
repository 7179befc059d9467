//! What the allocator holds beyond live bytes.

use profiler_model::profile::{Fragmentation, FragmentationMethod};

use super::Options;
use super::os::{self, MallocBytes};
use super::reading::Reading;

/// The figure, or why there is none.
pub fn measure(options: &Options, reading: &Reading) -> Result<Fragmentation, &'static str> {
    let malloc = (options.uses_system_allocator)().then(os::malloc_bytes).flatten();
    choose(malloc, (options.live_heap_bytes)(), reading.anonymous_rss_bytes)
}

fn choose(
    malloc: Option<MallocBytes>,
    live: Option<u64>,
    resident: Option<u64>,
) -> Result<Fragmentation, &'static str> {
    // If glibc holds less than is live, a preloaded or linked allocator has replaced `malloc`.
    let (method, held, unused) = match malloc.filter(|malloc| malloc.held >= live.unwrap_or(0).max(1)) {
        Some(malloc) => (FragmentationMethod::Mallinfo, malloc.held, malloc.free),
        None => {
            let live = live.ok_or(super::gaps::NO_ALLOCATOR)?;
            let resident = resident.ok_or("this system does not tell how much of the heap is resident")?;
            let unused =
                resident.checked_sub(live).ok_or("part of the live heap is untouched or swapped out")?;
            (FragmentationMethod::ResidentLessLive, resident, unused)
        }
    };
    Ok(record!(Fragmentation { method: method, held_bytes: held, unused_bytes: unused }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use FragmentationMethod::{Mallinfo, ResidentLessLive};

    #[test]
    fn glibc_is_believed_only_when_it_holds_the_heap() {
        let unused = |held: Option<u64>, live, resident| {
            let chosen = choose(held.map(|held| MallocBytes { held, free: 30 }), live, resident);
            chosen.ok().map(|chosen| (chosen.method, chosen.unused_bytes))
        };
        assert_eq!(unused(Some(140), Some(100), Some(500)), Some((Mallinfo, 30)));
        assert_eq!(unused(Some(40), Some(100), Some(500)), Some((ResidentLessLive, 400)));
        assert_eq!(unused(None, Some(100), Some(500)), Some((ResidentLessLive, 400)));
        assert_eq!(unused(None, Some(100), Some(50)), None);
        assert_eq!(unused(Some(0), None, Some(500)), None);
        assert_eq!(unused(None, Some(100), None), None);
    }
}
