//! The layer attribute on `impl` blocks, traits and modules.

mod with_async_trait_on_either_side {
    use crate::support::*;
    use async_trait::async_trait;
    use profiler::profile_layer;

    #[profile_layer]
    #[async_trait]
    trait Remote: Sync {
        async fn forward(&self, x: u8) -> u8;

        async fn forward_twice(&self, x: u8) -> u8 {
            self.forward(self.forward(x).await).await
        }
    }

    #[async_trait]
    #[profile_layer]
    impl Remote for u8 {
        async fn forward(&self, x: u8) -> u8 {
            pause().await;
            self + x
        }
    }

    #[test]
    fn check() {
        assert_eq!(block_on(send(2.forward_twice(1))), 5);
    }
}

#[profiler::profile_layer]
mod with_items_that_are_no_passes {
    #![allow(dead_code)]

    pub struct Net<T, const N: usize>([T; N]);

    macro_rules! generated {
        () => {
            fn forward_generated(&self) -> usize {
                N
            }
        };
    }

    impl<T: Copy, const N: usize> Net<T, N> {
        const FORWARD: usize = N * 2;

        pub const fn forward_const(&self) -> T {
            self.0[0]
        }

        #[cfg(false)]
        fn forward(&self) -> Missing {}

        #[cfg(true)]
        fn forward(&self) -> usize {
            Self::FORWARD + self.forward_generated()
        }

        generated!();
    }

    unsafe extern "C" {
        fn forward_elsewhere();
    }

    #[test]
    fn check() {
        const FIRST: u8 = Net([7]).forward_const();
        assert_eq!((FIRST, Net([0; 2]).forward()), (7, 6));
    }
}
