use std::fmt;

use super::driver::Support;

/// A CUDA library could not be loaded. The message lists what was tried and what to install.
#[derive(Clone, Debug)]
pub struct LoadError {
    library: &'static str,
    package: &'static str,
    support: Support,
    tried: Vec<String>,
}

impl LoadError {
    pub(super) fn new(
        library: &'static str,
        package: &'static str,
        support: Support,
        tried: Vec<String>,
    ) -> Self {
        Self { library, package, support, tried }
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (suffix, versions) = match self.support {
            Support::Both => ("", "12 or 13"),
            Support::OldDriver | Support::OldGpu | Support::MixedGpus => ("-cu12", "12"),
        };
        write!(
            f,
            "cannot load {}. Install it with `pip install nvidia-{}{suffix}`, with conda or with \
             the CUDA toolkit ({versions}), or set SPARRING_CUDA_DIR to its folder. Tried:",
            self.library, self.package,
        )?;
        self.tried.iter().try_for_each(|line| write!(f, "\n  {line}"))
    }
}

impl std::error::Error for LoadError {}
