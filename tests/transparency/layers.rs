//! Bodies as networks have them.

use super::annotate;

mod nn_sequential {
    use super::annotate;
    use crate::support::*;

    struct Net {
        fc: Scale,
        norm: Shift,
        blocks: Vec<Scale>,
    }

    impl Layer for Net {
        #[annotate]
        fn forward(&self, x: &Tensor) -> Res<Tensor> {
            let x = self.fc.forward(&x)?;
            let mut x = x.apply(&self.norm)?.apply(&self.fc)?;
            for b in &self.blocks {
                x = b.forward(&x)?;
            }
            for i in 0..self.blocks.len() {
                x = self.blocks[i].forward(&x)?;
            }
            self.norm.forward(&self.fc.forward(&x)?)
        }
    }

    #[test]
    fn check() {
        let net = Net { fc: Scale(2), norm: Shift(1), blocks: vec![Scale(2), Scale(5)] };
        assert_eq!(net.forward(&t(&[1])), Ok(t(&[1201])));
        assert_eq!(net.forward(&t(&[])), Err(Empty));
    }
}

mod nn_refcell_and_mutex {
    use super::annotate;
    use crate::support::*;
    use std::{cell::RefCell, sync::Mutex};

    struct Running(i32);

    impl Running {
        fn forward(&mut self, x: &Tensor) -> i32 {
            self.0 += x.sum();
            self.0
        }
    }

    struct Net {
        cell: RefCell<Running>,
        lock: Mutex<Running>,
    }

    fn tmp() -> Tensor {
        t(&[10])
    }

    impl Net {
        #[annotate]
        fn run(&self, x: &Tensor) -> i32 {
            let a = self.cell.borrow_mut().forward(x);
            let b = self.cell.borrow_mut().forward(x);
            let c = self.lock.lock().unwrap().forward(&tmp());
            assert!(self.lock.try_lock().is_ok());
            self.lock.lock().unwrap().forward(&t(&[a, b, c]))
        }
    }

    #[test]
    fn check() {
        let net = Net { cell: RefCell::new(Running(0)), lock: Mutex::new(Running(0)) };
        assert_eq!(net.run(&t(&[1])), 23);
    }
}

mod nn_two_phase_borrow {
    use super::annotate;

    struct Cache(Vec<usize>);

    impl Cache {
        fn forward(&mut self, position: usize) -> usize {
            self.0.push(position);
            position
        }
    }

    struct Net {
        cache: Cache,
    }

    impl Net {
        fn position(&self) -> usize {
            self.cache.0.len() * 10
        }

        #[annotate]
        fn step(&mut self) -> usize {
            self.cache.forward(self.cache.0.len());
            self.cache.forward(self.position())
        }
    }

    #[test]
    fn check() {
        let mut net = Net { cache: Cache(vec![]) };
        assert_eq!(net.step(), 10);
        assert_eq!(net.cache.0, [0, 10]);
    }
}

mod nn_child_by_value {
    use super::annotate;
    use crate::support::*;

    struct Once(D);

    impl Once {
        fn forward(self, mut x: Tensor) -> Tensor {
            x.0.push(self.0.size() as i32);
            x
        }
    }

    struct Net {
        first: Once,
        rest: Vec<Once>,
        _tag: D,
    }

    impl Net {
        #[annotate]
        fn run(self, x: Tensor) -> Tensor {
            let mut x = self.first.forward(x);
            note("mid");
            for layer in self.rest {
                x = layer.forward(x);
            }
            note("end");
            x
        }
    }

    #[test]
    fn check() {
        let net = Net { first: Once(D("a")), rest: vec![Once(D("bb"))], _tag: D("tag") };
        assert_eq!(net.run(t(&[])), t(&[1, 2]));
        assert_eq!(events(), "a mid bb end tag");
    }
}

mod nn_borrow_of_temporary {
    use super::annotate;
    use crate::support::*;

    struct Tail;

    impl Tail {
        fn forward<'x>(&self, x: &'x Tensor) -> &'x [i32] {
            &x.0[1..]
        }
    }

    struct Net {
        tail: Tail,
    }

    impl Net {
        #[annotate]
        fn run(&self) -> i32 {
            let mut total: i32 = self.tail.forward(&t(&[1, 2, 3])).iter().sum();
            for v in self.tail.forward(&t(&[0, 10])) {
                total += v;
            }
            total
        }
    }

    #[test]
    fn check() {
        assert_eq!(Net { tail: Tail }.run(), 15);
    }
}

mod nn_argument_inference {
    use super::annotate;
    use crate::support::*;

    struct Mixer;

    impl Mixer {
        fn forward(&self, x: &[i32], act: impl Fn(&[i32]) -> &i32, gain: i64, cache: &mut Vec<i64>) {
            cache.push(i64::from(*act(x)) * gain);
        }
    }

    struct Cast;

    impl Cast {
        fn forward<T: From<i32>, const N: usize>(&self, v: i32) -> [T; N] {
            std::array::from_fn(|_| v.into())
        }
    }

    struct Net {
        mixer: Mixer,
        cast: Cast,
    }

    impl Net {
        #[annotate]
        fn run(&self, x: Box<Tensor>, cache: &mut Vec<i64>) -> usize {
            self.mixer.forward(&x.0, |v| v.first().unwrap(), 2u8.into(), cache);
            self.mixer.forward(&x.0, |v| &v[1], 3u8.into(), cache);
            cache.extend(self.cast.forward::<i64, 2>(7));
            cache.len()
        }
    }

    #[test]
    fn check() {
        let mut cache = vec![];
        assert_eq!(Net { mixer: Mixer, cast: Cast }.run(Box::new(t(&[4, 5])), &mut cache), 4);
        assert_eq!(cache, [8, 15, 7, 7]);
    }
}

mod nn_async_child {
    use super::annotate;
    use crate::support::*;

    struct Remote(Scale);

    impl Remote {
        #[annotate]
        async fn forward(&self, x: &Tensor) -> Res<Tensor> {
            pause().await;
            self.0.forward(x)
        }
    }

    struct Net {
        a: Remote,
        b: Remote,
    }

    impl Net {
        #[annotate]
        async fn forward(&self) -> Res<Tensor> {
            let x = self.a.forward(&t(&[1, 2])).await?;
            let pending = self.b.forward(&x);
            pause().await;
            pending.await
        }
    }

    #[test]
    fn check() {
        let net = Net { a: Remote(Scale(2)), b: Remote(Scale(3)) };
        assert_eq!(block_on(send(net.forward())), Ok(t(&[6, 12])));
    }
}

mod nn_optional_and_dyn {
    use super::annotate;
    use crate::support::*;

    struct Net {
        norm: Option<Shift>,
        head: Box<dyn Layer>,
        stack: Vec<Box<dyn Layer>>,
    }

    impl Net {
        #[annotate]
        fn run(&self, x: Tensor) -> Res<Tensor> {
            let mut x = match &self.norm {
                Some(norm) => norm.forward(&x)?,
                None => x,
            };
            if self.norm.is_some() {
                x = self.norm.as_ref().unwrap().forward(&x)?;
            }
            for layer in self.stack.iter().rev() {
                x = x.apply(layer.as_ref())?;
            }
            self.head.forward(&x.apply(&*self.head)?)
        }
    }

    #[test]
    fn check() {
        let stack: Vec<Box<dyn Layer>> = vec![Box::new(Shift(1)), Box::new(Scale(10))];
        let mut net = Net { norm: Some(Shift(1)), head: Box::new(Scale(2)), stack };
        assert_eq!(net.run(t(&[1])), Ok(t(&[124])));
        net.norm = None;
        assert_eq!(net.run(t(&[1])), Ok(t(&[44])));
    }
}

mod nn_non_layer_forward {
    use super::annotate;

    struct Cursor(u32);

    impl Cursor {
        fn forward(&mut self) -> &mut Self {
            self.0 += 1;
            self
        }

        fn apply(&mut self, f: fn(u32) -> u32, times: usize) {
            (0..times).for_each(|_| self.0 = f(self.0));
        }
    }

    trait Advance {
        fn forward(self, by: u32) -> u32;
    }

    impl Advance for u32 {
        fn forward(self, by: u32) -> u32 {
            self + by
        }
    }

    #[annotate]
    fn walk(cursor: &mut Cursor) -> u32 {
        cursor.forward().forward().apply(|v| v * 2, 2);
        cursor.0.forward(1u32.forward(1))
    }

    #[test]
    fn check() {
        assert_eq!(walk(&mut Cursor(0)), 10);
    }
}

mod nn_closures_and_macros {
    use super::annotate;
    use crate::support::*;

    struct Net {
        fc: Scale,
        heads: Vec<Shift>,
    }

    impl Net {
        #[annotate]
        fn run(&self, x: &Tensor) -> Res<String> {
            let each = self.heads.iter().map(|h| h.forward(x)).collect::<Res<Vec<_>>>()?;
            let chained = self.heads.iter().try_fold(x.clone(), |x, h| x.apply(h))?;
            let both = vec![self.fc.forward(&each[0])?, self.fc.forward(&chained)?];
            assert!(matches!(self.fc.forward(&t(&[])), Err(Empty)));
            Ok(format!("{} {n}", self.fc.forward(&both[0])?.sum(), n = both[1].apply(&self.fc)?.sum()))
        }
    }

    #[test]
    fn check() {
        let net = Net { fc: Scale(2), heads: vec![Shift(1), Shift(2)] };
        assert_eq!(net.run(&t(&[1])).unwrap(), "8 16");
        assert_eq!(net.run(&t(&[])), Err(Empty));
    }
}
