//! A device as a user names it, before it is opened.

use std::fmt;
use std::str::FromStr;
use std::thread::{self, JoinHandle};

use super::device::Device;
use crate::error::{Error, Result};

/// Which device a user asked for: `auto`, `cpu`, `cuda` or `cuda:N`. Nothing loads CUDA until it is opened or started.
///
/// ```
/// use sparring::{DeviceChoice, JobSize};
///
/// let small = JobSize::of_matching([20, 20], 0.8);
/// assert_eq!("auto".parse::<DeviceChoice>()?.for_job(small), DeviceChoice::Cpu);
/// assert_eq!("cuda:1".parse::<DeviceChoice>()?.for_job(small), DeviceChoice::Cuda(1));
/// # Ok::<(), sparring::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceChoice {
    /// [`Device::auto`].
    #[default]
    Auto,
    /// [`Device::cpu`].
    Cpu,
    /// [`Device::cuda`] with this number.
    Cuda(usize),
}

impl DeviceChoice {
    /// The device. Only a GPU that was asked for by name can fail to open.
    pub fn open(self) -> Result<Device> {
        match self {
            Self::Auto => Ok(Device::auto()),
            Self::Cpu => Ok(Device::cpu()),
            Self::Cuda(ordinal) => Device::cuda(ordinal),
        }
    }

    /// Starts the GPU on another thread, so that the caller can read its input meanwhile. [`open`](Self::open) then waits
    /// only for the rest of the start, and reports any failure.
    pub fn start(self) -> DeviceStart {
        let ordinal = match self {
            Self::Cpu => return DeviceStart(None),
            Self::Auto => 0,
            Self::Cuda(ordinal) => ordinal,
        };
        DeviceStart(thread::Builder::new().spawn(move || drop(Device::cuda(ordinal))).ok())
    }
}

impl fmt::Display for DeviceChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(ordinal) => write!(f, "cuda:{ordinal}"),
        }
    }
}

impl FromStr for DeviceChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.to_lowercase();
        match (name.as_str(), name.strip_prefix("cuda:").map(str::parse)) {
            ("auto", _) => Ok(Self::Auto),
            ("cpu", _) => Ok(Self::Cpu),
            ("cuda", _) => Ok(Self::Cuda(0)),
            (_, Some(Ok(ordinal))) => Ok(Self::Cuda(ordinal)),
            _ => Err(Error::InvalidInput(format!(
                "{text:?} is not a device; choose from auto, cpu, cuda or cuda:N"
            ))),
        }
    }
}

/// A GPU that is [starting](DeviceChoice::start). Dropping this waits for that, so that no process ends while the
/// driver is loading.
#[derive(Debug)]
#[must_use = "dropping it waits for the start"]
pub struct DeviceStart(Option<JoinHandle<()>>);

impl Drop for DeviceStart {
    fn drop(&mut self) {
        self.0.take().map(JoinHandle::join);
    }
}
