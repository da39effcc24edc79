//! Arithmetic on vectors, and moves between sparse and dense ones.

use super::entries::{cast, map};
use super::example::example;
use crate::algebra::number::Real;
use crate::algebra::semiring::Semiring;
use crate::backend::blas::Blas;
use crate::backend::dispatch;
use crate::backend::selection::Selection;
use crate::backend::structure::{Indices, Structure};
use crate::backend::values::{Elementwise, Map};
use crate::data::operand::{AnyVector, EitherVector, Vector};
use crate::data::vector::{DenseVector, SparseVector};
use crate::error::{Result, check_shapes, check_size};
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::scalar::Scalar;

macro_rules! reductions {
    ($($type:ident),*) => {$(
        impl<T: Scalar> $type<T> {
            /// The sum of `self[i] * other[i]` over the indices that both store. It waits for the GPU.
            ///
            #[doc = example!(vectors, "assert_eq!((sparse.dot(&dense)?, dense.dot(&dense)?), (32.0, 100.0));")]
            pub fn dot(&self, other: &impl Vector<T>) -> Result<T> {
                dot(self.as_either(), false, other.as_either())
            }

            /// [`dot`](Self::dot) with this vector conjugated: the inner product of complex vectors.
            ///
            /// ```
            /// # use sparring::{Complex64, DenseVector, Device, SparseVector};
            /// let i = DenseVector::new(&Device::auto(), &[Complex64::I])?;
            /// assert_eq!((i.conjugate_dot(&i)?.re, i.to_sparse()?.dot(&i)?.re), (1.0, -1.0));
            /// # Ok::<(), sparring::Error>(())
            /// ```
            pub fn conjugate_dot(&self, other: &impl Vector<T>) -> Result<T> {
                dot(self.as_either(), true, other.as_either())
            }

            /// The sum of the entries. It waits for the GPU.
            ///
            #[doc = example!(vectors, "assert_eq!((sparse.sum()?, dense.sum()?), (7.0, 14.0));")]
            pub fn sum(&self) -> Result<T> {
                let values = self.as_either().values();
                dispatch!(self.device(), |backend| {
                    backend.dot(values, false, &backend.filled(values.len(), T::from_real(1.0))?)
                })
            }

            /// The Euclidean norm. It waits for the GPU.
            ///
            #[doc = example!(vectors, "let norms: [f64; 2] = [sparse.norm()?, dense.norm()?];"
                "assert!((norms[0] - 5.0).abs() < 1e-12 && (norms[1] - 10.0).abs() < 1e-12);")]
            pub fn norm(&self) -> Result<T::Magnitude> {
                dispatch!(self.device(), |backend| backend.norm(self.as_either().values()))
            }
        }
    )*};
}

reductions!(SparseVector, DenseVector);

impl<T: Scalar> DenseVector<T> {
    /// A vector with one value throughout.
    ///
    #[doc = example!(vectors, "assert_eq!(DenseVector::filled(&device, 3, 0.5)?.dot(&dense)?, 7.0);")]
    pub fn filled(device: &Device, len: usize, value: T) -> Result<Self> {
        check_size("the length of a vector", len)?;
        Ok(Self { values: dispatch!(device, |backend| backend.filled(len, value))? })
    }

    /// A copy on the same device. Unlike `Clone`, it can report a lack of memory.
    pub fn try_clone(&self) -> Result<Self> {
        self.to_device(&self.device())
    }

    /// Overwrites every entry with that of `x`.
    ///
    #[doc = example!(vectors, "dense.copy_from(&sparse.to_dense()?)?;" "assert_eq!(dense.to_vec()?, [3.0, 0.0, 4.0]);")]
    pub fn copy_from(&mut self, x: &Self) -> Result<()> {
        check_pair("copy_from", self.as_either(), x.as_either())?;
        self.values.write(0, &x.values)
    }

    /// Each entry times that of `x`: sparse for a sparse `x`, and dense for a dense one.
    ///
    #[doc = example!(vectors,
        "assert_eq!(dense.elementwise_product(&dense)?.to_vec()?, [0.0, 36.0, 64.0]);"
        "assert_eq!(dense.elementwise_product(&sparse)?.to_host()?.values(), [0.0, 32.0]);")]
    pub fn elementwise_product<V: Vector<T>>(&self, x: &V) -> Result<V> {
        check_pair("elementwise_product", self.as_either(), x.as_either())?;
        let factors = match x.as_either() {
            AnyVector::Dense(_) => Map::Times(&self.values),
            AnyVector::Sparse(x) => Map::ScaleBy { factors: &self.values, indices: &x.indices },
        };
        Ok(x.with_values_of(Self { values: map(x.as_either().values(), factors)? }))
    }

    /// The same vector with values of another type, as [`Csr::cast`](crate::Csr::cast) gives them.
    pub fn cast<U: Scalar>(&self) -> Result<DenseVector<U>> {
        Ok(DenseVector { values: cast(&self.values)? })
    }

    /// The real part of each entry.
    pub fn real_parts(&self) -> Result<DenseVector<T::Magnitude>> {
        Ok(DenseVector { values: dispatch!(self.device(), |backend| backend.cast(&self.values))? })
    }

    /// The imaginary part of each entry. For real values, those are zeros.
    pub fn imaginary_parts(&self) -> Result<DenseVector<T::Magnitude>> {
        Self { values: map(&self.values, Map::ImaginaryPart)? }.real_parts()
    }

    /// Adds `alpha * x`.
    ///
    #[doc = example!(vectors, "dense.axpy(2.0, &sparse)?;" "assert_eq!(dense.to_vec()?, [6.0, 6.0, 16.0]);")]
    pub fn axpy(&mut self, alpha: T, x: &impl Vector<T>) -> Result<()> {
        check_pair("axpy", self.as_either(), x.as_either())?;
        dispatch!(self.device(), |backend| match x.as_either() {
            AnyVector::Sparse(x) => backend.scatter_vector(Some(alpha), x, &mut self.values),
            AnyVector::Dense(x) => backend.axpy(alpha, &x.values, &mut self.values),
        })
    }

    /// Multiplies each entry by `factor`.
    ///
    #[doc = example!(vectors, "dense.scale(0.5)?;" "assert_eq!(dense.to_vec()?, [0.0, 3.0, 4.0]);")]
    pub fn scale(&mut self, factor: T) -> Result<()> {
        dispatch!(self.device(), |backend| backend.scale(factor, &mut self.values))
    }

    /// This vector's entries at the indices that `at` stores.
    ///
    #[doc = example!(vectors, "assert_eq!(dense.gather(&sparse)?.to_host()?.into_parts(), (vec![0, 2], vec![0.0, 8.0]));")]
    pub fn gather(&self, at: &SparseVector<T>) -> Result<SparseVector<T>> {
        check_pair("gather", self.as_either(), at.as_either())?;
        Ok(at.revalued(dispatch!(self.device(), |backend| backend.gather(&self.values, &at.indices))?))
    }

    /// Overwrites the entries at the indices that `x` stores.
    ///
    #[doc = example!(vectors, "dense.scatter(&sparse)?;" "assert_eq!(dense.to_vec()?, [3.0, 6.0, 4.0]);")]
    pub fn scatter(&mut self, x: &SparseVector<T>) -> Result<()> {
        check_pair("scatter", self.as_either(), x.as_either())?;
        dispatch!(self.device(), |backend| backend.scatter_vector(None, x, &mut self.values))
    }

    /// Adds `x` in a semiring, and returns the entries that changed, with their new values: the next
    /// frontier of a search for shortest or widest paths.
    ///
    #[doc = example!(vectors, "let improved = dense.relax(&sparse, MinPlus)?;"
        "assert_eq!(improved.to_host()?.into_parts(), (vec![2], vec![4.0]));"
        "assert_eq!(dense.to_vec()?, [0.0, 6.0, 4.0]);")]
    pub fn relax(&mut self, x: &SparseVector<T>, semiring: impl Semiring) -> Result<SparseVector<T>>
    where
        T: Real,
    {
        check_pair("relax", self.as_either(), x.as_either())?;
        let changed = dispatch!(self.device(), |backend| {
            backend.gather_indices(&x.indices, &backend.relax(&semiring, x, &mut self.values)?)
        })?;
        self.entries_at(changed)
    }

    /// The entries that are not 0.
    ///
    #[doc = example!(vectors, "assert_eq!(dense.to_sparse()?.to_host()?.indices(), [1, 2]);")]
    pub fn to_sparse(&self) -> Result<SparseVector<T>> {
        self.entries_at(dispatch!(self.device(), |backend| backend.find_nonzeros(&self.values))?)
    }

    /// This vector's entries at indices that are in range and strictly rise.
    fn entries_at(&self, indices: Indices) -> Result<SparseVector<T>> {
        let values = dispatch!(self.device(), |backend| backend.gather(&self.values, &indices))?;
        Ok(SparseVector::from_canonical(self.len(), indices, values))
    }
}

impl<T: Scalar> SparseVector<T> {
    /// The vector times a number.
    ///
    #[doc = example!(vectors, "assert_eq!(sparse.scaled(2.0)?.to_host()?.values(), [6.0, 8.0]);")]
    pub fn scaled(&self, factor: T) -> Result<Self> {
        Ok(self.revalued(map(&self.values, Map::Scale(factor))?))
    }

    /// The same vector without its stored zeros.
    ///
    #[doc = example!(vectors, "assert_eq!(dense.gather(&sparse)?.without_zeros()?.to_host()?.indices(), [2]);")]
    pub fn without_zeros(&self) -> Result<Self> {
        dispatch!(self.device(), |backend| {
            let kept = backend.find_nonzeros(&self.values)?;
            let indices = backend.gather_indices(&self.indices, &kept)?;
            Ok(Self::from_canonical(self.len(), indices, backend.gather(&self.values, &kept)?))
        })
    }

    fn revalued(&self, values: Buffer<T>) -> Self {
        self.with_values_of(DenseVector { values })
    }
}

fn dot<T: Scalar>(x: AnyVector<T>, conjugated: bool, y: AnyVector<T>) -> Result<T> {
    check_pair("dot", x, y)?;
    dispatch!(x.device(), |backend| match (x, y) {
        (AnyVector::Dense(x), AnyVector::Dense(y)) => backend.dot(&x.values, conjugated, &y.values),
        (AnyVector::Dense(x), AnyVector::Sparse(y)) => {
            backend.dot(&backend.gather(&x.values, &y.indices)?, conjugated, &y.values)
        }
        (AnyVector::Sparse(x), AnyVector::Dense(y)) => {
            backend.dot(&x.values, conjugated, &backend.gather(&y.values, &x.indices)?)
        }
        (AnyVector::Sparse(x), AnyVector::Sparse(y)) => {
            let [x, y] = backend.pair_up(x, y)?;
            backend.dot(&x, conjugated, &y)
        }
    })
}

fn check_pair<T: Scalar>(operation: &'static str, x: AnyVector<T>, y: AnyVector<T>) -> Result<()> {
    x.device().check_same(operation, &y.device())?;
    check_shapes(operation, (x.len(), 1), (y.len(), 1), x.len() == y.len(), "the vectors need one length")
}
