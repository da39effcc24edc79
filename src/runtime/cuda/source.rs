//! The text of one program: a file of `kernels/`, after the constants and code that Rust gives it.

use std::marker::PhantomData;

use super::kernels::{FILES, KernelFile};
use crate::scalar::Scalar;

/// Threads of a warp.
pub(crate) const WARP: usize = 32;

/// No index is this large, so it marks an absent one.
pub(crate) const NONE: u32 = u32::MAX;

/// Rust's constants by name, for a kernel to have as `u32`s.
pub(crate) type Constants = &'static [(&'static str, usize)];

/// Makes [`Constants`] of the named Rust constants: `constants![BLOCK, SPAN]`.
macro_rules! constants {
    ($($name:ident),*) => { &[$((stringify!($name), $name as usize)),*] };
}
pub(crate) use constants;

/// Writes constants for a kernel's prelude. Those that are known only at run time go there directly.
pub(crate) fn define(sizes: &[(&str, usize)]) -> String {
    sizes.iter().map(|(name, size)| format!("constexpr unsigned {name} = {size};\n")).collect()
}

/// Every kernel has these.
const COMMON: Constants = constants![WARP, NONE];

/// The file `F` of `kernels/` and what goes before it, where the kernels' type `Value` is `V`.
pub(crate) struct Source<F, V = ()> {
    pub(crate) untyped: AnySource,
    types: PhantomData<(F, V)>,
}

impl<F: KernelFile, V> Source<F, V> {
    /// If the file uses `Value`, the prelude defines it as `V`.
    pub(crate) fn new(prelude: impl Into<String>) -> Self {
        Self {
            untyped: AnySource { file: F::NAME, constants: &[], prelude: prelude.into() },
            types: PhantomData,
        }
    }

    /// Defines `Value`, and puts some generated text after that.
    pub(crate) fn with_values(generated: &str) -> Self
    where
        V: Scalar,
    {
        Self::new(format!("#include \"lib/complex.cuh\"\ntypedef {} Value;\n{generated}", V::CUDA_TYPE))
    }

    /// Gives the file its [`constants!`].
    pub(crate) fn with(mut self, constants: Constants) -> Self {
        self.untyped.constants = constants;
        self
    }
}

/// A [`Source`] without its types, as lists and caches hold it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AnySource {
    pub(crate) file: &'static str,
    pub(crate) constants: Constants,
    pub(crate) prelude: String,
}

impl AnySource {
    /// What the compiler reads.
    pub(crate) fn text(&self) -> String {
        let (_, body) = FILES.iter().find(|(name, _)| *name == self.file).expect("the file is in kernels/");
        format!("{}{}{}\n#line 1\n{body}", define(COMMON), define(self.constants), self.prelude)
    }
}

/// Makes a list of [`AnySource`] from sources of different types.
macro_rules! sources {
    ($($source:expr),* $(,)?) => { vec![$($source.untyped),*] };
}
pub(crate) use sources;
