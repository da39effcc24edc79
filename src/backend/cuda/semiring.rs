//! A semiring as a kernel's prelude and argument.

use std::sync::Mutex;

use crate::algebra::semiring::{BuiltIn, Evaluate, Semiring};
use crate::algebra::symbolic::{Code, Parameters};
use crate::error::Result;
use crate::runtime::cuda::kernels::KernelFile;
use crate::runtime::cuda::program::Module;
use crate::runtime::cuda::{Program, Session, Source, twin};
use crate::runtime::host::lock;
use crate::scalar::Scalar;

twin! {
    /// `Semiring` of `semiring.cuh`.
    #[repr(align(16))]
    pub(super) struct RawSemiring<T> as Semiring {
        parameters: Parameters,
        pub(super) zero: T,
    }
}

impl<T: Scalar> RawSemiring<T> {
    pub(super) fn new(semiring: &impl Semiring, parameters: Parameters) -> Self {
        Self { parameters, zero: semiring.identity() }
    }
}

/// A GPU, a kernel file, a value type, a built-in semiring and a variant.
type ProgramKey = (usize, &'static str, &'static str, BuiltIn, [u8; 4]);

/// The kernels of a file that includes `semiring.cuh`, and the semiring to pass them. A built-in
/// one is traced only once.
pub(super) fn semiring_program<F: KernelFile, T: Scalar, S: Semiring>(
    session: &Session,
    source: impl FnOnce(&Code) -> Source<F, T>,
    semiring: &S,
) -> Result<(Program<F, T>, RawSemiring<T>)> {
    variant_program(session, [0; 4], source, semiring)
}

/// As [`semiring_program`], for a file that has several sources. The `variant` tells them apart.
pub(super) fn variant_program<F: KernelFile, T: Scalar, S: Semiring>(
    session: &Session,
    variant: [u8; 4],
    source: impl FnOnce(&Code) -> Source<F, T>,
    semiring: &S,
) -> Result<(Program<F, T>, RawSemiring<T>)> {
    static KNOWN: Mutex<Vec<(ProgramKey, &'static Module)>> = Mutex::new(Vec::new());
    let argument = |parameters| RawSemiring::new(semiring, parameters);
    let key = S::BUILT_IN.map(|built_in| (session.gpu.ordinal, F::NAME, T::CUDA_TYPE, built_in, variant));
    let known =
        lock(&KNOWN).iter().find(|(known, _)| Some(*known) == key).map(|&(_, module)| Program::new(module));
    if let Some(program) = known {
        return Ok((program, argument(Parameters::default())));
    }
    let code = semiring.code();
    let program = session.program(&source(&code))?;
    lock(&KNOWN).extend(key.map(|key| (key, program.module)));
    Ok((program, argument(code.parameters)))
}
