//! Tensor operations, and everything else that has their names.

use super::annotate;

mod scalars_and_iterators {
    use super::annotate;
    use std::num::Wrapping;
    use std::time::Duration;

    #[annotate]
    fn run<T: std::ops::Mul<Output = T> + Copy>(x: f32, values: &[f32], generic: T) -> (Vec<f64>, T) {
        let (open, mut late) = (2.0, Default::default());
        let settled = open * x;
        late += &settled;
        let late: f32 = late;
        let (count, one) = (3, 1);
        let index = count - one - one;
        let mut items = values.iter().copied();
        let first = items.by_ref().take(1).sum::<f32>();
        let rest: f32 = items.product();
        let time = Duration::from_secs(1) * count as u32 / 2 + Duration::ZERO;
        let text = String::from("a") + &"b".repeat(count) + "c";
        let scalars = [
            (x * x).sqrt().max(late) - -x.abs(),
            values[index] * values.iter().fold(0.0, |sum, value| sum + value * value).min(first + rest),
            (Wrapping(250u8) + Wrapping(count as u8 * 2)).0 as f32,
            time.as_secs_f32() / text.len() as f32,
            f32::from(u8::from(x.eq(&x) && !(x + x).lt(&x) && Some(Some(x)).flatten().ge(&None))),
        ];
        (scalars.map(f64::from).into(), generic * generic)
    }

    #[test]
    fn check() {
        assert_eq!(run(2.0, &[1.0, 2.0], 3u8), (vec![6.0, 6.0, 0.0, f64::from(0.3f32), 1.0], 9));
    }
}

mod types_that_only_a_literals_default_settles {
    use super::annotate;
    use std::num::Wrapping;

    struct Either<T>(T);

    impl profiler::TensorLike for Either<f32> {
        fn describe(&self, _: &mut profiler::Tensors) {}
    }

    impl<T: Copy> Either<T> {
        fn abs(&self) -> T {
            self.0
        }
    }

    #[annotate]
    fn run() -> String {
        let sum = Wrapping(1) + Wrapping(2);
        format!("{} {}", sum + sum, Either(0.5).abs()) + &size_of_val(&Either(0.5).abs()).to_string()
    }

    #[test]
    fn check() {
        assert_eq!(run(), "6 0.58");
    }
}

mod compound_assignment {
    use super::annotate;
    use crate::support::*;
    use std::sync::Mutex;

    struct Sums {
        total: f32,
        each: Vec<f32>,
    }

    impl Sums {
        fn bump(&mut self) -> f32 {
            self.total += 1.0;
            self.total
        }

        #[annotate]
        fn run(&mut self, shared: &Mutex<f32>, out: &mut f32) {
            // For numbers the right side comes first.
            self.total += self.bump();
            self.each[{
                note("left");
                0
            }] += {
                note("right");
                self.total
            };
            *shared.lock().unwrap() -= self.total;
            *out *= *out + *shared.lock().unwrap();
            self.each.iter_mut().for_each(|each| *each /= self.total * self.total);
        }
    }

    #[test]
    fn check() {
        let (mut sums, mut out) = (Sums { total: 0.0, each: vec![0.0] }, 3.0);
        sums.run(&Mutex::new(0.0), &mut out);
        assert_eq!((sums.total, sums.each[0], out, events()), (2.0, 0.5, 3.0, "right left".into()));
    }
}

mod candle_tensors {
    use super::annotate;
    use candle_core::{D, DType, Device, Result, Tensor, Var};
    use std::sync::Arc;

    macro_rules! both {
        ($($rest:tt)*) => {
            #[annotate]
            fn marked $($rest)*
            fn bare $($rest)*
        };
    }

    both! {
        (x: &Tensor, weight: &Var, shared: Arc<Tensor>, mask: Option<&Tensor>) -> Result<Vec<Vec<f32>>> {
            let y = (x.matmul(weight)? * 0.5 + shared.matmul(&shared)?)?;
            let y = mask.map_or(Ok(y.clone()), |mask| y.broadcast_add(mask))?;
            let parts = [&y, x].into_iter().map(Tensor::exp).collect::<Result<Vec<_>>>()?;
            let joined = Tensor::cat(&[&parts[0], &(1.0 - &parts[1])?], D::Minus1)?;
            let stacked = Tensor::stack(&parts, 0)?.sum((0, 1))?.to_dtype(DType::F64)?.to_dtype(x.dtype())?;
            let total = parts.iter().try_fold(y, |sum, part| sum + part)?;
            if x.matmul(&joined.t()?).is_ok() || total.sum_all()?.to_scalar::<f32>()? < 0.0 {
                return Tensor::neg(x)?.to_vec2();
            }
            Tensor::cat(&[joined, (&total / &total)?, stacked.repeat((2, 1))?], 1)?.to_vec2()
        }
    }

    #[test]
    fn check() -> Result<()> {
        let x = Tensor::new(&[[0.1f32, 0.2], [0.3, 0.4]], &Device::Cpu)?;
        let (weight, shared) = (Var::from_tensor(&x)?, Arc::new(x.clone()));
        let want = bare(&x, &weight, shared.clone(), Some(&x))?;
        assert_eq!((marked(&x, &weight, shared, Some(&x))?, want[0].len()), (want, 8));
        Ok(())
    }
}

mod ndarray_arrays {
    use super::annotate;
    use ndarray::{Array2, ArrayRef2, Axis, array, concatenate, s};

    #[annotate]
    fn run(x: Array2<f32>, weight: &ArrayRef2<f32>, out: &mut Array2<f32>) -> Array2<f32> {
        // An owned operand is reused in place.
        let mut y = (x + weight) * 2.0;
        y -= &weight.t().dot(weight);
        y.slice_mut(s![..1, ..]).mapv_inplace(|value| value.max(0.0));
        out.assign(&concatenate(Axis(0), &[y.view(), weight.view()]).unwrap());
        *out += &y.sum_axis(Axis(0));
        -y / weight.sum()
    }

    #[test]
    fn check() {
        let (x, mut out) = (array![[0.0, -1.0], [1.0, 0.5]], Array2::zeros((4, 2)));
        let buffer = x.as_ptr();
        let y = run(x, &Array2::eye(2), &mut out);
        assert_eq!((y.as_ptr(), &y), (buffer, &array![[-0.5, 0.0], [-1.0, -1.0]]));
        assert_eq!(out.column(0), array![4.0, 5.0, 4.0, 3.0]);
    }
}
