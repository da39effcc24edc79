//! What the tests of linear algebra share: the naive product, and ways to try every type and format.

use sparring::{
    Complex64, Coo, Csc, Csr, DenseMatrix, DenseVector, DenseView, DenseViewMut, Device, Product,
    SparseVector,
};

use crate::support::{Table, Value};

/// Calls a generic function with each value type.
macro_rules! for_each_type {
    ($check:ident($($argument:expr),*)) => {
        $check::<f32>($($argument),*);
        $check::<f64>($($argument),*);
        $check::<sparring::Complex32>($($argument),*);
        $check::<sparring::Complex64>($($argument),*);
    };
}

/// Runs a block with a function that puts a table on the device, once for each format.
macro_rules! for_each_format {
    ($device:expr, |$make:ident| $body:block) => {
        for_each_format!($device, $make, $body, csr csc coo)
    };
    ($device:expr, $make:ident, $body:block, $($format:ident)*) => {$({
        println!("format {}", stringify!($format));
        let $make = |table: &_| $crate::support::Table::$format(table, $device);
        $body
    })*};
}

/// Empty, tiny, and on both sides of a warp.
pub const SHAPES: [(usize, usize); 7] = [(0, 0), (0, 3), (3, 0), (1, 1), (1, 37), (37, 1), (67, 45)];

/// A count that passes the 65,535 blocks of a grid's second axis even if a block takes 32. The CPU
/// has no such limit, and gets a count that is quick in a debug build.
pub fn past_any_grid(device: &Device) -> usize {
    if device.is_cuda() { 2_100_003 } else { 1003 }
}

pub fn number<T: Value>(re: f64, im: f64) -> T {
    T::narrow(Complex64::new(re, im))
}

#[derive(Clone, Copy, Debug)]
pub enum Op {
    Plain,
    Transpose,
    Adjoint,
}

impl Op {
    pub const ALL: [Self; 3] = [Self::Plain, Self::Transpose, Self::Adjoint];

    pub fn of<T: Value>(self, table: &Table<T>) -> Table<T> {
        match self {
            Self::Plain => table.clone(),
            Self::Transpose => table.transpose(),
            Self::Adjoint => table.transpose().map(|_, _, value| T::narrow(value.widen().conj())),
        }
    }

    pub fn options<T: Value>(self) -> Product<T> {
        match self {
            Self::Plain => Product::new(),
            Self::Transpose => Product::new().transpose(),
            Self::Adjoint => Product::new().adjoint(),
        }
    }
}

impl<T: Value> Table<T> {
    /// Every cell is stored.
    pub fn full(seed: u64, shape: (usize, usize)) -> Self {
        let cells = Self::random(seed, (1, shape.0 * shape.1), 1.0).cells;
        Self { shape, cells }
    }

    /// The same cells with values that no sum holds exactly.
    pub fn roughened(&self, seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        Self::from_fn(self.shape, |row, col| {
            self.get(row, col).map(|_| number(rng.f64() - 0.4, rng.f64() - 0.6))
        })
    }

    /// One column, with about this share of its cells stored.
    pub fn column(seed: u64, len: usize, density: f64) -> Self {
        Self::random(seed, (1, len), density).transpose()
    }

    pub fn map(&self, change: impl Fn(usize, usize, T) -> T) -> Self {
        Self::from_fn(self.shape, |row, col| self.get(row, col).map(|value| change(row, col, value)))
    }

    /// The product in any semiring, in `Complex64`. A cell is stored if it has a term.
    pub fn times_in(
        &self,
        other: &Self,
        add: impl Fn(Complex64, Complex64) -> Complex64,
        multiply: impl Fn(Complex64, Complex64) -> Complex64,
    ) -> Self {
        assert_eq!(self.shape.1, other.shape.0);
        Self::from_fn((self.shape.0, other.shape.1), |row, col| {
            let term = |at| Some(multiply(self.get(row, at)?.widen(), other.get(at, col)?.widen()));
            (0..self.shape.1).filter_map(term).reduce(&add).map(T::narrow)
        })
    }

    pub fn times(&self, other: &Self) -> Self {
        self.times_in(other, |a, b| a + b, |a, b| a * b)
    }

    /// `alpha * self + beta * other`. A cell is stored if either stores it.
    pub fn plus(&self, alpha: T, other: &Self, beta: T) -> Self {
        Self::from_fn(self.shape, |row, col| {
            let terms = [(alpha, self.get(row, col)), (beta, other.get(row, col))].into_iter();
            let terms = terms.filter_map(|(factor, cell)| Some(factor.widen() * cell?.widen()));
            terms.reduce(|a, b| a + b).map(T::narrow)
        })
    }

    pub fn sparse_vector(&self, device: &Device) -> SparseVector<T> {
        let (indices, _, values) = self.triplets();
        SparseVector::new(device, self.shape.0, &indices, &values).unwrap()
    }

    pub fn dense_vector(&self, device: &Device) -> DenseVector<T> {
        DenseVector::new(device, &self.dense()).unwrap()
    }

    pub fn dense_matrix(&self, device: &Device) -> DenseMatrix<T> {
        DenseMatrix::new(device, self.shape, &self.dense()).unwrap()
    }

    /// Reads a vector back as one column, and checks that its indices strictly rise.
    pub fn of_vector(vector: &SparseVector<T>) -> Self {
        let host = vector.to_host().unwrap();
        let mut cells = vec![None; vector.len()];
        assert!(host.indices().is_sorted_by(|a, b| a < b), "the vector is not canonical");
        host.indices().iter().zip(host.values()).for_each(|(&at, &value)| cells[at as usize] = Some(value));
        Self { shape: (vector.len(), 1), cells }
    }
}

/// A sparse matrix of any format, read back and checked to be canonical.
pub trait ToTable<T> {
    fn table(&self) -> Table<T>;
}

impl<T: Value> ToTable<T> for Csr<T> {
    fn table(&self) -> Table<T> {
        Table::of(self)
    }
}

impl<T: Value> ToTable<T> for Csc<T> {
    fn table(&self) -> Table<T> {
        Table::of(&self.transpose()).transpose()
    }
}

impl<T: Value> ToTable<T> for Coo<T> {
    fn table(&self) -> Table<T> {
        Table::of(&self.to_csr().unwrap())
    }
}

pub fn epsilon<T: Value>() -> f64 {
    if size_of::<T::Magnitude>() == 4 { f32::EPSILON.into() } else { f64::EPSILON }
}

/// Asserts that two lists differ, as vectors, by at most so many roundings of the larger of 1 and the second.
#[track_caller]
pub fn assert_near<T: Value>(found: &[T], expected: &[Complex64], roundings: f64) {
    assert_eq!(found.len(), expected.len());
    let error: f64 =
        found.iter().zip(expected).map(|(found, exact)| (found.widen() - exact).norm_sqr()).sum();
    let size: f64 = expected.iter().map(Complex64::norm_sqr).sum();
    assert!(
        error.sqrt() <= roundings * epsilon::<T>() * size.sqrt().max(1.0),
        "{found:?} is not {expected:?}"
    );
}

pub fn widened<T: Value>(values: &[T]) -> Vec<Complex64> {
    values.iter().map(|value| value.widen()).collect()
}

/// Asserts that two numbers differ by a few roundings of their type at most.
#[track_caller]
pub fn assert_close<T: Value>(found: T, expected: Complex64) {
    assert!(
        (found.widen() - expected).norm() <= 8.0 * epsilon::<T>() * expected.norm(),
        "{found} is not {expected}"
    );
}

/// How the cells of a view lie in their matrix.
#[derive(Clone, Copy, Debug)]
pub enum Layout {
    Rows,
    Columns,
    /// Aligned, with a gap after each row.
    Padded,
    /// By columns, and one cell from the start.
    Shifted,
    /// With a gap after each cell.
    Stepped,
}

/// A table's cells inside a larger matrix, whose other cells are 99.
pub struct Framed<T> {
    matrix: DenseMatrix<T>,
    shape: (usize, usize),
    layout: Layout,
}

macro_rules! narrow {
    ($framed:ident, $view:ident) => {{
        let view = $framed.matrix.$view();
        let (rows, cols) = $framed.shape;
        match $framed.layout {
            Layout::Rows => view,
            Layout::Columns => view.transpose(),
            Layout::Padded => view.slice(0..rows, 0..cols).unwrap(),
            Layout::Shifted => view.transpose().slice(1..rows + 1, 0..cols).unwrap(),
            Layout::Stepped => view.step_by(1, 2).unwrap(),
        }
    }};
}

impl Layout {
    pub const ALL: [Self; 5] = [Self::Rows, Self::Columns, Self::Padded, Self::Shifted, Self::Stepped];

    fn surround<T: Value>(self, table: &Table<T>) -> Table<T> {
        let (rows, cols) = table.shape;
        let cell =
            |row, col| if row < rows && col < cols { table.get(row, col) } else { Some(number(99.0, 0.0)) };
        match self {
            Self::Rows => table.clone(),
            Self::Columns => table.transpose(),
            Self::Padded => Table::from_fn((rows, cols + 3), cell),
            Self::Shifted => Table::from_fn((cols, rows + 1), |col, row| cell(row.wrapping_sub(1), col)),
            Self::Stepped => Table::from_fn((rows, 2 * cols), |row, col| {
                cell(row, if col % 2 == 0 { col / 2 } else { cols })
            }),
        }
    }

    pub fn frame<T: Value>(self, table: &Table<T>, device: &Device) -> Framed<T> {
        Framed { matrix: self.surround(table).dense_matrix(device), shape: table.shape, layout: self }
    }
}

impl<T: Value> Framed<T> {
    pub fn view(&self) -> DenseView<'_, T> {
        narrow!(self, view)
    }

    pub fn view_mut(&mut self) -> DenseViewMut<'_, T> {
        narrow!(self, view_mut)
    }

    /// Checks the view's cells, and that those around them are untouched.
    #[track_caller]
    pub fn assert_holds(&self, expected: &Table<T>, case: impl std::fmt::Debug) {
        assert_eq!(self.matrix.to_vec().unwrap(), self.layout.surround(expected).dense(), "{case:?}");
    }
}
