//! Every kernel file with each prelude that it is used with, so that they compile without a GPU.

use num_complex::{Complex32, Complex64};
use rayon::prelude::*;

use super::{distances, masked, primitives, row_engine, sparsify, structure};
use super::{gemv, typed_source, values};
use crate::algebra::metric::{IntoMeasure, Metric};
use crate::algebra::number::Real;
use crate::algebra::predicate::{Keep, MagnitudeAbove};
use crate::algebra::semiring::{Arithmetic, MaxMin, MinPlus, OrAnd, PlusTimes};
use crate::runtime::cuda::compiler::{Compiler, FILES, Source};
use crate::scalar::Scalar;

fn for_any_scalar<T: Scalar>() -> Vec<Source> {
    vec![structure::values_source::<T>(), sparsify::source(&Keep::<T>::nonzero())]
}

/// The kernels of linear algebra.
fn for_algebra<T: Scalar>() -> Vec<Source> {
    let semirings = [PlusTimes.code(), MinPlus.code(), MaxMin.code(), OrAnd.code()];
    let semirings = semirings.iter().take(if T::IS_COMPLEX { 1 } else { usize::MAX });
    let mut sources = vec![values::source::<T>(), values::norms_source::<T>()];
    sources.extend((!T::IS_COMPLEX).then(|| typed_source::<T>(values::RELAX_FILE, &MinPlus.code().text)));
    sources.extend(semirings.map(|code| typed_source::<T>(gemv::FILE, &code.text)));
    sources
}

/// The kernels of every metric, and those for short rows and for counts over very many columns.
fn for_distances<T: Real>() -> Vec<Source> {
    let metrics = Metric::all().map(|metric| (metric, 1000, false)).chain([(Metric::Hamming, 1 << 30, true)]);
    let of_metric = |(metric, columns, small_tiles): (Metric, _, _)| {
        distances::sources::<T>(&metric.into_measure(false).unwrap(), columns, small_tiles)
    };
    metrics.flat_map(of_metric).collect()
}

fn for_masks<T: Real>() -> Vec<Source> {
    let keep = Keep::<T>::new(MagnitudeAbove(0.5));
    let products =
        [PlusTimes.code(), MinPlus.code()].map(|semiring| masked::sources::<T>(&semiring, &keep.code));
    [products.concat(), vec![sparsify::source(&keep)]].concat()
}

fn sources() -> Vec<Source> {
    [
        vec![primitives::source(), structure::source(), structure::indices_source()],
        vec![super::selection::source()],
        for_algebra::<f32>(),
        for_algebra::<f64>(),
        for_algebra::<Complex32>(),
        for_algebra::<Complex64>(),
        vec![row_engine::source()],
        for_masks::<f32>(),
        for_masks::<f64>(),
        for_distances::<f32>(),
        for_distances::<f64>(),
        for_any_scalar::<f32>(),
        for_any_scalar::<f64>(),
        for_any_scalar::<Complex32>(),
        for_any_scalar::<Complex64>(),
    ]
    .concat()
}

#[test]
fn the_catalog_lists_every_kernel_file() {
    let sources = sources();
    for (name, _) in FILES.iter().filter(|(name, _)| name.ends_with(".cu")) {
        assert!(sources.iter().any(|source| source.file == *name), "{name} is not listed");
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn every_kernel_compiles() {
    for architecture in [80, 90] {
        let compiler = Compiler::new(architecture).unwrap();
        sources().par_iter().for_each(|source| match compiler.compile(source) {
            Ok(image) => assert!(!image.is_empty(), "{} gave no code", source.file),
            Err(error) => {
                panic!("{} for sm_{architecture}: {error}\nafter:\n{}", source.file, source.prelude)
            }
        });
    }
}
