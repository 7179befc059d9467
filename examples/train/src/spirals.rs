//! The data: noisy points on interleaved spirals, which no straight line can separate.

use std::f32::consts::TAU;

use fastrand::Rng;
use ndarray::Array2;

pub const FEATURES: usize = 2;
pub const CLASSES: usize = 3;

const RADIUS: f32 = 2.0;
const NOISE: f32 = 0.2;

pub struct Batch {
    pub points: Array2<f32>,
    pub labels: Vec<usize>,
}

impl Batch {
    pub fn random(size: usize, rng: &mut Rng) -> Self {
        let labels: Vec<usize> = (0..size).map(|index| index % CLASSES).collect();
        let points: Vec<[f32; FEATURES]> = labels.iter().map(|&label| point_on(label, rng)).collect();
        Self { points: points.into(), labels }
    }
}

/// Each spiral makes one turn on its way out.
fn point_on(spiral: usize, rng: &mut Rng) -> [f32; FEATURES] {
    let along = rng.f32().sqrt();
    let (sin, cos) = (TAU * (along + spiral as f32 / CLASSES as f32)).sin_cos();
    [cos, sin].map(|direction| RADIUS * along * direction + NOISE * (rng.f32() - rng.f32()))
}
