//! Every text of a profile. A test fills each one that the schema has, and fails if one is missing here.

use profiler_model::profile::{
    Caller, DeviceWork, Layer, Memory, Metric, NativeFunction, Op, Pass, Profile, Scope, Source, StepSplit,
    System, Unmeasured,
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    /// It tells records apart, or refers to one.
    Name,
    Prose,
    /// The file of a source line.
    Source,
}

struct Walk<'a>(&'a mut dyn FnMut(Field, &mut String));

pub(super) fn each_text(profile: &mut Profile, visit: &mut dyn FnMut(Field, &mut String)) {
    let mut walk = Walk(visit);
    walk.rows(&mut profile.layers, &mut profile.ops, &mut profile.scopes);
    for phase in &mut profile.phases {
        walk.name(&mut phase.name);
        walk.pass(phase.pass.as_mut());
        walk.functions(&mut phase.totals.functions);
        walk.kernels(&mut phase.totals.device);
        walk.rows(&mut phase.layers, &mut phase.ops, &mut phase.scopes);
    }
    if let Some(generation) = &mut profile.generation {
        walk.name(&mut generation.model);
        walk.optional(&mut generation.encoder);
    }
    walk.metrics(&mut profile.metrics);
    walk.functions(&mut profile.totals.functions);
    walk.kernels(&mut profile.totals.device);
    if let Some(samples) = &mut profile.cpu_samples {
        walk.functions(&mut samples.ambiguous);
        walk.functions(&mut samples.outside);
    }
    walk.memory(&mut profile.memory);
    walk.system(&mut profile.system);
    walk.run(profile);
    walk.conclusions(profile);
    walk.sketches(profile);
}

impl Walk<'_> {
    fn name(&mut self, name: &mut String) {
        self.0(Field::Name, name);
    }

    fn optional(&mut self, name: &mut Option<String>) {
        if let Some(name) = name {
            self.name(name);
        }
    }

    fn names(&mut self, names: &mut [String]) {
        for name in names {
            self.name(name);
        }
    }

    fn prose(&mut self, text: &mut String) {
        self.0(Field::Prose, text);
    }

    fn source(&mut self, source: Option<&mut Source>) {
        if let Some(source) = source {
            self.0(Field::Source, &mut source.file);
        }
    }

    fn rows(&mut self, layers: &mut [Layer], ops: &mut [Op], scopes: &mut [Scope]) {
        for layer in layers {
            self.name(&mut layer.path);
            self.optional(&mut layer.parent);
            self.name(&mut layer.kind);
            self.optional(&mut layer.checkpoint_name);
            self.source(layer.source.as_mut());
            self.pass(layer.forward.as_mut());
            self.pass(layer.backward.as_mut());
        }
        for op in ops {
            self.callee(&mut op.name, &mut op.pass, &mut op.callers);
            for site in &mut op.sites {
                self.source(site.source.as_mut());
                self.pass(Some(&mut site.pass));
                self.names(&mut site.layers);
            }
        }
        for scope in scopes {
            self.callee(&mut scope.name, &mut scope.pass, &mut scope.callers);
        }
    }

    fn callee(&mut self, name: &mut String, pass: &mut Pass, callers: &mut [Caller]) {
        self.name(name);
        self.pass(Some(pass));
        for caller in callers {
            self.optional(&mut caller.layer);
            self.source(caller.source.as_mut());
            self.functions(&mut caller.functions);
        }
    }

    fn pass(&mut self, pass: Option<&mut Pass>) {
        let Some(pass) = pass else { return };
        self.metrics(&mut pass.metrics);
        self.functions(&mut pass.functions);
        self.kernels(&mut pass.device);
        for signature in &mut pass.signatures {
            for tensor in signature.inputs.iter_mut().chain(&mut signature.outputs) {
                self.prose(&mut tensor.dtype);
                self.prose(&mut tensor.device);
            }
            for setting in &mut signature.settings {
                self.prose(&mut setting.name);
            }
        }
    }

    fn metrics(&mut self, metrics: &mut [Metric]) {
        for metric in metrics {
            self.name(&mut metric.name);
        }
    }

    fn functions(&mut self, functions: &mut [NativeFunction]) {
        for function in functions {
            self.name(&mut function.name);
        }
    }

    fn kernels(&mut self, work: &mut Option<Box<DeviceWork>>) {
        let Some(work) = work else { return };
        for kernel in &mut work.kernels {
            self.name(&mut kernel.name);
        }
    }

    fn memory(&mut self, memory: &mut Memory) {
        if let Some(peak) = &mut memory.peak {
            self.optional(&mut peak.layer);
            for holder in &mut peak.holders {
                self.optional(&mut holder.layer);
            }
        }
        for growth in &mut memory.growth {
            self.optional(&mut growth.layer);
        }
        for snapshot in &mut memory.snapshots {
            self.name(&mut snapshot.name);
        }
        for pool in &mut memory.pools {
            self.name(&mut pool.device);
        }
    }

    fn system(&mut self, system: &mut System) {
        self.unmeasured(&mut system.unmeasured);
        for gpu in &mut system.gpus {
            self.prose(&mut gpu.name);
            self.unmeasured(&mut gpu.unmeasured);
        }
        for phase in &mut system.phases {
            self.name(&mut phase.name);
        }
        for moment in &mut system.timeline {
            self.optional(&mut moment.phase);
        }
    }

    fn unmeasured(&mut self, gaps: &mut [Unmeasured]) {
        for gap in gaps {
            self.prose(&mut gap.figure);
            self.prose(&mut gap.reason);
        }
    }

    fn split(&mut self, split: &mut StepSplit) {
        for part in &mut split.other {
            self.name(&mut part.name);
        }
    }

    fn run(&mut self, profile: &mut Profile) {
        let run = &mut profile.run;
        for text in
            [&mut run.program, &mut run.name, &mut run.model, &mut run.mode, &mut run.phase, &mut run.cpu]
        {
            self.optional(text);
        }
        for text in [&mut run.framework, &mut run.framework_version, &mut run.device] {
            self.optional(text);
        }
        if let Some(steps) = &mut profile.steps {
            self.split(&mut steps.split);
            for step in &mut steps.history {
                self.split(&mut step.split);
            }
        }
        if let Some(merged) = &mut profile.merged {
            for member in &mut merged.members {
                self.name(&mut member.name);
            }
            for spread in &mut merged.spreads {
                self.name(&mut spread.path);
            }
            if let Some(straggler) = &mut merged.straggler {
                self.optional(&mut straggler.layer);
            }
        }
        if let Some(trace) = &mut profile.trace {
            self.names(&mut trace.threads);
            self.names(&mut trace.queues);
            self.names(&mut trace.kernels);
            for subject in &mut trace.subjects {
                self.name(&mut subject.name);
            }
        }
    }

    fn sketches(&mut self, profile: &mut Profile) {
        for weight in &mut profile.weights {
            self.name(&mut weight.layer);
            self.names(&mut weight.names);
            self.prose(&mut weight.tensor.dtype);
        }
        for call in &mut profile.sketched_calls {
            self.name(&mut call.layer);
            self.optional(&mut call.op);
            self.source(call.source.as_mut());
            for tensor in call.inputs.iter_mut().chain(&mut call.outputs) {
                self.prose(&mut tensor.dtype);
            }
        }
    }

    fn conclusions(&mut self, profile: &mut Profile) {
        if let Some(first) = &mut profile.first_non_finite {
            self.name(&mut first.path);
        }
        for function in &mut profile.never_ran {
            self.name(&mut function.name);
            self.source(Some(&mut function.source));
        }
        for note in &mut profile.notes {
            self.prose(&mut note.message);
        }
        for finding in &mut profile.findings {
            self.optional(&mut finding.path);
            self.names(&mut finding.layers);
            self.source(finding.source.as_mut());
            self.prose(&mut finding.title);
            self.prose(&mut finding.message);
            for evidence in &mut finding.evidence {
                self.prose(&mut evidence.label);
            }
            if let Some(recommendation) = &mut finding.recommendation {
                self.prose(&mut recommendation.advice);
                if let Some(example) = &mut recommendation.example {
                    self.prose(example);
                }
            }
        }
        if let Some(path) = &mut profile.critical_path {
            for stage in &mut path.stages {
                self.name(&mut stage.name);
                for link in &mut stage.chain {
                    self.name(&mut link.name);
                }
            }
        }
    }
}
