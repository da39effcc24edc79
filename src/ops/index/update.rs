//! Changes to an index. Each prepares new segments aside, and takes them only once nothing can fail.

use std::ops::Range;

use rayon::prelude::*;

use super::neighbor_index::NeighborIndex;
use super::placement::{Budget, settle};
use super::segment::{Segment, Setup};
use crate::algebra::number::Real;
use crate::data::compressed::Csr;
use crate::data::row_numbers::{Bitmap, Numbering};
use crate::error::{MAX_SIZE, Result, check_shapes, check_size, ensure};
use crate::ops::construct::checked_rows;
use crate::ops::distances::check_values;
use crate::ops::precompiled::precompiled;
use crate::scalar::Index;

/// Widened engines get one spare column for this many, so that few widenings build them again.
const COLUMNS_PER_SPARE: usize = 4;

impl<T: Real> NeighborIndex<T> {
    /// Appends rows, and returns their numbers. They are on the index's device or on the CPU.
    ///
    /// A call usually costs what an index of the new rows does. Now and then it merges older rows too,
    /// but each row only a logarithmic number of times. If it fails, the index is as it was.
    ///
    /// ```
    /// use sparring::{Csr, Device, Metric, NeighborIndex, Search};
    ///
    /// let device = Device::auto();
    /// let point = |at: f32| Csr::from_triplets(&device, (1, 1), &[0], &[0], &[at]);
    /// let mut index = NeighborIndex::new(&point(1.0)?, Metric::Manhattan)?;
    /// assert_eq!(index.add(&point(5.0)?)?, 1..2);
    ///
    /// let before = index.clone();
    /// assert_eq!(index.remove(&[0])?, 1);
    /// assert_eq!(index.search(&point(2.0)?, &Search::nearest(1))?.to_host()?.ids(0), [1]);
    /// assert_eq!(before.search(&point(2.0)?, &Search::nearest(1))?.to_host()?.ids(0), [0]);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn add(&mut self, rows: &Csr<T>) -> Result<Range<usize>> {
        precompiled!(add_rows: fn(&mut NeighborIndex<T>, &Csr<T>) -> Result<Range<usize>>)(self, rows)
    }

    /// Removes rows, and returns how many of them were still there. A number that was never issued is an
    /// error, and then none is removed. [`add`](Self::add) has an example.
    ///
    /// A call copies a bit for each row of the index, so remove many rows at once where you can. Their
    /// memory is freed when their segment is next rewritten: at the latest, once a third of it is removed.
    pub fn remove(&mut self, rows: &[impl Index]) -> Result<usize> {
        let mut numbers = checked_rows(self.shape.0, rows)?;
        numbers.par_sort_unstable();
        numbers.dedup();
        let mut segments = self.segments.clone();
        numbers.retain(|&number| self.segment_of(number).inspect(|&at| segments[at].removed += 1).is_some());
        if !numbers.is_empty() {
            let removed = Bitmap::new(&self.setup.device, self.removed.as_ref(), &numbers)?;
            self.commit(segments, self.setup.clone(), Some(removed))?;
        }
        Ok(numbers.len())
    }

    /// Gives the index this many columns, no fewer than it has. The new ones are empty, and later rows
    /// and queries have them too.
    ///
    /// The index is built again on the first call, and then whenever its columns have grown by a quarter;
    /// other calls are free. Under `correlation`, `hamming`, `russellrao` or a formula of your own, whose
    /// distances can depend on the number of columns, it is built again each time.
    ///
    /// ```
    /// use sparring::{Csr, Device, Metric, NeighborIndex};
    ///
    /// let device = Device::auto();
    /// let term = |terms: usize| Csr::from_triplets(&device, (1, terms), &[0], &[terms - 1], &[1.0f32]);
    /// let mut index = NeighborIndex::new(&term(2)?, Metric::Cosine)?;
    /// index.widen(3)?;
    /// index.add(&term(3)?)?;
    /// assert_eq!(index.shape(), (2, 3));
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn widen(&mut self, columns: usize) -> Result<()> {
        check_size("the number of columns", columns)?;
        ensure!(columns >= self.shape.1, "cannot widen an index of {} columns to {columns}", self.shape.1);
        let weights = self.weights.as_ref().map(|weights| weights.widened(columns)).transpose()?;
        if columns > self.setup.width {
            let spare =
                if self.setup.measure.hints.depends_on_width { 0 } else { columns / COLUMNS_PER_SPARE };
            let setup = Setup { width: (columns + spare).min(MAX_SIZE), ..self.setup.clone() };
            let unloaded = self.segments.iter().map(|segment| segment.unloaded(&segment.rows().device()));
            self.commit(unloaded.collect::<Result<_>>()?, setup, self.removed.clone())?;
        }
        (self.shape.1, self.weights) = (columns, weights);
        Ok(())
    }

    /// Takes in checked rows, whose numbers follow those of all segments.
    fn append(&mut self, rows: &Csr<T>, numbering: Numbering) -> Result<()> {
        let mut segments = self.segments.clone();
        segments.push(Segment::new(rows.0.clone(), numbering));
        self.commit(segments, self.setup.clone(), self.removed.clone())
    }

    fn commit(&mut self, segments: Vec<Segment<T>>, setup: Setup, removed: Option<Bitmap>) -> Result<()> {
        let compiled = precompiled!(settle: fn(Budget, Vec<Segment<T>>, &Setup, Option<&Bitmap>) -> Result<Vec<Segment<T>>>);
        self.segments = compiled(self.budget, segments, &setup, removed.as_ref())?;
        self.removed = removed.filter(|_| self.segments.iter().any(|segment| segment.removed > 0));
        self.setup = setup;
        Ok(())
    }
}

fn add_rows<T: Real>(index: &mut NeighborIndex<T>, rows: &Csr<T>) -> Result<Range<usize>> {
    if rows.device().is_cuda() {
        index.device().check_same("add", &rows.device())?;
    }
    let rule = "the index and its new rows need the same number of columns; widen makes room for more";
    check_shapes("add", index.shape, rows.shape(), index.shape.1 == rows.shape().1, rule)?;
    let numbers = index.shape.0..index.shape.0 + rows.shape().0;
    check_size("the number of rows that the index has ever had", numbers.end)?;
    if numbers.is_empty() {
        return Ok(numbers);
    }
    let rows = match &index.weights {
        Some(weights) => weights.to_device(&rows.device())?.weigh(rows, "the corpus", numbers.start)?,
        None => rows.clone(),
    };
    check_values(&rows, &index.setup.measure, "the corpus", numbers.start)?;
    index.append(&rows, Numbering::consecutive(numbers.start, numbers.len()))?;
    index.shape.0 = numbers.end;
    Ok(numbers)
}

/// What saving and opening need.
#[cfg(feature = "io")]
impl<T: Real> NeighborIndex<T> {
    /// The live rows of each segment in turn, on the CPU, and their numbers.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = Result<(Csr<T>, Vec<u32>)>> {
        self.segments.iter().map(|segment| {
            let mut numbers = crate::runtime::host::with_capacity(segment.live())?;
            let on_host = segment.unloaded(&crate::runtime::device::Device::cpu())?;
            let rows = on_host.live_rows(0..segment.len(), self.removed.as_ref(), &mut numbers)?;
            Ok((Csr(rows.with_cols(self.shape.1)), numbers))
        })
    }

    /// Appends a block. It has a row, and its numbers strictly rise from the next one to issue or later.
    pub(crate) fn add_numbered(&mut self, rows: &Csr<T>, numbers: Vec<u32>) -> Result<()> {
        check_values(rows, &self.setup.measure, "the block", 0)?;
        let numbering = Numbering::new(&self.setup.device, numbers)?;
        let issued = numbering.last() as usize + 1;
        self.append(rows, numbering).map(|()| self.skip_to(issued))
    }

    /// Takes all numbers below this one as issued.
    pub(crate) fn skip_to(&mut self, number: usize) {
        self.shape.0 = self.shape.0.max(number);
    }

    /// The name of the metric, or the type of the formula.
    pub(crate) fn metric_name(&self) -> &str {
        &self.setup.measure.name
    }
}
