use std::fs;

use sparring::io::{self, Format, IndexBase, Options};
use sparring::{DenseMatrix, Device};

use super::{Folder, read, rows};
use crate::support::assert_refused;

#[track_caller]
fn cells(content: &str) -> Vec<Vec<f64>> {
    rows(&read("a.svm", content).unwrap())
}

#[test]
fn labels_query_ids_and_comments_are_not_values() {
    let content = "# heading\n+1 qid:7 1:.5 3:2e0 # remark\r\n-1 qid:7\t2:-1#remark\n0,3 3:4 1:1\n 2:9";
    assert_eq!(cells(content), [[0.5, 0.0, 2.0], [0.0, -1.0, 0.0], [1.0, 0.0, 4.0], [0.0, 9.0, 0.0]]);
}

#[test]
fn a_label_alone_is_an_empty_row() {
    assert_eq!(cells("1\n0 2:1.5\n1 # nothing\n"), [[0.0, 0.0], [0.0, 1.5], [0.0, 0.0]]);
}

#[test]
fn index_0_in_one_file_makes_all_zero_based() {
    let folder = Folder::new();
    let paths = [folder.file("a.svm", "0 1:5 2:1\n"), folder.file("b.libsvm", "0 0:2\n")];
    assert_eq!(rows::<f64>(&io::read(&paths[0]).unwrap()), [[5.0, 1.0]]);
    assert_eq!(rows::<f64>(&Options::new().read_all(&paths).unwrap()[0]), [[0.0, 5.0, 1.0]]);

    let one_based = Options::new().index_base(IndexBase::One);
    assert_refused(one_based.read_all(&paths), &["b.libsvm, line 1: index 0 in a one-based file"]);
}

#[test]
fn a_stated_base_holds_unless_the_caller_sets_one() {
    let folder = Folder::new();
    let zero = folder.file("zero.svm", "# Generated\r\n# Column indices are zero-based\r\n#\r\n1 1:5\r\n");
    let one = folder.file("one.svm", "# Column indices are one-based\n1 1:5\n");
    let silent = folder.file("silent.svm", "1 1:5\n");
    let files = Options::new().read_all(&[&zero, &one, &silent]).unwrap();
    assert_eq!(files.iter().map(|file| file.shape().1).collect::<Vec<_>>(), [2, 1, 2]);
    assert_eq!(Options::new().index_base(IndexBase::One).read(&zero).unwrap().shape(), (1, 1));
}

#[test]
fn a_first_line_of_counts_gives_the_shape() {
    assert_eq!(cells("2 3 9\n0,2 1:1.5\n\n 1:4\n"), [[0.0, 1.5, 0.0], [0.0, 4.0, 0.0]]);
    assert_eq!(cells("1 2\n7 1:1 2:2"), [[1.0, 2.0]]);
    for line_end in ["\n", "\r\n", "\r"] {
        let content = "5 2||0:1|# remark| |1:2|||".replace('|', line_end);
        assert_eq!(cells(&content), [[0.0, 0.0], [1.0, 0.0], [0.0, 0.0], [0.0, 2.0], [0.0, 0.0]]);
    }
}

#[test]
fn blank_rows_keep_their_place_across_chunks_and_conversions() {
    let folder = Folder::new();
    let content = format!("120000 1\n{}", "0:1.00000\n\n".repeat(60_000));
    io::write(folder.path("a.svm"), &read("a.svm", content).unwrap()).unwrap();
    assert_eq!(rows::<f64>(&io::read(folder.path("a.svm")).unwrap()).concat(), [1.0, 0.0].repeat(60_000));
}

#[test]
fn spaces_may_follow_a_colon() {
    assert_eq!(cells("0  1:1.00  3: .25\n1 2:\t-2"), [[1.0, 0.0, 0.25], [0.0, -2.0, 0.0]]);
}

#[test]
fn a_given_format_yields_to_the_name() {
    let folder = Folder::new();
    let paths = [
        folder.file("train.txt.gz", super::gzip("1 2:5\n")),
        folder.file("a.mm", "%%MatrixMarket matrix coordinate real general\n3 4 0"),
    ];
    let files = Options::new().format(Format::Libsvm).read_all(&paths).unwrap();
    assert_eq!((files[0].shape(), files[1].shape()), ((1, 2), (3, 4)));
}

#[test]
fn only_libsvm_files_are_widened() {
    assert_eq!(rows::<f64>(&read("a.svm", "0 1:5").unwrap().widen(3).unwrap()), [[5.0, 0.0, 0.0]]);
    let declared = read("a.mtx", "%%MatrixMarket matrix coordinate real general\n1 1 0").unwrap();
    assert_eq!(declared.widen(3).unwrap().shape(), (1, 1));
}

#[test]
fn a_row_may_be_longer_than_a_chunk() {
    let pairs: String = (1..=100_000).map(|index| format!(" {index}:{index}")).collect();
    let read = cells(&format!("0 1:1\n0{pairs}\n0 2:2\n"));
    assert!(read[1].iter().copied().eq((1..=100_000).map(f64::from)));
    assert_eq!((read.len(), read[0][0], read[2][1]), (3, 1.0, 2.0));
}

#[test]
fn labels_survive_a_conversion_to_libsvm() {
    let folder = Folder::new();
    let file = io::read(folder.file("a.svm", "+1 qid:7 2:1 1:3\n0,3\n")).unwrap();
    Options::new().index_base(IndexBase::Zero).write(folder.path("b.svm"), &file).unwrap();
    assert_eq!(fs::read_to_string(folder.path("b.svm")).unwrap(), "+1 qid:7 0:3.0 1:1.0\n0,3\n");
}

#[test]
fn blank_lines_and_missing_labels_do_no_harm_where_they_can_mean_one_thing() {
    assert_eq!(cells("1 1:1\n\n0 2:1\n"), [[1.0, 0.0], [0.0, 1.0]]);
    assert_eq!(cells("1:1 2:2\n1:3 2:4\n\n"), [[1.0, 2.0], [3.0, 4.0]]);
}

#[test]
fn a_written_file_keeps_its_empty_columns() {
    let folder = Folder::new();
    for cells in [[0.0, 5.0, 0.0, 0.0, 0.0, 0.0], [0.0, 0.0, 0.0, 0.0, 5.0, 0.0], [0.0; 6]] {
        let matrix = DenseMatrix::new(&Device::cpu(), (2, 3), &cells).unwrap();
        for base in [IndexBase::Zero, IndexBase::One] {
            Options::new().index_base(base).write(folder.path("a.svm"), &matrix).unwrap();
            assert_eq!(rows::<f64>(&io::read(folder.path("a.svm")).unwrap()).concat(), cells, "{base:?}");
        }
    }
}

#[test]
fn damage_is_refused_with_its_line_and_cause() {
    for (content, message) in [
        ("1 3:1 1:2 3:4\n", "line 1: index 3 is repeated"),
        ("1 1:1.5\n0 2:-2 3:", "line 2: the value is missing"),
        ("1 1: 2:3\n", "line 1: the value is missing"),
        ("-1:0.5 2:3\n", "line 1: in a row without a label (XGBoost's label:weight"),
        ("# remark\n2 3\n1 1:1\n1 x\n", "line 4: expected index:value"),
        ("3 3\n1 1:1\n", "declares 3 rows, but 1 rows and 0 blank lines follow"),
        ("3 3\n1:1\n\n\n2:1\n", "declares 3 rows, but 2 rows and 2 blank lines follow"),
        ("1 3\n1 0:1 3:1\n", "declares 3 columns, but the indices need 4"),
        ("# Column indices are one-based\n1 0:1\n", "line 2: index 0 in a one-based file"),
        ("1 1:2,5\n", "line 1: the value \"2,5\" is not a number"),
        ("1 1:2 7\n", "line 1: expected index:value, found \"7\""),
        ("1 -1:2\n", "line 1: the index \"-1\" is negative"),
        ("1 4294967297:1\n", "line 1: index 4294967297 is past the limit of 2147483647"),
        ("1 0:1 2147483647:1\n", "the number of columns is 2147483648, past the limit"),
        ("1:0.5 2:1\n\n2:3\n", "a blank line follows 1 rows"),
        ("0,3 1:1\n \n 2:3\n", "a blank line follows 1 rows"),
        ("1:0.5 2:1\n0:2 1:3\n", "XGBoost's label:weight"),
        ("3:0.5 2:1\n", "XGBoost's label:weight"),
        ("Title\n1 1:1\n", "line 1: the label \"Title\" is not a number"),
        ("# nothing\n", "the file is empty"),
    ] {
        assert_refused(read("a.svm", content), &["a.svm", message]);
    }
}
