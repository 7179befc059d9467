//! One pass of a layer, or a whole operation or scope.

use profiler_model::profile::{Bound, Caller, Health, Layer, Op, OpCategory, Pass, Values};

use super::{Callee, Sums};
use crate::slices::pick;

#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    pub of: Callee<'a>,
    pub backward: bool,
    pub pass: &'a Pass,
    /// A layer's self time plus that of the operations and scopes in its body. Their own is their self time.
    pub own_ns: u64,
}

impl<'a> Row<'a> {
    pub(super) fn of_callee(of: Callee<'a>, pass: &'a Pass) -> Self {
        Self { of, backward: false, pass, own_ns: pass.self_ns }
    }

    pub fn name(&self) -> &'a str {
        self.of.name()
    }

    pub fn layer(&self) -> Option<&'a Layer> {
        if let Callee::Layer(layer) = self.of { Some(layer) } else { None }
    }

    pub fn op(&self) -> Option<&'a Op> {
        if let Callee::Op(op) = self.of { Some(op) } else { None }
    }

    pub fn is_checkpoint(&self) -> bool {
        matches!(self.of, Callee::Scope(scope) if scope.checkpoint)
    }

    /// The layers that call an operation or open a scope, by falling time.
    pub fn callers(&self) -> &'a [Caller] {
        match self.of {
            Callee::Layer(_) => &[],
            Callee::Op(op) => &op.callers,
            Callee::Scope(scope) => &scope.callers,
        }
    }

    /// Whether all of its calls belong to that direction.
    pub fn is_all_in(&self, backward: bool) -> bool {
        match self.callers() {
            [] => self.backward == backward,
            callers => callers.iter().all(|caller| caller.backward == backward),
        }
    }

    pub fn sums(&self) -> Sums {
        let backward_ns = self.backward.then_some(self.pass.total_ns);
        Sums { own_ns: self.own_ns, backward_ns, ..Sums::of(self.pass) }
    }

    pub fn type_name(&self) -> &'static str {
        match self.of {
            Callee::Layer(_) => "layer",
            Callee::Op(_) => "op",
            Callee::Scope(scope) if scope.checkpoint => "checkpoint",
            Callee::Scope(_) => "scope",
        }
    }

    /// Operations and scopes sum both directions, and so have none.
    pub fn direction(&self) -> Option<&'static str> {
        self.layer().map(|_| if self.backward { "backward" } else { "forward" })
    }

    /// A layer's type, or an operation's category as `profile.json` spells it.
    pub fn kind(&self) -> Option<&'a str> {
        let Some(op) = self.op() else { return Some(&self.layer()?.kind) };
        Some(match op.category {
            OpCategory::Matmul => "matmul",
            OpCategory::Convolution => "convolution",
            OpCategory::Elementwise => "elementwise",
            OpCategory::Normalization => "normalization",
            OpCategory::Reduction => "reduction",
            OpCategory::Copy => "copy",
            OpCategory::Cast => "cast",
            OpCategory::Transfer => "transfer",
            _ => "other",
        })
    }

    /// A layer's type, or the name of an operation or a scope.
    pub fn kind_or_name(&self) -> &'a str {
        self.layer().map_or(self.name(), |layer| &layer.kind)
    }

    /// Whether it is an operation that moves data and computes nothing.
    pub fn only_moves_data(&self) -> bool {
        matches!(
            self.op().map(|op| op.category),
            Some(OpCategory::Copy | OpCategory::Cast | OpCategory::Transfer)
        )
    }
}

/// The tensors whose values were read, each with the name of its field.
pub(crate) fn readings(health: &Health) -> std::vec::IntoIter<(&'static str, &Values)> {
    let all = [
        ("gradients", health.gradients.as_ref()),
        ("activations", health.activations.as_ref()),
        ("parameters", health.parameters.as_ref()),
    ];
    pick(&all, |&(name, values)| Some((name, values?))).into_iter()
}

/// The limit that a pass would meet first, as `profile.json` spells it.
pub(crate) fn bound(pass: &Pass) -> Option<&'static str> {
    Some(if pass.rates.as_ref()?.bound? == Bound::Memory { "memory" } else { "compute" })
}
