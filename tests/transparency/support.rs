//! What the cases share.

use std::cell::RefCell;
use std::future::Future;
use std::task::{Context, Poll, Waker};

thread_local!(static LOG: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) });

pub fn note(what: &str) {
    LOG.with(|log| log.borrow_mut().push(what.to_string()));
}

/// Empties this thread's log and returns it, space separated.
pub fn events() -> String {
    LOG.with(|log| log.take().join(" "))
}

/// Logs its name when dropped.
pub struct D(pub &'static str);

impl D {
    pub fn size(&self) -> usize {
        self.0.len()
    }
}

impl Drop for D {
    fn drop(&mut self) {
        note(self.0);
    }
}

pub fn poll_once<F: Future + ?Sized>(f: std::pin::Pin<&mut F>) -> Poll<F::Output> {
    f.poll(&mut Context::from_waker(Waker::noop()))
}

pub fn block_on<F: Future>(f: F) -> F::Output {
    let mut f = std::pin::pin!(f);
    loop {
        if let Poll::Ready(value) = poll_once(f.as_mut()) {
            return value;
        }
    }
}

/// Is pending exactly once.
pub async fn pause() {
    let mut done = false;
    std::future::poll_fn(move |cx| {
        if std::mem::replace(&mut done, true) {
            Poll::Ready(())
        } else {
            cx.waker().wake_by_ref();
            Poll::Pending
        }
    })
    .await
}

pub fn send<T: Send>(value: T) -> T {
    value
}

#[derive(Debug, Clone, PartialEq)]
pub struct Tensor(pub Vec<i32>);

#[derive(Debug, PartialEq)]
pub struct Empty;

pub type Res<T> = Result<T, Empty>;

pub fn t(values: &[i32]) -> Tensor {
    Tensor(values.to_vec())
}

impl Tensor {
    pub fn apply<L: Layer + ?Sized>(&self, layer: &L) -> Res<Tensor> {
        layer.forward(self)
    }

    pub fn sum(&self) -> i32 {
        self.0.iter().sum()
    }
}

pub trait Layer {
    fn forward(&self, x: &Tensor) -> Res<Tensor>;
}

/// Multiplies; fails on an empty tensor.
pub struct Scale(pub i32);

impl Layer for Scale {
    fn forward(&self, x: &Tensor) -> Res<Tensor> {
        if x.0.is_empty() {
            return Err(Empty);
        }
        Ok(Tensor(x.0.iter().map(|v| v * self.0).collect()))
    }
}

/// Adds; never fails.
pub struct Shift(pub i32);

impl Layer for Shift {
    fn forward(&self, x: &Tensor) -> Res<Tensor> {
        Ok(Tensor(x.0.iter().map(|v| v + self.0).collect()))
    }
}
