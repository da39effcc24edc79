//! Host memory from which small uploads start, so that they need not wait for their stream.
//!
//! An asynchronous copy may read its source at any time until the stream has run it. So the source
//! is a copy that stays here, untouched, until the stream has been synchronized.

use crate::error::Result;
use crate::runtime::host;

/// For a larger upload, one more copy on the host would cost more than waiting for the stream.
pub(super) const LARGEST_SMALL_UPLOAD: usize = 128 << 10;

/// A stream waits once for this many bytes of small uploads.
const CAPACITY: usize = 8 * LARGEST_SMALL_UPLOAD;

/// An arena belongs to a stream, and so is never freed.
#[derive(Default)]
pub(super) struct UploadArena {
    /// The vector is allocated once and never grows, so the copies never move.
    bytes: Vec<u8>,
}

impl UploadArena {
    /// Keeps a copy of at most [`LARGEST_SMALL_UPLOAD`] bytes. To make room it may `synchronize` the stream,
    /// and then forgets the earlier copies.
    pub(super) fn keep(
        &mut self,
        upload: &[u8],
        synchronize: impl FnOnce() -> Result<()>,
    ) -> Result<*const u8> {
        if self.bytes.capacity() == 0 {
            self.bytes = host::with_capacity(CAPACITY)?;
        }
        if self.bytes.len() + upload.len() > CAPACITY {
            synchronize()?;
            self.bytes.clear();
        }
        let start = self.bytes.len();
        self.bytes.extend_from_slice(upload);
        Ok(self.bytes.as_ptr().wrapping_add(start))
    }
}
