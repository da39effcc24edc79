//! Keeps the engines out of users' builds.
//!
//! Rust compiles a generic function in each crate that calls it, and the engines would make that slow. But a
//! [`Real`](crate::Real) is `f32` or `f64`, so this crate compiles both forms of a function, and generic code
//! only picks one.

/// A pointer to `$function::<T>` as this crate compiled it, where `T` is the caller's type of values.
macro_rules! precompiled {
    ($function:ident: $signature:ty) => {{
        type Pointer<T> = $signature;
        static FORMS: (Pointer<f32>, Pointer<f64>) = ($function::<f32>, $function::<f64>);
        let forms: [&dyn std::any::Any; 2] = [&FORMS.0, &FORMS.1];
        *forms.into_iter().find_map(|form| form.downcast_ref::<Pointer<T>>()).expect("a Real is f32 or f64")
    }};
}
pub(super) use precompiled;
