/// `scratch` outlives the loop, and keeps its capacity.
pub fn scaled<'a>(row: &[f32], scale: f32, scratch: &'a mut Vec<f32>) -> &'a [f32] {
    scratch.clear();
    scratch.extend(row.iter().map(|x| x * scale));
    scratch
}
