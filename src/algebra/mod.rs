//! Formulas that are written once and run on both devices. Nothing here knows a device or a matrix.

pub(crate) mod arithmetic;
mod emit;
pub(crate) mod estimator;
pub(crate) mod formula;
pub(crate) mod hints;
pub(crate) mod interval;
pub(crate) mod mapping;
pub(crate) mod measure;
pub(crate) mod metric;
mod metrics;
pub(crate) mod number;
pub(crate) mod predicate;
pub(crate) mod probes;
pub(crate) mod semiring;
pub(crate) mod slices;
pub(crate) mod split;
pub(crate) mod summary;
pub(crate) mod symbolic;
pub(crate) mod weighting;
