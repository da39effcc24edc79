use std::ffi::{c_int, c_uint};
use std::fmt;

use crate::generated::common::libraryPropertyType;

/// A library's own version, which is not always its toolkit's: CUDA 13.0 ships cuSPARSE 12.6.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Version {
    /// The major version.
    pub major: u32,
    /// The minor version.
    pub minor: u32,
    /// The patch level, or 0 if the library reports none.
    pub patch: u32,
}

impl Version {
    pub(crate) fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self { major, minor, patch }
    }

    /// Reads the three parts through a `GetProperty` function, whose status is 0 on success.
    pub(crate) fn from_properties(get: impl Fn(libraryPropertyType, &mut c_int) -> c_uint) -> Option<Self> {
        let part = |property| {
            let mut value = 0;
            (get(property, &mut value) == 0).then_some(value as u32)
        };
        Some(Self::new(
            part(libraryPropertyType::MAJOR_VERSION)?,
            part(libraryPropertyType::MINOR_VERSION)?,
            part(libraryPropertyType::PATCH_LEVEL)?,
        ))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}
