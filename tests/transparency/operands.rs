//! The arguments of child calls keep their order, their types and their lives.

use super::annotate;

mod order_of_evaluation_and_drops {
    use super::annotate;
    use crate::support::*;

    struct Child(D);

    impl Child {
        fn forward(&self, _: &D, _: D, _: usize) -> D {
            note(self.0.0);
            D("result")
        }
    }

    fn made(name: &'static str) -> D {
        note(&format!("+{name}"));
        D(name)
    }

    macro_rules! both {
        ($($rest:tt)*) => {
            #[annotate]
            fn marked $($rest)*
            fn bare $($rest)*
        };
    }

    both! {
        (children: &[Child], leaves: bool) -> Option<usize> {
            let local = made("local");
            Child(made("a")).forward(&made("b"), made("c"), made("d").size());
            let _ = children[made("index").size() - 5].forward(&local, made("e"), 0);
            let size = children[0].forward(&made("f"), made("g"), 0).size() + made("h").size();
            if children[0].forward(&made("i"), made("j"), size).size() > 0 {
                note("then");
            }
            children[0].forward(&made("k"), local, (!leaves).then_some(0)?);
            Some(children[0].forward(&made("l"), made("m"), if size == 0 { return None } else { 1 }).size())
        }
    }

    #[test]
    fn check() {
        let children = [Child(D("child"))];
        for leaves in [false, true] {
            let want = (bare(&children, leaves), events());
            assert_eq!((marked(&children, leaves), events()), want);
        }
    }
}

mod coercions_and_inference {
    use super::annotate;
    use std::fmt::Debug;

    struct Child;

    impl Child {
        fn forward(&self, a: &[u8], b: &dyn Debug, c: Option<&str>, d: fn(u8) -> u8, e: &mut [u8]) -> String {
            e[0] += d(1);
            format!("{a:?}{b:?}{c:?}")
        }

        fn forward_static(&self, a: &'static [f32], b: (&'static u8, Box<dyn Debug>)) -> String {
            format!("{a:?}{b:?}")
        }

        fn forward_generic<T: Default, I: IntoIterator<Item = T>>(&self, items: I) -> T {
            items.into_iter().next().unwrap_or_default()
        }
    }

    fn same(n: u8) -> u8 {
        n
    }

    #[annotate]
    fn run(child: &Child, buffer: &mut Vec<u8>, text: String) -> (Vec<String>, u64) {
        let (array, mut late) = ([1], Vec::new());
        let (number, unknown) = (7, Default::default());
        let shown = vec![
            child.forward(&array, &number, Some(&text), same, buffer),
            child.forward(&late, &[1, 2], None, |n| n, &mut buffer[..]),
            child.forward(if number > 0 { &[2] } else { &[] }, &text.len(), unknown, same, &mut [0]),
            child.forward(
                &"5".bytes().collect::<Vec<_>>(),
                &(),
                text.get(..1),
                u8::reverse_bits,
                &mut vec![0],
            ),
            child.forward_static(&[1.0, 2.0 * 2.0], (&1, Box::new(2))),
        ];
        late.push(1);
        (shown, child.forward_generic("9".parse()))
    }

    #[test]
    fn check() {
        let mut buffer = vec![0];
        let (shown, nine) = run(&Child, &mut buffer, "ab".into());
        let want = r#"[1]7Some("ab") [][1, 2]None [2]2None [53]()Some("a") [1.0, 4.0](1, 2)"#;
        assert_eq!((shown.join(" "), nine, buffer), (want.into(), 9, vec![2]));
    }
}

mod conditional_and_late_arguments {
    use super::annotate;

    struct Child;

    impl Child {
        fn forward(&self, a: u8, b: u8) -> u8 {
            10 * a + b
        }

        fn forward_into(&self, log: &mut Vec<u8>, length: usize) {
            log.push(length as u8);
        }
    }

    #[annotate]
    fn run(child: &Child, mut n: u8, log: &mut Vec<u8>) {
        let late;
        log.push(child.forward(
            #[cfg(false)]
            missing,
            #[cfg(false)]
            missing(),
            #[cfg(true)]
            n,
            2,
        ));
        #[cfg(false)]
        child.forward(missing);
        log.push(child.forward(
            {
                late = n;
                n += 1;
                n
            },
            late,
        ));
        child.forward_into(log, log.len());
    }

    #[test]
    fn check() {
        let mut log = vec![];
        run(&Child, 1, &mut log);
        assert_eq!(log, [12, 21, 2]);
    }
}

mod callers_keep_their_location {
    use super::annotate;
    use std::panic::Location;

    #[derive(Clone, Copy)]
    struct Here;

    impl Here {
        #[track_caller]
        fn forward(&self, _: Option<Here>) -> u32 {
            Location::caller().column()
        }

        #[track_caller]
        fn exp(self) -> u32 {
            Location::caller().column()
        }

        fn abs(self) -> Self {
            self
        }
    }

    impl std::ops::Div<Here> for Here {
        type Output = u32;

        #[track_caller]
        fn div(self, _: Here) -> u32 {
            Location::caller().column()
        }
    }

    #[annotate]
    fn marked(here: Here) -> [u32; 4] {
        [here.forward(Some(here)), here.abs().exp(), here / here, here.abs() / here.abs()]
    }

    fn bare(here: Here) -> [u32; 4] {
        [here.forward(Some(here)), here.abs().exp(), here / here, here.abs() / here.abs()]
    }

    #[test]
    fn check() {
        assert_eq!(marked(Here), bare(Here));
    }
}
