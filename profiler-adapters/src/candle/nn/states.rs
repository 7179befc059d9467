//! The states that candle-nn's recurrent layers pass along.

use super::candle_nn::rnn::{GRUState, LSTMState};
use profiler_adapters::{TensorLike, Tensors};
use std::any::Any;

impl TensorLike for LSTMState {
    fn describe(&self, tensors: &mut Tensors) {
        tensors.add(&(self.h(), self.c()));
    }

    fn visit_mut(&mut self, visit: &mut dyn FnMut(&mut dyn Any)) {
        visit(&mut self.h);
        visit(&mut self.c);
    }
}

impl TensorLike for GRUState {
    fn describe(&self, tensors: &mut Tensors) {
        tensors.add(self.h());
    }

    fn visit_mut(&mut self, visit: &mut dyn FnMut(&mut dyn Any)) {
        visit(&mut self.h);
    }
}
