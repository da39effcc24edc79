//! The starts that doc examples share.

/// Writes a doc example: a start that makes a `device` and small operands, then the lines given.
///
/// The first argument picks the start: `file`, `vectors`, `DenseMatrix`, `DenseView` or a sparse format.
/// `@call` is a whole example, which asserts on a function of a sparse format.
macro_rules! example {
    (@whole $start:expr, $($line:literal)*) => {
        concat!(
            "```\n# use sparring::*;\n# let device = Device::auto();\n",
            $start, "\n",
            $($line, "\n",)*
            "# Ok::<(), Box<dyn std::error::Error>>(())\n```"
        )
    };
    (@call $format:ident, $call:literal) => {
        example!(@whole
            concat!(
                "let a = ", stringify!($format), "::from_triplets(&device, (2, 2), &[0], &[1], &[5.0])?;\n",
                "assert_eq!(", stringify!($format), "::", $call, ");"
            ),)
    };
    (file, $($line:literal)*) => {
        example!(@whole
            "# let folder = tempfile::tempdir()?;\n\
             # let path = folder.path().join(\"counts.svm\");\n\
             std::fs::write(&path, \"0 3:5\\n0 1:7\\n\")?;\n\
             let file = sparring::io::read(&path)?;",
            $($line)*)
    };
    (vectors, $($line:literal)*) => {
        example!(@whole
            "let sparse = SparseVector::new(&device, 3, &[0, 2], &[3.0, 4.0])?;\n\
             let mut dense = DenseVector::new(&device, &[0.0, 6.0, 8.0])?;",
            $($line)*)
    };
    (DenseMatrix, $($line:literal)*) => {
        example!(@whole "let a = DenseMatrix::new(&device, (2, 2), &[1.0, 2.0, 3.0, 4.0])?;", $($line)*)
    };
    (DenseView, $($line:literal)*) => {
        example!(DenseMatrix, "let a = a.view();" $($line)*)
    };
    ($format:ident, $($line:literal)*) => {
        example!(@whole
            concat!(
                "// . 5\n// 7 .\nlet a = ",
                stringify!($format),
                "::from_triplets(&device, (2, 2), &[0, 1], &[1, 0], &[5.0, 7.0])?;"
            ),
            $($line)*)
    };
}
pub(crate) use example;
