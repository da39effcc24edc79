//! Seeded random matrices go through every format, whole and damaged.

use std::collections::BTreeMap;
use std::fs;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use sparring::{Complex32, Complex64, Coo, DenseMatrix, Device, Error, io};

use super::{EXTENSIONS, Folder, rows};
use crate::support::Value;

#[derive(Clone, Debug)]
struct Sample {
    shape: (usize, usize),
    /// Every cell, row by row. About half are zero.
    cells: Vec<Complex64>,
    dense: bool,
}

fn samples() -> impl Strategy<Value = Sample> {
    use proptest::num::{f32, f64};
    let part = || {
        prop_oneof![
            (-9..9).prop_map(std::primitive::f64::from),
            (f32::POSITIVE | f32::NEGATIVE | f32::NORMAL | f32::SUBNORMAL).prop_map(Into::into),
            f64::POSITIVE | f64::NEGATIVE | f64::NORMAL | f64::SUBNORMAL | f64::INFINITE,
        ]
    };
    let cell =
        prop_oneof![Just(Complex64::ZERO), (part(), part()).prop_map(|(re, im)| Complex64::new(re, im))];
    (1..7usize, 0..7usize, any::<bool>()).prop_flat_map(move |(height, width, dense)| {
        vec(cell.clone(), height * width).prop_map(move |cells| Sample {
            shape: (height, width),
            cells,
            dense,
        })
    })
}

impl Sample {
    /// Writes it as `T`, and returns the cells written.
    fn write<T: Value>(&self, path: &std::path::Path) -> Vec<T> {
        let cpu = Device::cpu();
        let width = self.shape.1;
        let cells: Vec<T> = self.cells.iter().map(|&cell| T::narrow(cell)).collect();
        if self.dense {
            io::write(path, &DenseMatrix::new(&cpu, self.shape, &cells).unwrap()).unwrap();
        } else {
            let stored = (0..cells.len()).filter(|&at| cells[at] != T::default());
            let (rows, cols, values): (Vec<_>, Vec<_>, Vec<_>) =
                stored.map(|at| (at / width, at % width, cells[at])).collect();
            io::write(path, &Coo::from_triplets(&cpu, self.shape, &rows, &cols, &values).unwrap()).unwrap();
        }
        cells
    }

    fn round_trip<T: Value>(&self, extension: &str) {
        let folder = Folder::new();
        let path = folder.path(&format!("a.{extension}"));
        let cells = self.write::<T>(&path);
        let file = io::read(&path).unwrap().widen(self.shape.1).unwrap();
        assert_eq!(file.shape(), self.shape);
        assert_eq!(rows::<T>(&file).concat(), cells);
    }
}

#[derive(Clone, Debug)]
enum Damage {
    Truncate,
    Delete,
    Overwrite(u8),
    Insert(&'static str),
}

fn damages() -> impl Strategy<Value = Vec<(Index, Damage)>> {
    let words =
        select(&["\n", "\r", " ", "-", ":", "%", "#", "(", "0", "e", "2000000000", "99999999999999999999"]);
    let damage = prop_oneof![
        1 => Just(Damage::Truncate),
        2 => Just(Damage::Delete),
        4 => any::<u8>().prop_map(Damage::Overwrite),
        3 => words.prop_map(Damage::Insert),
    ];
    vec((any::<Index>(), damage), 1..4)
}

fn apply(bytes: &mut Vec<u8>, at: usize, damage: &Damage) {
    match *damage {
        Damage::Truncate => bytes.truncate(at + 1),
        Damage::Delete => drop(bytes.drain(at + 1..bytes.len().min(at + 2))),
        Damage::Overwrite(byte) => bytes[at] = byte,
        Damage::Insert(word) => drop(bytes.splice(at..at, word.bytes())),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(2026),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_format_gives_back_the_same_values(sample in samples(), extension in select(&EXTENSIONS)) {
        sample.round_trip::<f32>(extension);
        sample.round_trip::<f64>(extension);
        if !extension.contains("svm") {
            sample.round_trip::<Complex32>(extension);
            sample.round_trip::<Complex64>(extension);
        }
    }

    #[test]
    fn entries_in_any_order_are_sorted_and_summed(
        entries in vec((0..40u32, 0..9u32, -9.0..9.0f64), 0..3000),
        threads in 1..10usize,
        is_distinct in any::<bool>(),
    ) {
        // Files with and without duplicates take different paths.
        let mut entries = entries;
        let mut sums = BTreeMap::new();
        entries.retain(|&(row, col, value)| {
            let is_kept = !(is_distinct && sums.contains_key(&(row, col)));
            if is_kept {
                *sums.entry((row, col)).or_insert(0.0) += value;
            }
            is_kept
        });
        let lines: String = entries.iter().map(|(row, col, value)| format!("{} {} {value}\n", row + 1, col + 1)).collect();
        let text = format!("%%MatrixMarket matrix coordinate real general\n41 9 {}\n{lines}", entries.len());
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let read = pool.install(|| super::read("a.mtx", text)?.to_csr::<f64>(&Device::cpu()))?;

        let (offsets, cols, values) = read.to_host()?.into_parts();
        let starts = (0..=41).map(|row| sums.range(..(row, 0)).count());
        prop_assert_eq!(offsets, starts.collect::<Vec<_>>());
        prop_assert_eq!(cols, sums.keys().map(|&(_, col)| col).collect::<Vec<_>>());
        prop_assert_eq!(values, sums.into_values().collect::<Vec<_>>());
    }

    #[test]
    fn a_damaged_copy_is_refused_or_is_a_valid_matrix(sample in samples(), damages in damages()) {
        let folder = Folder::new();
        for extension in EXTENSIONS {
            let path = folder.path(&format!("a.{extension}"));
            let cells = sample.write::<f64>(&path);
            let mut bytes = fs::read(&path).unwrap();
            for (at, damage) in &damages {
                let at = at.index(bytes.len());
                apply(&mut bytes, at, damage);
            }
            fs::write(&path, bytes).unwrap();

            match io::read(&path) {
                Err(Error::Malformed { path: named, .. }) => prop_assert_eq!(named, path),
                Err(other) => prop_assert!(false, "{other:?}"),
                // With a checksum, damage that goes unnoticed has not touched the values.
                Ok(file) if extension.ends_with(['z', '2']) => {
                    prop_assert_eq!(rows::<f64>(&file.widen(sample.shape.1).unwrap()).concat(), cells);
                }
                Ok(file) => prop_assert!(file.to_coo::<Complex64>(&Device::cpu()).is_ok()),
            }
        }
    }
}
