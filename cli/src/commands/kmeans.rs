//! `sparring kmeans`

use std::slice;

use anyhow::{Result, bail};
use sparring::io::MatrixFile;
use sparring::{Error, JobSize, KMeans, Real};

use super::{fail_if_short, weighed_rows};
use crate::args::{self, Common};
use crate::labels::{LabelSource, Labels};
use crate::output::{self, Output};
use crate::progress::{self, Progress};

/// k-means takes about as long as this many products with a vector for each cluster.
const PRODUCTS_PER_CLUSTER: f64 = 5.0;

pub fn run(args: &args::KMeans, common: &Common) -> Result<()> {
    let (path, mut failure) = (args.output.as_deref(), None);
    output::write(path, |output| {
        let Output::Table(mut table) = output else {
            bail!("clusters are written as a table; end the name in .tsv or .csv")
        };
        let file = common.read(&args.a)?;
        let source = LabelSource {
            file: args.labels.labels.as_deref(),
            matrices: slice::from_ref(&args.a),
            rows: file.shape().0,
        };
        let labels = Labels::read(source, None, &args.labels.text, common)?;
        let clusters;
        (clusters, failure) = (if common.is_double_for([&file]) { cluster::<f64> } else { cluster::<f32> })(
            &file, args, common,
        )?;
        labels.write_header(&mut table, path, &["row"], &["cluster"])?;
        Ok(table.rows(clusters.len(), |cells, row| {
            labels.write_numbers(cells, &[row]);
            cells.integer(clusters[row] as usize);
        })?)
    })?;
    fail_if_short(failure)
}

fn cluster<T: Real>(
    file: &MatrixFile,
    args: &args::KMeans,
    common: &Common,
) -> Result<(Vec<u32>, Option<String>)> {
    let device = common
        .device_for(JobSize::of_entries(file.stored_values()) * (PRODUCTS_PER_CLUSTER * args.k as f64))?;
    let rows = weighed_rows::<T>(file, &args.a, &args.weights, &device, common)?;
    let (found, failure) = Progress::iterating("inertia", |watcher| {
        let options = KMeans::new(args.k).seed(args.seed).max_iterations(args.max_iterations).watch(watcher);
        Error::accept_best(rows.k_means(&if args.spherical { options.spherical() } else { options }))
    })?;
    progress::say(format_args!("inertia {:.6e} after {} iterations", found.inertia(), found.iterations()));
    Ok((found.labels().to_vec(), failure))
}
