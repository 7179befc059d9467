//! `async` functions: their time, their place in the tree, and their end.

use crate::support::{begin, forward, paths, spend, times};
use async_trait::async_trait;
use profiler::profile_layer;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

const MS: u64 = 1_000_000;

pub fn is_done<F: Future + ?Sized>(future: Pin<&mut F>) -> bool {
    future.poll(&mut Context::from_waker(Waker::noop())).is_ready()
}

/// Polls to the end, while `idle_ns` pass between polls.
fn finish(future: impl Future, idle_ns: u64) {
    let mut future = pin!(future);
    while !is_done(future.as_mut()) {
        spend(idle_ns);
    }
}

pub async fn pause() {
    let mut has_waited = false;
    std::future::poll_fn(|_| {
        if std::mem::replace(&mut has_waited, true) { Poll::Ready(()) } else { Poll::Pending }
    })
    .await
}

#[profile_layer]
fn bystander() {
    spend(50 * MS);
}

struct Remote(u64);

#[profile_layer]
impl Remote {
    async fn forward(&self, x: &[f32]) -> Vec<f32> {
        spend(self.0);
        pause().await;
        spend(self.0);
        x.repeat(2)
    }
}

struct Net {
    a: Remote,
    b: Remote,
}

#[profile_layer]
impl Net {
    async fn forward(&self) {
        self.b.forward(&self.a.forward(&[0.0]).await).await;
    }

    async fn forward_together(&self) {
        let (mut a, mut b) = (Box::pin(self.a.forward(&[])), Box::pin(self.b.forward(&[])));
        while !(is_done(a.as_mut()) & is_done(b.as_mut())) {
            pause().await;
        }
    }
}

const NET: Net = Net { a: Remote(1), b: Remote(10) };

#[test]
fn a_wait_counts_across_threads_and_other_tasks_are_no_children() {
    let _turn = begin();
    let mut future = Box::pin(Remote(MS).forward(&[0.0; 3]));
    spend(7 * MS);
    assert!(!is_done(future.as_mut()));
    bystander();
    std::thread::scope(|threads| assert!(threads.spawn(|| is_done(future.as_mut())).join().unwrap()));
    let report = profiler::flush();

    assert_eq!(paths(&report), ["Remote", "bystander"]);
    let pass = forward(&report, "Remote");
    assert_eq!((pass.calls, pass.total_ns, pass.busy_ns), (1, 52 * MS, Some(2 * MS)));
    assert_eq!((&pass.input_shapes[0][..], &pass.output_shapes[0][..]), (&[3][..], &[6][..]));
    assert_eq!(forward(&report, "bystander").busy_ns, None);
}

#[test]
fn awaited_children_nest() {
    let _turn = begin();
    (0..3).for_each(|_| finish(NET.forward(), 100));
    let report = profiler::flush();

    assert_eq!(paths(&report), ["Net", "Net.a", "Net.b"]);
    let row = |path| (times(forward(&report, path)), forward(&report, path).busy_ns);
    assert_eq!(row("Net"), ((3, 666, 0), Some(66)));
    assert_eq!(row("Net.b"), ((3, 360, 360), Some(60)));
    assert_eq!(forward(&report, "Net.b").output_shapes, [[4]]);
}

#[test]
fn children_that_run_together_are_siblings() {
    let _turn = begin();
    (0..3).for_each(|_| finish(NET.forward_together(), 100));
    let report = profiler::flush();

    assert_eq!(paths(&report), ["Net", "Net.a", "Net.b"]);
    let row = |path| (forward(&report, path).calls, forward(&report, path).busy_ns);
    assert_eq!([row("Net"), row("Net.a"), row("Net.b")], [(3, Some(66)), (3, Some(6)), (3, Some(60))]);
    assert_eq!(times(forward(&report, "Net")), (3, 366, 0));
}

#[test]
fn a_cancelled_call_counts_until_its_drop_and_an_unpolled_one_never() {
    let _turn = begin();
    drop(NET.forward());
    let mut future = Box::pin(NET.forward());
    assert!(!is_done(future.as_mut()));
    spend(100);
    std::thread::spawn(|| drop(future)).join().unwrap();
    bystander();
    let report = profiler::flush();

    assert_eq!(paths(&report), ["Net", "Net.a", "bystander"]);
    assert_eq!((times(forward(&report, "Net")), forward(&report, "Net").busy_ns), ((1, 101, 0), Some(1)));
    assert_eq!(times(forward(&report, "Net.a")), (1, 101, 101));
}

#[test]
fn a_future_that_a_layer_runs_to_its_end_is_its_child() {
    #[profile_layer]
    fn blocking(remote: &Remote) {
        finish(remote.forward(&[]), 100);
    }

    let _turn = begin();
    blocking(&Remote(1));
    let report = profiler::flush();
    assert_eq!(paths(&report), ["blocking", "blocking.remote"]);
    assert_eq!(times(forward(&report, "blocking")), (1, 102, 0));
}

#[test]
fn a_recursive_future_stays_in_its_row() {
    #[profile_layer]
    async fn level(n: u32) {
        if n == 1 { pause().await } else { Box::pin(level(n - 1)).await }
    }

    let _turn = begin();
    finish(level(5), 10 * MS);
    let report = profiler::flush();
    assert_eq!((paths(&report).len(), times(forward(&report, "level"))), (1, (5, 10 * MS, 10 * MS)));
}

#[test]
fn async_trait_measures_the_future_and_not_its_making() {
    #[async_trait]
    trait Stage: Sync {
        async fn forward(&self, x: &[f32]) -> Vec<f32>;
    }

    struct Slow;
    struct Chain(Vec<Box<dyn Stage>>);

    #[profile_layer]
    #[async_trait]
    impl Stage for Slow {
        async fn forward(&self, x: &[f32]) -> Vec<f32> {
            spend(1);
            pause().await;
            x.repeat(2)
        }
    }

    #[async_trait]
    #[profile_layer]
    impl Stage for Chain {
        async fn forward(&self, x: &[f32]) -> Vec<f32> {
            let mut x = x.to_vec();
            for stage in &self.0 {
                x = stage.forward(&x).await;
            }
            x
        }
    }

    let _turn = begin();
    let chain = Chain(vec![Box::new(Slow), Box::new(Slow)]);
    (0..2).for_each(|_| finish(chain.forward(&[0.0]), 100));
    let report = profiler::flush();

    assert_eq!(paths(&report), ["Chain", "Chain.0.0", "Chain.0.1"]);
    assert_eq!((times(forward(&report, "Chain")), forward(&report, "Chain").busy_ns), ((2, 404, 0), Some(4)));
    let last = forward(&report, "Chain.0.1");
    assert_eq!((times(last), last.busy_ns, &*report.layers()[2].kind), ((2, 202, 202), Some(2), "Slow"));
    assert_eq!((last.input_shapes[0][0], last.output_shapes[0][0]), (2, 4));
}
