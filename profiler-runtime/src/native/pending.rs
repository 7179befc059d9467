//! Samples, summed by place and address until a drain has the calls that they were taken in.

use super::queue::{Open, Queue};
use super::symbols::{self, Found};
use crate::tally::{Coverage, Ledger, add_functions};
use crate::tree::{PlaceId, places};
use profiler_model::hash::FastMap;
use profiler_model::profile::{NativeFunction, OTHER};
use profiler_model::rules::sum;

/// At this many sums, those within one function become one.
const MAX_SUMS: usize = 1 << 17;
/// It stands for the functions that there was no room for.
const NO_ADDRESS: usize = 0;

// No place has such a low number.
const OUTSIDE: PlaceId = 0;
const AMBIGUOUS: PlaceId = 1;

#[derive(Default)]
pub(super) struct Pending {
    sums: FastMap<(PlaceId, usize), Sum>,
    /// Joining has not made room, so new addresses are not kept until the next drain.
    is_full: bool,
    pub coverage: Coverage,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    count: u64,
    cpu_ns: u64,
}

impl Pending {
    /// Empties the queue, and gives the time of its samples.
    pub fn read(&mut self, queue: &Queue) -> u64 {
        let mut read_ns = 0;
        while let Some(sample) = queue.pop() {
            sum(&mut read_ns, sample.cpu_ns);
            if sample.open == Open::PROFILER {
                continue;
            }
            let place = place_of(sample.open);
            let has_room = !self.is_full || self.sums.contains_key(&(place, sample.address));
            let address = if has_room { sample.address } else { NO_ADDRESS };
            self.add(place, address, Sum { count: 1, cpu_ns: sample.cpu_ns });
        }
        if self.sums.len() >= MAX_SUMS && !self.is_full {
            self.join_within_functions();
            self.is_full = self.sums.len() >= MAX_SUMS * 3 / 4;
        }
        read_ns
    }

    fn add(&mut self, place: PlaceId, address: usize, more: Sum) {
        let Sum { count, cpu_ns } = self.sums.entry((place, address)).or_default();
        sum(count, more.count);
        sum(cpu_ns, more.cpu_ns);
    }

    fn join_within_functions(&mut self) -> Found {
        let found = symbols::look_up(self.sums.keys().map(|&(_, address)| address).collect());
        for ((place, address), more) in std::mem::take(&mut self.sums) {
            self.add(place, found.function_at(address).map_or(NO_ADDRESS, |function| function.address), more);
        }
        found
    }

    /// A place with no finished call in `ledger` keeps its samples, so that they come with that call's time.
    pub fn hand_to(&mut self, ledger: &mut Ledger) {
        ledger.samples.coverage.merge(std::mem::take(&mut self.coverage));
        if self.sums.is_empty() {
            return;
        }
        let found = self.join_within_functions();
        let mut finished: FastMap<PlaceId, Vec<NativeFunction>> = FastMap::default();
        for ((place, address), more) in std::mem::take(&mut self.sums) {
            let has_calls = ledger.rows.get(&place).is_some_and(|sums| sums.stats.calls > 0);
            let owner = if has_calls || place == AMBIGUOUS { place } else { OUTSIDE };
            if owner == OUTSIDE && is_in_row(place) {
                self.add(place, address, more);
                continue;
            }
            let function = found.function_at(address);
            let name = function.map_or(OTHER, |function| &function.name);
            finished.entry(owner).or_default().push(NativeFunction::new(name, more.cpu_ns));
            sum(&mut ledger.samples.count, more.count);
            ledger.samples.is_stripped |= function.is_some_and(|function| function.is_in_stripped_program);
        }
        for (place, functions) in finished {
            let list = match ledger.rows.get_mut(&place) {
                Some(sums) => &mut sums.rare_mut().functions,
                None if place == AMBIGUOUS => &mut ledger.samples.ambiguous,
                None => &mut ledger.samples.outside,
            };
            add_functions(list, &functions);
        }
        self.is_full = self.sums.len() >= MAX_SUMS * 3 / 4;
    }
}

/// A thread that has only a phase open is in no row, and so is no rival for a sample.
fn place_of(open: Open) -> PlaceId {
    match open {
        Open::MANY => AMBIGUOUS,
        Open(only, 0) => only,
        Open(one, other) => match (is_in_row(one), is_in_row(other)) {
            (true, true) => AMBIGUOUS,
            (true, false) => one,
            (false, true) => other,
            (false, false) => OUTSIDE,
        },
    }
}

fn is_in_row(place: PlaceId) -> bool {
    places::find(place).is_some_and(|place| place.ancestry().any(|above| above.role().row_kind().is_some()))
}

#[cfg(all(test, target_os = "linux", not(miri)))]
mod tests {
    use super::super::queue::Sample;
    use super::*;

    #[test]
    fn no_number_of_places_and_addresses_takes_more_room_or_loses_time() {
        const PLACES: u64 = 1 << 12;
        let (queue, mut pending) = (Queue::new(), Pending::default());
        let mut sample_each_place = |first: u64, address: usize| {
            for place in first..first + PLACES {
                queue.push(Sample { address, cpu_ns: 3, open: Open(place, 0) });
            }
            pending.read(&queue);
            assert!(pending.sums.len() <= MAX_SUMS + PLACES as usize);
            (pending.is_full, pending.sums.values().map(|sum| sum.cpu_ns).sum::<u64>())
        };
        let function = (Pending::read as *const ()).addr();
        let in_one_function = (0..64).map(|offset| sample_each_place(PLACES, function + offset)).last();
        assert_eq!(in_one_function, Some((false, 64 * PLACES * 3)));
        let in_new_places = (2..33).map(|batch| sample_each_place(batch * PLACES, function)).last();
        assert_eq!(in_new_places, Some((true, 95 * PLACES * 3)));
        let once_full = (0..64).map(|offset| sample_each_place(PLACES, function + offset)).last();
        assert_eq!(once_full, Some((true, 159 * PLACES * 3)));
    }
}
