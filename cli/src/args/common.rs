//! The flags of every command, and reading matrices by them.

use std::io::{Write, stderr};
use std::path::Path;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use sparring::Device;
use sparring::io::{self, Format, IndexBase, MatrixFile};

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Common {
    /// auto (the first usable GPU, else the CPU), cpu, cuda or cuda:N
    #[arg(long, global = true, default_value = "auto", value_parser = DeviceChoice::parse)]
    device: DeviceChoice,
    /// The type to compute in [default: f32; for convert or a saved index, the file's]
    #[arg(long, global = true, ignore_case = true)]
    pub precision: Option<Precision>,
    /// Swap the rows and columns of each matrix read, but not of gemv's X
    #[arg(long, global = true)]
    pub transpose: bool,
    /// The first column's index in LIBSVM files [default: 1, unless a file read is zero-based]
    #[arg(long, global = true, value_name = "0|1", value_parser = parse_index_base)]
    index_base: Option<IndexBase>,
    /// The format of the inputs whose name states none
    #[arg(long, global = true, ignore_case = true)]
    format: Option<FormatName>,
}

impl Common {
    /// Opens the device, and says which it is.
    pub fn device(&self) -> Result<Device> {
        let device = match self.device {
            DeviceChoice::Auto => Device::auto(),
            DeviceChoice::Cpu => Device::cpu(),
            DeviceChoice::Cuda(ordinal) => Device::cuda(ordinal)?,
        };
        // Unlike `eprintln!`, this does not panic if standard error is closed.
        let _ = writeln!(stderr(), "device: {device}");
        Ok(device)
    }

    pub fn wants_f64(&self) -> bool {
        self.precision == Some(Precision::F64)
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
        self.check_names(&paths)?;
        Ok(self.file_options().read_all(&paths)?.try_into().expect("each path gives a file"))
    }

    /// As [`Self::read_all`], for files that may have more entries than one matrix can.
    pub fn read_large(&self, paths: &[&Path]) -> Result<Vec<MatrixFile>> {
        self.check_names(paths)?;
        Ok(self.file_options().any_size().read_all(paths)?)
    }

    fn check_names(&self, paths: &[&Path]) -> Result<()> {
        for path in paths {
            ensure!(!self.is_saved_index(path), "{}: a saved index can only be a corpus", path.display());
            ensure!(
                self.format_of(path).is_some() || path.is_dir(),
                "{}: the name does not state a format that can be read; give --format mtx, libsvm, npz or npy",
                path.display()
            );
        }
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
enum FormatName {
    Mtx,
    Libsvm,
    Npz,
    Npy,
    Index,
}

impl FormatName {
    fn of_matrix(self) -> Option<Format> {
        match self {
            Self::Mtx => Some(Format::MatrixMarket),
            Self::Libsvm => Some(Format::Libsvm),
            Self::Npz => Some(Format::Npz),
            Self::Npy => Some(Format::Npy),
            Self::Index => None,
        }
    }
}

#[derive(Clone, Copy)]
enum DeviceChoice {
    Auto,
    Cpu,
    Cuda(usize),
}

impl DeviceChoice {
    fn parse(text: &str) -> Result<Self, &'static str> {
        match text.to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            other => {
                let ordinal = other.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok());
                ordinal.map(Self::Cuda).ok_or("expected auto, cpu, cuda or cuda:N")
            }
        }
    }
}

fn parse_index_base(text: &str) -> Result<IndexBase, &'static str> {
    match text {
        "0" => Ok(IndexBase::Zero),
        "1" => Ok(IndexBase::One),
        _ => Err("expected 0 or 1"),
    }
}
