//! The types that an engine computes in, and the kernels that are compiled for them.

use std::sync::{Arc, Mutex};

use crate::algebra::measure::Measure;
use crate::algebra::number::Real;
use crate::algebra::split::{Arithmetic, Layout};
use crate::algebra::summary::{FIELDS, LENGTH};
use crate::algebra::symbolic::Code;
use crate::error::Result;
use crate::runtime::cuda::kernels::KernelFile;
use crate::runtime::cuda::program::{Module, Program};
use crate::runtime::cuda::session::Session;
use crate::runtime::cuda::source::{AnySource, Source, define};
use crate::runtime::host::lock;

/// The kernels' `Query` holds this many `Work`s: a summary, a bound and the number of columns.
pub(super) const QUERY_FIELDS: usize = FIELDS + 2;

/// The size of the kernels' `Key`.
pub(super) const fn key_bytes<T>() -> usize {
    2 * size_of::<T>()
}

pub(super) struct Design {
    pub(super) code: Arc<Code>,
    pub(super) layout: Layout,
    arithmetic: Arithmetic,
    /// The programs used so far, by their short sources: a whole source is slow to write and to compare.
    programs: Mutex<Vec<(AnySource, &'static Module)>>,
}

impl Design {
    /// `layout` is that of the measure's estimator. Terms are `f64` if they must be `wide`, or if `T` is.
    pub(super) fn new<T: Real>(measure: &Measure, layout: Layout, wide: bool) -> Self {
        let narrow_result = size_of::<T>() == size_of::<f32>();
        let narrow_work = narrow_result && !wide;
        let arithmetic = Arithmetic { narrow_result, narrow_work, fixed_point: layout.bounded };
        Self { code: measure.code(Some(arithmetic)), layout, arithmetic, programs: Mutex::default() }
    }

    pub(super) fn is_wide(&self) -> bool {
        !self.arithmetic.narrow_work
    }

    /// The size of the kernels' type `Work`.
    pub(super) fn work_bytes(&self) -> usize {
        if self.is_wide() { size_of::<f64>() } else { size_of::<f32>() }
    }

    /// The size of the kernels' type `Sum`.
    pub(super) fn sum_bytes(&self) -> usize {
        if self.arithmetic.fixed_point { self.work_bytes() } else { size_of::<f64>() }
    }

    /// The size of a stored summary.
    pub(super) fn summary_bytes(&self) -> usize {
        self.layout.used_fields().count_ones() as usize * self.work_bytes()
    }

    /// The whole source of a file: the types and the formula, and then the prelude of its `short` source.
    pub(super) fn source<F: KernelFile, T: Real>(&self, short: Source<F>) -> Source<F, T> {
        let short = short.untyped;
        let (work, integer) = if self.is_wide() { ("double", "i64") } else { ("float", "i32") };
        let sum = if self.arithmetic.fixed_point { integer } else { "double" };
        let sizes = define(&[
            ("QUERY_FIELDS", QUERY_FIELDS),
            ("KEPT_FIELDS", self.layout.used_fields()),
            ("LENGTH_FIELD", LENGTH),
            ("KEY_BYTES", key_bytes::<T>()),
            ("COUNTS", self.layout.counts.into()),
        ]);
        let text =
            format!("typedef {work} Work;\ntypedef {sum} Sum;\n{sizes}{}{}", self.code.text, short.prelude);
        Source::with_values(&text).with(short.constants)
    }

    /// The kernels of [`Self::source`], compiled on first use.
    pub(super) fn program<F: KernelFile, T: Real>(
        &self,
        session: &Session,
        short: Source<F>,
    ) -> Result<Program<F, T>> {
        if let Some((_, module)) = lock(&self.programs).iter().find(|(known, _)| *known == short.untyped) {
            return Ok(Program::new(module));
        }
        let key = short.untyped.clone();
        let program = session.program(&self.source(short))?;
        lock(&self.programs).push((key, program.module));
        Ok(program)
    }
}
