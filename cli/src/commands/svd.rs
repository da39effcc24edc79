//! `sparring svd`

use std::path::PathBuf;

use anyhow::Result;
use sparring::io::MatrixFile;
use sparring::{Error, JobSize, Real, Svd};

use super::{fail_if_short, weighed_rows};
use crate::args::{self, Common};
use crate::output::check_writable;
use crate::progress::Progress;

/// An SVD takes about as long as this many products for each value that it finds.
const PRODUCTS_PER_VALUE: f64 = 4.0;

pub fn run(args: &args::Svd, common: &Common) -> Result<()> {
    let paths = [".u.npy", ".s.npy", ".vt.npy"].map(|end| {
        let mut name = args.output.clone().into_os_string();
        name.push(end);
        PathBuf::from(name)
    });
    paths.iter().try_for_each(|path| check_writable(path))?;
    let file = common.read(&args.a)?;
    (if common.is_double_for([&file]) { decompose::<f64> } else { decompose::<f32> })(
        &file, &paths, args, common,
    )
}

fn decompose<T: Real>(
    file: &MatrixFile,
    [u, s, vt]: &[PathBuf; 3],
    args: &args::Svd,
    common: &Common,
) -> Result<()> {
    let device = common
        .device_for(JobSize::of_entries(file.stored_values()) * (PRODUCTS_PER_VALUE * args.k as f64))?;
    let a = weighed_rows::<T>(file, &args.a, &args.weights, &device, common)?;
    let (found, failure) = Progress::iterating("residual", |watcher| {
        let options = Svd::largest(args.k).watch(watcher);
        Error::accept_best(a.svd(&if args.center { options.centered() } else { options }))
    })?;
    let ((left, values, right), files) = (found.into_parts(), common.file_options());
    files.write(u, &left)?;
    files.write(s, &values)?;
    files.write(vt, &right.into_transpose())?;
    fail_if_short(failure)
}
