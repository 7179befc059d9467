//! Functions that `macro_rules!` put together, and hygiene.

use super::annotate;

mod precedence_everywhere {
    use super::annotate;

    macro_rules! define {
        ($sum:expr, $negative:expr, $closure:expr, $range:expr, $object:ty) => {
            #[annotate]
            fn values(shown: &$object) -> Vec<i32> {
                assert_eq!($sum * 3, 9);
                assert_eq!(format!("{} {shown}", 10 - $sum), "7 x");
                assert_eq!(stringify!($sum), "1 + 2");
                let list = [0; $sum * 2];
                let method = $negative.pow(2);
                vec![-$sum, $sum as i32 * 2, method, $closure(1), $range.sum(), list.len() as i32]
            }
        };
    }

    define!(1 + 2, -3i32, |n| n + 1, 1..4, dyn std::fmt::Display + Send);

    #[test]
    fn check() {
        assert_eq!(values(&'x'), [-3, 6, 9, 2, 6, 6]);
    }
}

mod every_sort_of_fragment {
    use super::annotate;

    macro_rules! define {
        ($visibility:vis $name:ident, $doc:expr, $meta:meta, $life:lifetime, $pattern:pat, $low:literal,
         $statement:stmt, $item:item, $path:path, $never:ty, $list:ty, $count:expr, $($tail:tt)*) => {
            #[annotate]
            #[doc = $doc]
            #[$meta]
            $visibility fn $name<$life>(value: &$life i8) -> usize {
                $item
                $statement
                let found = match value {
                    $pattern => $path(1u8),
                    $low..=0 => 2,
                    _ => stop(),
                };
                found + <$list>::new().len() + std::array::from_fn::<u8, $count, _>(|_| 0).len() $($tail)*
            }

            #[annotate]
            fn stop() -> $never {
                panic!()
            }
        };
    }

    define!(pub(crate) run, concat!("a", "b"), inline, 'a, 1 | 2, -5, let _unused = 1, const TEN: usize = 10;,
        usize::from, !, Vec<u8>, 3, + TEN);

    #[test]
    fn check() {
        assert_eq!((run(&2), run(&-5)), (14, 15));
    }
}

mod equal_names_of_different_origin {
    use super::annotate;

    macro_rules! define {
        ($outer:ident) => {
            #[annotate]
            fn subtract(x: f32, $outer: f32) -> f32 {
                x - $outer
            }

            #[annotate]
            async fn later(x: f32, $outer: f32) -> f32 {
                x - $outer
            }
        };
    }

    define!(x);

    #[test]
    fn check() {
        assert_eq!((subtract(5.0, 2.0), crate::support::block_on(later(5.0, 2.0))), (3.0, 3.0));
    }
}

mod macros_in_the_body {
    use super::annotate;

    macro_rules! bail {
        ($error:expr) => {
            return Err($error.into())
        };
    }

    macro_rules! output {
        () => { Result<u8, String> };
    }

    #[annotate]
    fn run(n: u8, name: &str) -> output!() {
        macro_rules! doubled {
            () => {
                n * 2
            };
        }
        if n == 0 {
            bail!(format!("{name} is 0"));
        }
        Ok(doubled! {})
    }

    #[annotate]
    fn place() -> (u32, &'static str) {
        (line!(), module_path!())
    }
    const PLACE: (u32, &str) = (line!() - 2, module_path!());

    #[test]
    fn check() {
        assert_eq!((run(0, "n"), run(2, "n")), (Err("n is 0".into()), Ok(4)));
        assert_eq!(place(), PLACE);
    }
}

#[no_implicit_prelude]
mod without_a_prelude {
    use super::annotate;

    pub struct Net(::std::vec::Vec<Leaf>, Leaf);

    pub struct Leaf(f32);

    impl Leaf {
        fn forward(&self, x: f32) -> f32 {
            x * self.0
        }
    }

    impl Net {
        #[annotate(name = self.0.len(), flops = 1)]
        fn forward(&self, mut x: f32, at: usize) -> (f32, u8) {
            for leaf in &self.0 {
                x = leaf.forward(x).abs();
            }
            let last = &self.1;
            ((|| last.forward(self.0[at].forward(x)))(), 0)
        }

        #[annotate]
        async fn later(&self) -> f32 {
            return self.forward(1.0, 0).0;
        }
    }

    #[::core::prelude::v1::test]
    fn check() {
        ::std::assert_eq!(crate::support::block_on(Net(::std::vec![Leaf(-2.0)], Leaf(3.0)).later()), -12.0);
    }
}

#[allow(dead_code, non_camel_case_types, non_upper_case_globals, unused_macros)]
mod shadowed_primitives_and_macros {
    use super::annotate;

    struct usize;
    struct u128;
    struct bool;
    struct str;
    mod profiler {}
    const span: u8 = 1;
    const tensors: u8 = 2;
    static value: u8 = 3;

    macro_rules! module_path {
        () => {
            compile_error!("not the standard one")
        };
    }

    trait Greedy: Sized {
        fn never(self) {}
        fn teach(self, _: u8) {}
        fn start(&self) {}
        fn locate(&self) {}
    }

    impl<T> Greedy for T {}

    #[annotate(flops = 2)]
    fn run(x: f32) -> f32 {
        x.abs() + f32::from(span + tensors + value)
    }

    #[test]
    fn check() {
        assert_eq!(run(-1.0), 7.0);
    }
}

mod nested_and_stacked_attributes {
    use super::annotate;

    #[annotate]
    #[cfg_attr(all(), annotate)]
    fn outer(n: u8) -> u8 {
        #[annotate]
        fn inner(n: u8) -> u8 {
            static BASE: u8 = 2 * 2;
            n + BASE
        }
        struct Local;
        impl Local {
            #[annotate]
            fn get(&self) -> u8 {
                const { 1 + 2 }
            }
        }
        inner(n) + Local.get()
    }

    #[test]
    #[annotate]
    fn check() {
        assert_eq!(outer(1), 8);
    }
}
