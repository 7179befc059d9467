//! What `#[derive(Weights)]` implements, and the containers that it looks into.

use super::probe::Probe;
use profiler_model::work::Work;
use profiler_model::{DynLayer, Tensors};
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::rc::Rc;
use std::sync::{Arc, Mutex, RwLock};

/// A type whose fields can be listed.
pub trait Weights {
    /// Hands each field to `list_field`.
    fn list(&self, tensors: &mut Tensors);
}

impl<T: Weights + ?Sized> Probe<'_, T> {
    /// It lists its fields.
    #[inline(always)]
    pub fn probe_weights(&self) -> Option<&dyn DynLayer> {
        Some(self)
    }
}

impl<T: Weights + ?Sized> DynLayer for Probe<'_, T> {
    fn parameters(&self, params: &mut Tensors) {
        if let Some(value) = self.value() {
            params.fields.are_listed = true;
            value.list(params);
        }
    }

    fn kind(&self) -> Option<&str> {
        None
    }

    fn exposes_parameters(&self) -> bool {
        true
    }

    fn work(&self) -> Option<Work> {
        None
    }
}

/// One of the standard library's, which holds any number of values.
pub trait Container {
    /// The type of those.
    type Item: ?Sized;

    /// Shows each to `visit`. It never waits for a lock.
    fn each(&self, visit: &mut dyn FnMut(&Self::Item));
}

macro_rules! containers {
    ($([$($generics:tt)*] $container:ty => |$this:ident| $items:expr;)*) => {$(
        impl<$($generics)*> Container for $container {
            type Item = T;

            fn each(&self, visit: &mut dyn FnMut(&T)) {
                let $this = self;
                $items.into_iter().for_each(|item| visit(&item));
            }
        }
    )*};
}

containers! {
    [T: ?Sized] &T => |pointer| [*pointer];
    [T: ?Sized] &mut T => |pointer| [&**pointer];
    [T: ?Sized] Box<T> => |pointer| [&**pointer];
    [T: ?Sized] Rc<T> => |pointer| [&**pointer];
    [T: ?Sized] Arc<T> => |pointer| [&**pointer];
    [T] Option<T> => |items| items;
    [T] [T] => |items| items;
    [T, const N: usize] [T; N] => |items| items;
    [T] Vec<T> => |items| items;
    [T] VecDeque<T> => |items| items;
    [K, T, S] HashMap<K, T, S> => |map| map.values();
    [K, T] BTreeMap<K, T> => |map| map.values();
    [T: ?Sized] RefCell<T> => |cell| cell.try_borrow();
    [T: ?Sized] Mutex<T> => |lock| lock.try_lock();
    [T: ?Sized] RwLock<T> => |lock| lock.try_read();
}

impl<T: Container + ?Sized> Probe<'_, T> {
    /// Shows each item to `visit`.
    pub fn probe_each(&self, visit: &mut dyn FnMut(&T::Item)) {
        if let Some(container) = self.value() {
            container.each(visit);
        }
    }
}
