// The cases for both attributes.

mod fragments;
mod futures;
mod layers;
mod lints;
mod results;
mod signatures;
mod surroundings;
mod tasks;

#[test]
fn calls_are_recorded_exactly_when_profiling_is_on() {
    use profiler::profile::NoteKind::ProfilingOff;

    #[annotate(name = module_path!())]
    fn witness() {}

    witness();
    let report = profiler::snapshot();
    let is_on = report.profile().notes.iter().all(|note| note.kind != ProfilingOff);
    assert_eq!(report.layer(module_path!()).is_some() || report.op(module_path!()).is_some(), is_on);
    assert!(is_on || !cfg!(feature = "enabled"));
}
