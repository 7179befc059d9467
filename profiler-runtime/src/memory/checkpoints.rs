//! Regions between two named points, which need not nest or stay on one thread.

use super::text_of;
use crate::collect::{self, Collector};
use crate::heap::{HeapUse, Totals};
use crate::steps::Stage;
use crate::thread::Checkout;
use crate::timing::Timing;
use crate::{control, machine};
use profiler_model::profile::OTHER;
use std::collections::{HashMap, VecDeque};
use std::fmt::Display;

/// Past this many, the oldest is forgotten.
const MAX_OPEN: usize = 1 << 14;
const MAX_NAMES: usize = 1024;

thread_local! {
    /// Its address tells threads apart.
    static THREAD: u8 = const { 0 };
}

/// One end of a region.
struct Point {
    name: String,
    thread: usize,
    at_ns: u64,
    cpu_ns: Option<u64>,
    is_recorded: bool,
    /// A device may have had work queued.
    is_launch: bool,
}

struct Started {
    point: Point,
    totals: Totals,
    peak_bytes: u64,
}

/// The oldest first.
#[derive(Default)]
pub(super) struct Open(VecDeque<Started>);

impl Open {
    pub fn raise_peaks(&mut self, bytes: u64) {
        // An older region has seen all that a newer one has.
        let lower = self.0.iter_mut().rev().take_while(|started| started.peak_bytes < bytes);
        lower.for_each(|started| started.peak_bytes = bytes);
    }

    fn take(&mut self, end: &Point) -> Option<Started> {
        let is_named = |started: &Started| started.point.name == end.name;
        let own = self.0.iter().rposition(|started| started.point.thread == end.thread && is_named(started));
        self.0.remove(own.or_else(|| self.0.iter().position(is_named))?)
    }
}

/// All the finished regions of one name.
#[derive(Clone, Default)]
pub(crate) struct Passage {
    pub name: String,
    pub timing: Timing,
    pub heap: HeapUse,
    /// `None` unless every one has it.
    pub cpu_ns: Option<u64>,
    pub is_launch: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Passages {
    /// In the order in which they first ended.
    pub in_order: Vec<Passage>,
    positions: HashMap<String, usize>,
}

impl Passages {
    fn add(&mut self, one: &Passage) {
        let has_room = self.in_order.len() < MAX_NAMES || self.positions.contains_key(&one.name);
        let name = if has_room { &one.name } else { OTHER };
        let Some(&position) = self.positions.get(name) else {
            self.positions.insert(name.into(), self.in_order.len());
            return self.in_order.push(Passage { name: name.into(), ..one.clone() });
        };
        let all = &mut self.in_order[position];
        all.timing.merge(&one.timing);
        all.heap.merge(one.heap);
        all.cpu_ns = all.cpu_ns.zip(one.cpu_ns).map(|(all, one)| all.saturating_add(one));
        all.is_launch |= one.is_launch;
    }
}

/// Starts a region. It is kept while recording is paused too, so that ending it is no error.
pub fn start_checkpoint(name: &dyn Display) {
    at_point(name, |collector, point, totals| {
        let open = &mut collector.steward.open.0;
        open.drain(..open.len().saturating_sub(MAX_OPEN - 1));
        open.push_back(Started { point, totals, peak_bytes: 0 });
    });
}

/// Ends a region, and says `false` if none of that name is open.
pub fn end_checkpoint(name: &dyn Display) -> bool {
    let end = |collector: &mut Collector, end: Point, totals: Totals| {
        let started = collector.steward.open.take(&end)?;
        if started.point.is_recorded && control::stage() != Stage::WarmUp {
            let passage = started.until(end, &totals);
            collector.books().for_each(|books| books.memory.checkpoints.add(&passage));
        }
        Some(())
    };
    at_point(name, end).is_none_or(|ended| ended.is_some())
}

/// `None` inside the profiler, where nothing is recorded.
fn at_point<R>(name: &dyn Display, work: impl FnOnce(&mut Collector, Point, Totals) -> R) -> Option<R> {
    let mut recorder = Checkout::begin()?;
    let is_recorded = recorder.refresh();
    let is_launch = is_recorded && recorder.settle_devices();
    recorder.discount(|_| {
        let cpu_ns =
            control::read(|options| options.settings.cpu_time).then(machine::process_cpu_ns).flatten();
        let thread = THREAD.with(|byte| std::ptr::from_ref(byte).addr());
        let point =
            Point { at_ns: control::now_ns(), name: text_of(name), thread, cpu_ns, is_recorded, is_launch };
        collect::with(|collector| {
            collector.turn_heap(point.at_ns);
            let totals = collector.steward.totals.clone().unwrap_or_default();
            work(collector, point, totals)
        })
    })
}

impl Started {
    fn until(self, end: Point, totals: &Totals) -> Passage {
        let (start, traffic, mut timing) = (self.point, totals.since(&self.totals), Timing::default());
        timing.add(start.at_ns, end.at_ns.saturating_sub(start.at_ns));
        let heap = HeapUse {
            allocated: traffic.allocated_bytes,
            allocations: traffic.allocations(),
            net: traffic.net_bytes(),
            peak: self.peak_bytes.saturating_sub(self.totals.net_bytes().max(0) as u64),
        };
        let cpu_ns = start.cpu_ns.zip(end.cpu_ns).map(|(start, end)| end.saturating_sub(start));
        Passage { name: end.name, timing, heap, cpu_ns, is_launch: end.is_launch }
    }
}
