//! Conversions to and from other crates. They are `TryFrom` impls and not methods, so that two
//! versions of one crate can be served side by side.

#[cfg(feature = "ndarray-0-17")]
mod ndarray_0_17;
#[cfg(feature = "sprs-0-11")]
mod sprs_0_11;
