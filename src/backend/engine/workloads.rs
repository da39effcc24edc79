//! The statistics of the benchmark's workloads, which `bench/inputs` builds, for the tests of the planners.

/// The columns were counted in this many rows.
pub(crate) const SAMPLES: usize = 2048;

/// A line of `workloads.txt` has a name, and then these fields.
pub(crate) struct Workload {
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) entries: usize,
    pub(crate) squared_lengths: usize,
    pub(crate) long_rows: usize,
    /// The sampled rows that have a negative value.
    pub(crate) signed_rows: usize,
    /// Each `count:columns`, rising, says that so many columns are in about `count` of the sampled rows.
    pub(crate) counts: Vec<(usize, usize)>,
}

impl Workload {
    pub(crate) fn named(name: &str) -> Self {
        let mut lines = include_str!("workloads.txt").lines().map(|line| line.split([' ', ':']));
        let fields = lines.find_map(|mut fields| (fields.next()? == name).then_some(fields)).unwrap();
        let numbers: Vec<usize> = fields.map(|field| field.parse().unwrap()).collect();
        let (&[rows, columns, entries, squared_lengths, long_rows, signed_rows], counts) =
            numbers.split_first_chunk().unwrap();
        let counts = counts.chunks(2).map(|pair| (pair[0], pair[1])).collect();
        Self { rows, columns, entries, squared_lengths, long_rows, signed_rows, counts }
    }
}
