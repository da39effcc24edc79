//! Keeps the engines out of users' builds.
//!
//! Rust compiles a generic function in each crate that calls it, and the engines would make that slow. But there are
//! only a few types of values, so this crate compiles a function for each, and generic code only picks one.

/// A pointer to `$function::<T>` as this crate compiled it, where `T` is the caller's type of values. That is a
/// [`Real`](crate::Real), unless the types are listed.
macro_rules! precompiled {
    ($function:ident: $signature:ty) => { precompiled!($function for f32, f64 => $signature) };
    ($function:ident for $($value:ty),* => $signature:ty) => {{
        type Pointer<T> = $signature;
        static FORMS: &[&(dyn std::any::Any + Sync)] = &[$(&($function::<$value> as Pointer<$value>)),*];
        let mut forms = FORMS.iter().map(|&form| form as &dyn std::any::Any);
        *forms.find_map(|form| form.downcast_ref::<Pointer<T>>()).expect("each type of values is listed")
    }};
}
pub(super) use precompiled;
