//! A set of an index's rows, to search among.

use std::any::Any;
use std::sync::{Arc, Mutex, Weak};

use rayon::prelude::*;

use super::segment::{Segment, Setup};
use crate::algebra::number::Real;
use crate::data::debug_summary;
use crate::data::row_numbers::Bitmap;
use crate::error::{Result, check_size};
use crate::ops::construct::checked_rows;
use crate::runtime::device::Device;
use crate::runtime::host::lock;
use crate::scalar::Index;

/// Row numbers that all queries of a search are held to, by [`Search::among`]. Make it once, for any
/// number of searches and indexes. It never changes, so clones share it.
///
/// A set of up to an eighth of an index's rows gets a small index of its own on first use, and keeps it.
/// So the fewer its rows, the quicker the search.
///
/// ```
/// use sparring::{Csr, Device, Metric, NeighborIndex, RowSet, Search};
///
/// let device = Device::auto();
/// let points = Csr::from_triplets(&device, (3, 1), &[0, 1, 2], &[0; 3], &[1.0f32, 2.0, 5.0])?;
/// let index = NeighborIndex::new(&points, Metric::Manhattan)?;
///
/// let in_stock = RowSet::new(&device, 3, &[2, 1])?;
/// let found = index.search(&points, &Search::nearest(1).among(&in_stock))?.to_host()?;
/// assert_eq!(found.ids(0), [1]);
/// # Ok::<(), sparring::Error>(())
/// ```
///
/// [`Search::among`]: super::search::Search::among
#[derive(Clone)]
pub struct RowSet(Arc<Shared>);

struct Shared {
    /// They strictly rise.
    members: Vec<u32>,
    bitmap: Bitmap,
    restrictions: Mutex<Vec<Restriction>>,
}

/// The set's rows of one segment.
struct Restriction {
    segment: Weak<dyn Any + Send + Sync>,
    /// An `Option<Segment<T>>`, which is `None` if the segment has none of them.
    rows: Box<dyn Any + Send>,
}

debug_summary!([] RowSet: len, device);

impl RowSet {
    /// The set of `members`, which lie in `0..rows`. They may come in any order, and more than once.
    /// Rows that an index gains later are not in the set.
    pub fn new(device: &Device, rows: usize, members: &[impl Index]) -> Result<Self> {
        check_size("the number of rows", rows)?;
        let mut members = checked_rows(rows, members)?;
        members.par_sort_unstable();
        members.dedup();
        let bitmap = Bitmap::new(device, None, &members)?;
        Ok(Self(Arc::new(Shared { members, bitmap, restrictions: Mutex::default() })))
    }

    /// The number of rows in the set.
    pub fn len(&self) -> usize {
        self.0.members.len()
    }

    /// Whether the set has no row.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Where the set lives.
    pub fn device(&self) -> Device {
        self.bitmap().words().device()
    }

    pub(super) fn bitmap(&self) -> &Bitmap {
        &self.0.bitmap
    }

    /// A segment of the rows that are in both. It is made once, and kept while `segment` exists.
    /// Its count of removed rows is only an upper bound.
    pub(super) fn restrict<T: Real>(
        &self,
        segment: &Segment<T>,
        setup: &Setup,
    ) -> Result<Option<Segment<T>>> {
        let identity = segment.identity();
        let known = {
            let mut kept = lock(&self.0.restrictions);
            kept.retain(|restriction| restriction.segment.strong_count() > 0);
            let found = kept.iter().find(|restriction| restriction.segment.ptr_eq(&identity));
            found.and_then(|found| found.rows.downcast_ref::<Option<Segment<T>>>().cloned())
        };
        let mut part = match known {
            Some(part) => part,
            None => {
                // The lock is not held meanwhile, since a thread that builds may take up another search.
                let part = segment.restricted(&self.0.members, setup)?;
                let mut kept = lock(&self.0.restrictions);
                kept.retain(|restriction| !restriction.segment.ptr_eq(&identity));
                kept.push(Restriction { segment: identity, rows: Box::new(part.clone()) });
                part
            }
        };
        if let Some(part) = &mut part {
            part.removed = segment.removed.min(part.len());
        }
        Ok(part)
    }
}
