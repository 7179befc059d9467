//! The three steps, and then the rest of the API, which must compile and behave with profiling on and off.

// The test harness has an `allow` of its own.
#![cfg_attr(not(test), forbid(unsafe_code, warnings))]

use profiler::{profile_layer, profile_op, Config, Format, Measured, Session};
use std::time::Duration;

struct Scale(f32);

impl Scale {
    fn forward(&self, x: &[f32]) -> Vec<f32> {
        x.iter().map(|value| value * self.0).collect()
    }
}

struct Net {
    layers: Vec<Scale>,
}

#[profile_layer]
impl Net {
    fn forward(&self, x: &[f32]) -> f32 {
        total(&self.layers.iter().fold(x.to_vec(), |x, layer| layer.forward(&x)))
    }
}

#[profile_op(flops = profiler::flops::elementwise(x.len(), 1))]
fn total(x: &[f32]) -> f32 {
    x.iter().sum()
}

fn main() {
    let net = Net { layers: vec![Scale(2.0), Scale(3.0)] };
    println!("{}", net.forward(&[1.0; 7]));
    profiler::report();

    use_the_rest(&net);
}

fn use_the_rest(net: &Net) {
    let is_on = cfg!(feature = "profile");
    profiler::configure(Config::new().dir("off").print(false));
    let (_report, session) = (profiler::report_on_exit(), Session::new("rest").batch_size(1).start());
    let (_phase, _scope) = (profiler::phase("eval"), profiler::scope("all"));
    profiler::on_call(|_| ());
    profiler::context().run(|| net.forward(&[1.0]));
    profiler::record_op("elsewhere", Measured::new(Duration::from_micros(1)));
    profiler::metric("tokens", 1);
    profiler::step(1);
    let timed = profiler::Bench::new().warmup(0).iterations(2).run(|| net.forward(&[1.0]));
    assert_eq!((timed.peak_bytes.is_some(), timed.latency.histogram.is_empty()), (is_on, false));

    let report = session.finish();
    assert_eq!(report.layer("Net.layers.1").is_some(), is_on);
    assert_eq!(report.to_string().contains("profiling is off"), !is_on);
    let refusal = report.export(Format::Json, std::io::sink()).err();
    assert_eq!(refusal.is_some_and(|error| error.to_string().contains("profiling is off")), !is_on);
}
