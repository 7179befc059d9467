//! Strict lints find nothing new, and the compiler's warnings still fire.

use super::annotate;

#[forbid(
    unsafe_code,
    non_upper_case_globals,
    non_snake_case,
    unused_qualifications,
    unused_results,
    unused_labels,
    unused_mut,
    unused_parens,
    unused_braces,
    unreachable_code,
    dead_code,
    trivial_casts,
    trivial_numeric_casts,
    let_underscore_drop,
    single_use_lifetimes,
    elided_lifetimes_in_paths,
    redundant_imports,
    missing_debug_implementations,
    unreachable_pub,
    unused_import_braces
)]
#[deny(clippy::all, clippy::pedantic, clippy::undocumented_unsafe_blocks)]
mod strict {
    use super::annotate;
    use crate::support::{Empty, Layer, Res, Scale, Tensor, block_on, pause, t};

    struct Net {
        first: Scale,
        rest: Vec<Scale>,
        extra: Option<Scale>,
        total: f32,
    }

    impl Net {
        #[annotate(flops = 2 * x.0.len(), name = "net")]
        fn forward(&self, x: &Tensor, _mask: Option<&Tensor>) -> Res<Tensor> {
            const LAST: usize = 0;
            if x.0.len() > 9 {
                return Err(Empty);
            }
            let mut x = self.first.forward(x)?.apply(&self.rest[LAST])?;
            for layer in &self.rest {
                x = layer.forward(&x)?;
            }
            if let Some(extra) = &self.extra {
                x = x.apply(extra)?;
            }
            self.rest.iter().try_fold(x, |x, layer| layer.forward(&x))
        }

        #[annotate]
        fn accumulate(&mut self, gain: f32, values: &[f32]) {
            self.total += (gain * values[0] + gain).sqrt() / values.iter().sum::<f32>().max(gain);
            if self.total * gain > 1.0 {
                self.total = -(self.total - gain);
            }
        }

        #[annotate]
        async fn later(&self, (x, early): (Tensor, bool), _: u8) -> Res<Tensor> {
            if early {
                return Ok(x);
            }
            pause().await;
            self.forward(&x, None)
        }

        #[annotate]
        async fn rest(&self) {
            pause().await;
            assert!(self.extra.is_none());
        }
    }

    #[annotate]
    fn unwritten() -> u8 {
        unimplemented!()
    }

    #[test]
    fn check() {
        let mut net = Net { first: Scale(2), rest: vec![Scale(3)], extra: None, total: 0.0 };
        net.accumulate(2.0, &[1.0]);
        block_on(net.rest());
        assert!(net.total.abs() > 0.5 && std::panic::catch_unwind(unwritten).is_err());
        assert_eq!(block_on(net.later((t(&[1]), false), 0)), Ok(t(&[54])));
    }
}

mod still_firing {
    use super::annotate;
    use crate::support::*;

    struct Net {
        #[deprecated]
        old: Scale,
        checked: Checked,
        #[expect(dead_code)]
        unread: f32,
    }

    struct Checked;

    impl Checked {
        #[must_use]
        fn forward(&self, n: u8) -> u8 {
            n
        }

        #[must_use]
        fn size(&self) -> u8 {
            1
        }
    }

    impl Net {
        #[annotate]
        fn ignores(&mut self, x: &Tensor, gain: f32) {
            #[expect(unused_must_use)]
            {
                self.checked.forward(1);
            }
            #[expect(unused_must_use)]
            {
                self.checked.size();
            }
            #[expect(unused_must_use)]
            {
                gain.abs();
            }
            #[expect(unused_must_use)]
            {
                gain * gain;
            }
            #[expect(deprecated, unused_must_use)]
            {
                self.old.forward(x);
            }
        }
    }

    #[annotate]
    #[expect(unreachable_code)]
    fn unreachable() -> u8 {
        return 1;
        2
    }

    #[annotate]
    #[expect(unused_variables)]
    fn shadowed(x: u8) -> u8 {
        let x = 1;
        x
    }

    #[annotate]
    #[expect(unused_variables, unused_assignments)]
    fn only_written(mut x: u8) {
        x = 1;
    }

    #[annotate]
    #[expect(unused_assignments)]
    fn overwritten(mut x: u8) -> u8 {
        x = 1;
        x
    }

    #[annotate]
    #[expect(unused_parens)]
    fn parenthesized(a: f32) -> f32 {
        let b = (a * a);
        b
    }

    #[annotate]
    #[expect(unused_unsafe, non_snake_case)]
    fn Careless() -> u8 {
        unsafe { 1 }
    }

    #[annotate]
    #[expect(unused_variables, unused_mut)]
    async fn idle(mut unused: u8) {}

    #[test]
    #[allow(deprecated)]
    fn check() {
        Net { old: Scale(1), checked: Checked, unread: 0.0 }.ignores(&t(&[1]), 1.0);
        only_written(0);
        block_on(idle(0));
        assert_eq!(unreachable() + shadowed(0) + overwritten(0) + Careless(), 4);
        assert_eq!(parenthesized(2.0), 4.0);
    }
}
