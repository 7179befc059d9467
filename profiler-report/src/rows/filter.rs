//! Narrows a profile to the layers whose path matches, and to what they call.

use profiler_model::profile::{Caller, HostSide, NativeFunction, Note, NoteKind, Pass, Profile};

use super::pattern::occurs_in;
use super::{Rows, Sums, native};
use crate::slices::{pick, sort_falling};

const SHARED_CALLEES: &str = "An operation or scope that is also called from outside the filter shows only \
    the calls and time of the layers inside it. Its other figures are not kept by caller.";

pub(crate) fn narrow(whole: &Profile, pattern: &str) -> Profile {
    let rows = Rows::of(whole);
    let mut part = whole.clone();
    let mut kept = Vec::with_capacity(rows.layers.len());
    for row in &rows.layers {
        kept.push(row.parent.is_some_and(|parent| kept[parent]) || occurs_in(pattern, &row.layer.path));
    }
    let is_kept = |path: Option<&str>| rows.position(path).is_some_and(|position| kept[position]);
    part.layers.retain(|layer| is_kept(Some(&layer.path)));
    part.findings.retain(|finding| {
        is_kept(finding.path.as_deref()) || finding.layers.iter().any(|path| is_kept(Some(path)))
    });
    // These are about the run as a whole.
    (part.metrics, part.phases, part.steps, part.memory, part.never_ran) = Default::default();
    (part.critical_path, part.thresholds, part.cpu_samples, part.generation) = (None, None, None, None);
    part.device_time = None;

    let mut any_shared = false;
    let mut narrow_callee = |pass: &mut Pass, callers: &mut Vec<Caller>| {
        let before = callers.len();
        callers.retain(|caller| is_kept(caller.layer.as_deref()));
        if (1..before).contains(&callers.len()) {
            any_shared = true;
            *pass = part_of(pass, callers);
        }
        !callers.is_empty()
    };
    part.ops.retain_mut(|op| narrow_callee(&mut op.pass, &mut op.callers));
    part.scopes.retain_mut(|scope| narrow_callee(&mut scope.pass, &mut scope.callers));
    sort_falling(&mut part.ops, |op| op.pass.self_ns as f64);
    let lists = pick(&Rows::of(&part).all, |row| Some(&row.pass.functions[..]));
    part.totals.functions = native::together(&lists, NativeFunction::MOST_LISTED);
    if any_shared {
        part.notes.push(Note::new(NoteKind::Other, SHARED_CALLEES));
    }
    part
}

fn part_of(whole: &Pass, callers: &[Caller]) -> Pass {
    let mut sums = Sums::default();
    for caller in callers {
        sums.add(&Sums::of_caller(whole, caller));
    }
    let mut part = Pass::default();
    part.calls = sums.calls;
    part.total_ns = sums.total_ns;
    part.self_ns = sums.self_ns;
    part.too_short = sums.too_short();
    part.launch_time = sums.launch_time;
    if let Some(device) = &whole.device {
        // Only its marks hold for a part.
        let marks = part.device.insert(Box::default());
        (marks.partial, marks.host) = (device.partial, device.host.map(|host| HostSide { ns: 0, ..host }));
    }
    let lists = pick(callers, |caller| Some(&caller.functions[..]));
    part.functions = native::together(&lists, NativeFunction::MOST_LISTED);
    part
}
