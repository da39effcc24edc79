//! Products and solves. The operands share a device and a value type.

use pyo3::prelude::*;
use sparring::{
    Csr, DenseMatrix, Gemv, Mask, MaxMin, MinPlus, Number, OrAnd, PlusTimes, Product, Real, Result, Semiring,
    Triangle,
};

use crate::data::{Content, Data};
use crate::errors::{invalid, to_python};
use crate::matrices::apply;

/// Evaluates `$body` with `$semiring` bound to the built-in semiring of that name.
macro_rules! in_semiring {
    ($name:expr, |$semiring:ident| $body:expr) => {
        in_semiring!($name, $semiring, $body,
            "plus_times" => PlusTimes, "min_plus" => MinPlus, "max_min" => MaxMin, "or_and" => OrAnd)
    };
    ($name:expr, $semiring:ident, $body:expr, $($known:literal => $value:ident),*) => {
        match $name.as_str() {
            $($known => {
                let $semiring = $value;
                $body
            })*
            name => Err(invalid(format!("{name:?} is not a semiring; choose from {}", [$($known),*].join(", ")))),
        }
    };
}

/// The sum of no terms.
#[pyfunction]
pub fn semiring_zero(name: String) -> PyResult<f64> {
    in_semiring!(name, |semiring| Ok(semiring.zero())).map_err(to_python)
}

/// A matrix whose stored cells are wanted, and whether all others are wanted instead.
type WantedCells = Option<(Data, bool)>;

/// Evaluates `$body` with `$options` bound to a [`Product`] that has any mask too.
macro_rules! under_mask {
    ($given:expr, $mask:expr, |$options:ident| $body:expr) => {
        match &$mask {
            None => {
                let $options = &$given;
                $body
            }
            Some((cells, complement)) => {
                let cells = cells.sparse::<T>()?.pattern();
                let $options = &if *complement { $given.mask_complement(cells) } else { $given.mask(cells) };
                $body
            }
        }
    };
}

#[pyfunction]
pub fn spgemm(py: Python, a: Data, b: Data, mask: WantedCells, semiring: String) -> PyResult<Data> {
    apply(py, a, move |a| {
        typed!(
            a.is_double,
            in_semiring!(semiring, |semiring| {
                let (a, b) = (a.sparse::<T>()?, b.sparse()?);
                under_mask!(Product::new().semiring(semiring), mask, |options| a.spgemm_with(b, options))
                    .map(Data::from)
            })
        )
    })
}

#[pyfunction]
pub fn spmm(
    py: Python,
    a: Data,
    transpose: bool,
    b: Data,
    mask: WantedCells,
    semiring: String,
) -> PyResult<Data> {
    apply(py, a, move |a| {
        typed!(
            a.is_double,
            in_semiring!(semiring, |semiring| {
                let oriented = if transpose { Product::new().transpose() } else { Product::new() };
                under_mask!(oriented.semiring(semiring), mask, |options| match a.content::<T>()? {
                    Content::Prepared(a) => a.spmm_with(b.dense()?, options),
                    _ => a.sparse()?.spmm_with(b.dense()?, options),
                })
                .map(Data::from)
            })
        )
    })
}

/// The matrix, laid out for products with it or else with its transpose.
#[pyfunction]
pub fn prepared(py: Python, a: Data, transpose: bool) -> PyResult<Data> {
    apply(py, a, move |a| {
        typed!(a.is_double, {
            let a = a.sparse::<T>()?;
            Ok(Content::Prepared(if transpose {
                a.transpose().prepared()?.transpose()
            } else {
                a.prepared()?
            })
            .into())
        })
    })
}

#[pyfunction]
#[expect(clippy::too_many_arguments)]
pub fn gemv(
    py: Python,
    a: Data,
    transpose: bool,
    x: Data,
    alpha: Option<f64>,
    mask: Option<Data>,
    complement: bool,
    semiring: String,
) -> PyResult<Data> {
    apply(py, a, move |a| {
        typed!(a.is_double, {
            let mut options = if transpose { Gemv::<T>::new().transpose() } else { Gemv::new() };
            if let Some(alpha) = alpha {
                options = options.alpha(T::constant(alpha));
            }
            if let Some(mask) = &mask {
                options = masked(options, mask.content()?, complement)?;
            }
            match a.content()? {
                Content::Prepared(a) if semiring == "plus_times" => {
                    Ok(a.gemv_with(x.vector()?, &options)?.into())
                }
                _ => in_semiring!(semiring, |semiring| multiply(
                    a.sparse()?,
                    x.content()?,
                    &options.semiring(semiring)
                )),
            }
        })
    })
}

fn masked<'a, T: Real>(options: Gemv<'a, T>, mask: &'a Content<T>, complement: bool) -> Result<Gemv<'a, T>> {
    match (mask, complement) {
        (Content::SparseVector(mask), false) => Ok(options.mask(mask)),
        (Content::SparseVector(mask), true) => Ok(options.mask_complement(mask)),
        (Content::DenseVector(mask), false) => Ok(options.mask(mask)),
        (Content::DenseVector(mask), true) => Ok(options.mask_complement(mask)),
        _ => Err(invalid("the mask is not a vector")),
    }
}

fn multiply<T: Real>(a: &Csr<T>, x: &Content<T>, options: &Gemv<T, impl Semiring>) -> Result<Data> {
    match x {
        Content::SparseVector(x) => Ok(Content::SparseVector(a.gemv_with(x, options)?).into()),
        Content::DenseVector(x) => Ok(a.gemv_with(x, options)?.into()),
        _ => Err(invalid("x is not a vector")),
    }
}

/// The cells outside the mask are those of `others`, or else 0.
#[pyfunction]
pub fn masked_product(
    py: Python,
    a: Data,
    b: Data,
    mask: Data,
    complement: bool,
    others: Option<Data>,
    semiring: String,
) -> PyResult<Data> {
    apply(py, a, move |a| {
        typed!(a.is_double, {
            let mut c = match &others {
                Some(others) => others.dense::<T>()?.to_device(&a.device)?,
                None => DenseMatrix::zeros(&a.device, mask.shape)?,
            };
            let cells = match mask.content::<T>()? {
                Content::Dense(values) => Mask::dense(values, sparring::Nonzero),
                _ => Mask::pattern(mask.sparse::<T>()?.pattern()),
            };
            let cells = if complement { cells.complement() } else { cells };
            in_semiring!(semiring, |semiring| {
                sparring::masked_product(a.dense()?, b.sparse()?, &cells, &mut c, semiring)
            })?;
            Ok(c.into())
        })
    })
}

#[pyfunction]
pub fn sampled_product(py: Python, a: Data, b: Data, cells: Data, semiring: String) -> PyResult<Data> {
    apply(py, a, move |a| {
        typed!(
            a.is_double,
            in_semiring!(semiring, |semiring| sample::<T>(a, &b, &cells, semiring).map(Data::from))
        )
    })
}

fn sample<T: Real>(a: &Data, b: &Data, cells: &Data, semiring: impl Semiring) -> Result<Csr<T>> {
    let cells = cells.sparse::<T>()?.pattern();
    match (a.content()?, b.content()?) {
        (Content::Dense(a), Content::Dense(b)) => sparring::sampled_product(a, b, cells, semiring),
        (Content::Dense(a), _) => sparring::sampled_product(a, b.sparse()?, cells, semiring),
        (_, Content::Dense(b)) => sparring::sampled_product(a.sparse()?, b, cells, semiring),
        _ => sparring::sampled_product(a.sparse()?, b.sparse()?, cells, semiring),
    }
}

#[pyfunction]
pub fn solve_triangular(py: Python, a: Data, b: Data, lower: bool, unit_diagonal: bool) -> PyResult<Data> {
    let triangle = match (lower, unit_diagonal) {
        (true, false) => Triangle::Lower,
        (true, true) => Triangle::UnitLower,
        (false, false) => Triangle::Upper,
        (false, true) => Triangle::UnitUpper,
    };
    apply(py, a, move |a| {
        typed!(a.is_double, {
            let solver = a.sparse::<T>()?.triangular(triangle)?;
            match b.content()? {
                Content::DenseVector(b) => Ok(solver.solve(b)?.into()),
                _ => Ok(solver.solve_matrix(b.dense()?)?.into()),
            }
        })
    })
}
