//! What "add" and "multiply" mean in a product.

use bytemuck::cast;

use super::number::Number;
use super::symbolic::{self, Code, Symbol};
use crate::scalar::{Scalar, ScalarType};

/// The two operations of a product: `y[i]` is the [`add`] over `j` of [`multiply`]`(A[i, j], x[j])`.
///
/// Both are generic over [`Number`], so they are written once and run compiled on both devices.
/// `add` should be associative and commutative, with [`zero`] as its identity; if it is not, the
/// values of a result are unspecified, but nothing worse happens. Only stored entries are
/// multiplied, and a stored 0 is an entry like any other.
///
/// ```
/// use sparring::{Csr, DenseVector, Device, Gemv, Number, Semiring};
///
/// /// The probability of the likeliest path.
/// struct Viterbi;
///
/// impl Semiring for Viterbi {
///     fn zero(&self) -> f64 { 0.0 }
///     fn add<N: Number>(&self, a: N, b: N) -> N { a.max(b) }
///     fn multiply<N: Number>(&self, a: N, b: N) -> N { a * b }
/// }
///
/// let device = Device::auto();
/// let steps = Csr::from_triplets(&device, (1, 2), &[0, 0], &[0, 1], &[0.5f32, 0.25])?;
/// let now = DenseVector::new(&device, &[0.25, 0.75])?;
/// assert_eq!(steps.gemv_with(&now, &Gemv::new().semiring(Viterbi))?.to_vec()?, [0.1875]);
/// # Ok::<(), sparring::Error>(())
/// ```
///
/// [`add`]: Semiring::add
/// [`multiply`]: Semiring::multiply
/// [`zero`]: Semiring::zero
pub trait Semiring: Sync {
    /// Lets the library know its own semirings without tracing them.
    #[doc(hidden)]
    const BUILT_IN: Option<BuiltIn> = None;

    /// The sum of no terms.
    fn zero(&self) -> f64;

    /// Combines two terms.
    fn add<N: Number>(&self, a: N, b: N) -> N;

    /// Makes a term of an entry `a` of the left operand and an entry `b` of the right one.
    fn multiply<N: Number>(&self, a: N, b: N) -> N;
}

macro_rules! built_in {
    ($($(#[$doc:meta])* $name:ident: $zero:expr, |$a:ident, $b:ident| $add:expr, $multiply:expr;)*) => {
        /// Other crates cannot name it, so they cannot claim to be built in.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum BuiltIn {
            $($name),*
        }

        $($(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name;

        impl Semiring for $name {
            const BUILT_IN: Option<BuiltIn> = Some(BuiltIn::$name);

            #[inline]
            fn zero(&self) -> f64 {
                $zero
            }

            #[inline]
            fn add<N: Number>(&self, $a: N, $b: N) -> N {
                $add
            }

            #[inline]
            fn multiply<N: Number>(&self, $a: N, $b: N) -> N {
                $multiply
            }
        })*
    };
}

built_in! {
    /// Ordinary arithmetic, and the only semiring of complex values.
    PlusTimes: 0.0, |a, b| a + b, a * b;
    /// The least sum: shortest paths. Its zero is infinity.
    MinPlus: f64::INFINITY, |a, b| a.min(b), a + b;
    /// The greatest minimum: widest paths. Its zero is minus infinity.
    MaxMin: f64::NEG_INFINITY, |a, b| a.max(b), a.min(b);
    /// Reachability. Any value but 0 is true, and results are 0 or 1.
    OrAnd: 0.0, |a, b| unless(a.is_zero() & b.is_zero()), unless(a.is_zero() | b.is_zero());
}

/// 0 where the condition holds, else 1.
#[inline]
fn unless<N: Number>(condition: N::Condition) -> N {
    N::select(condition, N::zero(), N::one())
}

/// A semiring as the back ends use it. Complex values come only with [`PlusTimes`].
pub(crate) trait Evaluate: Semiring {
    const IS_ORDINARY: bool = matches!(Self::BUILT_IN, Some(BuiltIn::PlusTimes));

    #[inline]
    fn identity<T: Scalar>(&self) -> T {
        T::from_real(self.zero())
    }

    #[inline]
    fn plus<T: Scalar>(&self, a: T, b: T) -> T {
        match T::TYPE {
            _ if Self::IS_ORDINARY => a + b,
            ScalarType::F32 => cast(self.add::<f32>(cast(a), cast(b))),
            ScalarType::F64 => cast(self.add::<f64>(cast(a), cast(b))),
            ScalarType::Complex32 | ScalarType::Complex64 => {
                unreachable!("complex values have only PlusTimes")
            }
        }
    }

    #[inline]
    fn times<T: Scalar>(&self, a: T, b: T) -> T {
        match T::TYPE {
            _ if Self::IS_ORDINARY => a * b,
            ScalarType::F32 => cast(self.multiply::<f32>(cast(a), cast(b))),
            ScalarType::F64 => cast(self.multiply::<f64>(cast(a), cast(b))),
            ScalarType::Complex32 | ScalarType::Complex64 => {
                unreachable!("complex values have only PlusTimes")
            }
        }
    }

    /// The CUDA functions `semiring_add(p, a, b)` and `semiring_multiply(p, a, b)`, and the constant
    /// `IS_ORDINARY`.
    fn code(&self) -> Code {
        let a = || Symbol::new("a");
        let b = || Symbol::new("b");
        symbolic::trace(|| {
            symbolic::line(format_args!("constexpr bool IS_ORDINARY = {};", Self::IS_ORDINARY));
            symbolic::function("N", "semiring_add", "N a, N b", || self.add(a(), b()));
            symbolic::function("N", "semiring_multiply", "N a, N b", || self.multiply(a(), b()));
        })
    }
}

impl<S: Semiring> Evaluate for S {}
