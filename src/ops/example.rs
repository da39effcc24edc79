//! The start that the doc examples of sparse matrices share.

/// A doc example: some lines that use a `device`, and a small matrix `a` in the given format.
macro_rules! example {
    ($format:ident, $imports:literal, $($line:literal)*) => {
        concat!(
            "```\n# use sparring::{Device, ", stringify!($format), ", ", $imports, "};\n",
            "# let device = Device::auto();\n",
            "// . 5\n// 7 .\n",
            "let a = ", stringify!($format), "::from_triplets(&device, (2, 2), &[0, 1], &[1, 0], &[5.0, 7.0])?;\n",
            $($line, "\n",)*
            "# Ok::<(), sparring::Error>(())\n```"
        )
    };
}
pub(super) use example;
