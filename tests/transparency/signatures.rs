//! Signatures, receivers and the ways out of a function.

use super::annotate;

mod early_return_and_question {
    use super::annotate;
    use std::num::ParseIntError;

    #[derive(Debug, PartialEq)]
    enum Fault {
        Syntax,
        Negative,
    }

    impl From<ParseIntError> for Fault {
        fn from(_: ParseIntError) -> Self {
            Fault::Syntax
        }
    }

    #[annotate]
    fn width(text: &str) -> Result<i32, Fault> {
        if text.is_empty() {
            return Ok(0);
        }
        let n: i32 = text.parse()?;
        if n < 0 {
            Err(Fault::Negative)?;
        }
        Ok(n * 2)
    }

    #[annotate]
    fn first(values: &[u8]) -> Option<u8> {
        return values.first()?.checked_add(1);
    }

    #[test]
    fn check() {
        assert_eq!(width(""), Ok(0));
        assert_eq!(width("4"), Ok(8));
        assert_eq!(width("x"), Err(Fault::Syntax));
        assert_eq!(width("-1"), Err(Fault::Negative));
        assert_eq!((first(&[]), first(&[1])), (None, Some(2)));
    }
}

mod drop_order {
    use super::annotate;
    use crate::support::*;

    #[annotate]
    fn run(a: D, _: D, _c: D, d: D, early: bool) -> usize {
        let _x = D("x");
        if early {
            return a.size();
        }
        let _y = D("y");
        note("body");
        a.size() + d.size()
    }

    #[test]
    fn check() {
        assert_eq!(run(D("a"), D("b"), D("c"), D("d"), false), 2);
        assert_eq!(events(), "body y x d c b a");
        assert_eq!(run(D("a"), D("b"), D("c"), D("d"), true), 1);
        assert_eq!(events(), "x d c b a");
    }
}

mod tail_temporaries {
    use super::annotate;
    use crate::support::*;

    #[annotate]
    fn marked(arg: D) -> usize {
        let local = D("local");
        D("temp").size() + local.size() + arg.size()
    }

    fn bare(arg: D) -> usize {
        let local = D("local");
        D("temp").size() + local.size() + arg.size()
    }

    #[test]
    fn check() {
        let want = (bare(D("arg")), events());
        assert_eq!((marked(D("arg")), events()), want);
    }
}

mod argument_patterns {
    use super::annotate;
    use crate::support::*;

    struct Window {
        size: u32,
        step: u32,
    }

    #[annotate]
    fn mix(
        (a, b): (u32, u32),
        Window { size, step: s }: Window,
        [head, .., tail]: [u32; 3],
        &copied: &u32,
        mut total: u32,
        ref name: String,
    ) -> u32 {
        total += a + b + size + s + head + tail + copied;
        total + name.len() as u32
    }

    #[annotate]
    fn halves((left, _): (D, D), ref mut seen: Vec<usize>) -> usize {
        seen.push(left.size());
        note("body");
        seen.len()
    }

    #[test]
    fn check() {
        assert_eq!(mix((1, 2), Window { size: 3, step: 4 }, [5, 0, 6], &7, 8, "ab".into()), 38);
        assert_eq!(halves((D("l"), D("r")), vec![]), 1);
        assert_eq!(events(), "body l r");
    }
}

mod mut_borrow_from_self {
    use super::annotate;

    struct Cache {
        rows: Vec<Vec<u8>>,
    }

    impl Cache {
        #[annotate]
        fn row(&mut self, i: usize) -> &mut Vec<u8> {
            if i >= self.rows.len() {
                self.rows.push(Vec::new());
                return self.rows.last_mut().unwrap();
            }
            &mut self.rows[i]
        }

        #[annotate]
        fn cleared(&mut self) -> &mut Self {
            self.rows.clear();
            self
        }
    }

    #[test]
    fn check() {
        let mut cache = Cache { rows: vec![vec![9]] };
        cache.cleared().row(0).push(1);
        cache.row(0).push(2);
        assert_eq!(cache.rows, [[1, 2]]);
    }
}

mod receivers {
    use super::annotate;
    use std::pin::Pin;

    struct Count(u32);

    impl Count {
        const STEP: u32 = 2;

        #[annotate]
        fn new() -> Self {
            Self(Self::STEP)
        }

        #[annotate]
        fn bumped(mut self) -> Self {
            self.0 += Self::STEP;
            self
        }

        #[annotate]
        fn pinned(mut self: Pin<&mut Self>) -> Pin<&mut Self> {
            self.0 *= 10;
            self
        }

        #[annotate]
        fn boxed(self: Box<Self>) -> u32 {
            let Self(n) = *self;
            n
        }
    }

    #[test]
    fn check() {
        let mut count = Count::new().bumped();
        Pin::new(&mut count).pinned().pinned();
        assert_eq!(Box::new(count).boxed(), 400);
    }
}

mod impl_trait_positions {
    use super::annotate;

    #[annotate]
    fn mapped(items: impl IntoIterator<Item = u8>, f: impl Fn(u8) -> u8) -> impl Iterator<Item = u8> {
        items.into_iter().map(f)
    }

    #[annotate]
    fn evens(limit: &str) -> Result<impl Iterator<Item = u32> + 'static, Box<dyn std::error::Error>> {
        let n: u32 = limit.parse()?;
        Ok((0..n).filter(|v| v % 2 == 0))
    }

    #[test]
    fn check() {
        assert_eq!(mapped([1, 2], |v| v + 1).collect::<Vec<_>>(), [2, 3]);
        assert_eq!(evens("5").unwrap().sum::<u32>(), 6);
        assert!(evens("five").is_err());
    }
}

mod unsized_return {
    use super::annotate;
    use std::fmt::Display;

    #[annotate]
    fn pick(kind: u8) -> Box<dyn Display> {
        if kind == 0 {
            return Box::new('z');
        }
        match kind {
            1 => Box::new(1.5),
            _ => Box::new("many"),
        }
    }

    #[annotate]
    fn slice(values: &[u8; 2], keep: bool) -> Option<&[u8]> {
        if keep { Some(values) } else { Some(&[]) }
    }

    #[test]
    fn check() {
        assert_eq!(format!("{} {} {}", pick(0), pick(1), pick(2)), "z 1.5 many");
        assert_eq!(slice(&[1, 2], true).unwrap().len(), 2);
    }
}

mod never_type {
    use super::annotate;

    #[annotate]
    fn fail(code: u8) -> ! {
        std::panic::panic_any(code)
    }

    #[annotate]
    fn unfinished() -> u32 {
        todo!()
    }

    #[annotate]
    fn search(mut n: u32) -> u32 {
        loop {
            if n % 7 == 0 {
                return n;
            }
            n += 1;
        }
    }

    #[test]
    fn check() {
        let payload = std::panic::catch_unwind(|| -> u8 { fail(3) }).unwrap_err();
        assert_eq!(payload.downcast_ref::<u8>(), Some(&3));
        assert!(std::panic::catch_unwind(unfinished).is_err());
        assert_eq!(search(8), 14);
    }
}

mod generics {
    use super::annotate;

    #[annotate]
    fn transpose<T, const R: usize, const C: usize>(m: [[T; C]; R]) -> [[T; R]; C]
    where
        T: Copy,
    {
        std::array::from_fn(|c| std::array::from_fn(|r| m[r][c]))
    }

    #[annotate]
    fn bigger<'a, T: ?Sized>(a: &'a T, b: &'a T) -> &'a T {
        if size_of_val(a) >= size_of_val(b) { a } else { b }
    }

    #[annotate]
    fn opaque<T>(value: T) -> T {
        value
    }

    #[test]
    fn check() {
        struct NoTraits(u8);
        assert_eq!(transpose::<u8, 1, 2>([[1, 2]]), [[1], [2]]);
        assert_eq!(bigger::<str>("a", "bc"), "bc");
        assert_eq!(opaque(NoTraits(4)).0, 4);
    }
}

mod trait_default_method {
    use super::annotate;
    use crate::support::*;

    trait Twice: Layer {
        #[annotate]
        fn twice(&self, x: &Tensor) -> Res<Tensor> {
            self.forward(&self.forward(x)?)
        }

        #[annotate]
        fn erased(self) -> Box<dyn Twice>
        where
            Self: Sized + 'static,
        {
            Box::new(self)
        }
    }

    impl Twice for Scale {}

    #[test]
    fn check() {
        assert_eq!(Scale(3).erased().twice(&t(&[1])), Ok(t(&[9])));
    }
}
