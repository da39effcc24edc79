//! The flags that several commands share, and reading matrices by them.

use std::path::Path;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use sparring::io::{self, Format, IndexBase, MatrixFile};
use sparring::{Device, DeviceChoice, DeviceStart, JobSize};

use crate::progress;

#[derive(Args)]
#[command(next_help_heading = "Shared options")]
pub struct Common {
    /// auto (a GPU if there is one and the job repays its start, else the CPU), cpu, cuda or cuda:N
    #[arg(long, global = true, default_value = "auto")]
    pub device: DeviceChoice,
    /// The type to compute in [default: f32 if that holds every value exactly, else f64; for solve, f64]
    #[arg(long, global = true, ignore_case = true)]
    pub precision: Option<Precision>,
    /// Swap the rows and columns of each matrix read, but not of gemv's X or solve's B
    #[arg(long, global = true)]
    pub transpose: bool,
    /// The first column's index in LIBSVM files [default: 1, unless a file read is zero-based]
    #[arg(long, global = true, value_name = "0|1", value_parser = parse_index_base)]
    pub index_base: Option<IndexBase>,
    /// The format of the inputs whose name states none
    #[arg(long, global = true, ignore_case = true)]
    pub(super) format: Option<FormatName>,
}

impl Common {
    /// Starts a GPU that was asked for by name, so that it is ready once the files are read.
    pub fn start_named_device(&self) -> Option<DeviceStart> {
        (self.device != DeviceChoice::Auto).then(|| self.device.start())
    }

    /// Opens the device for a job, and says which it is.
    pub fn device_for(&self, job: JobSize) -> Result<Device> {
        Ok(open_device(self.device.for_job(job))?)
    }

    /// Whether to compute in `f64` on these files.
    pub fn is_double_for<'a>(&self, files: impl IntoIterator<Item = &'a MatrixFile>) -> bool {
        match self.precision {
            Some(precision) => precision == Precision::F64,
            None => !files.into_iter().all(MatrixFile::is_exact_in_f32),
        }
    }

    pub fn file_options(&self) -> io::Options {
        let mut options = io::Options::new();
        if let Some(base) = self.index_base {
            options = options.index_base(base);
        }
        if let Some(format) = self.format.and_then(FormatName::of_matrix) {
            options = options.format(format);
        }
        options
    }

    /// The format of an input that is a matrix.
    pub fn format_of(&self, path: &Path) -> Option<Format> {
        Format::of(path).or(self.format.and_then(FormatName::of_matrix))
    }

    pub fn is_saved_index(&self, path: &Path) -> bool {
        let is_named = path.extension().is_some_and(|own| own.eq_ignore_ascii_case("sparring"));
        is_named || (matches!(self.format, Some(FormatName::Index)) && Format::of(path).is_none())
    }

    /// Reads a file, and applies `--transpose`.
    pub fn read(&self, path: &Path) -> Result<MatrixFile> {
        let [file] = self.read_all([path])?;
        Ok(self.orient(file))
    }

    /// Reads files that count their columns alike. They are not transposed yet.
    pub fn read_all<const N: usize>(&self, paths: [&Path; N]) -> Result<[MatrixFile; N]> {
        paths.iter().try_for_each(|path| self.check_readable(path))?;
        let files = progress::during("reading", || self.file_options().read_all(&paths))?;
        Ok(files.try_into().expect("each path gives a file"))
    }

    /// Refuses a path that names no matrix of a known format.
    pub fn check_readable(&self, path: &Path) -> Result<()> {
        ensure!(!self.is_saved_index(path), "{}: a saved index can only be a corpus", path.display());
        ensure!(
            self.format_of(path).is_some() || path.is_dir(),
            "{}: the name does not state a format that can be read; give --format mtx, libsvm, npz or npy",
            path.display()
        );
        Ok(())
    }

    /// Applies `--transpose`.
    pub fn orient(&self, file: MatrixFile) -> MatrixFile {
        if self.transpose { file.into_transpose() } else { file }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Precision {
    F32,
    F64,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum FormatName {
    Mtx,
    Libsvm,
    Npz,
    Npy,
    Index,
}

impl FormatName {
    pub(super) fn of_matrix(self) -> Option<Format> {
        match self {
            Self::Mtx => Some(Format::MatrixMarket),
            Self::Libsvm => Some(Format::Libsvm),
            Self::Npz => Some(Format::Npz),
            Self::Npy => Some(Format::Npy),
            Self::Index => None,
        }
    }
}

/// Opens a device, and says which it is.
pub fn open_device(choice: DeviceChoice) -> sparring::Result<Device> {
    choice.open().inspect(|device| progress::say(format_args!("device: {device}")))
}

fn parse_index_base(text: &str) -> Result<IndexBase, &'static str> {
    match text {
        "0" => Ok(IndexBase::Zero),
        "1" => Ok(IndexBase::One),
        _ => Err("expected 0 or 1"),
    }
}
