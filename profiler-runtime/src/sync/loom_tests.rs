//! Every interleaving of publication and draining. Loom's cells fail on any unordered access.

use super::{PushList, Slot};
use loom::cell::UnsafeCell;
use loom::thread;
use std::sync::Arc;

/// Two counters that a write raises together, as it does a row's calls and its time.
#[derive(Default)]
struct Row(UnsafeCell<(u32, u32)>);

/// Says whether it got the slot.
fn record(slot: &Slot<Row>) -> bool {
    let Ok(mut loan) = slot.borrow() else { return false };
    let row = loan.value.get_or_insert_default();
    // SAFETY: loom checks the access.
    row.0.with_mut(|pair| unsafe { (*pair).0 += 1 });
    // SAFETY: as above.
    row.0.with_mut(|pair| unsafe { (*pair).1 += 10 });
    true
}

fn drain(slot: &Slot<Row>) -> u32 {
    let row = loop {
        match slot.take() {
            Ok(row) => break row,
            Err(_) => thread::yield_now(),
        }
    };
    // SAFETY: loom checks the access.
    let (calls, time) = row.map_or((0, 0), |row| row.0.with_mut(|pair| unsafe { *pair }));
    assert_eq!(time, calls * 10, "a torn row");
    calls
}

#[test]
fn drains_during_writes_are_whole_and_sum_to_the_total() {
    loom::model(|| {
        let slot = Arc::new(Slot::default());
        let written = slot.clone();
        let recording = thread::spawn(move || (0..2).for_each(|_| assert!(record(&written))));
        let meanwhile = drain(&slot) + drain(&slot);
        recording.join().unwrap();
        assert_eq!(meanwhile + drain(&slot), 2);
    });
}

#[test]
fn threads_that_publish_at_once_are_all_found() {
    loom::model(|| {
        let list = Arc::new(PushList::default());
        let publish = |list: Arc<PushList<Slot<Row>>>| {
            thread::spawn(move || assert!(record(list.push(Slot::default()))))
        };
        let threads = [publish(list.clone()), publish(list.clone())];
        let meanwhile = list.iter().next().map_or(0, drain);
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        assert_eq!(meanwhile + list.iter().map(drain).sum::<u32>(), 2);
    });
}

#[test]
fn a_slot_has_one_user_at_a_time() {
    loom::model(|| {
        let slot = Arc::new(Slot::default());
        let borrow = |slot: Arc<Slot<Row>>| thread::spawn(move || u32::from(record(&slot)));
        let threads = [borrow(slot.clone()), borrow(slot.clone())];
        let recorded: u32 = threads.into_iter().map(|thread| thread.join().unwrap()).sum();
        assert!(recorded >= 1);
        assert_eq!(drain(&slot), recorded);
    });
}
