//! A call's tensors, settings and formula, packed into words.
//!
//! A warm call only writes its words and compares them with those of the row's previous call. Each
//! item is a header word, whose low bits are its tag and its length, and then that many more words.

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

/// A hash of some words, by which a call is matched with the previous one without writing them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Fingerprint(u64);

impl Fingerprint {
    /// Of no words. The constants here are the fractional bits of pi and of the golden ratio.
    pub const EMPTY: Self = Self(0x243f_6a88_85a3_08d3);
    /// Of the words that begin a result.
    pub const OUTPUTS: Self = Self::EMPTY.with(OUTPUTS);

    /// With one more word.
    #[inline(always)]
    #[must_use]
    pub const fn with(self, word: usize) -> Self {
        Self((self.0 ^ word as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26))
    }

    /// With more words.
    #[inline(always)]
    #[must_use]
    pub fn with_all(self, words: &[usize]) -> Self {
        words.iter().fold(self, |so_far, &word| so_far.with(word))
    }

    /// As a number.
    #[inline(always)]
    pub const fn bits(self) -> u64 {
        self.0
    }
}

/// A stack of signatures in the making: those of all open calls, the innermost last.
#[derive(Debug, Default)]
pub struct Words {
    words: Vec<usize>,
    /// Tensors pushed since the side that is being written began.
    tensors: usize,
    /// While there is one, tensors go into it and no word is written.
    pub fingerprint: Option<Fingerprint>,
}

impl Words {
    /// Makes room ahead, so that a call with more tensors than usual does not allocate.
    pub fn reserve(&mut self, words: usize) {
        self.words.reserve(words);
    }

    /// The position of the next word.
    #[inline]
    pub fn end(&self) -> usize {
        self.words.len()
    }

    /// The words from `start` on.
    #[inline]
    pub fn since(&self, start: usize) -> &[usize] {
        self.words.get(start..).unwrap_or_default()
    }

    /// Drops the words from `end` on, and starts counting tensors anew.
    #[inline]
    pub fn truncate(&mut self, end: usize) {
        self.words.truncate(end);
        self.tensors = 0;
    }

    /// Starts counting tensors anew, and gives the position of the next word.
    #[inline]
    pub fn begin(&mut self) -> usize {
        self.tensors = 0;
        self.words.len()
    }

    /// Drops some words from the middle.
    pub fn remove(&mut self, range: std::ops::Range<usize>) {
        if self.words.get(range.clone()).is_some() {
            self.words.drain(range);
        }
    }

    /// Appends words that were taken off earlier.
    pub fn extend(&mut self, words: &[usize]) {
        self.words.extend_from_slice(words);
    }

    #[inline(always)]
    pub(crate) fn push_tensor(&mut self, tensor: TensorInfo<'_>) {
        let tristate = |flag: Option<bool>| flag.map_or(0, |set| 1 + usize::from(set));
        let payload = usize::from(tensor.dtype.code())
            | usize::from(tensor.device.code()) << 8
            | tristate(tensor.requires_grad) << 17
            | tristate(tensor.contiguous) << 19;
        let header = header(TENSOR, tensor.shape.len(), payload);
        match &mut self.fingerprint {
            Some(fingerprint) => *fingerprint = fingerprint.with(header).with_all(tensor.shape),
            None => self.write_tensor(header, tensor.shape),
        }
    }

    #[inline(never)]
    fn write_tensor(&mut self, header: usize, shape: &[usize]) {
        self.tensors += 1;
        if self.tensors > MAX_TENSORS || shape.len() > MAX_LENGTH {
            return self.push_truncated();
        }
        self.words.push(header);
        // Not `extend_from_slice`: for three words, a call to `memcpy` costs more than the loop.
        for &length in shape {
            self.words.push(length);
        }
    }

    #[cold]
    fn push_truncated(&mut self) {
        if self.tensors <= MAX_TENSORS + 1 {
            self.words.push(TRUNCATED);
        }
    }

    /// Records the numeric argument at `position`.
    pub fn push_setting(&mut self, position: u8, values: &[usize]) {
        if values.len() <= MAX_LENGTH {
            self.words.push(header(SETTING, values.len(), position.into()));
            self.words.extend_from_slice(values);
        }
    }

    /// Records the formula that counts this call.
    #[inline]
    pub fn push_work(&mut self, work: Work) {
        let [first, second] = work.sizes;
        self.words.extend([header(WORK, 3, work.formula as usize), first, second, work.weight_bytes]);
    }

    /// Ends the arguments; what follows describes the result.
    #[inline]
    pub fn push_outputs(&mut self) {
        self.words.push(OUTPUTS);
    }

    /// Records an `Err` or a panic, after which no formula applies.
    #[cold]
    pub fn push_failure(&mut self) {
        match &mut self.fingerprint {
            Some(fingerprint) => *fingerprint = fingerprint.with(FAILED),
            None => self.words.push(FAILED),
        }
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

    /// The words of the arguments, and those of the result.
    pub fn split(self) -> (&'a [usize], &'a [usize]) {
        let inputs = self.items().take_while(|item| item.tag != OUTPUTS).map(|item| 1 + item.words.len());
        self.0.split_at(inputs.sum())
    }

    pub(crate) fn inputs(self) -> impl Iterator<Item = TensorInfo<'a>> {
        self.items().take_while(|item| item.tag != OUTPUTS).filter_map(Item::tensor)
    }

    pub(crate) fn outputs(self) -> impl Iterator<Item = TensorInfo<'a>> {
        self.items().skip_while(|item| item.tag != OUTPUTS).filter_map(Item::tensor)
    }

    /// Where each of its tensors lives.
    pub fn devices(self) -> impl Iterator<Item = Device> {
        self.items().filter_map(Item::tensor).map(|tensor| tensor.device)
    }

    /// The size of all its tensors. `None` if some were left out.
    pub fn tensor_bytes(self) -> Option<u128> {
        let bytes = self.items().filter_map(Item::tensor).map(|tensor| tensor.bytes().map(u128::from));
        bytes.sum::<Option<u128>>().filter(|_| !self.truncated())
    }

    pub(crate) fn failed(self) -> bool {
        self.items().skip_while(|item| item.tag != OUTPUTS).any(|item| item.tag == FAILED)
    }

    pub(crate) fn truncated(self) -> bool {
        self.items().any(|item| item.tag == TRUNCATED)
    }

    pub(crate) fn work(self) -> Option<Work> {
        let item = self.items().find(|item| item.tag == WORK)?;
        let &[first, second, weight_bytes] = item.words else { return None };
        Some(Work { formula: *Formula::ALL.get(item.payload)?, sizes: [first, second], weight_bytes })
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
