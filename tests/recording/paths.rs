//! How a child is named.

use crate::support::{begin, forward, paths, spend, times};
use profiler::{Report, profile_layer};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

struct X;

trait Layer: Sync {
    fn forward(&self, x: &X) -> Result<X, ()>;
}

impl X {
    fn apply<L: Layer + ?Sized>(&self, layer: &L) -> Result<X, ()> {
        layer.forward(self)
    }
}

/// Has no attribute. The time that it takes tells which instance a row holds.
struct Leaf(u64);

impl Layer for Leaf {
    fn forward(&self, _: &X) -> Result<X, ()> {
        spend(self.0);
        Ok(X)
    }
}

struct Marked(u64);

#[profile_layer]
impl Layer for Marked {
    fn forward(&self, _: &X) -> Result<X, ()> {
        spend(self.0);
        Ok(X)
    }
}

/// Runs `model` thrice, since a row's later calls take other ways, and gives each child's time for one run.
fn children(model: impl Fn() -> Result<X, ()>) -> (String, Report) {
    let _turn = begin();
    (0..3).for_each(|_| assert!(model().is_ok()));
    let report = profiler::flush();
    let row =
        |path: &&str| Some(format!("{}={}", path.split_once('.')?.1, forward(&report, path).total_ns / 3));
    (paths(&report).iter().filter_map(row).collect::<Vec<_>>().join(" "), report)
}

/// A test of one body, on a struct with these fields.
macro_rules! named {
    ($test:ident { $($field:ident: $ty:ty = $value:expr),* } |$this:ident| $body:block => $rows:expr) => {
        #[test]
        fn $test() {
            struct Net { $($field: $ty),* }

            impl Net {
                #[profile_layer]
                fn forward(&$this) -> Result<X, ()> $body
            }

            let net = Net { $($field: $value),* };
            assert_eq!(children(|| net.forward()).0, $rows);
        }
    };
}

fn leaves() -> Vec<Leaf> {
    vec![Leaf(10), Leaf(11), Leaf(12)]
}

/// Only its helper has the attribute.
struct Twice;

impl Twice {
    #[profile_layer]
    fn half(&self) {
        spend(2);
    }
}

impl Layer for Twice {
    fn forward(&self, _: &X) -> Result<X, ()> {
        self.half();
        spend(1);
        self.half();
        Ok(X)
    }
}

named! { an_applied_layer_is_one_row_whichever_of_its_methods_is_annotated { a: Marked = Marked(3), b: Twice = Twice }
    |self| { X.apply(&self.a)?.apply(&self.b) } => "a=3 b=5"
}

named! { fields_in_every_form_of_call { a: Leaf = Leaf(1), b: Leaf = Leaf(2), c: (u8, Box<Leaf>) = (0, Box::new(Leaf(3))) }
    |self| { Layer::forward(&self.a, &self.a.forward(&X)?)?.apply(&self.b)?.apply(&*self.c.1) } => "a=2 b=2 c.1=3"
}

named! { nested_calls_are_siblings { outer: Marked = Marked(1), inner: Marked = Marked(20) }
    |self| { self.outer.forward(&self.inner.forward(&X)?) } => "inner=20 outer=1"
}

named! { indexes_in_reverse { layers: Vec<Leaf> = leaves() } |self| {
    for layer in self.layers.iter().rev() {
        layer.forward(&X)?;
    }
    Ok(X)
} => "layers.2=12 layers.1=11 layers.0=10" }

named! { indexes_under_step_by_skip_and_slices { a: Vec<Leaf> = leaves(), b: Vec<Leaf> = leaves(), c: Vec<Leaf> = leaves() } |self| {
    for (_, layer) in self.a.iter().step_by(2).enumerate().filter(|(at, _)| *at < 9) {
        X.apply(layer)?;
    }
    for (first, second) in self.b.iter().skip(2).zip(&self.c[1..]) {
        second.forward(&first.forward(&X)?)?;
    }
    Ok(X)
} => "a.0=10 a.2=12 b.2=12 c.1=11" }

named! { indexes_in_closures { a: Vec<Leaf> = leaves(), b: [Marked; 2] = [Marked(1), Marked(2)] } |self| {
    self.b.iter().map(|head| head.forward(&X)).collect::<Result<Vec<_>, _>>()?;
    self.a.iter().try_fold(X, |x, layer| x.apply(layer))
} => "b.0=1 b.1=2 a.0=10 a.1=11 a.2=12" }

named! { indexes_of_trait_objects { stack: Vec<Box<dyn Layer>> = vec![Box::new(Leaf(1)), Box::new(Marked(2))] } |self| {
    for layer in &self.stack {
        layer.forward(&X)?.apply(layer.as_ref())?;
    }
    Ok(X)
} => "stack.0=2 stack.1=4" }

named! { indexes_in_brackets { a: Vec<Leaf> = leaves(), grid: Vec<Vec<Leaf>> = vec![vec![], leaves()] } |self| {
    let (mut next, one) = (0..1, 1);
    self.a[next.next().unwrap()].forward(&X)?.apply(&self.a[one])?;
    self.a[self.a.len() - 1].forward(&X)?;
    let held = &self.grid[one][2];
    held.forward(&X)
} => "a.0=10 a.1=11 a.2=12 grid.1.2=12" }

named! { indexes_of_nested_loops { stages: Vec<(u8, Vec<Leaf>)> = vec![(0, vec![Leaf(1)]), (0, vec![Leaf(2), Leaf(3)])] } |self| {
    for (_, blocks) in &self.stages {
        for block in blocks {
            block.forward(&X)?;
        }
    }
    Ok(X)
} => "stages.0.1.0=1 stages.1.1.0=2 stages.1.1.1=3" }

named! { indexes_by_method { a: Vec<Leaf> = leaves(), some: Vec<Option<Leaf>> = vec![None, Some(Leaf(5))] } |self| {
    self.a.last().unwrap().forward(&X)?;
    if let Some(layer) = self.a.get(1) {
        layer.forward(&X)?;
    }
    self.some.iter().flatten().try_fold(X, |x, layer| layer.forward(&x))
} => "a.2=12 a.1=11 some.1=5" }

named! { options { a: Option<Leaf> = Some(Leaf(1)), b: Option<Marked> = Some(Marked(2)), none: Option<Leaf> = None } |self| {
    if let Some(layer) = &self.a {
        layer.forward(&X)?;
    }
    self.none.as_ref().map(|layer| layer.forward(&X)).transpose()?;
    self.b.as_ref().map_or(Ok(X), |layer| X.apply(layer))?;
    self.a.as_ref().unwrap().forward(&X)
} => "a=2 b=2" }

named! { shared_and_locked_fields {
    a: Arc<Marked> = Arc::new(Marked(1)), b: RefCell<Marked> = Marked(2).into(), c: Mutex<Leaf> = Leaf(3).into()
} |self| {
    let Self { a: renamed, .. } = self;
    self.b.borrow().forward(&renamed.forward(&X)?)?;
    self.c.lock().unwrap().forward(&X)
} => "a=1 b=2 c=3" }

named! { maps_locals_and_captures { heads: BTreeMap<&'static str, Leaf> = [("a", Leaf(1)), ("b", Leaf(2))].into() } |self| {
    for head in self.heads.values() {
        head.forward(&X)?;
    }
    self.heads["b"].forward(&X)?;
    let (local, captured) = (Leaf(4), Marked(5));
    let later = |x| captured.forward(x);
    later(&local.forward(&X)?)
} => "head=3 heads=2 local=4 captured=5" }

named! { a_variable_that_changes_is_no_field { a: Leaf = Leaf(1), b: Leaf = Leaf(2) } |self| {
    let mut current = &self.a;
    current.forward(&X)?;
    current = &self.b;
    current.forward(&X)
} => "current=3" }

named! { scopes_and_phases_leave_paths_alone { a: Marked = Marked(1) } |self| {
    self.a.forward(&X)?;
    let _guards = (profiler::phase("decode"), profiler::scope("region"));
    self.a.forward(&X)
} => "a=2" }

named! { a_macro_hides_the_field_but_not_the_type { a: Marked = Marked(1), b: Leaf = Leaf(2) } |self| {
    assert!(self.a.forward(&X).is_ok() && self.b.forward(&X).is_ok());
    vec![self.b.forward(&X)].remove(0)
} => "Marked=1 b=2" }

#[test]
fn an_annotated_callee_is_one_row_and_one_call() {
    struct Net(Marked, Box<dyn Layer>, Vec<Arc<Marked>>);

    #[profile_layer]
    impl Net {
        fn forward(&self) -> Result<X, ()> {
            self.1.forward(&X.apply(&self.0)?)?.apply(&*self.2[0])
        }
    }

    let net = Net(Marked(1), Box::new(Marked(2)), vec![Arc::new(Marked(3))]);
    let (rows, report) = children(|| net.forward());
    assert_eq!(rows, "0=1 1=2 2.0=3");
    for (path, ns) in [("Net.0", 3), ("Net.1", 6), ("Net.2.0", 9)] {
        assert_eq!(
            (times(forward(&report, path)), &*report.layer(path).unwrap().kind),
            ((3, ns, ns), "Marked")
        );
    }
}

#[test]
fn an_annotated_method_of_any_name_takes_its_field() {
    struct Coder(u64);
    struct Net(Vec<Coder>);

    impl Coder {
        #[profile_layer]
        fn encode(&self) {
            spend(self.0);
        }
    }

    #[profile_layer]
    impl Net {
        fn forward(&self) -> Result<X, ()> {
            self.0.iter().for_each(|coder| coder.encode());
            Ok(X)
        }
    }

    let net = Net(vec![Coder(1), Coder(2)]);
    assert_eq!(children(|| net.forward()).0, "0.0=1 0.1=2");
}
