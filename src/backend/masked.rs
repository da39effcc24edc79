//! Products `A * transpose(B)` at chosen cells only.

use crate::algebra::number::Real;
use crate::algebra::semiring::Semiring;
use crate::data::compressed::Csr;
use crate::data::mask::{FactorRows, Mask};
use crate::data::pattern::Pattern;
use crate::data::view::{DenseView, DenseViewMut};
use crate::error::Result;
use crate::runtime::buffer::Buffer;

/// `c = a * transpose(b)` where the mask allows. The shapes fit.
pub(crate) struct MaskedProduct<'a, T> {
    pub(crate) a: DenseView<'a, T>,
    pub(crate) b: &'a Csr<T>,
    pub(crate) mask: &'a Mask<'a, T>,
    pub(crate) c: DenseViewMut<'a, T>,
}

pub(crate) trait Masked {
    fn masked_products<T: Real>(
        &self,
        products: Vec<MaskedProduct<T>>,
        semiring: &impl Semiring,
    ) -> Result<()>;

    /// The product's value at each entry of the pattern. The shapes fit.
    fn sampled_product<T: Real>(
        &self,
        a: FactorRows<T>,
        b: FactorRows<T>,
        pattern: &Pattern,
        semiring: &impl Semiring,
    ) -> Result<Buffer<T>>;
}
