//! Saved indexes, and files in blocks of rows.

use std::fs;
use std::io::{Cursor, Read, Write};
use std::path::{Path, PathBuf};

use sparring::io::{IndexBase, IndexInfo, Options};
use sparring::{
    Csr, Device, Error, Formula, IndexOptions, Metric, NeighborIndex, Number, Pair, Search, Weighting,
};
use tempfile::{NamedTempFile, TempPath};
use zip::write::SimpleFileOptions;

use crate::index::{near_two, points};
use crate::support::{Table, assert_refused};

/// Written by release 0.1.0. Its points were 1, 2, 5, 9 and 7, under minkowski with p = 2.5, and rows 1 and 4 were
/// removed. It must open for ever.
const VERSION_1: &[u8] = include_bytes!("../../data/version-1.sparring");

/// Written by release 0.2.0, from the zero-based LIBSVM rows `0:1 2:2`, `1:1` and `0:3`, weighed by BM25.
const VERSION_2: &[u8] = include_bytes!("../../data/version-2.sparring");

fn file_of(bytes: &[u8]) -> TempPath {
    let path = NamedTempFile::new().unwrap().into_temp_path();
    fs::write(&path, bytes).unwrap();
    path
}

fn open(path: impl AsRef<Path>) -> sparring::Result<NeighborIndex<f32>> {
    NeighborIndex::open(path, &Device::cpu())
}

/// A copy of [`VERSION_1`] with right checksums, in which some bytes of one member are replaced.
fn edited(folder: &Path, member: &str, old: &[u8], new: &[u8]) -> PathBuf {
    let path = folder.join("edited.sparring");
    let mut from = zip::ZipArchive::new(Cursor::new(VERSION_1)).unwrap();
    let mut to = zip::ZipWriter::new(fs::File::create(&path).unwrap());
    for name in ["manifest.json", "0/rows.npy", "0/indptr.npy", "0/indices.npy", "0/data.npy"] {
        let mut bytes = Vec::new();
        from.by_name(name).unwrap().read_to_end(&mut bytes).unwrap();
        if name == member {
            let at = bytes.windows(old.len()).rposition(|window| window == old).unwrap();
            bytes.splice(at..at + old.len(), new.iter().copied());
        }
        to.start_file(name, SimpleFileOptions::default()).unwrap();
        to.write_all(&bytes).unwrap();
    }
    to.finish().unwrap();
    path
}

struct Farthest;

impl Formula for Farthest {
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        -pair.sum(|a, b| (a - b).abs())
    }
}

on_each_device! {
    fn version_1_opens_and_goes_on_living(device: &Device) {
        let mut index = NeighborIndex::<f32>::open(file_of(VERSION_1), device).unwrap();
        assert_eq!((index.shape(), index.metric()), ((5, 1), Some(Metric::Minkowski(2.5))));
        assert_eq!(near_two(&index, Search::within(99.0)), [0, 2, 3]);
        assert_eq!(index.remove(&[1, 2, 4]).unwrap(), 1);
        assert_eq!(index.add(&points(device, &[2.5])).unwrap(), 5..6);

        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("later.sparring");
        index.save(&path).unwrap();
        assert_eq!(near_two(&open(&path).unwrap(), Search::nearest(3)), [5, 0, 3]);
        let info = IndexInfo::read(&path).unwrap();
        assert_eq!((info.shape(), info.live_rows(), info.nnz()), ((6, 1), 3, 3));
    }

    fn version_2_keeps_its_weights_and_index_base(device: &Device) {
        let query = Csr::from_triplets(device, (1, 3), &[0], &[1], &[2.0f64]).unwrap();
        let resaved = file_of(b"");
        NeighborIndex::<f64>::open(file_of(VERSION_2), device).unwrap().save(&resaved).unwrap();
        for path in [&file_of(VERSION_2), &resaved] {
            let info = IndexInfo::read(path).unwrap();
            assert_eq!((info.weighting(), info.index_base()), (Some(Weighting::BM25), Some(IndexBase::Zero)));
            let mut index = NeighborIndex::<f64>::open(path, device).unwrap();
            index.add(&query.scaled(0.5).unwrap()).unwrap();
            let scores = index.distances(&query).unwrap().to_vec().unwrap();
            let score = 2.0 * (8f64 / 3.0).ln() * 2.2 / (1.0 + 1.2 * (0.25 + 0.75 * 3.0 / 7.0));
            approx::assert_relative_eq!(&scores[..], &[0.0, score, 0.0, score][..], max_relative = 1e-6);
        }
        assert_refused(open(&resaved), &["holds f64 values, not f32"]);
    }

    fn a_formula_is_passed_again(device: &Device) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("own.sparring");
        NeighborIndex::new(&points(device, &[1.0, 9.0]), Farthest).unwrap().save(&path).unwrap();
        let options = IndexOptions::new(device);
        assert_eq!(near_two(&options.open_with(&path, Farthest).unwrap(), Search::nearest(2)), [1, 0]);
        assert_refused(open(&path), &["Farthest", "open_with"]);
        assert_refused(options.open_with::<f32>(file_of(VERSION_1), Farthest), &["minkowski with p = 2.5"]);
        assert_refused(options.open_with::<f32>(file_of(VERSION_1), Metric::Minkowski(3.0)), &["another metric"]);
    }
}

#[test]
fn a_damaged_file_is_refused_or_unharmed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("damaged.sparring");
    let whole = VERSION_1;
    let contents = |index: NeighborIndex<f32>| {
        let distances = index.distances(&points(&Device::cpu(), &[2.0])).unwrap().to_vec().unwrap();
        (index.shape(), index.metric(), distances)
    };
    let expected = contents(open(file_of(VERSION_1)).unwrap());
    for at in 0..whole.len() {
        fs::write(&path, &whole[..at]).unwrap();
        assert_refused(open(&path), &["damaged.sparring"]);

        // A flip in a date or in the zip's spare copy of a header changes nothing.
        for bit in [at % 8, 7] {
            let mut flipped = whole.to_vec();
            flipped[at] ^= 1 << bit;
            fs::write(&path, flipped).unwrap();
            match open(&path) {
                Ok(index) => assert_eq!(contents(index), expected, "byte {at}"),
                Err(error) => assert!(matches!(error, Error::Malformed { .. }), "byte {at}: {error:?}"),
            }
        }
    }
}

#[test]
fn a_file_that_breaks_the_format_is_refused_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let check = |member: &str, old: &[u8], new: &[u8], words: &[&str]| {
        assert_refused(open(edited(folder.path(), member, old, new)), words);
    };
    check("manifest.json", b"\"version\":1", b"\"version\":3", &["version 3", "upgrade"]);
    check("manifest.json", b"minkowski", b"mahalanobis", &["mahalanobis", "not a metric"]);
    check("manifest.json", b"\"2.5\"", b"null", &["finite p"]);
    check("manifest.json", b"\"rows\":5", b"\"rows\":3", &["block 0", "within 0..3"]);
    check("manifest.json", b"\"entries\":3", b"\"entries\":2000000000", &["indices.npy", "[2000000000]"]);
    check("0/rows.npy", &[3, 0, 0, 0], &[2, 0, 0, 0], &["strictly rise"]);
    check("0/indptr.npy", &[2, 0, 0, 0], &[0, 0, 0, 0], &["block 0", "offsets decrease"]);
    check("0/indices.npy", &[0, 0, 0, 0], &[1, 0, 0, 0], &["block 0", "column index 1"]);
    check("0/data.npy", &9f32.to_le_bytes(), &f32::NAN.to_le_bytes(), &["block 0", "NaN"]);

    let matrix = folder.path().join("matrix.npz");
    sparring::io::write(&matrix, &points(&Device::cpu(), &[1.0])).unwrap();
    assert_refused(open(&matrix), &["not a saved index"]);
}

/// A limit on the size of files stands in for a full disk.
#[cfg(unix)]
#[test]
fn a_failed_save_leaves_the_old_file_whole() {
    crate::support::alone(&[], || {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("index.sparring");
        let mut index = open(file_of(VERSION_1)).unwrap();
        index.save(&path).unwrap();
        index.add(&points(&Device::cpu(), &[2.0; 5000])).unwrap();
        // SAFETY: the limit is a valid struct, and this process runs only this test.
        unsafe {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            assert_eq!(
                libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 9000, rlim_max: 9000 }),
                0
            );
        }
        assert_refused(index.save(&path), &["index.sparring", "too large"]);
        assert_eq!(open(&path).unwrap().shape(), (5, 1));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    });
}

#[test]
fn blocks_of_rows_make_up_the_whole_file() {
    let folder = tempfile::tempdir().unwrap();
    let cpu = Device::cpu();
    let matrix = Table::<f32>::random(1, (23, 17), 0.3).csr(&cpu);
    for name in ["m.npz", "m.mtx", "m.svm"] {
        let path = folder.path().join(name);
        sparring::io::write(&path, &matrix).unwrap();
        let read = || Options::new().any_size().read(&path).unwrap();
        for (file, most) in [(read(), 0), (read(), 20), (read(), 999), (read().into_transpose(), 20)] {
            let blocks: Vec<Csr<f32>> = file.to_csr_blocks(&cpu, most).unwrap().map(Result::unwrap).collect();
            assert!(blocks.iter().all(|block| block.nnz() <= most || block.shape().0 == 1), "{name}");
            assert_eq!(Table::of(&Csr::stack_rows(&blocks).unwrap()), Table::of(&file.to_csr(&cpu).unwrap()));
        }
    }
}

#[test]
fn blocks_sum_duplicates_and_name_the_files_own_rows() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m.mtx");
    let banner = "%%MatrixMarket matrix coordinate real general";
    fs::write(&path, format!("{banner}\n3 1 4\n3 1 1e300\n2 1 1\n1 1 5\n2 1 2\n")).unwrap();
    let file = sparring::io::read(&path).unwrap();
    let mut blocks: Vec<_> = file.to_csr_blocks::<f32>(&Device::cpu(), 1).unwrap().collect();
    assert_refused(blocks.remove(2), &["row 2, column 0", "too large"]);
    assert_eq!(blocks.remove(1).unwrap().to_host().unwrap().values(), [3.0]);

    fs::write(&path, format!("{banner}\n9 9 3000000000\n1 1 5\n")).unwrap();
    assert_refused(sparring::io::read(&path), &["past the limit"]);
    assert_refused(Options::new().any_size().read(&path), &["3000000000 entries declared, 1 found"]);
}
