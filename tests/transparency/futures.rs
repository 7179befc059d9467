//! `async` functions.

use super::annotate;

mod async_stays_send {
    use super::annotate;
    use crate::support::*;
    use std::cell::Cell;

    // `Cell` is Send but not Sync: a reference to it held over an await loses Send.
    #[annotate]
    async fn tally(count: Cell<u32>, mut text: String) -> Result<u32, std::num::ParseIntError> {
        note("started");
        text.push('0');
        pause().await;
        Ok(count.get() + text.parse::<u32>()?)
    }

    #[test]
    fn check() {
        let future = send(tally(Cell::new(1), "4".into()));
        assert_eq!(events(), "");
        assert_eq!(block_on(future), Ok(41));
        assert_eq!(events(), "started");
    }
}

mod async_argument_drop_order {
    use super::annotate;
    use crate::support::*;

    #[annotate]
    async fn run(a: D, _: D, _held: D, d: D) -> usize {
        let _x = D("x");
        pause().await;
        note("body");
        a.size() + d.size()
    }

    #[test]
    fn check() {
        assert_eq!(block_on(run(D("a"), D("b"), D("c"), D("d"))), 2);
        assert_eq!(events(), "body x d c b a");
    }
}

mod async_future_size {
    use super::annotate;
    use crate::support::*;

    #[annotate]
    async fn marked(i: usize) -> u8 {
        let scratch = [7u8; 16384];
        pause().await;
        scratch[i]
    }

    async fn bare(i: usize) -> u8 {
        let scratch = [7u8; 16384];
        pause().await;
        scratch[i]
    }

    #[test]
    fn check() {
        let (got, want) = (size_of_val(&marked(0)), size_of_val(&bare(0)));
        assert!(got <= want + 1024, "future grew from {want} to {got} bytes");
        assert_eq!(block_on(marked(1)), 7);
    }
}

mod async_trait_methods {
    use super::annotate;
    use crate::support::*;
    use async_trait::async_trait;

    #[async_trait]
    trait Source: Send + Sync {
        async fn next(&mut self, by: u32, unused: D) -> Res<u32>;

        #[annotate]
        async fn name(&self) -> &'static str {
            pause().await;
            "source"
        }
    }

    struct Counter(u32);

    #[async_trait]
    impl Source for Counter {
        #[annotate]
        async fn next(&mut self, by: u32, _: D) -> Res<u32> {
            pause().await;
            note("body");
            self.0 = self.0.checked_add(by).ok_or(Empty)?;
            Ok(self.0)
        }
    }

    #[test]
    fn check() {
        let mut source: Box<dyn Source> = Box::new(Counter(1));
        assert_eq!(block_on(send(source.next(2, D("arg")))), Ok(3));
        assert_eq!(events(), "body arg");
        assert_eq!(block_on(source.name()), "source");
    }
}

mod returns_impl_future {
    use super::annotate;
    use crate::support::*;
    use std::future::Future;

    #[annotate]
    fn later(n: u32) -> impl Future<Output = u32> + Send {
        note("eager");
        let doubled = n * 2;
        async move {
            note("lazy");
            pause().await;
            doubled
        }
    }

    #[test]
    fn check() {
        let future = later(4);
        assert_eq!(events(), "eager");
        assert_eq!(block_on(future), 8);
        assert_eq!(events(), "lazy");
    }
}
