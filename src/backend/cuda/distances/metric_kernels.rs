//! The kernels of one metric in one precision: the prelude that they share, and their programs.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use super::shapes::Precision;
use crate::algebra::measure::Measure;
use crate::algebra::number::Real;
use crate::algebra::split::Arithmetic;
use crate::algebra::summary::{FIELDS, LENGTH};
use crate::algebra::symbolic::Code;
use crate::error::Result;
use crate::runtime::cuda::kernels::KernelFile;
use crate::runtime::cuda::program::Module;
use crate::runtime::cuda::{AnySource, Program, Session, Source, define};
use crate::runtime::host::lock;

/// The kernels' `Query` holds this many `Work`s: a summary, a bound and the number of columns.
pub(super) const QUERY_FIELDS: usize = FIELDS + 2;

/// The size of the kernels' `Key`.
pub(super) const fn key_bytes<T>() -> usize {
    2 * size_of::<T>()
}

pub(super) struct MetricKernels<T> {
    pub(super) code: Arc<Code>,
    pub(super) precision: Precision,
    /// The programs used so far, by their short sources: a whole source is slow to write and to compare.
    programs: Mutex<Vec<(AnySource, &'static Module)>>,
    value: PhantomData<T>,
}

impl<T: Real> MetricKernels<T> {
    pub(super) fn new(measure: &Measure, precision: Precision) -> Self {
        let arithmetic = Arithmetic {
            narrow_result: size_of::<T>() == size_of::<f32>(),
            narrow_work: !precision.is_wide(),
            fixed_point: precision.layout.bounded,
        };
        Self {
            code: measure.code(Some(arithmetic)),
            precision,
            programs: Mutex::default(),
            value: PhantomData,
        }
    }

    /// The whole source of a file: the types and the formula, and then the prelude of its `short` source.
    pub(super) fn source<F: KernelFile>(&self, short: Source<F>) -> Source<F, T> {
        let layout = self.precision.layout;
        let (work, integer) = if self.precision.is_wide() { ("double", "i64") } else { ("float", "i32") };
        let sum = if layout.bounded { integer } else { "double" };
        let sizes = define(&[
            ("QUERY_FIELDS", QUERY_FIELDS),
            ("KEPT_FIELDS", layout.used_fields()),
            ("LENGTH_FIELD", LENGTH),
            ("KEY_BYTES", key_bytes::<T>()),
            ("COUNTS", layout.counts.into()),
        ]);
        let AnySource { constants, prelude, .. } = short.untyped;
        let text = format!("typedef {work} Work;\ntypedef {sum} Sum;\n{sizes}{}{prelude}", self.code.text);
        Source::with_values(&text).with(constants)
    }

    /// The kernels of [`Self::source`], compiled on first use.
    pub(super) fn program<F: KernelFile>(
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
