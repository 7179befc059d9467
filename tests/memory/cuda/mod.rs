//! A model on a stand-in for CUDA.

pub mod capture;
pub mod cupti;
pub mod nvtx;
mod stand_in;
pub mod unread;

use profiler::__private::Queue;
use profiler::{DType, Device, TensorInfo, TensorLike, Tensors, profile_layer, profile_op};
use stand_in::{To, call, launch};

/// The time of `Net` on the device.
const PASS_NS: u64 = 64 + 100 + 30 + 400 + 30;

/// A tensor on the device, which hands over its queue as candle's does.
#[derive(Clone, Copy, PartialEq)]
struct Buffer;

impl TensorLike for Buffer {
    fn describe(&self, tensors: &mut Tensors) {
        tensors.list.queues.meet(Device::Cuda(0), self, PartialEq::eq);
        tensors.list.push_reading(TensorInfo::new(&[4], DType::F32).device(Device::Cuda(0)), || {
            stand_in::copy(To::Host, 16);
            call("wait");
            Some([0.5; 4].into_iter())
        });
    }
}

impl Queue for Buffer {
    fn wait(&self) -> Result<(), String> {
        call("wait");
        Ok(())
    }

    fn is_capturing(&self) -> bool {
        stand_in::captures_here()
    }

    fn cost_of_waiting(&self) -> Option<&'static str> {
        Some("It empties the pool.")
    }
}

#[profile_op]
fn relu(x: Buffer) -> Buffer {
    launch(c"urelu_f32", 30);
    x
}

struct Dense(u64);

#[profile_layer(flops = 1000 * self.0)]
impl Dense {
    fn forward(&self, x: Buffer) -> Buffer {
        stand_in::allocate_and_free(4096);
        launch(c"_ZN7cutlass4gemmILi128EEEvPfi", self.0);
        relu(x)
    }
}

struct Net {
    small: Dense,
    large: Dense,
}

const NET: Net = Net { small: Dense(100), large: Dense(400) };

#[profile_layer]
impl Net {
    fn forward(&self, x: Buffer) -> Buffer {
        stand_in::fill(64);
        self.large.forward(self.small.forward(x))
    }
}

fn capture_a_pass() {
    call("begin_capture");
    NET.forward(Buffer);
    call("end_capture");
}
