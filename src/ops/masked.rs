//! Products of which only some cells are wanted.

use crate::algebra::number::Real;
use crate::algebra::semiring::Semiring;
use crate::backend::dispatch;
use crate::backend::masked::{Masked, MaskedProduct};
use crate::data::compressed::{Compressed, Csr};
use crate::data::mask::{Factor, FactorRows, Mask};
use crate::data::pattern::Pattern;
use crate::data::view::{DenseView, DenseViewMut};
use crate::error::{Result, check_shapes, ensure};
use crate::runtime::device::Device;

/// `C = A * transpose(B)` in a semiring, only where the mask allows. Other cells of `C` keep their
/// values. Cell `(i, j)` is the product of row `i` of dense `A` with row `j` of sparse `B`.
///
/// ```
/// use sparring::{Csr, DenseMatrix, Device, Mask, Nonzero, PlusTimes, masked_product};
///
/// let device = Device::auto();
/// let a = DenseMatrix::new(&device, (1, 2), &[2.0f32, 3.0])?;
/// let b = Csr::from_triplets(&device, (2, 2), &[0, 1], &[0, 1], &[10.0, 100.0])?;
/// let wanted = DenseMatrix::new(&device, (1, 2), &[0.0, 1.0])?;
///
/// let mut c = DenseMatrix::new(&device, (1, 2), &[-1.0; 2])?;
/// masked_product(&a, &b, &Mask::dense(&wanted, Nonzero), &mut c, PlusTimes)?;
/// assert_eq!(c.to_vec()?, [-1.0, 300.0]);
/// # Ok::<(), sparring::Error>(())
/// ```
pub fn masked_product<'a, T: Real>(
    a: impl Into<DenseView<'a, T>>,
    b: &'a Csr<T>,
    mask: &'a Mask<'a, T>,
    c: impl Into<DenseViewMut<'a, T>>,
    semiring: impl Semiring,
) -> Result<()> {
    let product = MaskedProduct { a: a.into(), b, mask, c: c.into() };
    let device = b.device();
    product.check(&device)?;
    dispatch!(device, |backend| backend.masked_products(vec![product], &semiring))
}

/// A [`masked_product`] for each position of four lists. The shapes may differ from one position
/// to the next. On a GPU, all small products with the same predicate are one launch.
///
/// If a list is shorter than another, or any shapes disagree, nothing is written.
///
/// ```
/// use sparring::{Csr, DenseMatrix, Device, Mask, MinPlus, masked_product_batch};
///
/// let device = Device::auto();
/// let a = [DenseMatrix::new(&device, (1, 1), &[2.0f32])?, DenseMatrix::new(&device, (1, 1), &[5.0])?];
/// let b = Csr::from_triplets(&device, (1, 1), &[0], &[0], &[10.0])?;
/// let masks = [Mask::pattern(b.pattern()), Mask::pattern(b.pattern()).complement()];
///
/// // Cells outside a mask keep their values, so these start at the semiring's zero.
/// let unreached = || DenseMatrix::new(&device, (1, 1), &[f32::INFINITY]);
/// let mut c = [unreached()?, unreached()?];
/// masked_product_batch(&a, [&b, &b], &masks, &mut c, MinPlus)?;
/// assert_eq!([c[0].to_vec()?, c[1].to_vec()?], [[12.0], [f32::INFINITY]]);
/// # Ok::<(), sparring::Error>(())
/// ```
pub fn masked_product_batch<'a, 'm: 'a, T: Real>(
    a: impl IntoIterator<Item: Into<DenseView<'a, T>>>,
    b: impl IntoIterator<Item = &'a Csr<T>>,
    masks: impl IntoIterator<Item = &'a Mask<'m, T>>,
    c: impl IntoIterator<Item: Into<DenseViewMut<'a, T>>>,
    semiring: impl Semiring,
) -> Result<()> {
    let a = Vec::from_iter(a);
    let b = Vec::from_iter(b);
    let masks = Vec::from_iter(masks);
    let c = Vec::from_iter(c);
    let lengths @ [in_a, in_b, in_masks, in_c] = [a.len(), b.len(), masks.len(), c.len()];
    ensure!(
        lengths == [in_a; 4],
        "the batch's lists differ in length: {in_a} of A, {in_b} of B, {in_masks} masks and {in_c} of C"
    );
    let Some(device) = b.first().map(|first| first.device()) else { return Ok(()) };

    let operands = a.into_iter().zip(b).zip(masks).zip(c);
    let products: Vec<_> =
        operands.map(|(((a, b), mask), c)| MaskedProduct { a: a.into(), b, mask, c: c.into() }).collect();
    for (position, product) in products.iter().enumerate() {
        product.check(&device).map_err(|error| error.in_job(position))?;
    }
    dispatch!(device, |backend| backend.masked_products(products, &semiring))
}

/// `A * transpose(B)` in a semiring at the cells of a pattern, as a sparse matrix that shares the
/// pattern. Either factor may be dense or sparse. A cell with no terms holds the semiring's zero.
///
/// ```
/// use sparring::{Csr, Device, PlusTimes, sampled_product};
///
/// // A triangle: the two ends of each edge have one neighbor in common.
/// let (from, to) = ([0, 0, 1, 1, 2, 2], [1, 2, 0, 2, 0, 1]);
/// let graph = Csr::from_triplets(&Device::auto(), (3, 3), &from, &to, &[1.0f32; 6])?;
/// let common = sampled_product(&graph, &graph, graph.pattern(), PlusTimes)?;
/// assert_eq!(common.to_host()?.values(), [1.0; 6]);
/// # Ok::<(), sparring::Error>(())
/// ```
pub fn sampled_product<'a, T: Real>(
    a: impl Factor<'a, T>,
    b: impl Factor<'a, T>,
    pattern: &Pattern,
    semiring: impl Semiring,
) -> Result<Csr<T>> {
    let a = a.into_rows();
    let b = b.into_rows();
    let device = pattern.device();
    check_factors("sampled_product", &device, a, b, pattern.shape())?;
    let values = dispatch!(device, |backend| backend.sampled_product(a, b, pattern, &semiring))?;
    Ok(Csr(Compressed::new(pattern.clone(), values)))
}

impl<T: Real> MaskedProduct<'_, T> {
    fn check(&self, device: &Device) -> Result<()> {
        let operation = "masked_product";
        let mask = self.mask.shape();
        let c = self.c.shape();
        check_factors(operation, device, FactorRows::Dense(self.a), FactorRows::Sparse(self.b), mask)?;
        device.check_same(operation, &self.mask.device())?;
        device.check_same(operation, &self.c.device())?;
        check_shapes(operation, mask, c, mask == c, "the mask and the output need one shape")
    }
}

fn check_factors<T: Real>(
    operation: &'static str,
    device: &Device,
    a: FactorRows<T>,
    b: FactorRows<T>,
    mask: (usize, usize),
) -> Result<()> {
    device.check_same(operation, &a.device())?;
    device.check_same(operation, &b.device())?;
    let a = a.shape();
    let b = b.shape();
    check_shapes(operation, a, b, a.1 == b.1, "A and B need the same number of columns")?;
    check_shapes(
        operation,
        (a.0, b.0),
        mask,
        (a.0, b.0) == mask,
        "the mask needs a row for each row of A, and a column for each row of B",
    )
}
