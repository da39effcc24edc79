//! Formulas that are written once and run on both devices. Nothing here knows a device or a matrix.

pub(crate) mod number;
pub(crate) mod semiring;
pub(crate) mod symbolic;
