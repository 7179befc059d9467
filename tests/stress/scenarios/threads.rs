//! Many threads, and draining while they record.

use crate::loads::net;
use crate::{assert_whole, forward};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

pub fn twenty_thousand_threads() {
    let net = net(50);
    for _ in 0..2500 {
        thread::scope(|threads| {
            let spawned: Vec<_> =
                (0..8).map(|_| threads.spawn(|| (0..3).for_each(|_| net.forward(&[0; 4])))).collect();
            spawned.into_iter().for_each(|thread| thread.join().unwrap());
        });
    }
    let report = profiler::flush();
    assert_eq!((forward(&report, "Net").calls, report.totals().calls), (60_000, 51 * 60_000));
    assert_whole(forward(&report, "Net.0.49"));
}

pub fn flushes_while_four_threads_record() {
    let (net, is_done) = (net(3), AtomicBool::new(false));
    let session = profiler::Session::new("all").start();
    let mut flushed = [0; 4];
    let mut flush = || {
        let report = profiler::flush();
        for (path, sum) in ["Net", "Net.0.0", "Net.0.1", "Net.0.2"].into_iter().zip(&mut flushed) {
            if let Some(pass) = report.layer(path).and_then(|layer| layer.forward.as_ref()) {
                assert_whole(pass);
                *sum += pass.calls;
            }
        }
    };
    let passes: u64 = thread::scope(|threads| {
        let record = || {
            (0..)
                .take_while(|_| !is_done.load(Relaxed))
                .inspect(|pass| net.forward(&[0; 4][pass / 100 % 4..]))
                .count()
        };
        let spawned = [(); 4].map(|()| threads.spawn(record));
        (0..300).for_each(|_| flush());
        is_done.store(true, Relaxed);
        spawned.map(|thread| thread.join().unwrap() as u64).iter().sum()
    });
    flush();
    assert_eq!(flushed, [passes; 4]);
    assert_eq!(session.finish().totals().calls, 4 * passes);
}

/// As many as tokio's blocking pool has.
pub fn five_hundred_threads_at_once() {
    const THREADS: usize = 512;
    let net = net(100);
    let barrier = std::sync::Barrier::new(THREADS);
    let run = || {
        (0..20).for_each(|_| net.forward(&[0; 4]));
        barrier.wait();
    };
    thread::scope(|threads| (0..THREADS).for_each(|_| _ = threads.spawn(run)));
    let report = profiler::flush();
    assert_eq!(forward(&report, "Net.0.99").calls, 20 * THREADS as u64);
    assert_whole(forward(&report, "Net.0.99"));
}
