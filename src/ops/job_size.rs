//! Whether a job is large enough to repay the start of a GPU. Only sizes decide, so the same job always gets the same
//! device on one machine.

use std::ops::{Add, Mul};

use crate::runtime::choice::DeviceChoice;

/// Loading the driver, opening a GPU, loading its cached kernels and closing it take about this many nanoseconds.
const GPU_START: f64 = 5e8;

/// Nanoseconds on one core, rounded from timings of the command on the benchmark's real workloads. For each entry: to
/// sort it into a matrix, and to index it.
const MATRIX_ENTRY: f64 = 5.0;
const INDEXED_ENTRY: f64 = 60.0;

/// For each entry of a query and each row of the corpus. All distances take this many times as long as a search, which
/// skips most rows, and so many nanoseconds to store each.
const SEARCHED_CELL: f64 = 0.06;
const DISTANCES_PER_SEARCH: f64 = 3.0;
const STORED_PAIR: f64 = 2.0;

/// For each product of two entries in one column, as many as there would be were all columns equally common.
const PRODUCT: f64 = 0.1;

/// For each entry in a join, and the mean number of trigrams in a name.
const JOINED_ENTRY: f64 = 80.0;
const TRIGRAMS_PER_NAME: usize = 25;

/// For each record that is linked, the part of the work that a GPU can take over.
const LINKED_RECORD: f64 = 5e3;

/// A join at this cosine distance meets as many pairs as a search. Below it, they fall as its fifth power.
const WIDEST_JOIN: f64 = 0.7;

/// About how long a job would take on the CPU, for [`DeviceChoice::for_job`]. Sizes can be added and multiplied.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct JobSize {
    /// On one core.
    nanoseconds: f64,
}

/// The rows, columns and entries of a matrix.
type MatrixSize = ((usize, usize), usize);

impl JobSize {
    /// A job that goes over so many entries once, such as a product with a vector.
    pub fn of_entries(entries: usize) -> Self {
        Self { nanoseconds: entries as f64 * MATRIX_ENTRY }
    }

    /// Indexing a corpus, and searching it for some queries. Each is given as its shape and its number of entries.
    pub fn of_search(queries: MatrixSize, corpus: MatrixSize) -> Self {
        let cells = queries.1 as f64 * corpus.0.0 as f64;
        let products = queries.1 as f64 * corpus.1 as f64 / corpus.0.1.max(1) as f64;
        let entries = queries.1 as f64 + corpus.1 as f64;
        Self { nanoseconds: entries * INDEXED_ENTRY + cells * SEARCHED_CELL + products * PRODUCT }
    }

    /// As [`of_search`](Self::of_search), for all the distances.
    pub fn of_distances(queries: MatrixSize, corpus: MatrixSize) -> Self {
        let storing = Self { nanoseconds: queries.0.0 as f64 * corpus.0.0 as f64 * STORED_PAIR };
        Self::of_search(queries, corpus) * DISTANCES_PER_SEARCH + storing
    }

    /// As [`of_search`](Self::of_search), for the rows within a cosine distance.
    pub fn of_join(queries: MatrixSize, corpus: MatrixSize, radius: f64) -> Self {
        let search = Self::of_search(queries, corpus).nanoseconds;
        let entries = queries.1 as f64 + corpus.1 as f64;
        let join = entries * JOINED_ENTRY + search * (radius / WIDEST_JOIN).powi(5);
        Self { nanoseconds: search.min(join) }
    }

    /// The search of `text::Matcher` for so many left and right names.
    pub fn of_matching(names: [usize; 2], min_similarity: f64) -> Self {
        // A list of names has some ten thousand common trigrams.
        let [left, right] = names.map(|rows| ((rows, 10_000), rows.saturating_mul(TRIGRAMS_PER_NAME)));
        Self::of_join(left, right, 1.0 - min_similarity) * 2.0
    }

    /// The search of `text::Linker` for so many records in all.
    pub fn of_linking(records: usize) -> Self {
        Self { nanoseconds: records as f64 * LINKED_RECORD }
    }
}

impl Add for JobSize {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { nanoseconds: self.nanoseconds + other.nanoseconds }
    }
}

impl Mul<f64> for JobSize {
    type Output = Self;

    fn mul(self, times: f64) -> Self {
        Self { nanoseconds: self.nanoseconds * times }
    }
}

impl DeviceChoice {
    /// Turns [`Auto`](Self::Auto) into the CPU if that would finish the job before a GPU has started. Any other choice
    /// stays as it is.
    pub fn for_job(self, size: JobSize) -> Self {
        let is_small = size.nanoseconds < GPU_START * rayon::current_num_threads() as f64;
        if self == Self::Auto && is_small {
            log::debug!(
                "using the CPU, where the job should take {:.1} ms on one core",
                size.nanoseconds / 1e6
            );
            return Self::Cpu;
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_auto_follows_the_size_of_a_job() {
        let (dictionary, query) = (((126_240, 219_124), 3_600_000), ((1, 219_124), 30));
        let small = [
            JobSize::of_matching([20, 20], 0.0),
            JobSize::of_matching([100_000; 2], 0.8),
            JobSize::of_search(query, dictionary),
            JobSize::of_join(dictionary, dictionary, 0.2),
            JobSize::of_entries(100_000_000),
        ];
        let large = [
            JobSize::of_matching([100_000; 2], 0.3),
            JobSize::of_matching([1_000_000; 2], 0.8),
            JobSize::of_search(dictionary, dictionary),
            JobSize::of_join(dictionary, dictionary, 0.9),
        ];
        rayon::ThreadPoolBuilder::new().num_threads(16).build().unwrap().install(|| {
            assert_eq!(small.map(|size| DeviceChoice::Auto.for_job(size)), [DeviceChoice::Cpu; 5]);
            assert_eq!(large.map(|size| DeviceChoice::Auto.for_job(size)), [DeviceChoice::Auto; 4]);
        });
        assert_eq!(DeviceChoice::Cuda(1).for_job(small[0]), DeviceChoice::Cuda(1));
        assert_eq!(DeviceChoice::Cpu.for_job(large[1]), DeviceChoice::Cpu);
    }
}
