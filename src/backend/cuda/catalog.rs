//! Every kernel file with each prelude that it is used with, and every struct that a kernel takes.
//! The tests here compile them without a GPU, and check that Rust and CUDA lay the structs out alike.

use std::collections::HashSet;

use num_complex::{Complex32, Complex64};
use rayon::prelude::*;

use super::piecewise_spmm::{self, TeamShape};
use super::slices::{self, ColumnForm, Encoding, ValueForm};
use super::{arnoldi, clustering, long_columns, multigrid, passes, sparsify, structure, values, views};
use super::{distances, gemv, held_rows, join, lists, masked, primitives, selection, semiring};
use super::{extremes, graphs, pieces, prepared, product_options, semiring_spgemm, traversal};
use crate::algebra::mapping;
use crate::algebra::metric::{IntoMeasure, Metric};
use crate::algebra::number::Real;
use crate::algebra::predicate::{Keep, MagnitudeAbove};
use crate::algebra::semiring::{Evaluate, MaxMin, MinPlus, OrAnd, PlusTimes};
use crate::algebra::symbolic::Parameters;
use crate::algebra::weighting::{Brevity, Log1p, Presence, Saturation};
use crate::runtime::cuda::compiler::Compiler;
use crate::runtime::cuda::kernels::{FILES, PARAMETER_TYPES};
use crate::runtime::cuda::layout::{self, CudaLayout, Listed, listed};
use crate::runtime::cuda::{AnySource, GpuLimits, sources};
use crate::scalar::Scalar;

/// The structs in the parameters of kernels whose `Value` is `T`.
fn twins<T: Scalar + CudaLayout>() -> Vec<Listed> {
    let mut twins = vec![
        listed::<Parameters>(),
        listed::<views::RawPattern>(),
        listed::<views::RawCsr<T>>(),
        listed::<views::RawBitmap>(),
        listed::<views::RawNumbering>(),
        listed::<views::RawStrided<T>>(),
        listed::<semiring::RawSemiring<T>>(),
        listed::<gemv::RawOperand<T>>(),
        listed::<gemv::RawSums<T>>(),
        listed::<product_options::OptionalFactor<T>>(),
        listed::<product_options::RawPatternMask>(),
        listed::<pieces::Piece>(),
        listed::<pieces::PieceCounts>(),
        listed::<pieces::SplitRow>(),
        listed::<slices::PieceClass>(),
        listed::<slices::RawSlices<T>>(),
        listed::<prepared::VectorOutput<T>>(),
        listed::<piecewise_spmm::MatrixOutput<T>>(),
        listed::<semiring_spgemm::RawTerms<T>>(),
        listed::<traversal::RawFrontier>(),
        listed::<passes::RawBlocks<T>>(),
        listed::<passes::RawReduction>(),
        listed::<clustering::RawCenters<T>>(),
        listed::<gemv::Chosen>(),
        listed::<long_columns::RawLongColumns>(),
        listed::<join::RawJoin>(),
        listed::<join::RawStretches>(),
        listed::<join::RawPairs>(),
        listed::<lists::RawLists<T>>(),
        listed::<masked::RawProduct<T>>(),
        listed::<masked::RawMask<T>>(),
        listed::<held_rows::Bucket>(),
        listed::<held_rows::LongestRows>(),
    ];
    twins.extend(distances::catalog::twins::<T>());
    twins
}

/// Types in kernels' parameters that have no twin: numbers, and the types that a prelude defines.
const NUMBERS: &[&str] = &[
    "void",
    "u8",
    "u16",
    "u32",
    "u64",
    "i32",
    "i64",
    "float",
    "double",
    "Value",
    "Magnitude",
    "Converted",
    "Work",
    "Sum",
    "Key",
    "Wide",
];

/// A source, and the assertions to compile after it.
struct CatalogEntry {
    source: AnySource,
    assertions: String,
}

fn entries<T: Scalar + CudaLayout>(sources: Vec<AnySource>) -> Vec<CatalogEntry> {
    let twins = twins::<T>();
    let assert_layout = |&(file, cuda_type): &(&str, &str)| {
        let name = cuda_type.split('<').next().unwrap();
        match twins.iter().find(|twin| twin.0 == name) {
            Some(Listed(_, assert_layout)) => assert_layout(cuda_type),
            None if NUMBERS.contains(&name) => String::new(),
            None => panic!("a kernel of {file} takes a {name}, which `twins` does not list"),
        }
    };
    let entry = |source: AnySource| {
        let taken = PARAMETER_TYPES.iter().filter(|(file, _)| *file == source.file);
        CatalogEntry { assertions: taken.map(assert_layout).collect(), source }
    };
    HashSet::<_>::from_iter(sources).into_iter().map(entry).collect()
}

fn for_indices() -> Vec<AnySource> {
    sources![
        primitives::source(),
        structure::source(),
        structure::indices_source(),
        selection::source(),
        held_rows::source(),
        pieces::source(),
        graphs::source(),
    ]
}

/// The kernels of linear algebra.
fn for_any_scalar<T: Scalar>(limits: &GpuLimits) -> Vec<AnySource> {
    // The value types differ in size, and each takes other settings.
    let encoding = match (T::IS_COMPLEX, size_of::<T::Magnitude>()) {
        (false, 4) => Encoding(ColumnForm::Banded, ValueForm::Coded),
        (true, 4) => Encoding(ColumnForm::Narrow, ValueForm::Uniform),
        _ => Encoding(ColumnForm::Wide, ValueForm::Plain),
    };
    let team = TeamShape {
        lanes: size_of::<T>(),
        vector: 16 / size_of::<T>(),
        rows_at_once: if T::IS_COMPLEX { 2 } else { 8 },
        is_masked: true,
        is_conjugated: T::IS_COMPLEX,
    };
    sources![
        structure::values_source::<T>(),
        sparsify::source(&Keep::<T>::nonzero()),
        values::source::<T>(),
        values::cast_source::<T, Complex32>(),
        values::cast_source::<T, f32>(),
        values::norms_source::<T>(),
        passes::source::<T>(&passes::sample()),
        arnoldi::source::<T>(),
        multigrid::source::<T>(),
        gemv::source::<T>(limits, &PlusTimes.code()),
        slices::source::<T>(encoding),
        prepared::source::<T>(encoding, T::IS_COMPLEX, &PlusTimes.code()),
        piecewise_spmm::source::<T>(team, &PlusTimes.code()),
        semiring_spgemm::source::<T>(&PlusTimes.code()),
    ]
}

/// The kernels of linear algebra in other semirings, and those of masked products.
fn for_reals<T: Real>(limits: &GpuLimits) -> Vec<AnySource> {
    let keep = Keep::<T>::new(MagnitudeAbove(0.5));
    let mut sources = sources![
        sparsify::source(&keep),
        values::relax_source::<T>(&MinPlus.code()),
        extremes::source::<T>(),
        clustering::source::<T>(),
        traversal::source::<T>(),
        semiring_spgemm::source::<T>(&MinPlus.code())
    ];
    sources.extend(
        [MinPlus.code(), MaxMin.code(), OrAnd.code()].map(|code| gemv::source::<T>(limits, &code).untyped),
    );
    sources.push(values::cast_source::<T, f64>().untyped);
    let mappings = [
        mapping::code(&Log1p),
        mapping::code(&Presence),
        mapping::code(&Brevity { b: 0.75, mean: 2.0 }),
        mapping::code(&Saturation { k1: 1.2 }),
    ];
    sources.extend(mappings.iter().map(|code| values::map_source::<T>(code).untyped));
    sources.extend([false, true].map(|similarity| lists::source::<T>(similarity).untyped));
    for semiring in [PlusTimes.code(), MinPlus.code()] {
        sources.extend(masked::sources::<T>(&semiring, &keep.code));
    }
    sources
}

/// The kernels of each metric.
fn for_each_metric<T: Real>(limits: &GpuLimits) -> Vec<Vec<AnySource>> {
    let of_metric = |(variant, metric): (usize, Metric)| {
        distances::catalog::sources::<T>(limits, &metric.into_measure(false).unwrap(), variant)
    };
    Metric::all().enumerate().map(of_metric).collect()
}

/// The cards that the catalog is compiled for. Each compiles every file, but only its share of the
/// metrics, which take most of the time. CUDA 13 has dropped the first.
const CARDS: [GpuLimits; 5] =
    [GpuLimits::V100, GpuLimits::T4, GpuLimits::RTX_3090, GpuLimits::H100, GpuLimits::RTX_5090];

fn catalog(limits: &GpuLimits) -> Vec<CatalogEntry> {
    let place = CARDS.iter().position(|card| card == limits).unwrap();
    let share = |metrics: Vec<Vec<AnySource>>, first: usize| {
        metrics.into_iter().skip(first % CARDS.len()).step_by(CARDS.len()).flatten().collect()
    };
    let for_joins = sources![join::prepare_source(), join::source(limits)];
    let singles = share(for_each_metric::<f32>(limits), place);
    let doubles = share(for_each_metric::<f64>(limits), place + 2);
    let by_type = [
        entries::<f32>(
            [for_indices(), for_joins, for_any_scalar::<f32>(limits), for_reals::<f32>(limits), singles]
                .concat(),
        ),
        entries::<f64>([for_any_scalar::<f64>(limits), for_reals::<f64>(limits), doubles].concat()),
        entries::<Complex32>(for_any_scalar::<Complex32>(limits)),
        entries::<Complex64>(for_any_scalar::<Complex64>(limits)),
    ];
    by_type.into_iter().flatten().collect()
}

/// `SPARRING_CATALOG=gemv` narrows a run to the files whose names hold that text.
fn compile_for(limits: &GpuLimits) {
    let compiler = Compiler::new(limits.architecture, None).unwrap();
    let wanted = std::env::var("SPARRING_CATALOG").unwrap_or_default();
    catalog(limits).par_iter().filter(|entry| entry.source.file.contains(&wanted)).for_each(|entry| {
        let CatalogEntry { source, assertions } = entry;
        match compiler.compile(source.file, &[&source.text(), layout::HELPERS, assertions].concat()) {
            Ok(image) => assert!(image.starts_with(b"\x7fELF"), "{} gave no machine code", source.file),
            Err(error) => panic!("{}: {error}\nafter:\n{}", source.file, source.prelude),
        }
    });
}

#[test]
fn each_card_compiles_every_file_and_every_struct_has_a_twin() {
    for card in &CARDS {
        let entries = catalog(card);
        // Cards before Ampere lack the instructions of one file, and use cuBLAS in its place.
        let is_used = |name: &str| name != "bounds_head.cu" || card.architecture >= 80;
        for (name, _) in FILES.iter().filter(|(name, _)| name.ends_with(".cu") && is_used(name)) {
            assert!(entries.iter().any(|entry| entry.source.file == *name), "{name} is not listed");
        }
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn a_struct_that_differs_from_its_twin_does_not_compile() {
    let compiler = Compiler::new(GpuLimits::T4.architecture, None).unwrap();
    let compiles = |fields: &str| {
        let assertions = views::RawPattern::assert_layout("P");
        compiler
            .compile("twin.cu", &format!("struct P {{ {fields} }};{}{assertions}", layout::HELPERS))
            .is_ok()
    };
    assert!(compiles("int *offsets, *indices, rows, cols;"));
    assert!(!compiles("int *offsets, *indices, cols, rows;"));
    assert!(!compiles("int *offsets, *indices, rows, cols, more;"));
    assert!(!compiles("short* offsets; int *indices, rows, cols;"));
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile_for_sm_70_or_cuda_13_says_what_to_install() {
    if sparring_sys::nvrtc::version().unwrap().major == 12 {
        return compile_for(&GpuLimits::V100);
    }
    let error = Compiler::new(GpuLimits::V100.architecture, None).err().unwrap();
    assert!(error.to_string().contains("nvidia-cuda-nvrtc-cu12"), "{error}");
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile_for_sm_75() {
    compile_for(&GpuLimits::T4);
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile_for_sm_86() {
    compile_for(&GpuLimits::RTX_3090);
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile_for_sm_90() {
    compile_for(&GpuLimits::H100);
}

#[test]
#[ignore = "needs NVRTC 12.8 or later"]
fn kernels_compile_for_sm_120() {
    compile_for(&GpuLimits::RTX_5090);
}
