//! What all tests share: the macro that runs a body on each device, and a naive dense matrix.

use std::process::Command;
use std::{env, thread};

use fastrand::Rng;
use sparring::{Complex64, Coo, Csc, Csr, Device, Scalar};

/// Makes the tests `cpu::NAME` and `cuda::NAME` of each `fn NAME(device: &Device)`.
macro_rules! on_each_device {
    ($($(#[$doc:meta])* fn $name:ident($device:ident: &Device) $body:block)*) => {
        $($(#[$doc])* fn $name($device: &sparring::Device) $body)*

        mod cpu {
            $(#[test]
            fn $name() {
                super::$name(&sparring::Device::cpu());
            })*
        }

        mod cuda {
            $(#[test]
            #[ignore = "needs a GPU"]
            fn $name() {
                super::$name(&sparring::Device::cuda(0).unwrap());
            })*
        }
    };
}

/// Runs the calling test again in a process of its own, with these variables set, and `body` there.
pub fn alone(variables: &[(&str, &str)], body: impl FnOnce()) {
    const TEST: &str = "SPARRING_TEST_ALONE";
    if env::var_os(TEST).is_some() {
        return body();
    }
    // The harness names each test's thread after the test.
    let name = thread::current().name().unwrap().to_owned();
    let mut process = Command::new(env::current_exe().unwrap());
    process.args(["--include-ignored", "--exact", &name]).env(TEST, "1").envs(variables.iter().copied());
    let output = process.output().unwrap();
    let [report, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success() && report.contains("ok. 1 passed"), "{report}{errors}");
}

/// Asserts that a call fails, with a message that holds each of some words.
#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: sparring::Result<T>, words: &[&str]) {
    let message = result.unwrap_err().to_string();
    for word in words {
        assert!(message.contains(word), "{word:?} is not in {message:?}");
    }
}

/// A value type as the tests see it.
pub trait Value: Scalar {
    /// A real type drops the imaginary part.
    fn narrow(value: Complex64) -> Self;
    fn widen(self) -> Complex64;
}

impl Value for f32 {
    fn narrow(value: Complex64) -> Self {
        value.re as f32
    }

    fn widen(self) -> Complex64 {
        f64::from(self).into()
    }
}

impl Value for f64 {
    fn narrow(value: Complex64) -> Self {
        value.re
    }

    fn widen(self) -> Complex64 {
        self.into()
    }
}

impl Value for sparring::Complex32 {
    fn narrow(value: Complex64) -> Self {
        Self::new(value.re as f32, value.im as f32)
    }

    fn widen(self) -> Complex64 {
        Complex64::new(self.re.into(), self.im.into())
    }
}

impl Value for Complex64 {
    fn narrow(value: Complex64) -> Self {
        value
    }

    fn widen(self) -> Complex64 {
        self
    }
}

/// A matrix with every cell written out. `None` is a cell that a sparse format does not store.
#[derive(Clone, Debug, PartialEq)]
pub struct Table<T> {
    pub shape: (usize, usize),
    pub cells: Vec<Option<T>>,
}

impl<T: Value> Table<T> {
    pub fn from_fn(shape: (usize, usize), mut cell: impl FnMut(usize, usize) -> Option<T>) -> Self {
        Self { shape, cells: (0..shape.0 * shape.1).map(|at| cell(at / shape.1, at % shape.1)).collect() }
    }

    /// Small whole numbers, so that sums are exact in any order. Of five or more rows, the second
    /// is empty and the fourth is full.
    pub fn random(seed: u64, shape: (usize, usize), density: f64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self::from_fn(shape, |row, _| {
            let stored = match row {
                1 | 3 if shape.0 >= 5 => row == 3,
                _ => rng.f64() < density,
            };
            stored.then(|| T::narrow(Complex64::new(rng.i8(-4..=4).into(), rng.i8(-4..=4).into())))
        })
    }

    pub fn get(&self, row: usize, col: usize) -> Option<T> {
        self.cells[row * self.shape.1 + col]
    }

    pub fn transpose(&self) -> Self {
        Self::from_fn((self.shape.1, self.shape.0), |row, col| self.get(col, row))
    }

    /// Row after row, with zeros where nothing is stored.
    pub fn dense(&self) -> Vec<T> {
        self.cells.iter().map(|cell| cell.unwrap_or_default()).collect()
    }

    pub fn triplets(&self) -> (Vec<usize>, Vec<usize>, Vec<T>) {
        let stored = self.cells.iter().enumerate().filter_map(|(at, cell)| Some((at, (*cell)?)));
        stored.map(|(at, value)| (at / self.shape.1, at % self.shape.1, value)).collect()
    }

    pub fn csr(&self, device: &Device) -> Csr<T> {
        let (rows, cols, values) = self.triplets();
        Csr::from_triplets(device, self.shape, &rows, &cols, &values).unwrap()
    }

    pub fn csc(&self, device: &Device) -> Csc<T> {
        let (rows, cols, values) = self.triplets();
        Csc::from_triplets(device, self.shape, &rows, &cols, &values).unwrap()
    }

    pub fn coo(&self, device: &Device) -> Coo<T> {
        let (rows, cols, values) = self.triplets();
        Coo::from_triplets(device, self.shape, &rows, &cols, &values).unwrap()
    }

    /// Reads a matrix back, and checks that its columns strictly rise in each row.
    pub fn of(matrix: &Csr<T>) -> Self {
        let shape = matrix.shape();
        let host = matrix.to_host().unwrap();
        let mut cells = vec![None; shape.0 * shape.1];
        for (row, ends) in host.offsets().windows(2).enumerate() {
            assert!(
                host.indices()[ends[0]..ends[1]].is_sorted_by(|a, b| a < b),
                "row {row} is not canonical"
            );
            for at in ends[0]..ends[1] {
                cells[row * shape.1 + host.indices()[at] as usize] = Some(host.values()[at]);
            }
        }
        Self { shape, cells }
    }
}
