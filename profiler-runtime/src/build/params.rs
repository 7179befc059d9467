//! Counts parameters, a shared tensor once.

use super::checkpoint_names::Prefixes;
use super::layers::Branch;
use super::readers::Readers;
use super::sketches;
use super::unseen::Gap;
use super::view::View;
use profiler_model::hash::FastMap;
use profiler_model::profile::Weight;
use profiler_model::tensor::{Parameter, Source};

#[derive(Debug, Clone, Copy)]
pub(super) struct Size {
    pub count: u64,
    /// `None` where some tensor's is unknown.
    pub bytes: Option<u64>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Sizes {
    pub own: Option<Size>,
    pub with_children: Option<Size>,
    has_gap: bool,
    pub checkpoint_name: Option<String>,
}

impl Sizes {
    /// `None` where there is nothing to count.
    pub fn is_complete(&self) -> Option<bool> {
        (self.has_gap || self.with_children.is_some()).then_some(!self.has_gap)
    }
}

/// The parameters of all branches together.
pub(super) struct Whole<'a> {
    pub sizes: Sizes,
    pub loaded: Option<u64>,
    /// The rows, or the weights, that may be missing.
    pub gaps: Vec<(&'a str, Gap)>,
    pub fingerprints: Vec<Weight>,
}

/// What a weight adds to a count or to a size, under an identity if it has one.
#[derive(Clone, Copy)]
struct Entry {
    identity: Option<(u64, u64)>,
    size: Size,
}

/// Distinct entries.
struct Set {
    known: FastMap<(u64, u64), Size>,
    /// Of those whose sharing cannot be seen.
    anonymous: Size,
    size: Size,
}

/// The sizes of each branch, and of all together.
pub(super) fn count<'a>(view: &View<'a>, branches: &[Branch<'a>]) -> (Vec<Sizes>, Whole<'a>) {
    let mut listed: Vec<_> = branches.iter().map(Branch::parameters).collect();
    let readers = Readers::new(view, branches);
    readers.add_held(&mut listed);
    let (read, copied_out) = readers.unlisted(&listed);
    let sliced = sliced(&listed);
    let mut prefixes = Prefixes::new(branches, &listed);

    let mut sizes = vec![Sizes::default(); branches.len()];
    let mut sets: Vec<Option<Set>> = branches.iter().map(|_| None).collect();
    let (mut all, mut gaps) = (None, Vec::new());
    for (position, branch) in branches.iter().enumerate().rev() {
        let mut set = sets[position].take();
        let listed = listed[position].as_deref();
        if listed.is_some() || !read[position].is_empty() {
            // What a child row has is not the parent's own, although some frameworks list it there too.
            let (set, mut own) = (set.get_or_insert_with(Set::new), Size::ZERO);
            let of_sources = read[position].iter().map(|source| Entry::of_source(source, source.bytes));
            for entry in listed
                .unwrap_or_default()
                .iter()
                .flat_map(|weight| entries(weight, &sliced))
                .chain(of_sources)
            {
                own = if set.insert(entry) { own.plus(entry.size) } else { own };
            }
            sizes[position].own = Some(own);
        }
        sizes[position].with_children = set.as_ref().map(|set| set.size);
        sizes[position].checkpoint_name =
            prefixes.close(position, branches, listed.unwrap_or_default(), &read[position]);
        sizes[position].has_gap |= branch.gap.is_some();
        gaps.extend(branch.gap.map(|gap| (branch.path, gap)));
        if let Some(parent) = branch.parent {
            sizes[parent].has_gap |= sizes[position].has_gap;
        }
        let outer = branch.parent.map_or(&mut all, |parent| &mut sets[parent]);
        *outer = [outer.take(), set].into_iter().flatten().reduce(Set::union);
    }
    gaps.reverse();
    gaps.extend(copied_out.into_iter().map(|source| (&*source.name, Gap::CopiedOut)));
    let all = Sizes { with_children: all.map(|set| set.size), has_gap: !gaps.is_empty(), ..Sizes::default() };
    let fingerprints = sketches::weights(branches, &listed, &read);
    (sizes, Whole { sizes: all, loaded: loaded(view, &listed), gaps, fingerprints })
}

/// `None` where no checkpoint was seen, and no root lists its fields.
fn loaded(view: &View<'_>, listed: &[Option<Vec<&Parameter>>]) -> Option<u64> {
    let mut held = view.layers().filter_map(|item| item.description?.held.as_ref()).peekable();
    let mut sources = view.loaded().peekable();
    held.peek().map(drop).or(sources.peek().map(drop))?;
    let mut set = Set::new();
    let identified = held.flatten().filter(|weight| weight.id.is_some());
    for weight in listed.iter().flatten().flatten().copied().chain(identified) {
        if weight.sources.is_empty() {
            set.insert(Entry::of_tensor(weight, weight.count));
        }
        weight.loaded_weights().for_each(|source| _ = set.insert(Entry::of_source(source, None)));
    }
    sources.for_each(|source| _ = set.insert(Entry::of_source(source, None)));
    Some(set.size.count)
}

/// For each loaded weight, how many elements the distinct tensors have that were made of it alone.
fn sliced(listed: &[Option<Vec<&Parameter>>]) -> FastMap<u64, u64> {
    let (mut sums, mut seen) = (FastMap::<u64, u64>::default(), Set::new());
    for weight in listed.iter().flatten().flatten() {
        if let [only] = weight.loaded_weights().collect::<Vec<_>>()[..]
            && seen.insert(Entry::of_tensor(weight, weight.count))
        {
            *sums.entry(only.key).or_default() += weight.count;
        }
    }
    sums
}

/// A tensor counts as the loaded weights that it was made of, unless it is one of the disjoint slices of
/// one. Its size is its own.
fn entries(weight: &Parameter, sliced: &FastMap<u64, u64>) -> Vec<Entry> {
    let sources: Vec<_> = weight.loaded_weights().collect();
    let are_disjoint = |source: &Source| sliced.get(&source.key).is_some_and(|&sum| sum <= source.count);
    let is_slice = matches!(sources[..], [only] if only.count > weight.count && are_disjoint(only));
    if sources.is_empty() || is_slice {
        return vec![Entry::of_tensor(weight, weight.count)];
    }
    let counts = sources.into_iter().map(|source| Entry::of_source(source, Some(0)));
    counts.chain([Entry::of_tensor(weight, 0)]).collect()
}

impl Entry {
    fn of_tensor(weight: &Parameter, count: u64) -> Self {
        let identity = weight.original.or(weight.id).map(|id| (id, weight.count));
        Self { identity, size: Size { count, bytes: weight.bytes } }
    }

    fn of_source(source: &Source, bytes: Option<u64>) -> Self {
        Self { identity: Some((source.key, source.count)), size: Size { count: source.count, bytes } }
    }
}

impl Size {
    const ZERO: Self = Self { count: 0, bytes: Some(0) };

    fn plus(self, other: Self) -> Self {
        let bytes = self.bytes.zip(other.bytes).and_then(|(one, other)| one.checked_add(other));
        Self { count: self.count.saturating_add(other.count), bytes }
    }
}

impl Set {
    fn new() -> Self {
        Self { known: FastMap::default(), anonymous: Size::ZERO, size: Size::ZERO }
    }

    /// Says whether the entry is new.
    fn insert(&mut self, Entry { identity, size }: Entry) -> bool {
        match identity {
            Some(identity) if self.known.contains_key(&identity) => return false,
            Some(identity) => _ = self.known.insert(identity, size),
            None => self.anonymous = self.anonymous.plus(size),
        }
        self.size = self.size.plus(size);
        true
    }

    /// The smaller set moves into the larger, which keeps a deep tree from taking quadratic time.
    fn union(self, other: Self) -> Self {
        let (mut large, small) =
            if self.known.len() >= other.known.len() { (self, other) } else { (other, self) };
        large.insert(Entry { identity: None, size: small.anonymous });
        for (identity, size) in small.known {
            large.insert(Entry { identity: Some(identity), size });
        }
        large
    }
}
