//! Child calls in odd places and on odd receivers.

use super::annotate;

mod in_every_position {
    use super::annotate;

    struct Step(i32);

    impl Step {
        fn forward(&self, x: i32) -> i32 {
            x + self.0
        }

        fn forward_pair(&self, x: i32) -> Option<(i32, Vec<i32>)> {
            Some((x, vec![x]))
        }

        fn forward_boxed(&self) -> Box<[i32; 1]> {
            Box::new([self.0])
        }

        fn forward_function(&self) -> fn(i32) -> i32 {
            i32::abs
        }
    }

    struct Net {
        a: Step,
    }

    struct Holder<'a> {
        value: &'a i32,
    }

    impl Net {
        #[annotate]
        fn run(&self) -> Vec<i32> {
            let mut n = 0;
            while self.a.forward(n) < 3 {
                n += 1;
            }
            let Some((first, mut list)) = self.a.forward_pair(n) else { return vec![self.a.forward(0)] };
            match self.a.forward(first) {
                m if self.a.forward(m) == 4 => list.push(-self.a.forward(m)),
                _ => unreachable!(),
            }
            for i in self.a.forward(0)..=self.a.forward(0) {
                list[self.a.forward(-1) as usize] += i;
            }
            let extended = Holder { value: &self.a.forward(9) };
            let coerced: &[i32] = &*self.a.forward_boxed();
            let dereferenced: &[i32; 1] = &self.a.forward_boxed();
            let unsized_box: Box<[i32]> = self.a.forward_boxed();
            (n, _) = self.a.forward_pair(5).unwrap();
            if n > 0 {}
            self.a.forward(0);
            let looped = loop {
                break self.a.forward(self.a.forward_function()(-1));
            };
            list.extend([*extended.value, coerced[0] + dereferenced[0] + unsized_box[0], n, looped]);
            list
        }
    }

    #[test]
    fn check() {
        assert_eq!(Net { a: Step(1) }.run(), [3, -4, 10, 3, 5, 2]);
    }
}

mod on_odd_receivers {
    use super::annotate;
    use std::cell::Cell;
    use std::collections::{BTreeMap, VecDeque};
    use std::mem::ManuallyDrop;
    use std::sync::LazyLock;

    #[derive(Clone, Copy)]
    struct Step(u64);

    impl Step {
        fn forward(self, x: u64) -> u64 {
            x + self.0
        }
    }

    #[repr(C, packed)]
    struct Packed(u8, Step);

    union Either {
        step: ManuallyDrop<Step>,
    }

    struct Key(usize);

    impl std::ops::Index<Key> for Packed {
        type Output = Step;

        fn index(&self, key: Key) -> &Step {
            [&Step(1), &Step(2)][key.0]
        }
    }

    const CONSTANT: Step = Step(1);
    static LAZY: LazyLock<Step> = LazyLock::new(|| Step(1));

    macro_rules! first {
        ($list:expr) => {
            $list[0]
        };
    }

    #[annotate]
    fn run(packed: &Packed, either: Either, raw: *const Step, cell: &Cell<Step>) -> u64 {
        let (map, queue) = (BTreeMap::from([("a".to_string(), Step(1))]), VecDeque::from([Step(1)]));
        let (name, key, mut at) = ("a".to_string(), Key(0), 0..2);
        let grid = [[Step(1), Step(0)], [Step(1), Step(0)]];
        let mut x = packed.1.forward(packed.0.into());
        x = unsafe { either.step.forward((*raw).forward(x)) };
        x = CONSTANT.forward(LAZY.forward(cell.get().forward(x)));
        x = map["a"].forward(map[&name].forward(queue[0].forward(x)));
        x = packed[key].forward(first!(queue).forward(Step::forward(packed.1, x)));
        x = grid[at.next().unwrap() + 1][at.next().unwrap() - 1].forward(x);
        x = if x > 0 { CONSTANT } else { *LAZY }.forward(x);
        Step(1).forward({ CONSTANT }.forward(x))
    }

    #[test]
    fn check() {
        let either = Either { step: ManuallyDrop::new(Step(1)) };
        assert_eq!(run(&Packed(0, Step(1)), either, &Step(1), &Cell::new(Step(1))), 16);
    }
}

mod closures_capture_the_same {
    use super::annotate;
    use crate::support::*;

    struct Counter(i32);

    impl Counter {
        fn forward(&mut self, by: i32) -> i32 {
            self.0 += by;
            self.0
        }
    }

    struct Net {
        a: Counter,
        b: Counter,
        layers: Vec<Scale>,
        tag: D,
    }

    impl Net {
        #[annotate]
        fn disjoint(&mut self) -> i32 {
            let mut first = |by| self.a.forward(by);
            let mut second = |by| self.b.forward(by);
            first(1) + second(2) + first(3)
        }

        #[annotate]
        fn lazy<'a>(&'a self, x: &'a Tensor) -> impl Iterator<Item = Res<Tensor>> + Send + 'a {
            self.layers.iter().map(|layer| layer.forward(x))
        }

        #[annotate]
        fn partly_moved(mut self) -> impl FnMut() -> i32 {
            note(self.tag.0);
            move || self.a.forward(1)
        }
    }

    #[annotate]
    fn escaping(layer: &Scale) -> impl Fn(&Tensor) -> Res<Tensor> + Copy + '_ {
        |x| layer.forward(&x.apply(layer)?)
    }

    #[annotate]
    fn capturing_nothing() -> fn(&[Scale], &Tensor) -> usize {
        |layers, x| layers.iter().filter_map(|layer| layer.forward(x).ok()).count()
    }

    #[test]
    fn check() {
        let mut net = Net { a: Counter(0), b: Counter(0), layers: vec![Scale(2)], tag: D("tag") };
        assert_eq!(net.disjoint(), 7);
        assert_eq!(net.lazy(&t(&[1])).next(), Some(Ok(t(&[2]))));
        assert_eq!(escaping(&Scale(3))(&t(&[1])), Ok(t(&[9])));
        assert_eq!(capturing_nothing()(&net.layers, &t(&[1])), 1);
        let mut next = net.partly_moved();
        assert_eq!((events(), next()), ("tag tag".into(), 5));
    }
}

mod collections_being_changed {
    use super::annotate;
    use crate::support::*;

    struct Net(Vec<Scale>);

    impl Net {
        #[annotate]
        fn run(&mut self, mut x: Tensor) -> Res<Tensor> {
            for layer in self.0.iter_mut() {
                x = layer.forward(&x)?;
                layer.0 += 1;
            }
            let mut earlier = None;
            for layer in &self.0 {
                if let Some(layer) = earlier {
                    x = x.apply(layer)?;
                }
                earlier = Some(layer);
            }
            while let Some(layer) = self.0.last() {
                x = layer.forward(&x)?;
                self.0.pop();
            }
            let made = vec![Scale(-1)];
            for layer in made.into_iter().chain(self.0.drain(..)) {
                x = layer.forward(&x)?;
            }
            Ok(x)
        }
    }

    #[test]
    fn check() {
        assert_eq!(Net(vec![Scale(1), Scale(2)]).run(t(&[1])), Ok(t(&[-24])));
    }
}

mod a_child_that_never_returns {
    use super::annotate;

    struct Stop;

    impl Stop {
        fn forward(&self) -> ! {
            std::panic::resume_unwind(Box::new(()))
        }
    }

    #[annotate]
    fn run(stop: &Stop) -> u8 {
        stop.forward();
    }

    #[test]
    fn check() {
        assert!(std::panic::catch_unwind(|| run(&Stop)).is_err());
    }
}
