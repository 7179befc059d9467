//! A checkpoint that makes up each tensor from its name, and remembers what it was asked for.

use candle_core::{DType, Device, Result, Shape, Tensor, bail};
use candle_nn::var_builder::SimpleBackend;
use candle_nn::{Init, VarBuilder};
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Mutex};

#[derive(Clone, Default)]
pub struct Checkpoint {
    sizes: Arc<Mutex<BTreeMap<String, usize>>>,
    lacks: &'static [&'static str],
}

impl Checkpoint {
    pub fn weights(&self) -> VarBuilder<'static> {
        self.without(&[])
    }

    /// Some models tell their variant by the tensors that are there. These are parts of the absent names.
    pub fn without(&self, lacks: &'static [&'static str]) -> VarBuilder<'static> {
        VarBuilder::from_backend(Box::new(Self { lacks, ..self.clone() }), DType::F32, Device::Cpu)
    }

    /// Values around 0, which differ from name to name.
    pub fn values(&self, name: &str, count: usize) -> Vec<f32> {
        self.sizes.lock().unwrap().insert(name.into(), count);
        let mut state = BuildHasherDefault::<DefaultHasher>::new().hash_one(name);
        let next = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            (state >> 48) as i16 as f32 / 1e6
        };
        std::iter::repeat_with(next).take(count).collect()
    }

    pub fn sizes(&self) -> BTreeMap<String, usize> {
        self.sizes.lock().unwrap().clone()
    }
}

impl SimpleBackend for Checkpoint {
    fn get(&self, shape: Shape, name: &str, _: Init, _: DType, device: &Device) -> Result<Tensor> {
        if !self.contains_tensor(name) {
            bail!("the checkpoint has no {name}");
        }
        Tensor::from_vec(self.values(name, shape.elem_count()), shape, device)
    }

    fn get_unchecked(&self, name: &str, _: DType, _: &Device) -> Result<Tensor> {
        bail!("{name} cannot be made up without its shape")
    }

    fn contains_tensor(&self, name: &str) -> bool {
        !self.lacks.iter().any(|part| name.contains(part))
    }
}
