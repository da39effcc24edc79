//! Conversions to and from other crates. They add no methods to our types, so that two versions of
//! one crate can be served side by side.

#[cfg(feature = "cudarc-0-19")]
pub mod cudarc_0_19;
#[cfg(feature = "ndarray-0-17")]
mod ndarray_0_17;
#[cfg(feature = "sprs-0-11")]
mod sprs_0_11;
