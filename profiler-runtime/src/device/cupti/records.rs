//! The fields of CUPTI's activity records. A release only adds fields at a record's end, so these offsets hold
//! for each version of it. The stand-in library of the tests writes them through NVIDIA's own structs.

#![allow(unsafe_code)]

use super::api::text;

const COPY: u32 = 1;
const FILL: u32 = 2;
/// `CONCURRENT_KERNEL`. The kind `KERNEL` would make the device run one at a time.
const KERNEL: u32 = 10;
const PEER_COPY: u32 = 22;
const MEMORY: u32 = 49;

const ALLOCATION: u32 = 1;
/// Plain device memory, arrays and managed memory.
const ON_DEVICE: std::ops::RangeInclusive<u32> = 3..=5;

pub(super) enum Record<'a> {
    Ran(Ran<'a>),
    Allocated { correlation: u32, bytes: u64 },
}

/// Work on a device. Its times are on CUPTI's clock, and 0 where they could not be taken.
pub(super) struct Ran<'a> {
    pub what: What<'a>,
    pub start: u64,
    pub end: u64,
    pub device: u32,
    pub stream: u32,
    /// The number of the driver's call that launched it.
    pub correlation: u32,
    /// 0 outside a graph.
    pub node: u64,
}

pub(super) enum What<'a> {
    Kernel { symbol: &'a [u8] },
    Copy { direction: &'static str, bytes: u64 },
}

impl Record<'_> {
    pub const KINDS: [u32; 5] = [KERNEL, COPY, PEER_COPY, FILL, MEMORY];

    /// `None` for a record that says nothing of use.
    ///
    /// # Safety
    /// `record` points to one of CUPTI's, which outlives the result.
    pub unsafe fn at(record: *const u8) -> Option<Self> {
        // SAFETY: each record begins with its kind, and only the fields of that kind are read.
        unsafe {
            let short = |offset| record.add(offset).cast::<u32>().read_unaligned();
            let long = |offset| record.add(offset).cast::<u64>().read_unaligned();
            let copy = || What::Copy { direction: direction(record.add(4).read()), bytes: long(8) };
            let (what, [device, stream, correlation, node]) = match short(0) {
                KERNEL => {
                    let symbol = text(record.add(104).cast::<*const std::ffi::c_char>().read_unaligned());
                    (What::Kernel { symbol }, [40, 48, 92, 144])
                }
                COPY => (copy(), [32, 40, 44, 64]),
                PEER_COPY => (copy(), [32, 40, 60, 72]),
                FILL => (What::Kernel { symbol: b"memset" }, [32, 40, 44, 64]),
                MEMORY if short(4) == ALLOCATION && ON_DEVICE.contains(&short(8)) => {
                    return Some(Self::Allocated { correlation: short(12), bytes: long(24) });
                }
                _ => return None,
            };
            Some(Self::Ran(Ran {
                what,
                start: long(16),
                end: long(24),
                device: short(device),
                stream: short(stream),
                correlation: short(correlation),
                node: long(node),
            }))
        }
    }
}

/// An array is memory of the device.
fn direction(kind: u8) -> &'static str {
    match kind {
        1 | 3 => "copy to device",
        2 | 4 => "copy to host",
        5..=8 => "copy on device",
        10 => "copy between devices",
        _ => "copy",
    }
}
