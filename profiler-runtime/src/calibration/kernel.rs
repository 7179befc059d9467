//! Loops of independent multiply-adds on registers. They are assembly, so that a debug build reaches
//! the same peak as a release build.

use std::hint::black_box;

/// The multiply-adds on each lane in one batch: tens of microseconds, far more than the call costs.
const STEPS: usize = 1 << 14;

/// Room for every lane of a kernel's accumulators. A batch leaves its count of multiply-adds in each.
pub type Lanes = [f32; 192];

/// A loop that this CPU can run.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub name: &'static str,
    pub is_assembly: bool,
    lanes: usize,
    batch: unsafe fn(&mut Lanes),
}

/// A kernel that adds 1 × 1 to each of `$sums`, `STEPS` times. There must be enough of them to fill
/// every multiply-add unit for the whole latency of the instruction.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! assembly_kernel {
    (
        feature: $feature:literal,
        vector: $vector:ty as $class:ident,
        multiply_add: [$before:literal, $after:literal],
        repeat: $repeat:literal,
        sums: $($sums:ident)+
    ) => {{
        const WIDTH: usize = size_of::<$vector>() / size_of::<f32>();
        const SUMS: usize = [$(stringify!($sums)),+].len();

        #[target_feature(enable = $feature)]
        fn batch(lanes: &mut Lanes) {
            use std::mem::transmute;
            // SAFETY: a vector is `WIDTH` floats, and both types take any bits.
            let [zero, one] = unsafe { transmute::<[[f32; WIDTH]; 2], [$vector; 2]>([[0.0; WIDTH], [1.0; WIDTH]]) };
            $(let mut $sums = zero;)+
            // SAFETY: the instructions belong to this function's target feature, and change only the
            // flags and the registers that are declared here.
            unsafe {
                std::arch::asm!(
                    "2:",
                    $(concat!($before, stringify!($sums), $after),)+
                    $repeat,
                    $($sums = inout($class) $sums,)+
                    one = in($class) one,
                    left = inout(reg) STEPS => _,
                    options(nomem, nostack),
                );
            }
            // SAFETY: as for the first transmute.
            let sums = unsafe { transmute::<[$vector; SUMS], [f32; SUMS * WIDTH]>([$($sums),+]) };
            lanes[..sums.len()].copy_from_slice(&sums);
        }

        Kernel { name: $feature, is_assembly: true, lanes: SUMS * WIDTH, batch }
    }};
}

/// As many lanes as 12 vectors of 128 bits have, which most CPUs keep in registers.
const PORTABLE_LANES: usize = 48;

const PORTABLE: Kernel =
    Kernel { name: "portable", is_assembly: false, lanes: PORTABLE_LANES, batch: portable_batch };

fn portable_batch(lanes: &mut Lanes) {
    let (factor, term) = black_box((1.0, 1.0));
    let mut sums = black_box([0.0_f32; PORTABLE_LANES]);
    for _ in 0..STEPS {
        for sum in &mut sums {
            // `mul_add` would be a library call on a CPU that has no such instruction.
            *sum = *sum * factor + term;
        }
    }
    lanes[..PORTABLE_LANES].copy_from_slice(&black_box(sums));
}

impl Kernel {
    /// The kernel with the widest vectors that this CPU has.
    pub fn widest() -> Self {
        Self::in_assembly().next().unwrap_or(PORTABLE)
    }

    /// The assembly kernels that this CPU can run, the widest first.
    fn in_assembly() -> impl Iterator<Item = Self> {
        let kernels: [Option<Self>; _] = [
            #[cfg(target_arch = "x86_64")]
            is_x86_feature_detected!("avx512f").then_some(assembly_kernel! {
                feature: "avx512f",
                vector: std::arch::x86_64::__m512 as zmm_reg,
                multiply_add: ["vfmadd231ps {", "}, {one}, {one}"],
                repeat: "dec {left}\njnz 2b",
                sums: a b c d e f g h i j k l
            }),
            #[cfg(target_arch = "x86_64")]
            is_x86_feature_detected!("fma").then_some(assembly_kernel! {
                feature: "fma",
                vector: std::arch::x86_64::__m256 as ymm_reg,
                multiply_add: ["vfmadd231ps {", "}, {one}, {one}"],
                repeat: "dec {left}\njnz 2b",
                sums: a b c d e f g h i j k l
            }),
            #[cfg(target_arch = "aarch64")]
            std::arch::is_aarch64_feature_detected!("neon").then_some(assembly_kernel! {
                feature: "neon",
                vector: std::arch::aarch64::float32x4_t as vreg,
                multiply_add: ["fmla {", ":v}.4s, {one:v}.4s, {one:v}.4s"],
                repeat: "subs {left}, {left}, #1\nb.ne 2b",
                sums: a b c d e f g h i j k l m n o p q r s t u v w x
            }),
        ];
        kernels.into_iter().flatten()
    }

    /// Runs one batch, and returns its FLOPs.
    pub fn run(self, lanes: &mut Lanes) -> usize {
        // SAFETY: a kernel exists only where its target feature was detected.
        unsafe { (self.batch)(lanes) };
        2 * self.lanes * STEPS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_does_the_work_that_it_claims() {
        for kernel in Kernel::in_assembly().chain([PORTABLE]) {
            let mut lanes: Lanes = [0.0; _];
            let flops = kernel.run(&mut lanes);
            let multiply_adds: usize = lanes.iter().map(|&count| count as usize).sum();
            assert!(multiply_adds > 0, "{}", kernel.name);
            assert_eq!(flops, 2 * multiply_adds, "{}", kernel.name);
        }
    }
}
