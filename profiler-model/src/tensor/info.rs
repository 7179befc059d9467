//! The facts about one tensor.

use std::fmt;

/// What the profiler records of one tensor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TensorInfo<'a> {
    pub(crate) shape: &'a [usize],
    pub(crate) dtype: DType,
    pub(crate) device: Device,
    pub(crate) requires_grad: Option<bool>,
    pub(crate) contiguous: Option<bool>,
    /// A bit for each of the first axes, set where the tensor repeats along it.
    pub(crate) broadcast: u8,
    pub(crate) id: Option<u64>,
}

impl<'a> TensorInfo<'a> {
    /// A tensor on the CPU.
    #[inline]
    pub fn new(shape: &'a [usize], dtype: DType) -> Self {
        Self {
            shape,
            dtype,
            device: Device::Cpu,
            requires_grad: None,
            contiguous: None,
            broadcast: 0,
            id: None,
        }
    }

    /// Says where the tensor lives.
    #[inline]
    #[must_use]
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// Says whether autograd tracks the tensor.
    #[inline]
    #[must_use]
    pub fn requires_grad(self, requires_grad: bool) -> Self {
        Self { requires_grad: Some(requires_grad), ..self }
    }

    /// Says whether the elements lie in row-major order, which decides if `contiguous` copies.
    #[inline]
    #[must_use]
    pub fn contiguous(self, contiguous: bool) -> Self {
        Self { contiguous: Some(contiguous), ..self }
    }

    /// Gives the step along each axis. A step of 0 is a broadcast, whose elements are read once.
    #[inline]
    #[must_use]
    pub fn strides<S: Default + PartialEq>(self, strides: &[S]) -> Self {
        let mut broadcast = 0;
        for ((stride, &length), axis) in strides.iter().zip(self.shape).zip(0..u8::BITS) {
            broadcast |= u8::from(*stride == S::default() && length > 1) << axis;
        }
        Self { broadcast, ..self }
    }

    /// Gives the tensor an identity, such as the address of its data. Parameters of equal identity
    /// and size count once.
    #[inline]
    #[must_use]
    pub fn id(self, id: u64) -> Self {
        Self { id: Some(id), ..self }
    }

    /// `None` if the count does not fit.
    #[doc(hidden)]
    #[inline]
    pub fn elements(&self) -> Option<usize> {
        self.shape.iter().try_fold(1usize, |product, &length| product.checked_mul(length))
    }

    /// `None` if the size does not fit.
    #[doc(hidden)]
    #[inline]
    pub fn bytes(&self) -> Option<u64> {
        self.size_of(self.elements()?)
    }

    /// The size of its distinct elements, which for a broadcast is that of the original.
    pub(crate) fn stored_bytes(&self) -> Option<u64> {
        let repeats = |axis: u32| self.broadcast.checked_shr(axis).is_some_and(|bits| bits & 1 == 1);
        let mut lengths = self.shape.iter().zip(0..).filter(|&(_, axis)| !repeats(axis));
        self.size_of(lengths.try_fold(1usize, |product, (&length, _)| product.checked_mul(length))?)
    }

    #[inline]
    fn size_of(&self, elements: usize) -> Option<u64> {
        let elements = elements as u64;
        let bits = u64::from(self.dtype.bits());
        // Eight elements fill whole bytes, so only the last few are rounded.
        (elements / 8).checked_mul(bits)?.checked_add((elements % 8 * bits).div_ceil(8))
    }
}

macro_rules! dtypes {
    ($($variant:ident $name:literal $bits:literal,)*) => {
        /// The type of a tensor's elements.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`", $name, "`, of ", $bits, " bits.")] $variant,)*
            /// Any other type, by its size in bytes, up to 127.
            Other(u8),
        }

        enum DTypeCode { $($variant,)* }

        impl DType {
            const OTHER_CODES: u8 = 128;

            #[inline]
            pub(crate) fn bits(self) -> u32 {
                match self {
                    $(Self::$variant => $bits,)*
                    Self::Other(bytes) => 8 * u32::from(bytes),
                }
            }

            #[inline]
            pub(crate) fn code(self) -> u8 {
                match self {
                    $(Self::$variant => DTypeCode::$variant as u8,)*
                    Self::Other(bytes) => Self::OTHER_CODES.saturating_add(bytes),
                }
            }

            pub(crate) fn from_code(code: u8) -> Self {
                let named = [$(Self::$variant,)*].get(usize::from(code)).copied();
                named.unwrap_or(Self::Other(code.saturating_sub(Self::OTHER_CODES)))
            }
        }

        impl fmt::Display for DType {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$variant => f.write_str($name),)*
                    Self::Other(bytes) => write!(f, "{bytes}-byte"),
                }
            }
        }
    };
}

dtypes! {
    F64 "f64" 64,
    F32 "f32" 32,
    F16 "f16" 16,
    BF16 "bf16" 16,
    F8 "f8" 8,
    F6 "f6" 6,
    F4 "f4" 4,
    I64 "i64" 64,
    I32 "i32" 32,
    I16 "i16" 16,
    I8 "i8" 8,
    I4 "i4" 4,
    I2 "i2" 2,
    U64 "u64" 64,
    U32 "u32" 32,
    U16 "u16" 16,
    U8 "u8" 8,
    Bool "bool" 8,
}

impl DType {
    /// The type that stands for `T`. It goes by name, so that `T` needs no bound and the `half`
    /// crate is no dependency; an optimised build folds it to a constant.
    #[inline]
    pub fn of<T>() -> Self {
        match (std::any::type_name::<T>(), size_of::<T>()) {
            ("f32", _) => Self::F32,
            ("f64", _) => Self::F64,
            ("f16", _) => Self::F16,
            (name, 2) if name.starts_with("half::") && name.ends_with("::f16") => Self::F16,
            (name, 2) if name.starts_with("half::") && name.ends_with("::bf16") => Self::BF16,
            ("i64" | "isize", 8) => Self::I64,
            ("i32" | "isize", 4) => Self::I32,
            ("i16", _) => Self::I16,
            ("i8", _) => Self::I8,
            ("u64" | "usize", 8) => Self::U64,
            ("u32" | "usize", 4) => Self::U32,
            ("u16", _) => Self::U16,
            ("u8", _) => Self::U8,
            ("bool", _) => Self::Bool,
            (_, bytes) => Self::Other(u8::try_from(bytes).unwrap_or(u8::MAX)),
        }
    }
}

/// Where a tensor lives. An accelerator has its index, up to 127.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// Main memory.
    Cpu,
    /// An NVIDIA GPU.
    Cuda(u8),
    /// An Apple GPU.
    Metal(u8),
    /// Any other device with a queue of its own.
    Accelerator(u8),
}

impl Device {
    /// Nine bits: the kind, then the index.
    #[inline]
    pub(crate) fn code(self) -> u16 {
        let (kind, index) = match self {
            Self::Cpu => (0, 0),
            Self::Cuda(index) => (1, index),
            Self::Metal(index) => (2, index),
            Self::Accelerator(index) => (3, index),
        };
        kind << 7 | u16::from(index.min(127))
    }

    pub(crate) fn from_code(code: u16) -> Self {
        let index = (code & 127) as u8;
        match code >> 7 & 3 {
            0 => Self::Cpu,
            1 => Self::Cuda(index),
            2 => Self::Metal(index),
            _ => Self::Accelerator(index),
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(index) => write!(f, "cuda:{index}"),
            Self::Metal(index) => write!(f, "metal:{index}"),
            Self::Accelerator(index) => write!(f, "accelerator:{index}"),
        }
    }
}
