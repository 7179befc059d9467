//! A list that only grows, so that reading it needs no protection.

use super::atomic::AtomicPtr;
use super::atomic::Ordering::{Acquire, Relaxed, Release};
use std::marker::PhantomData;
use std::ptr::null_mut;

/// A lock-free list whose items live for ever.
pub(crate) struct PushList<T: 'static> {
    head: AtomicPtr<Link<T>>,
    shares: PhantomData<&'static T>,
}

struct Link<T> {
    item: T,
    next: *mut Link<T>,
}

impl<T> Default for PushList<T> {
    fn default() -> Self {
        Self { head: AtomicPtr::new(null_mut()), shares: PhantomData }
    }
}

impl<T> PushList<T> {
    /// Publishes `item`.
    pub fn push(&self, item: T) -> &'static T {
        let link = Box::into_raw(Box::new(Link { item, next: self.head.load(Relaxed) }));
        // SAFETY: until the exchange succeeds no other thread knows `link`. It is never freed.
        unsafe {
            while let Err(head) = self.head.compare_exchange_weak((*link).next, link, Release, Relaxed) {
                (*link).next = head;
            }
            &(*link).item
        }
    }

    /// The items, the newest first.
    pub fn iter(&self) -> impl Iterator<Item = &'static T> + use<T> {
        // SAFETY: links are never freed, nor changed once published. Every push is a releasing
        // exchange on `head`, so the one acquiring load makes all earlier links visible.
        let follow = |link: *mut Link<T>| unsafe { link.as_ref::<'static>() };
        std::iter::successors(follow(self.head.load(Acquire)), move |link| follow(link.next))
            .map(|link| &link.item)
    }
}
