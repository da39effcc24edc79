//! Storage, and the invariants that every kernel relies on. Nothing here runs a kernel.

pub(crate) mod components;
pub(crate) mod compressed;
pub(crate) mod coo;
pub(crate) mod dense;
pub(crate) mod host;
pub(crate) mod mask;
pub(crate) mod neighbors;
pub(crate) mod operand;
pub(crate) mod pattern;
pub(crate) mod row_numbers;
pub(crate) mod vector;
pub(crate) mod view;

/// Implements `Debug` as the type's name and the values of some of its methods.
macro_rules! debug_summary {
    ([$($generics:tt)*] $name:ident $(<$($arguments:tt),*>)?: $($method:ident),*) => {
        impl<$($generics)*> std::fmt::Debug for $name $(<$($arguments),*>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name))$(.field(stringify!($method), &self.$method()))*.finish()
            }
        }
    };
}
pub(crate) use debug_summary;
