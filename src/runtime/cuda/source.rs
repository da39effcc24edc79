//! The text of one program: a file of `kernels/`, after the constants and code that Rust gives it.

use super::kernels::FILES;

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

/// A file of `kernels/`, and what goes before it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Source {
    pub(crate) file: &'static str,
    constants: Constants,
    pub(crate) prelude: String,
}

impl Source {
    pub(crate) fn new(file: &'static str, prelude: impl Into<String>) -> Self {
        Self { file, constants: &[], prelude: prelude.into() }
    }

    /// Gives the file its [`constants!`].
    pub(crate) fn with(self, constants: Constants) -> Self {
        Self { constants, ..self }
    }

    /// What the compiler reads.
    pub(crate) fn text(&self) -> String {
        let (_, body) = FILES.iter().find(|(name, _)| *name == self.file).expect("the file is in kernels/");
        format!("{}{}{}\n#line 1\n{body}", define(COMMON), define(self.constants), self.prelude)
    }
}
