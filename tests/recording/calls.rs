//! Which calls share a row: roots, directions, delegation, recursion and failures.

use crate::support::{backward, begin, forward, paths, spend, times};
use profiler::{profile_layer, profile_op};

struct Leaf;

impl Leaf {
    fn forward(&self, ns: u64) -> Result<u64, ()> {
        spend(ns);
        match ns {
            13 => Err(()),
            66 => std::panic::resume_unwind(Box::new(())),
            _ => Ok(ns),
        }
    }
}

struct Net<T>(Leaf, T);

#[profile_layer]
impl<T> Net<T> {
    fn forward(&self, ns: u64) -> Result<u64, ()> {
        spend(1);
        self.forward_impl(ns)
    }

    fn forward_impl(&self, ns: u64) -> Result<u64, ()> {
        spend(2);
        Ok(self.0.forward(ns)? + self.unmarked())
    }

    fn backward_with_recomputation(&self) {
        spend(100);
        let _ = self.forward(10);
    }

    fn unmarked(&self) -> u64 {
        0
    }
}

#[test]
fn roots_of_one_type_share_a_row_and_delegation_is_one_call() {
    let _turn = begin();
    let (first, second) = (Net(Leaf, 1u8), Net(Leaf, "other parameter"));
    (0..2).for_each(|_| assert!(first.forward(10).is_ok() && second.forward(10).is_ok()));
    first.forward_impl(10).unwrap();
    let report = profiler::flush();

    assert_eq!(paths(&report), ["Net", "Net.0"]);
    assert_eq!(times(forward(&report, "Net")), (5, 64, 14));
    assert_eq!((times(forward(&report, "Net.0")), &*report.layers()[0].kind), ((5, 50, 50), "Net"));
}

#[test]
fn a_forward_pass_inside_backward_goes_to_the_forward_half() {
    let _turn = begin();
    Net(Leaf, ()).backward_with_recomputation();
    let report = profiler::flush();

    assert_eq!(paths(&report), ["Net", "Net.0"]);
    assert_eq!(times(backward(&report, "Net")), (1, 113, 100));
    assert_eq!(times(forward(&report, "Net")), (1, 13, 3));
}

#[test]
fn errors_and_panics_count_and_leave_nothing_open() {
    let _turn = begin();
    let net = Net(Leaf, ());
    assert!(net.forward(13).is_err());
    assert!(std::panic::catch_unwind(|| net.forward(66)).is_err());
    assert_eq!(net.forward(21), Ok(21));
    let report = profiler::flush();

    assert_eq!(paths(&report), ["Net", "Net.0"]);
    assert_eq!(times(forward(&report, "Net")), (3, 109, 9));
    assert_eq!(times(forward(&report, "Net.0")), (3, 100, 100));
}

#[test]
fn a_call_whose_argument_fails_never_began() {
    #[profile_layer]
    fn chain(outer: &Leaf, inner: &Leaf) -> Result<u64, ()> {
        outer.forward(inner.forward(13)?)
    }

    let _turn = begin();
    assert!(chain(&Leaf, &Leaf).is_err());
    let report = profiler::flush();
    assert_eq!(paths(&report), ["chain", "chain.inner"]);
    assert_eq!(times(forward(&report, "chain")), (1, 13, 0));
}

#[test]
fn five_levels_around_one_wait_are_five_calls_and_one_wait() {
    struct Unrolled;

    #[profile_layer]
    fn function(level: u32) {
        if level == 1 { spend(10_000_000) } else { function(level - 1) }
    }

    #[profile_op]
    fn operation(level: u32) {
        if level == 1 { spend(10_000_000) } else { operation(level - 1) }
    }

    #[profile_layer]
    impl Unrolled {
        fn forward(&self, level: u32) {
            if level == 1 { spend(10_000_000) } else { self.forward(level - 1) }
        }
    }

    let _turn = begin();
    for _ in 0..3 {
        function(5);
        operation(5);
        Unrolled.forward(5);
    }
    let report = profiler::flush();
    assert_eq!(paths(&report), ["function", "Unrolled"]);
    let operation = &report.op("operation").unwrap().pass;
    for pass in [forward(&report, "function"), forward(&report, "Unrolled"), operation] {
        assert_eq!(times(pass), (15, 30_000_000, 30_000_000));
    }
}

#[test]
fn mutual_recursion_keeps_two_rows() {
    #[profile_layer]
    fn even(n: u32) {
        spend(1);
        if n > 0 {
            odd(n - 1);
        }
    }

    #[profile_layer]
    fn odd(n: u32) {
        spend(10);
        if n > 0 {
            even(n - 1);
        }
    }

    let _turn = begin();
    (0..2).for_each(|_| even(4));
    let report = profiler::flush();
    assert_eq!(paths(&report), ["even", "even.odd"]);
    assert_eq!(
        (times(forward(&report, "even")), times(forward(&report, "even.odd"))),
        ((6, 46, 6), (4, 44, 40))
    );
}

#[test]
fn recursion_through_a_field_nests() {
    struct Stage {
        next: Option<Box<Stage>>,
    }

    #[profile_layer]
    impl Stage {
        fn forward(&self) {
            spend(1);
            if let Some(next) = &self.next {
                next.forward();
            }
        }
    }

    let _turn = begin();
    let stage = (0..2).fold(Stage { next: None }, |next, _| Stage { next: Some(Box::new(next)) });
    (0..2).for_each(|_| stage.forward());
    let report = profiler::flush();
    assert_eq!(paths(&report), ["Stage", "Stage.next", "Stage.next.next"]);
    assert_eq!(times(forward(&report, "Stage.next")), (2, 4, 2));
}

#[test]
fn a_child_without_the_attribute_may_call_its_annotated_method_twice() {
    struct Twice;

    impl Twice {
        fn forward(&self) {
            self.half();
            self.half();
        }

        #[profile_layer]
        fn half(&self) {
            spend(1);
        }
    }

    #[profile_layer]
    fn model(child: &Twice) {
        child.forward();
    }

    let _turn = begin();
    (0..2).for_each(|_| model(&Twice));
    assert_eq!(times(forward(&profiler::flush(), "model.child")), (2, 4, 4));
}

#[test]
fn a_wrapper_and_its_only_field_share_an_address_but_no_row() {
    struct Wrapper {
        inner: Net<u8>,
    }

    #[profile_layer]
    impl Wrapper {
        fn forward(&self) {
            let _ = self.inner.forward(10);
        }
    }

    let _turn = begin();
    Wrapper { inner: Net(Leaf, 0) }.forward();
    assert_eq!(paths(&profiler::flush()), ["Wrapper", "Wrapper.inner", "Wrapper.inner.0"]);
}
