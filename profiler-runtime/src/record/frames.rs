//! A list of frames that is never empty, and whose last is one load away. A call reaches for it some ten times.

#![allow(unsafe_code)]

use super::frame::Frame;
use std::ops::{Deref, DerefMut};

pub(super) struct Frames {
    /// The last of `all`.
    top: *mut Frame,
    /// It always has room for one more, so that a new frame is written straight into its place.
    all: Vec<Frame>,
}

// SAFETY: the pointer leads only into the list that this owns.
unsafe impl Send for Frames where Frame: Send {}

impl Frames {
    pub fn new(root: Frame) -> Self {
        let mut frames = Self { top: std::ptr::null_mut(), all: vec![root] };
        frames.make_room();
        frames
    }

    #[cold]
    fn make_room(&mut self) {
        self.all.reserve(1);
        self.top = self.all.as_mut_ptr().wrapping_add(self.all.len() - 1);
    }

    #[inline(always)]
    pub fn top(&self) -> &Frame {
        // SAFETY: it points at an element of `all`, which is borrowed with `self`.
        unsafe { &*self.top }
    }

    #[inline(always)]
    pub fn top_mut(&mut self) -> &mut Frame {
        // SAFETY: as for `top`.
        unsafe { &mut *self.top }
    }

    #[inline(always)]
    pub fn push(&mut self, frame: Frame) {
        let len = self.all.len() + 1;
        // SAFETY: there is room after the last frame, and it is filled before it counts.
        unsafe {
            self.top = self.top.add(1);
            self.top.write(frame);
            self.all.set_len(len);
        }
        if len == self.all.capacity() {
            self.make_room();
        }
    }

    /// Takes off the last frame, unless it is the only one.
    #[inline(always)]
    pub fn pop(&mut self) {
        if self.all.len() > 1 {
            self.all.pop();
            self.top = self.top.wrapping_sub(1);
        }
    }

    pub fn remove(&mut self, position: usize) {
        self.all.copy_within(position + 1.., position);
        self.pop();
    }
}

impl Deref for Frames {
    type Target = [Frame];

    #[inline(always)]
    fn deref(&self) -> &[Frame] {
        &self.all
    }
}

impl DerefMut for Frames {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Frame] {
        &mut self.all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_top_is_the_last_frame_as_the_list_grows_and_shrinks() {
        let mut frames = Frames::new(Frame::default());
        for start in 1..100 {
            frames.push(Frame::default());
            frames.top_mut().start = start;
        }
        assert!(frames.iter().map(|frame| frame.start).eq(0..100));
        frames.remove(1);
        for start in (2..100).rev().chain([0, 0]) {
            assert_eq!(frames.top().start, start);
            assert!(std::ptr::eq(frames.top(), &frames[frames.len() - 1]));
            frames.pop();
        }
    }
}
