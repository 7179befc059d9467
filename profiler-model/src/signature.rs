//! A call's tensors, settings and formula, packed into words.
//!
//! A warm call only writes its words and compares their hash with that of the row's previous call. Each
//! item is a header word, whose low bits are its tag and its length, and then that many more words.

use crate::hash::mix;
use crate::profile::{Setting, Signature, TensorShape};
use crate::tensor::{DType, Device, MAX_TENSORS, TensorInfo};
use crate::work::{Formula, Work};

const TENSOR: usize = 0;
const SETTING: usize = 1;
const WORK: usize = 2;
const OUTPUTS: usize = 3;
const FAILED: usize = 4;
const TRUNCATED: usize = 5;

const LENGTH_SHIFT: u32 = 3;
const MAX_LENGTH: usize = 31;
const PAYLOAD_SHIFT: u32 = 8;

const fn header(tag: usize, length: usize, payload: usize) -> usize {
    tag | length << LENGTH_SHIFT | payload << PAYLOAD_SHIFT
}

/// A stack of signatures in the making: those of all open calls, the innermost last.
#[derive(Debug, Default)]
pub struct Words {
    /// The words, and after them room for more.
    room: Vec<usize>,
    /// So narrow that no sum with it needs a check for overflow.
    end: u32,
    /// Tensors pushed since the side that is being written began.
    tensors: usize,
}

impl Words {
    /// Makes room ahead, so that a call with more tensors than usual does not allocate.
    pub fn reserve(&mut self, words: usize) {
        if self.end() + words > self.room.len() {
            self.room.resize((self.end() + words).next_power_of_two(), 0);
        }
    }

    /// The position of the next word.
    #[inline]
    pub fn end(&self) -> usize {
        self.end as usize
    }

    /// The words from `start` on.
    #[inline]
    pub fn since(&self, start: usize) -> Packed<'_> {
        Packed(&self.room[start.min(self.end())..self.end()])
    }

    /// Drops the words from `end` on, and starts counting tensors anew.
    #[inline]
    pub fn truncate(&mut self, end: usize) {
        self.end = self.end().min(end) as u32;
        self.tensors = 0;
    }

    /// Starts counting tensors anew, and gives the position of the next word.
    #[inline]
    pub fn begin(&mut self) -> usize {
        self.tensors = 0;
        self.end()
    }

    /// Moves the last `count` words down to `position`.
    pub fn move_down(&mut self, count: usize, position: usize) {
        if let Some(words) =
            self.room.get_mut(position..self.end as usize).filter(|words| count <= words.len())
        {
            words.rotate_right(count);
        }
    }

    /// Appends any words.
    pub fn extend(&mut self, words: &[usize]) {
        self.reserve(words.len());
        self.room[self.end as usize..][..words.len()].copy_from_slice(words);
        self.end += words.len() as u32;
    }

    /// Appends an item. With a known length that takes no call, which would cost more than these few words.
    #[inline(always)]
    fn push(&mut self, header: usize, words: &[usize]) {
        let end = self.end() + 1 + words.len();
        let Some([first, rest @ ..]) = self.room.get_mut(self.end as usize..end) else {
            return self.push_slowly(header, words);
        };
        *first = header;
        rest.copy_from_slice(words);
        self.end = end as u32;
    }

    #[cold]
    fn push_slowly(&mut self, header: usize, words: &[usize]) {
        self.extend(&[header]);
        self.extend(words);
    }

    /// Records a tensor.
    // Always, since the caller often knows the rank and the type.
    #[inline(always)]
    pub fn push_tensor(&mut self, tensor: TensorInfo<'_>) {
        let tristate = |flag: Option<bool>| flag.map_or(0, |set| 1 + usize::from(set));
        let payload = usize::from(tensor.dtype.code())
            | usize::from(tensor.device.code()) << 8
            | tristate(tensor.requires_grad) << 17
            | tristate(tensor.contiguous) << 19
            // A 32-bit word keeps the first three axes, which are those that a weight is broadcast along.
            | usize::from(tensor.broadcast) << 21;
        let header = header(TENSOR, tensor.shape.len(), payload);
        self.tensors += 1;
        let shape = tensor.shape;
        // An arm for each usual rank, in which the length is known.
        match shape.len() {
            _ if self.tensors > MAX_TENSORS => self.push_unusual(header, shape),
            1 => self.push(header, &shape[..1]),
            2 => self.push(header, &shape[..2]),
            3 => self.push(header, &shape[..3]),
            4 => self.push(header, &shape[..4]),
            _ => self.push_unusual(header, shape),
        }
    }

    #[cold]
    fn push_unusual(&mut self, header: usize, shape: &[usize]) {
        if self.tensors <= MAX_TENSORS && shape.len() <= MAX_LENGTH {
            self.push(header, shape);
        } else if self.tensors <= MAX_TENSORS + 1 {
            self.push(TRUNCATED, &[]);
        }
    }

    /// Records the numeric argument at `position`.
    #[inline]
    pub fn push_setting(&mut self, position: u8, values: &[usize]) {
        if values.len() <= MAX_LENGTH {
            self.push(header(SETTING, values.len(), position.into()), values);
        }
    }

    /// Records the formula that counts this call.
    #[inline(always)]
    pub fn push_work(&mut self, work: Work) {
        let [first, second] = work.sizes;
        self.push(header(WORK, 3, work.formula as usize), &[first, second, work.weight_bytes]);
    }

    /// Ends the arguments; what follows describes the result.
    #[inline(always)]
    pub fn push_outputs(&mut self) {
        self.tensors = 0;
        self.push(OUTPUTS, &[]);
    }

    /// Records an `Err` or a panic, after which no formula applies.
    #[cold]
    pub fn push_failure(&mut self) {
        self.push(FAILED, &[]);
    }
}

/// One call's words, for reading.
#[derive(Debug, Clone, Copy)]
pub struct Packed<'a>(pub &'a [usize]);

#[derive(Clone, Copy)]
struct Item<'a> {
    tag: usize,
    payload: usize,
    words: &'a [usize],
}

impl<'a> Item<'a> {
    fn tensor(self) -> Option<TensorInfo<'a>> {
        let tristate = |shift: u32| (self.payload >> shift & 3).checked_sub(1).map(|set| set == 1);
        (self.tag == TENSOR).then(|| TensorInfo {
            shape: self.words,
            dtype: DType::from_code(self.payload as u8),
            device: Device::from_code((self.payload >> 8) as u16 & 511),
            requires_grad: tristate(17),
            contiguous: tristate(19),
            broadcast: (self.payload >> 21) as u8,
            id: None,
        })
    }
}

impl<'a> Packed<'a> {
    fn items(self) -> impl Iterator<Item = Item<'a>> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let (&header, after) = rest.split_first()?;
            let (words, after) = after.split_at_checked(header >> LENGTH_SHIFT & MAX_LENGTH)?;
            rest = after;
            Some(Item { tag: header & 7, payload: header >> PAYLOAD_SHIFT, words })
        })
    }

    /// A hash of the words and of `seed`.
    #[inline(always)]
    pub fn hash(self, seed: u64) -> u64 {
        let (pairs, rest) = self.0.as_chunks();
        let last = rest.first().map_or(0, |&word| word as u64);
        let mut hash = seed;
        for &[one, next] in pairs {
            hash = mix(hash ^ one as u64, next as u64);
        }
        mix(hash ^ last, self.0.len() as u64)
    }

    pub(crate) fn inputs(self) -> impl Iterator<Item = TensorInfo<'a>> {
        self.items().take_while(|item| item.tag != OUTPUTS).filter_map(Item::tensor)
    }

    pub(crate) fn outputs(self) -> impl Iterator<Item = TensorInfo<'a>> {
        self.items().skip_while(|item| item.tag != OUTPUTS).filter_map(Item::tensor)
    }

    /// The numbers that were given as the argument at `position`.
    pub(crate) fn setting(self, position: usize) -> impl Iterator<Item = usize> {
        let items = self.items().filter(move |item| item.tag == SETTING && item.payload == position);
        items.flat_map(|item| item.words).copied()
    }

    /// Where each of its tensors lives.
    pub fn devices(self) -> impl Iterator<Item = Device> {
        self.items().filter_map(Item::tensor).map(|tensor| tensor.device)
    }

    /// Whether a tensor is among its arguments.
    pub fn has_inputs(self) -> bool {
        self.inputs().next().is_some()
    }

    /// Whether it has a tensor of a framework with autograd, whose elements no plain loop reaches.
    pub fn has_opaque_tensor(self) -> bool {
        self.items().filter_map(Item::tensor).any(|tensor| tensor.requires_grad.is_some())
    }

    /// The size of all its tensors, a broadcast one at that of its original. `None` if some were left out.
    pub fn tensor_bytes(self) -> Option<u128> {
        let bytes = self.items().filter_map(Item::tensor).map(|tensor| tensor.stored_bytes().map(u128::from));
        bytes.sum::<Option<u128>>().filter(|_| !self.truncated())
    }

    /// Whether the call gave an `Err`, or panicked.
    pub fn failed(self) -> bool {
        self.items().skip_while(|item| item.tag != OUTPUTS).any(|item| item.tag == FAILED)
    }

    pub(crate) fn truncated(self) -> bool {
        self.items().any(|item| item.tag == TRUNCATED)
    }

    pub(crate) fn work(self) -> Option<Work> {
        let item = self.items().find(|item| item.tag == WORK)?;
        let &[first, second, weight_bytes] = item.words else { return None };
        Some(Work {
            formula: *Formula::ALL.get(item.payload)?,
            sizes: [first, second],
            weight_bytes,
            weight_id: 0,
        })
    }

    /// The signature as a profile shows it, with no calls yet. `setting_names` go by position.
    pub fn unpack(self, setting_names: &[&str]) -> Signature {
        let setting = |item: Item<'_>| {
            let name = setting_names.get(item.payload).filter(|name| !name.is_empty())?;
            let values = item.words.iter().map(|&value| value as isize as i64).collect();
            Some(Setting { name: name.to_string(), values })
        };
        let mut settings: Vec<Setting> = Vec::new();
        for next in self.items().filter(|item| item.tag == SETTING).filter_map(setting) {
            // A tuple's items come one by one.
            match settings.last_mut().filter(|last| last.name == next.name) {
                Some(last) => last.values.extend(next.values),
                None => settings.push(next),
            }
        }
        if let Some(Work {
            formula: Formula::PerOutput | Formula::PerInput,
            sizes: [_, groups @ (2..)],
            ..
        }) = self.work()
        {
            settings.push(Setting { name: "groups".into(), values: vec![groups as i64] });
        }
        Signature {
            inputs: self.inputs().map(unpack_tensor).collect(),
            outputs: self.outputs().map(unpack_tensor).collect(),
            settings,
            truncated: self.truncated(),
            ..Signature::default()
        }
    }
}

fn unpack_tensor(tensor: TensorInfo<'_>) -> TensorShape {
    TensorShape {
        shape: tensor.shape.iter().map(|&length| length as u64).collect(),
        dtype: tensor.dtype.to_string(),
        device: tensor.device.to_string(),
        bytes: tensor.bytes().unwrap_or(u64::MAX),
        requires_grad: tensor.requires_grad,
        contiguous: tensor.contiguous,
    }
}
