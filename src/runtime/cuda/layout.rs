//! CUDA text that compiles only if a CUDA type is laid out as its Rust twin is.

use num_complex::Complex;

use super::memory::Ptr;

/// What the assertions need. NVRTC has neither `offsetof` nor `<type_traits>`.
pub(crate) const HELPERS: &str = "
template <class T> using Same = T;
template <class T> struct Pointee;
template <class T> struct Pointee<T*> { typedef T Type; };
";

/// The name of a CUDA struct, and how to write the assertions on its layout.
pub(crate) struct Listed(pub(crate) &'static str, pub(crate) fn(&str) -> String);

pub(crate) fn listed<S: CudaLayout>() -> Listed {
    Listed(S::NAME, S::assert_layout)
}

pub(crate) trait CudaLayout: Sized {
    /// The CUDA type's name, if it is a struct among a kernel's parameters.
    const NAME: &'static str = "";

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
pub(crate) fn assert_field<F: CudaLayout>(cuda_type: &str, field: &str, offset: usize) -> String {
    assertion(&format!("__INTADDR__(&(({cuda_type}*)0)->{field}) == {offset}"))
        + &F::assert_layout(&format!("decltype(Same<{cuda_type}>::{field})"))
}

fn assertion(condition: &str) -> String {
    format!("static_assert({condition}, \"Rust and CUDA differ\");\n")
}

impl<T: CudaLayout> CudaLayout for Ptr<'_, T> {
    fn assert_parts(cuda_type: &str) -> String {
        T::assert_layout(&format!("Pointee<{cuda_type}>::Type"))
    }
}

/// Rust holds an array as bytes if only the prelude knows the type of its items.
impl CudaLayout for u8 {
    fn assert_layout(_: &str) -> String {
        String::new()
    }
}

impl CudaLayout for u16 {}
impl CudaLayout for u32 {}
impl CudaLayout for i32 {}
impl CudaLayout for u64 {}
impl CudaLayout for f32 {}
impl CudaLayout for f64 {}
impl<T> CudaLayout for Complex<T> {}
impl<T, const N: usize> CudaLayout for [T; N] {}
