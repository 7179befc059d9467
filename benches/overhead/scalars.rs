//! A loop over numbers and iterators whose methods have the names of tensor operations.

use crate::harness::{print_heading, print_row, repeat, rounds};
use profiler::profile_layer;
use std::hint::black_box;

macro_rules! functions {
    ($(#[$attribute:meta] $name:ident,)*) => {$(
        #[$attribute]
        #[inline(never)]
        fn $name(rows: &[[f32; 8]]) -> f32 {
            let mut total = 0f32;
            for row in rows {
                let squares = row.iter().map(|x| x * x).sum::<f32>();
                total += (squares / row[0].abs().max(1.0)).sqrt() - row[1];
            }
            total
        }
    )*};
}

functions!(
    #[profile_layer(shallow)]
    left_alone,
    #[profile_layer]
    rewritten,
);

pub fn run() {
    let rows = vec![[1.5; 8]; 1000];
    let burst = |function: fn(&[[f32; 8]]) -> f32| {
        let rows = &rows;
        repeat(50, move || _ = black_box(function(black_box(rows))))
    };
    let times = rounds(300, &mut [burst(left_alone), burst(rewritten)]);
    print_heading("Operations on scalars", "of shallow");
    print_row("a loop of 1,000 rounds", &times[1], &times[0], Some(1.02));
}
