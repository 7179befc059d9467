//! Every interleaving of publication and draining. Loom's cells fail on any unordered access.

use super::{Exchange, Parking, PushList, Writer};
use loom::cell::UnsafeCell;
use loom::thread;
use std::sync::Arc;

/// Two counters that a write raises together, as it does a row's calls and its time.
struct Row(UnsafeCell<(u32, u32)>);

impl Row {
    fn new() -> Self {
        Self(UnsafeCell::new((0, 0)))
    }
}

fn record(writer: &mut Writer<Row>) {
    writer.write(|row| {
        // SAFETY: loom checks the access.
        row.0.with_mut(|pair| unsafe { (*pair).0 += 1 });
        // SAFETY: as above.
        row.0.with_mut(|pair| unsafe { (*pair).1 += 10 });
    });
}

fn drain(exchange: &Arc<Exchange<Row>>) -> u32 {
    let mut retired = Exchange::swap_all([(exchange, Row::new())].into_iter()).remove(0);
    let row = loop {
        match retired.try_take() {
            Ok(row) => break row,
            Err(still_written) => retired = still_written,
        }
        thread::yield_now();
    };
    // SAFETY: loom checks the access.
    let (calls, time) = row.0.with_mut(|pair| unsafe { *pair });
    assert_eq!(time, calls * 10, "a torn row");
    calls
}

#[test]
fn drains_during_writes_are_whole_and_sum_to_the_total() {
    loom::model(|| {
        let (exchange, mut writer) = Exchange::new(Row::new());
        let recording = thread::spawn(move || (0..2).for_each(|_| record(&mut writer)));
        let meanwhile = drain(&exchange) + drain(&exchange);
        recording.join().unwrap();
        assert_eq!(meanwhile + drain(&exchange), 2);
    });
}

#[test]
fn threads_that_publish_at_once_are_all_found() {
    loom::model(|| {
        let list = Arc::new(PushList::default());
        let publish = |list: Arc<PushList<Arc<Exchange<Row>>>>| {
            thread::spawn(move || {
                let (exchange, mut writer) = Exchange::new(Row::new());
                list.push(exchange);
                record(&mut writer);
            })
        };
        let threads = [publish(list.clone()), publish(list.clone())];
        let meanwhile = list.iter().next().map_or(0, drain);
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        assert_eq!(meanwhile + list.iter().map(drain).sum::<u32>(), 2);
    });
}

#[test]
fn parked_storage_has_one_user_at_a_time() {
    loom::model(|| {
        let (exchange, writer) = Exchange::new(Row::new());
        let parking = Arc::new(Parking::default());
        parking.park(Box::new(writer));
        let borrow = |parking: Arc<Parking<Writer<Row>>>| {
            thread::spawn(move || {
                let Some(mut writer) = parking.take() else { return 0 };
                record(&mut writer);
                parking.park(writer);
                1
            })
        };
        let threads = [borrow(parking.clone()), borrow(parking)];
        let recorded: u32 = threads.into_iter().map(|thread| thread.join().unwrap()).sum();
        assert!(recorded >= 1);
        assert_eq!(drain(&exchange), recorded);
    });
}
