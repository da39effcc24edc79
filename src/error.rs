//! The one error type, and the limit of size that every constructor enforces.

use std::path::PathBuf;

/// The result of anything that allocates, launches or reads a file.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The most rows, columns or stored entries that a matrix or a vector may have.
pub(crate) const MAX_SIZE: usize = i32::MAX as usize;

/// What went wrong, and where. A device stays usable after any error but [`Error::Cuda`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument breaks a rule of the call, such as an index out of range.
    #[error("{0}")]
    InvalidInput(String),

    /// A matrix holds a value that the metric, the weighting or the algorithm cannot take.
    #[error(
        "{metric} cannot take the value {value} at row {row}, column {column} of {operand} \
         (rows and columns counted from 0)"
    )]
    #[non_exhaustive]
    InvalidValue {
        /// The name of the metric, the weighting or the algorithm.
        metric: String,
        /// Which matrix holds the value, such as "the queries", "the corpus" or "the graph".
        operand: &'static str,
        /// The value's row, counted from 0.
        row: usize,
        /// The value's column, counted from 0.
        column: usize,
        /// NaN, infinite, or negative where counts or distributions are needed.
        value: f64,
    },

    /// Two operands have shapes that the operation cannot combine.
    #[error("{operation}: shapes {} x {} and {} x {} do not fit: {rule}", left.0, left.1, right.0, right.1)]
    #[non_exhaustive]
    ShapeMismatch {
        /// The operation's name.
        operation: &'static str,
        /// Rows and columns of the first operand. A vector is one column.
        left: (usize, usize),
        /// Rows and columns of the second operand.
        right: (usize, usize),
        /// What the operation needs of them.
        rule: &'static str,
    },

    /// Two operands live on different devices.
    #[error("{operation}: one operand is on {left} and another on {right}; move one with to_device")]
    #[non_exhaustive]
    DeviceMismatch {
        /// The operation's name.
        operation: &'static str,
        /// The first operand's device.
        left: String,
        /// The other operand's device.
        right: String,
    },

    /// A size is past one of the library's limits.
    #[error("{what} is {size}, past the limit of {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// What was counted.
        what: &'static str,
        /// The count.
        size: u64,
        /// The largest count allowed.
        limit: u64,
    },

    /// A triangular matrix has a zero or missing diagonal entry.
    #[error("the matrix is singular: its diagonal is zero or missing at row {row} (counted from 0)")]
    #[non_exhaustive]
    Singular {
        /// The first such row.
        row: usize,
    },

    /// An allocation failed.
    #[error("out of memory on {device}: could not allocate {bytes} bytes")]
    #[non_exhaustive]
    OutOfMemory {
        /// The device that is full.
        device: String,
        /// The size asked for.
        bytes: u128,
    },

    /// The driver, a GPU or a CUDA library is missing. The message says what to install.
    #[error("{0}")]
    Unavailable(String),

    /// The driver or a CUDA library reported a failure.
    #[error("{call} failed: {message} (status {status})")]
    #[non_exhaustive]
    Cuda {
        /// The C function that failed.
        call: &'static str,
        /// Its status code.
        status: i64,
        /// What the library says of that status, or the compiler's log.
        message: String,
    },

    /// The caller stopped the work while watching it.
    #[error("the work was cancelled")]
    Cancelled,

    /// One of several jobs failed.
    #[error("job {position} (counted from 0): {cause}")]
    #[non_exhaustive]
    Job {
        /// The job's place in its list.
        position: usize,
        /// Its error.
        cause: Box<Error>,
    },

    /// A file could not be opened, read or written.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        cause: std::io::Error,
    },

    /// A file's content is not what its format allows.
    #[error("{}{}: {cause}", path.display(), line.map(|line| format!(", line {line}")).unwrap_or_default())]
    #[non_exhaustive]
    Malformed {
        /// The file.
        path: PathBuf,
        /// The line, counted from 1, if the format has lines.
        line: Option<u64>,
        /// What is wrong there.
        cause: String,
    },

    /// A preconditioner or a factorization met a pivot that it cannot divide by.
    #[error("{method}: the pivot of row {row} (counted from 0) {cause}")]
    #[non_exhaustive]
    Pivot {
        /// Its name.
        method: &'static str,
        /// The pivot's row.
        row: usize,
        /// What is wrong with it.
        cause: String,
    },

    /// A matrix has no factorization of the kind that was asked for, as when it is singular.
    #[error("{method}: {cause}")]
    #[non_exhaustive]
    Factorization {
        /// The factorization's name.
        method: &'static str,
        /// What stands in its way, and what to try.
        cause: String,
    },

    /// A solve, a decomposition or k-means did not reach its tolerance. [`Error::best`] gives what it has.
    #[error(
        "{method} did not converge: the relative residual is {relative_residual:.3e} after {iterations} \
         iterations, and {cause}"
    )]
    #[non_exhaustive]
    NotConverged {
        /// The method's name.
        method: &'static str,
        /// The iterations taken.
        iterations: usize,
        /// What was held against the tolerance. For a solve, it is the norm of `b - A x` over that of `b`.
        relative_residual: f64,
        /// Why it stopped.
        cause: &'static str,
        /// What a success would have given.
        #[doc(hidden)]
        best: Box<dyn std::any::Any + Send + Sync>,
    },
}

impl Error {
    /// The best result of a call that did not converge, in the type `R` that a success would have had. Any other error has
    /// none.
    ///
    /// ```
    /// # use sparring::{Csr, DenseVector, Device, Solution, Solve};
    /// # let device = Device::auto();
    /// let singular = Csr::from_triplets(&device, (2, 2), &[0u32], &[0], &[2.0f64])?;
    /// let error = singular.solve(&DenseVector::new(&device, &[4.0, 3.0])?, &Solve::gmres()).unwrap_err();
    /// let best = error.best::<Solution<f64>>().unwrap();
    /// assert!((best.x().to_vec()?[0] - 2.0).abs() < 1e-6 && (best.residual() - 3.0).abs() < 1e-6);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn best<R: 'static>(&self) -> Option<&R> {
        match self {
            Self::NotConverged { best, .. } => best.downcast_ref(),
            Self::Job { cause, .. } => cause.best(),
            _ => None,
        }
    }

    /// Splits the outcome of a call that may not converge into its best result, and the message if it did not. Any other
    /// error stays one.
    pub fn accept_best<R: 'static>(outcome: Result<R>) -> Result<(R, Option<String>)> {
        let error = match outcome {
            Ok(result) => return Ok((result, None)),
            Err(error) => error,
        };
        let message = error.to_string();
        match error {
            Self::NotConverged { best, .. } if best.is::<R>() => {
                Ok((*best.downcast().expect("it has that type"), Some(message)))
            }
            other => Err(other),
        }
    }

    /// Names the list position of the job that failed with this error.
    pub(crate) fn in_job(self, position: usize) -> Self {
        Self::Job { position, cause: Box::new(self) }
    }
}

/// Returns [`Error::InvalidInput`] with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::Error::InvalidInput(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;

/// Refuses a count past [`MAX_SIZE`].
pub(crate) fn check_size(what: &'static str, size: usize) -> Result<()> {
    if size > MAX_SIZE {
        return Err(Error::TooLarge { what, size: size as u64, limit: MAX_SIZE as u64 });
    }
    Ok(())
}

/// Refuses a shape with a dimension past [`MAX_SIZE`].
pub(crate) fn check_dimensions((rows, cols): (usize, usize)) -> Result<()> {
    check_size("the number of rows", rows)?;
    check_size("the number of columns", cols)
}

/// Returns [`Error::ShapeMismatch`] unless the shapes `fit`.
pub(crate) fn check_shapes(
    operation: &'static str,
    left: (usize, usize),
    right: (usize, usize),
    fit: bool,
    rule: &'static str,
) -> Result<()> {
    if fit { Ok(()) } else { Err(Error::ShapeMismatch { operation, left, right, rule }) }
}
