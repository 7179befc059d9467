//! The plot of the error along a model, for the page of a diff.

use super::Comparison;
use crate::document::html;
use crate::runs::words::error;

const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 220.0;
/// Room for the axis' labels, and for half a dot.
const MARGINS: [f64; 2] = [48.0, 10.0];
/// The axis' powers of ten. Errors below it, and none at all, lie on its lower edge.
const POWERS: std::ops::RangeInclusive<i32> = -8..=0;
const HIGHEST_ERROR: f64 = 2.0;

pub(in crate::runs) fn errors(comparison: &Comparison) -> String {
    let Some(errors) = comparison.errors.as_ref().filter(|errors| !errors.outputs.is_empty()) else {
        return String::new();
    };
    let [left, top] = MARGINS;
    let (lowest, highest) = (f64::from(*POWERS.start()), HIGHEST_ERROR.log10());
    let y = |error: f64| {
        top + (highest - error.log10().clamp(lowest, highest)) / (highest - lowest) * (HEIGHT - 2.0 * top)
    };
    let x = |position: usize| left + (position as f64 + 0.5) / errors.outputs.len() as f64 * (WIDTH - left);

    let mut marks = String::new();
    for power in POWERS.step_by(2) {
        let y = y(10_f64.powi(power));
        let label = if power == 0 { "1".into() } else { format!("1e{power}") };
        marks += &format!(
            "<path class=\"grid\" d=\"M{left} {y:.1}H{WIDTH}\"/><text x=\"0\" y=\"{:.1}\">{label}</text>\n",
            y + 4.0
        );
    }
    let limits =
        errors.outputs.iter().enumerate().map(|(at, output)| format!("{:.1},{:.1} ", x(at), y(output.limit)));
    marks += &format!("<polyline class=\"limit\" points=\"{}\"/>\n", limits.collect::<String>());
    for (at, output) in errors.outputs.iter().enumerate() {
        let class = if output.error > output.limit { "differs" } else { "agrees" };
        let pass = u64::from(output.pass) + 1;
        let title =
            html(&format!("{}: {} against {}, in pass {pass}", output.new, error(output.error), output.base));
        let (x, y) = (x(at), y(output.error));
        marks += &format!(
            "<circle class=\"{class}\" cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"3.5\"><title>{title}</title></circle>\n"
        );
    }
    format!(
        "<h2>Error along the model <small>of each pair's output, in the order of the calls; red is above the dashed \
         line, up to which rounding explains it</small></h2>\n\
         <div class=\"table\"><svg id=\"errors\" viewBox=\"0 0 {WIDTH} {HEIGHT}\" role=\"img\" \
         aria-label=\"The relative error of each output\">\n{marks}</svg></div>\n<p id=\"output\" aria-live=\"polite\"></p>\n"
    )
}
