//! Further forms of `async`.

use super::annotate;

mod results_of_every_sort {
    use super::annotate;
    use crate::support::*;
    use std::fmt::Display;

    #[annotate]
    async fn opaque(n: u8) -> Result<impl Display, Empty> {
        pause().await;
        if n == 0 {
            return Err(Empty);
        }
        Ok(n)
    }

    #[annotate]
    async fn closure(n: u8) -> impl Fn(u8) -> u8 {
        move |m| n + m
    }

    #[annotate]
    async fn boxed(n: u8) -> Box<dyn Display + Send> {
        if n == 0 {
            return Box::new("none");
        }
        Box::new(n)
    }

    #[annotate]
    async fn borrowed(text: &mut String, _: &str) {
        text.push('a');
        return;
    }

    #[annotate]
    async fn elided(text: &String) -> &str {
        pause().await;
        text
    }

    #[annotate]
    async fn endless() -> ! {
        loop {
            pause().await;
        }
    }

    #[annotate]
    async fn depth(n: u8) -> u8 {
        if n == 0 { 0 } else { 1 + Box::pin(depth(n - 1)).await }
    }

    #[annotate]
    async unsafe fn read<T: Copy>(from: *const T) -> T {
        unsafe { *from }
    }

    #[test]
    fn check() {
        let mut text = String::new();
        block_on(send(borrowed(&mut text, "")));
        assert_eq!(block_on(send(elided(&text))), "a");
        assert_eq!(format!("{} {}", block_on(send(opaque(1))).unwrap(), block_on(send(boxed(0)))), "1 none");
        assert_eq!(block_on(closure(1))(block_on(send(depth(3)))), 4);
        assert_eq!(block_on(unsafe { read(&5) }), 5);
        assert!(poll_once(std::pin::pin!(endless())).is_pending());
    }
}

mod drops_at_every_stage {
    use super::annotate;
    use crate::support::*;

    struct Owner(D, D);

    macro_rules! both {
        ($($rest:tt)*) => {
            impl Owner {
                #[annotate]
                async fn marked $($rest)*
                async fn bare $($rest)*
            }
        };
    }

    both! {
        (mut self, (first, _): (D, D), _: D, ref third: D, mut last @ D(_): D, fails: bool) -> usize {
            let _local = D("local");
            std::mem::swap(&mut self.1, &mut last);
            pause().await;
            if fails {
                std::panic::resume_unwind(Box::new(()));
            }
            D("tail").size() + first.size() + third.size() + self.0.size()
        }
    }

    fn story(future: impl std::future::Future, polls: usize) -> String {
        let mut future = Box::pin(future);
        for _ in 0..polls {
            let poll = std::panic::AssertUnwindSafe(|| poll_once(future.as_mut()).is_ready());
            note(&format!("{:?}", std::panic::catch_unwind(poll).ok()));
        }
        drop(future);
        events()
    }

    #[test]
    fn check() {
        let owner = || Owner(D("0"), D("1"));
        for (polls, fails) in [(0, false), (1, false), (2, false), (2, true)] {
            let want = story(owner().bare((D("a"), D("b")), D("c"), D("d"), D("e"), fails), polls);
            assert_eq!(story(owner().marked((D("a"), D("b")), D("c"), D("d"), D("e"), fails), polls), want);
        }
    }
}

mod moved_locals_do_not_cost_send {
    use super::annotate;
    use crate::support::*;
    use std::rc::Rc;

    struct Local(Rc<i32>);

    impl std::ops::Mul<f32> for Local {
        type Output = f32;

        fn mul(self, by: f32) -> f32 {
            *self.0 as f32 * by
        }
    }

    struct Sink;

    impl Sink {
        fn forward(&self, value: Rc<i32>, log: &mut Vec<usize>, length: usize) -> f32 {
            log.push(length);
            *value as f32
        }
    }

    #[annotate]
    async fn run(sink: &Sink, log: &mut Vec<usize>) -> f32 {
        let (shared, local) = (Rc::new(1), Local(Rc::new(2)));
        let items = std::iter::once(Rc::new(4)).map(|item| *item as f32);
        let (sum, product): (f32, _) = (items.sum(), local * 1.0);
        let passed = sink.forward(shared, log, log.len());
        pause().await;
        sum + product + passed
    }

    #[test]
    fn check() {
        assert_eq!(block_on(send(run(&Sink, &mut vec![]))), 7.0);
    }
}

mod growth_is_a_small_constant {
    use super::annotate;
    use crate::support::*;

    #[annotate]
    async fn marked(layer: &Scale, x: &Tensor) -> Res<[u8; 4096]> {
        let large = [1u8; 4096];
        layer.forward(x)?;
        pause().await;
        Ok(large)
    }

    async fn bare(layer: &Scale, x: &Tensor) -> Res<[u8; 4096]> {
        let large = [1u8; 4096];
        layer.forward(x)?;
        pause().await;
        Ok(large)
    }

    #[annotate]
    async fn marked_by_value(large: [u8; 4096]) -> u8 {
        pause().await;
        large[9]
    }

    async fn bare_by_value(large: [u8; 4096]) -> u8 {
        pause().await;
        large[9]
    }

    #[test]
    fn check() {
        let (layer, x) = (Scale(1), t(&[1]));
        assert!(size_of_val(&marked(&layer, &x)) <= size_of_val(&bare(&layer, &x)) + 128);
        let (marked, bare) = (marked_by_value([0; 4096]), bare_by_value([0; 4096]));
        assert!(size_of_val(&marked) <= size_of_val(&bare) + 4096 + 128);
    }
}

mod traits_native_and_boxed {
    use super::annotate;
    use crate::support::*;
    use async_trait::async_trait;

    trait Native {
        async fn get(&self, by: u8) -> u8;

        #[annotate]
        async fn twice(&self) -> u8 {
            self.get(1).await + self.get(2).await
        }
    }

    #[async_trait]
    trait Boxed {
        async fn unit(&mut self, _: D, (a, b): (u8, u8));
        async fn borrowed<'a>(&'a self, other: &'a u8) -> &'a u8;
        async fn consumed(self: Box<Self>, mut by: u8) -> Box<dyn std::fmt::Debug>;
        async fn free<T: Send>(value: T) -> T;
    }

    #[async_trait(?Send)]
    trait Local {
        #[annotate]
        async fn shared(&self, value: std::rc::Rc<u8>) -> u8 {
            pause().await;
            return *value;
        }
    }

    struct Count(u8);

    impl Native for Count {
        #[annotate]
        async fn get(&self, by: u8) -> u8 {
            self.0 * by
        }
    }

    impl Local for Count {}

    #[async_trait]
    impl Boxed for Count {
        #[annotate(flops = self.0, name = self.0 + a)]
        async fn unit(&mut self, _: D, (a, b): (u8, u8)) {
            pause().await;
            note("body");
            self.0 += a + b;
        }

        #[annotate]
        async fn borrowed<'a>(&'a self, other: &'a u8) -> &'a u8 {
            if self.0 > *other { &self.0 } else { other }
        }

        #[annotate]
        async fn consumed(self: Box<Self>, mut by: u8) -> Box<dyn std::fmt::Debug> {
            by += self.0;
            Box::new(by)
        }

        #[annotate]
        async fn free<T: Send>(value: T) -> T {
            value
        }
    }

    #[test]
    fn check() {
        let mut count = Count(1);
        block_on(count.unit(D("argument"), (1, 2)));
        assert_eq!(events(), "body argument");
        assert_eq!((block_on(count.twice()), *block_on(count.borrowed(&2))), (12, 4));
        assert_eq!(block_on(count.shared(block_on(Count::free(3)).into())), 3);
        assert_eq!(format!("{:?}", block_on(Box::new(count).consumed(1))), "5");
    }
}
