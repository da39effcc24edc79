//! A semiring as a kernel's prelude and argument.

use std::sync::Mutex;

use super::typed_source;
use crate::algebra::semiring::{Arithmetic, BuiltIn, Semiring};
use crate::algebra::symbolic::Parameters;
use crate::error::Result;
use crate::runtime::cuda::launch::Plain;
use crate::runtime::cuda::program::Program;
use crate::runtime::cuda::session::Session;
use crate::runtime::host::lock;
use crate::scalar::Scalar;

/// `Semiring` of `semiring.cuh`.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(super) struct RawSemiring<T> {
    parameters: Parameters,
    pub(super) zero: T,
}

impl<T: Scalar> RawSemiring<T> {
    pub(super) fn new(semiring: &impl Semiring, parameters: Parameters) -> Plain<Self> {
        Plain(Self { parameters, zero: semiring.identity() })
    }
}

/// A GPU, a kernel file, a value type and a built-in semiring.
type Key = (usize, &'static str, &'static str, BuiltIn);

impl Session {
    /// The kernels of a file that includes `semiring.cuh`, and the semiring to pass them. A built-in
    /// one is traced only once.
    pub(super) fn semiring_program<T: Scalar, S: Semiring>(
        &self,
        file: &'static str,
        semiring: &S,
    ) -> Result<(&'static Program, Plain<RawSemiring<T>>)> {
        static KNOWN: Mutex<Vec<(Key, &'static Program)>> = Mutex::new(Vec::new());
        let argument = |parameters| RawSemiring::new(semiring, parameters);
        let key = S::BUILT_IN.map(|built_in| (self.gpu.ordinal, file, T::CUDA_TYPE, built_in));
        let known = lock(&KNOWN).iter().find(|(known, _)| Some(*known) == key).map(|&(_, program)| program);
        if let Some(program) = known {
            return Ok((program, argument(Parameters::default())));
        }
        let code = semiring.code();
        let program = self.program(&typed_source::<T>(file, &code.text))?;
        lock(&KNOWN).extend(key.map(|key| (key, program)));
        Ok((program, argument(code.parameters)))
    }
}
