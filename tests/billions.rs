//! An index of more than 2^31 entries, checked against a plain loop. It needs a GPU and 64 GB of host
//! memory, so it runs only when named: `cargo test --release --test billions -- --include-ignored --nocapture`.

use std::time::Instant;

use rayon::prelude::*;
use sparring::{Csr, Device, IndexOptions, Metric, Search};

/// A row has one entry in each of this many bands of columns.
const BANDS: usize = 100;
const BAND: usize = 512;
const COLUMNS: usize = BANDS * BAND;

const QUERIES: usize = 8;
const K: usize = 10;

/// A row's column and value in one band. Low columns of a band are more frequent, and values are small
/// whole numbers, so that every inner product is exact.
fn entry(row: usize, band: usize) -> (u32, f32) {
    let mut bits = ((row * BANDS + band) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 24;
    let place = (bits as usize % BAND) * (bits as usize / BAND % BAND) / BAND;
    ((band * BAND + place) as u32, (1 + (bits >> 37)) as f32)
}

fn rows(device: &Device, numbers: &[usize]) -> Csr<f32> {
    let entries = (0..numbers.len() * BANDS).into_par_iter().map(|at| entry(numbers[at / BANDS], at % BANDS));
    let (indices, values): (Vec<_>, Vec<_>) = entries.unzip();
    let offsets: Vec<_> = (0..=numbers.len()).map(|row| row * BANDS).collect();
    Csr::from_compressed(device, (numbers.len(), COLUMNS), &offsets, &indices, &values).unwrap()
}

/// The best products of each query and their rows, best first.
fn by_plain_loop(queries: &[usize; QUERIES], count: usize) -> [Vec<(f32, u32)>; QUERIES] {
    let mut dense = vec![[0.0; QUERIES]; COLUMNS];
    for (query, &row) in queries.iter().enumerate() {
        (0..BANDS)
            .map(|band| entry(row, band))
            .for_each(|(column, value)| dense[column as usize][query] = value);
    }
    let offer = |list: &mut Vec<(f32, u32)>, item: (f32, u32)| {
        list.insert(list.partition_point(|held| (-held.0, held.1) < (-item.0, item.1)), item);
        list.truncate(K);
    };
    let add_row = |mut lists: [Vec<_>; QUERIES], row: usize| {
        let mut products = [0.0; QUERIES];
        for (column, value) in (0..BANDS).map(|band| entry(row, band)) {
            products.iter_mut().zip(dense[column as usize]).for_each(|(sum, other)| *sum += value * other);
        }
        lists.iter_mut().zip(products).for_each(|(list, product)| offer(list, (product, row as u32)));
        lists
    };
    (0..count).into_par_iter().fold(Default::default, add_row).reduce(
        Default::default,
        |mut lists, others| {
            lists
                .iter_mut()
                .zip(others)
                .for_each(|(list, other)| other.into_iter().for_each(|item| offer(list, item)));
            lists
        },
    )
}

/// Builds one index under the default memory limit and one under `limit`, from the same blocks.
fn check(device: &Device, blocks: usize, block_rows: usize, limit: usize) {
    let start = Instant::now();
    let report = |step: &str| println!("{:6.1} s: {step}", start.elapsed().as_secs_f64());
    let count = blocks * block_rows;
    let options = [IndexOptions::new(device), IndexOptions::new(device).memory_limit(limit)];
    let mut indexes = options.map(|options| options.empty(COLUMNS, Metric::InnerProduct).unwrap());
    for first in (0..count).step_by(block_rows) {
        let block = rows(device, &(first..first + block_rows).collect::<Vec<_>>());
        for index in &mut indexes {
            assert_eq!(index.add(&block).unwrap(), first..first + block_rows);
        }
        report(&format!("{} entries added", (first + block_rows) * BANDS));
    }

    let sampled = std::array::from_fn(|query| (count - 1) * query / (QUERIES - 1));
    let expected = by_plain_loop(&sampled, count);
    report("the plain loop is done");
    for index in &indexes {
        let found = index.search(&rows(device, &sampled), &Search::nearest(K)).unwrap().to_host().unwrap();
        for ((ids, products), expected) in found.iter().zip(&expected) {
            assert_eq!(&products.iter().copied().zip(ids.iter().copied()).collect::<Vec<_>>(), expected);
        }
        report(&format!("{index:?} agrees"));
    }
}

#[test]
fn a_few_blocks_on_any_device() {
    check(&Device::auto(), 3, 500, 1 << 20);
}

#[test]
#[ignore = "needs a GPU, and 64 GB of host memory"]
fn three_billion_entries() {
    check(&Device::cuda(0).unwrap(), 15, 2_050_000, 16 << 30);
}
