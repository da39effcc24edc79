//! Compiled kernels on disk. A file holds an image followed by its hash, since the driver would trust a
//! damaged image.

use std::cmp::Reverse;
use std::fs::{self, DirEntry, File};
use std::io::Write;
use std::path::PathBuf;
use std::{env, io};

use xxhash_rust::xxh3::xxh3_128;

/// A program takes some 70 KB, and a metric needs about five. So this holds those of many versions and GPUs.
const MOST_BYTES: u64 = 256 << 20;

/// A file is named by its key, in this many hexadecimal digits.
const NAME_DIGITS: usize = 32;

pub(super) struct DiskCache {
    folder: PathBuf,
    most_bytes: u64,
}

impl DiskCache {
    /// The cache in `SPARRING_CACHE_DIR`, or else in the user's cache folder, if there is one.
    pub(super) fn of_user() -> Option<Self> {
        let chosen = env::var_os("SPARRING_CACHE_DIR").filter(|folder| !folder.is_empty());
        let folder = chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("sparring")))?;
        Some(Self { folder, most_bytes: MOST_BYTES })
    }

    pub(super) fn read(&self, key: u128) -> Option<Vec<u8>> {
        let bytes = fs::read(self.path(key)).ok()?;
        let (image, hash) = bytes.split_last_chunk()?;
        (xxh3_128(image) == u128::from_le_bytes(*hash)).then(|| image.to_vec())
    }

    pub(super) fn write(&self, key: u128, image: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        // A plain new file follows the umask, so that users can share a cache.
        let mut file = tempfile::Builder::new().make_in(&self.folder, |path| File::create_new(path))?;
        file.write_all(image)?;
        file.write_all(&xxh3_128(image).to_le_bytes())?;
        file.persist(self.path(key))?;
        self.prune()
    }

    fn path(&self, key: u128) -> PathBuf {
        self.folder.join(format!("{key:0NAME_DIGITS$x}"))
    }

    /// Removes the oldest images until the others fit. The folder may hold other files, which stay.
    fn prune(&self) -> io::Result<()> {
        let describe = |entry: io::Result<DirEntry>| {
            let path = entry.ok()?.path();
            let key = u128::from_str_radix(path.file_name()?.to_str()?, 16).ok()?;
            let metadata = fs::metadata(&path).ok().filter(|_| path == self.path(key))?;
            Some((Reverse(metadata.modified().ok()?), metadata.len(), key))
        };
        let mut newest_first: Vec<_> = fs::read_dir(&self.folder)?.filter_map(describe).collect();
        newest_first.sort_unstable();
        let mut total = 0;
        for (_, bytes, key) in newest_first {
            total += bytes;
            // Another process may have removed it, or another user may own it. A file that only has such
            // a name fails the check of its hash.
            if total > self.most_bytes && self.read(key).is_some() {
                let _ = fs::remove_file(self.path(key));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use tempfile::TempDir;

    use super::*;

    fn cache(most_bytes: u64) -> (TempDir, DiskCache) {
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join("new");
        (parent, DiskCache { folder, most_bytes })
    }

    #[test]
    fn a_damaged_file_is_a_miss() {
        let (_parent, cache) = cache(MOST_BYTES);
        cache.write(1, b"machine code").unwrap();
        assert_eq!(cache.read(1).unwrap(), b"machine code");

        let whole = fs::read(cache.path(1)).unwrap();
        for damaged in [&whole[1..], &whole[..whole.len() - 1], &[]] {
            fs::write(cache.path(1), damaged).unwrap();
            assert_eq!(cache.read(1), None);
        }
    }

    #[test]
    fn a_file_gets_the_permissions_of_any_new_file() {
        let (parent, cache) = cache(MOST_BYTES);
        cache.write(1, b"machine code").unwrap();
        let plain = File::create(parent.path().join("plain")).unwrap().metadata().unwrap();
        assert_eq!(fs::metadata(cache.path(1)).unwrap().permissions(), plain.permissions());
    }

    #[test]
    fn a_full_cache_drops_its_oldest_images_and_no_other_file() {
        let (_parent, cache) = cache(2500);
        let date = |path: &PathBuf, seconds| {
            let file = File::options().write(true).open(path).unwrap();
            file.set_modified(UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
        };
        for (key, seconds) in [(1, 200), (2, 100)] {
            cache.write(key, &[0; 1000]).unwrap();
            date(&cache.path(key), seconds);
        }
        let others = [cache.folder.join("notes.txt"), cache.path(9)];
        for other in &others {
            fs::write(other, [1; 5000]).unwrap();
            date(other, 50);
        }
        cache.write(3, &[0; 1000]).unwrap();
        assert_eq!([1, 2, 3].map(|key| cache.read(key).is_some()), [true, false, true]);
        assert!(others.iter().all(|other| other.exists()));
    }
}
