//! Keeps an NVTX range open for each open call.

use super::frame::{Flags, Token};
use super::nodes::NodeId;
use super::stack::Stack;
use crate::device::Nvtx;
use crate::tree::{Role, Version};
use std::ffi::CStr;

#[derive(Default)]
pub(super) struct Ranges {
    /// `None` while they are off.
    nvtx: Option<&'static Nvtx>,
    /// The outermost first.
    open: Vec<Range>,
    name: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
struct Range {
    token: Token,
    /// Its frame is no call's, but a stretch of a backward pass.
    is_stretch: bool,
}

impl Ranges {
    #[inline]
    pub fn are_on(&self) -> bool {
        self.nvtx.is_some()
    }

    /// Follows a change of the settings.
    pub fn prepare(&mut self, stack: &Stack) {
        let settings = stack.settings();
        if settings.nvtx {
            self.nvtx = Nvtx::get(&settings.nvtx_path);
        } else {
            self.end_from(0);
            self.nvtx = None;
        }
    }

    /// Makes the ranges those of the frames below `depth`.
    #[inline(never)]
    pub fn follow(&mut self, stack: &mut Stack, depth: usize) {
        let mut matched = 0;
        for position in 1..depth {
            let frame = &mut stack.frames[position];
            let range = Range { token: frame.token, is_stretch: frame.flags.any(Flags::UNTIMED) };
            if self.open.get(matched) != Some(&range) {
                if range.is_stretch {
                    continue;
                }
                // It may have begun before they were turned on.
                frame.flags.set(Flags::BOUNDED.and(Flags::OBSERVED));
                self.end_from(matched);
                self.begin(stack, stack.frames[position].node, range);
            }
            matched += 1;
        }
        self.end_from(matched);
    }

    /// Names the top frame, which is a stretch of the backward pass of `layer`.
    pub fn follow_stretch(&mut self, stack: &Stack, layer: NodeId) {
        let range = Range { token: stack.top().token, is_stretch: true };
        if self.open.last() != Some(&range) {
            self.begin(stack, layer, range);
        }
    }

    fn begin(&mut self, stack: &Stack, node: NodeId, range: Range) {
        let Some(nvtx) = self.nvtx else { return };
        let place = stack.nodes.place(node);
        self.name.clear();
        self.name.extend(Version::unmark(place.row_name()).bytes().filter(|&byte| byte != 0));
        if place.role() == Role::Layer && place.is_backward() {
            self.name.extend(b" (backward)");
        }
        self.name.push(0);
        nvtx.push(CStr::from_bytes_with_nul(&self.name).unwrap_or_default());
        self.open.push(range);
    }

    fn end_from(&mut self, position: usize) {
        let Some(nvtx) = self.nvtx else { return };
        for _ in self.open.drain(position..) {
            nvtx.pop();
        }
    }
}
