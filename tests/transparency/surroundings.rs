//! Attributes, lints, hygiene and macros around a function.

use super::annotate;

mod unsafe_and_extern_c {
    use super::annotate;

    #[annotate]
    unsafe fn read(p: *const u32) -> u32 {
        unsafe { *p }
    }

    #[annotate]
    extern "C" fn add(a: u32, b: u32) -> u32 {
        a + b
    }

    #[annotate]
    #[allow(unsafe_op_in_unsafe_fn)]
    unsafe extern "C" fn write(p: *mut u32) {
        *p = 9;
    }

    #[test]
    fn check() {
        let f: extern "C" fn(u32, u32) -> u32 = add;
        let mut n = f(1, 2);
        assert_eq!(unsafe { read(&n) }, 3);
        unsafe { write(&mut n) };
        assert_eq!(n, 9);
    }
}

mod track_caller {
    use super::annotate;
    use std::panic::Location;

    #[annotate]
    #[track_caller]
    fn below() -> u32 {
        Location::caller().line()
    }

    #[track_caller]
    #[annotate]
    fn above() -> u32 {
        below()
    }

    #[test]
    fn check() {
        assert_eq!(below(), line!());
        assert_eq!(above(), line!());
    }
}

mod attributes_kept {
    use super::annotate;

    /// Doc comment above.
    #[inline(always)]
    #[annotate]
    /// Doc comment below.
    #[must_use]
    pub fn needed() -> u8 {
        1
    }

    #[annotate]
    #[deprecated = "use `needed`"]
    #[cold]
    pub fn old() -> u8 {
        2
    }

    #[test]
    fn check() {
        #[expect(unused_must_use)]
        needed();
        #[expect(deprecated)]
        let n = old();
        assert_eq!(n, 2);
    }
}

mod cfg_params {
    use super::annotate;

    #[annotate]
    fn sum(#[cfg(false)] gone: NoSuchType, #[cfg(true)] kept: u8, #[allow(unused_variables)] spare: u8) -> u8 {
        #[cfg(false)]
        {
            self_destruct.forward(gone)
        }
        #[cfg(true)]
        {
            kept + 1
        }
    }

    #[test]
    fn check() {
        assert_eq!(sum(1, 0), 2);
    }
}

mod inner_attributes {
    use super::annotate;

    #[annotate]
    fn quiet(unused: u8) -> u8 {
        //! An inner doc comment.
        #![allow(unused_variables, non_snake_case)]
        let Loud = 5;
        Loud
    }

    #[test]
    fn check() {
        assert_eq!(quiet(0), 5);
    }
}

mod warnings_still_fire {
    use super::annotate;

    #[annotate]
    #[expect(dead_code)]
    fn never_called() {}

    #[annotate]
    #[expect(unused_variables)]
    fn ignores(input: Vec<u8>) -> u8 {
        1
    }

    #[annotate]
    #[expect(unused_mut)]
    fn needless(mut n: u8) -> u8 {
        n + 1
    }

    #[test]
    fn check() {
        assert_eq!(ignores(vec![]) + needless(1), 3);
    }
}

mod awkward_names {
    use super::annotate;

    #[annotate]
    fn r#match(r#type: u8, r#in: u8) -> u8 {
        r#type + r#in
    }

    #[annotate]
    fn locals(guard: u8, _guard: u8, __guard: u8, span: u8, __span: u8, result: u8, __result: u8) -> [u8; 12] {
        let (start, __start, ret, __ret, __arg0) = (8, 9, 10, 11, 12);
        [guard, _guard, __guard, span, __span, result, __result, start, __start, ret, __ret, __arg0]
    }

    #[test]
    fn check() {
        assert_eq!(r#match(1, 2), 3);
        assert_eq!(locals(1, 2, 3, 4, 5, 6, 7), [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]);
    }
}

mod shadowed_prelude {
    #[allow(dead_code)]
    mod inner {
        use super::super::annotate;

        mod std {}
        mod core {}
        pub struct Ok(pub u8);
        pub struct Some(pub u8);
        struct Err;
        struct None;
        struct Option;
        struct Result;
        struct Box;
        trait Drop {}
        fn drop() {}

        #[annotate]
        pub fn convert(value: Some) -> Ok {
            Ok(value.0 + 1)
        }
    }

    #[test]
    fn check() {
        assert_eq!(inner::convert(inner::Some(1)).0, 2);
    }
}

mod from_macro_rules {
    use super::annotate;
    use crate::support::*;

    struct Net {
        fc: Scale,
    }

    macro_rules! method {
        ($name:ident, $this:ident, $arg:ident: $ty:ty => $ret:ty, $body:block) => {
            #[annotate]
            fn $name(&$this, $arg: $ty) -> $ret $body
        };
    }

    impl Net {
        method!(run, self, x: &Tensor => Res<Tensor>, { self.fc.forward(x) });
    }

    #[test]
    fn check() {
        assert_eq!(Net { fc: Scale(2) }.run(&t(&[2])), Ok(t(&[4])));
    }
}

mod macro_rules_precedence {
    use super::annotate;

    macro_rules! tripled {
        ($name:ident, $e:expr) => {
            #[annotate]
            fn $name() -> u32 {
                $e * 3
            }
        };
    }

    tripled!(nine, 1 + 2);

    #[test]
    fn check() {
        assert_eq!(nine(), 9);
    }
}

mod nested_returns_and_labels {
    use super::annotate;
    use crate::support::*;

    #[annotate]
    fn find(rows: &[[i32; 2]]) -> String {
        fn odd(v: i32) -> bool {
            return v % 2 == 1;
        }
        let half = |v: i32| -> Option<i32> {
            if v < 0 {
                return None;
            }
            v.checked_div(2)?.into()
        };
        let offset = block_on(async {
            return 100;
        });
        let found = 'body: {
            'rows: for row in rows {
                for &v in row {
                    if v == 0 {
                        continue 'rows;
                    }
                    if odd(v) {
                        break 'body half(v);
                    }
                }
            }
            None
        };
        format!("{:?}", found.map(|v| v + offset))
    }

    #[test]
    fn check() {
        assert_eq!(find(&[[0, 3], [2, 9]]), "Some(104)");
        assert_eq!(find(&[]), "None");
    }
}

mod recursion_and_panic {
    use super::annotate;
    use crate::support::*;

    #[annotate]
    fn depth(n: u32) -> u32 {
        if n == 0 { 0 } else { 1 + depth(n - 1) }
    }

    #[annotate]
    fn sink(n: u32, _arg: D) {
        let _local = D("local");
        if n == 0 {
            panic!("bottom");
        }
        sink(n - 1, D("inner"));
    }

    #[test]
    fn check() {
        let payload = std::panic::catch_unwind(|| sink(1, D("outer"))).unwrap_err();
        assert_eq!(payload.downcast_ref::<&str>(), Some(&"bottom"));
        assert_eq!(events(), "local inner local outer");
        assert_eq!(depth(500), 500);
    }
}
