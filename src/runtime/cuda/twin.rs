//! Values that Rust hands to a kernel. Each has a *twin*, a CUDA type of the same layout, and [`twin!`]
//! keeps the two alike.

use super::kernels::{Pointer, types};
use super::memory::Ptr;
use crate::scalar::{Index, Scalar};

/// A value that a kernel can take as it is.
pub(crate) trait Twin: Copy {}

/// It may be passed for a parameter of the CUDA type `C`, in a program whose `Value` is `V`.
pub(crate) trait Fits<C, V> {}

/// An array of it may be passed for a pointer to the CUDA type `C`, in a program whose `Value` is `V`.
pub(crate) trait ItemOf<C, V> {}

/// Defines a struct that `kernels/` defines too, with the same field names. Its type parameter, if it has
/// one, is called `T` and is the kernels' `Value`.
///
/// A struct that appears in a kernel's parameters names its CUDA type, as in
/// `struct RawPattern<'a> as Pattern { ... }`, and is listed in the catalog's `twins`. One that is only
/// reached through another needs neither. The catalog has the compiler check every size and offset.
///
/// With `from rows: &'a Rows` after that, and `= rows.field` after each field, `&Rows` becomes a kernel's
/// [`Argument`](super::launch::Argument) that is passed as this struct.
macro_rules! twin {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident <$($generic:tt),+> $(as $cuda:ident)?
        from $(<$parameter:ident: $bound:path>)? $owner:ident: $source:ty {
            $($field:ident: $type:ty = $value:expr),+ $(,)?
        }
    ) => {
        $crate::runtime::cuda::twin! {
            $(#[$attribute])* $visibility struct $name<$($generic),+> $(as $cuda)? { $($field: $type),+ }
        }

        impl<'a, $($parameter: $bound)?> $crate::runtime::cuda::Argument<'a> for $source {
            type Raw = $name<$($generic),+>;

            fn lower(self, session: &'a $crate::runtime::cuda::Session) -> $crate::error::Result<Self::Raw> {
                let $owner = self;
                Ok($name { $($field: $crate::runtime::cuda::Argument::lower($value, session)?),+ })
            }
        }
    };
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

        $crate::runtime::cuda::twin::twin!(@fits $name [$($($generic)+)?] $($cuda)?);

        #[cfg(test)]
        impl $(<$($generic),+>)? $crate::runtime::cuda::layout::CudaLayout for $name $(<$($generic),+>)?
        where
            $($type: $crate::runtime::cuda::layout::CudaLayout),+
        {
            $(const NAME: &'static str = stringify!($cuda);)?

            fn assert_parts(cuda_type: &str) -> String {
                use $crate::runtime::cuda::layout::assert_field;
                [$(assert_field::<$type>(cuda_type, stringify!($field), std::mem::offset_of!(Self, $field))),+].concat()
            }
        }
    };
    (@fits $name:ident $generics:tt) => {};
    (@fits $name:ident [$($life:lifetime)? $($value:ident)?] $cuda:ident) => {
        const _: () = {
            use $crate::runtime::cuda::{kernels::types, twin::{Fits, ItemOf, Twin}};
            impl<$($life,)? $($value)?> Twin for $name<$($life,)? $($value)?> where Self: Copy {}
            impl<$($life,)? T> Fits<types::$cuda, T> for $name<$($life,)? $($value)?> {}
            impl<$($life,)? T> ItemOf<types::$cuda, T> for $name<$($life,)? $($value)?> {}
        };
    };
}
pub(crate) use twin;

/// A scalar that a kernel takes as its `Value`. CUDA aligns complex numbers more than Rust does.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(crate) struct ByValue<T>(pub(crate) T);

impl<T: Scalar> Twin for ByValue<T> {}
impl<V> Fits<types::Value, V> for ByValue<V> {}
impl<V> ItemOf<types::Value, V> for V {}
impl<V: Scalar> ItemOf<types::Magnitude, V> for V::Magnitude {}
impl<U: Scalar, V> ItemOf<types::Converted, V> for U {}
impl<V> ItemOf<types::Wide, V> for num_complex::Complex64 {}
impl<I: Index, V> ItemOf<types::void, V> for I {}

impl<T: Copy> Twin for Ptr<'_, T> {}
impl<T: ItemOf<C, V>, C, V> Fits<Pointer<C>, V> for Ptr<'_, T> {}

macro_rules! numbers {
    ($($rust:ty as $cuda:ident),*) => {$(
        impl Twin for $rust {}
        impl<V> Fits<types::$cuda, V> for $rust {}
        impl<V> ItemOf<types::$cuda, V> for $rust {}
    )*};
}

numbers!(u8 as u8, u16 as u16, u32 as u32, i32 as i32, u64 as u64, f64 as double);

// Rust holds an array as bytes if only the prelude knows the type of its items, or if they hold pointers.
impl<V> ItemOf<types::Work, V> for u8 {}
impl<V> ItemOf<types::Key, V> for u8 {}
impl<V> ItemOf<types::Product, V> for u8 {}
