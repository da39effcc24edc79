//! Values that Rust hands to a kernel. Each has a twin in CUDA, and [`twin!`] keeps the two alike.

use super::kernels::types;
use super::memory::Ptr;
use crate::scalar::Scalar;

/// A value that a kernel can take as it is.
pub(crate) trait Twin: Copy {
    /// The CUDA type, as a marker in [`types`].
    type Cuda;
}

/// Defines a struct that `kernels/` defines too, with the same field names.
///
/// A struct that appears in a kernel's parameters names its CUDA type, as in
/// `struct RawPattern<'a> as Pattern { ... }`, and is listed in the catalog's `twins`. One that is only
/// reached through another needs neither. The catalog has the compiler check every size and offset.
macro_rules! twin {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident $(<$($generic:tt),+>)? $(as $cuda:ident)? {
            $($(#[$field_attribute:meta])* $field_visibility:vis $field:ident: $type:ty),+ $(,)?
        }
    ) => {
        #[derive(Clone, Copy)]
        #[repr(C)]
        $(#[$attribute])*
        $visibility struct $name $(<$($generic),+>)? {
            $($(#[$field_attribute])* $field_visibility $field: $type),+
        }

        $crate::runtime::cuda::twin::twin!(@marker [$name $(<$($generic),+>)?] [$(<$($generic),+>)?] $($cuda)?);

        #[cfg(test)]
        impl $(<$($generic),+>)? $crate::runtime::cuda::layout::Layout for $name $(<$($generic),+>)?
        where
            $($type: $crate::runtime::cuda::layout::Layout),+
        {
            fn assert_parts(cuda_type: &str) -> String {
                use $crate::runtime::cuda::layout::assert_field;
                [$(assert_field::<$type>(cuda_type, stringify!($field), std::mem::offset_of!(Self, $field))),+].concat()
            }
        }
    };
    (@marker $type:tt $generics:tt) => {};
    (@marker [$($type:tt)+] [$($generics:tt)*] $cuda:ident) => {
        impl $($generics)* $crate::runtime::cuda::twin::Twin for $($type)+ where Self: Copy {
            type Cuda = $crate::runtime::cuda::kernels::types::$cuda;
        }
    };
}
pub(crate) use twin;

/// A scalar that a kernel takes as its `Value`. CUDA aligns complex numbers more than Rust does.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(crate) struct Value<T>(pub(crate) T);

impl<T: Scalar> Twin for Value<T> {
    type Cuda = types::Value;
}

impl<T: Copy> Twin for Ptr<'_, T> {
    type Cuda = types::Pointer;
}

impl Twin for u32 {
    type Cuda = types::u32;
}

impl Twin for i32 {
    type Cuda = types::i32;
}

impl Twin for u64 {
    type Cuda = types::u64;
}

impl Twin for f64 {
    type Cuda = types::double;
}
