//! The numbers that an index gives its rows: sets of them, and those of one segment.
//!
//! Both are edited and looked up on the host, and read by searches on the index's device.

use std::sync::Arc;

use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::runtime::host;

const WORD_BITS: usize = u32::BITS as usize;

/// An array on the host and its copy on a device. For the CPU, both are one.
#[derive(Clone)]
struct Mirrored {
    host: Arc<Buffer<u32>>,
    copy: Arc<Buffer<u32>>,
}

impl Mirrored {
    fn new(device: &Device, items: Vec<u32>) -> Result<Self> {
        let host = Arc::new(Buffer::from(items));
        let copy = if device.is_cuda() { Arc::new(host.to_device(device)?) } else { host.clone() };
        Ok(Self { host, copy })
    }
}

/// A set of row numbers. Number `n` is bit `n % 32` of word `n / 32`, and numbers past the last word
/// are not in the set.
#[derive(Clone)]
pub(crate) struct Bitmap(Mirrored);

impl Bitmap {
    /// The numbers of `old`, and these.
    pub(crate) fn new(device: &Device, old: Option<&Self>, numbers: &[u32]) -> Result<Self> {
        let old = old.map_or(&[][..], |old| old.0.host.host());
        let needed = numbers.iter().max().map_or(0, |&last| last as usize / WORD_BITS + 1);
        let mut words = host::zeros::<u32>(needed.max(old.len()))?;
        words[..old.len()].copy_from_slice(old);
        for &number in numbers {
            words[number as usize / WORD_BITS] |= 1 << (number as usize % WORD_BITS);
        }
        Mirrored::new(device, words).map(Self)
    }

    #[inline]
    pub(crate) fn contains(&self, number: u32) -> bool {
        let word = self.0.host.host().get(number as usize / WORD_BITS);
        word.is_some_and(|word| word >> (number as usize % WORD_BITS) & 1 == 1)
    }

    /// The words, on the device.
    pub(crate) fn words(&self) -> &Buffer<u32> {
        &self.0.copy
    }
}

/// The number of each row of a segment. There is at least one row, and the numbers strictly rise.
#[derive(Clone)]
pub(crate) struct Numbering {
    first: u32,
    len: usize,
    /// Absent if the numbers have no gaps.
    listed: Option<Mirrored>,
}

impl Numbering {
    pub(crate) fn consecutive(first: usize, len: usize) -> Self {
        Self { first: first as u32, len, listed: None }
    }

    pub(crate) fn new(device: &Device, numbers: Vec<u32>) -> Result<Self> {
        let first = numbers[0];
        let len = numbers.len();
        let has_gaps = (numbers[len - 1] - first) as usize >= len;
        Ok(Self { first, len, listed: has_gaps.then(|| Mirrored::new(device, numbers)).transpose()? })
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn first(&self) -> u32 {
        self.first
    }

    pub(crate) fn last(&self) -> u32 {
        self.of(self.len as u32 - 1)
    }

    #[inline]
    pub(crate) fn of(&self, row: u32) -> u32 {
        self.listed.as_ref().map_or(self.first + row, |listed| listed.host.host()[row as usize])
    }

    /// The row that has this number.
    pub(crate) fn find(&self, number: u32) -> Option<u32> {
        match &self.listed {
            Some(listed) => listed.host.host().binary_search(&number).ok().map(|row| row as u32),
            None => number.checked_sub(self.first).filter(|&row| (row as usize) < self.len),
        }
    }

    /// How many of the numbers are below this one.
    pub(crate) fn count_below(&self, number: usize) -> usize {
        match &self.listed {
            Some(listed) => listed.host.host().partition_point(|&own| (own as usize) < number),
            None => number.saturating_sub(self.first as usize).min(self.len),
        }
    }

    /// The numbers on the device, unless they have no gaps.
    pub(crate) fn listed(&self) -> Option<&Buffer<u32>> {
        self.listed.as_ref().map(|listed| &*listed.copy)
    }

    /// The memory that it takes on the device.
    pub(crate) fn bytes(&self) -> usize {
        self.listed().map_or(0, |listed| listed.len() * size_of::<u32>())
    }
}
