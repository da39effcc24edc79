//! CUDA text that compiles only if a CUDA type is laid out as its Rust twin is.

use num_complex::Complex;

use super::memory::Ptr;

/// What the assertions need. NVRTC has neither `offsetof` nor `<type_traits>`.
pub(crate) const HELPERS: &str = "
template <class T> using Same = T;
template <class T> struct Target;
template <class T> struct Target<T*> { typedef T Type; };
";

pub(crate) trait Layout: Sized {
    /// Assertions on the fields of `cuda_type`, or on what it points to.
    fn assert_parts(_cuda_type: &str) -> String {
        String::new()
    }

    /// Assertions on the size of `cuda_type`, and on its parts.
    fn assert_layout(cuda_type: &str) -> String {
        assertion(&format!("sizeof({cuda_type}) == {}", size_of::<Self>())) + &Self::assert_parts(cuda_type)
    }
}

/// Assertions that a struct has a field of this name and offset, which is laid out as `F` is.
pub(crate) fn assert_field<F: Layout>(cuda_type: &str, field: &str, offset: usize) -> String {
    assertion(&format!("__INTADDR__(&(({cuda_type}*)0)->{field}) == {offset}"))
        + &F::assert_layout(&format!("decltype(Same<{cuda_type}>::{field})"))
}

fn assertion(condition: &str) -> String {
    format!("static_assert({condition}, \"Rust and CUDA differ\");\n")
}

impl<T: Layout> Layout for Ptr<'_, T> {
    fn assert_parts(cuda_type: &str) -> String {
        T::assert_layout(&format!("Target<{cuda_type}>::Type"))
    }
}

/// Rust holds an array as bytes if only the prelude knows the type of its items.
impl Layout for u8 {
    fn assert_layout(_: &str) -> String {
        String::new()
    }
}

impl Layout for u16 {}
impl Layout for u32 {}
impl Layout for i32 {}
impl Layout for u64 {}
impl Layout for f32 {}
impl Layout for f64 {}
impl<T> Layout for Complex<T> {}
impl<T, const N: usize> Layout for [T; N] {}
