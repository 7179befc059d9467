//! The guard of a call that is neither a pass nor an operation. It records nothing.

use super::{Call, Indexes, Instance, Operand};
use crate::record::Checkout;
use crate::site::{ChildSite, Clue, ClueKind};
use crate::stamp::Stamp;

/// Notes a function that is handed a tensor, since it may compute products out of sight.
pub struct OtherCall {
    clue: &'static Clue,
    /// The function counts only if it gives a tensor too.
    reads_result: bool,
    has_tensor: bool,
    is_known: bool,
}

impl OtherCall {
    /// A call that has not begun.
    #[inline(always)]
    pub fn new(clue: &'static Clue, reads_result: bool) -> Self {
        Self { clue, reads_result, has_tensor: false, is_known: false }
    }

    /// Names the child that the method is called on, in case that method is annotated.
    #[inline(always)]
    pub fn mention(&mut self, site: &'static ChildSite, indexes: Indexes, instance: Instance<'_>) {
        #[inline(never)]
        fn add(site: &'static ChildSite, indexes: Indexes, instance: &Instance<'_>) {
            if let Some(mut recorder) = Checkout::existing() {
                recorder.mention(site, indexes, instance);
            }
        }

        self.is_known = instance.is_standard() || !instance.may_be_layer();
        if instance.is_tensor() {
            self.clue.find_as(ClueKind::Field, || site.path.trim_end_matches(".{}"));
        } else if !self.is_known && !Stamp::now().is_paused() {
            add(site, indexes, &instance);
        }
    }

    #[inline(always)]
    fn conclude(&self) {
        if self.has_tensor && !self.is_known {
            self.clue.find();
        }
    }
}

impl Call for OtherCall {
    #[inline(always)]
    fn wants<T: ?Sized>(&self, operand: Operand<T>) -> bool {
        operand.may_open_op()
    }

    #[inline(always)]
    fn read<T: ?Sized>(&mut self, value: &T, operand: Operand<T>) {
        operand.note_field(value);
        self.has_tensor |= operand.holds_tensor(value);
    }

    #[inline(always)]
    fn start(&mut self) {
        if !self.reads_result {
            self.conclude();
        }
    }

    #[inline(always)]
    fn end<T>(&mut self, value: &T, result: Operand<T>) {
        if result.holds_tensor(value) {
            self.conclude();
        }
    }
}
