use std::fs;

use sparring::io::{self, IndexBase, Options};

use super::{Folder, read, rows};
use crate::support::assert_refused;

#[track_caller]
fn cells(content: &str) -> Vec<Vec<f64>> {
    rows(&read("a.svm", content).unwrap())
}

#[test]
fn labels_query_ids_and_comments_are_not_values() {
    let content = "# heading\n+1 qid:7 1:.5 3:2e0 # remark\r\n\n-1 qid:7\t2:-1#remark\n0,3 3:4 1:1\n 2:9";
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
fn damage_is_refused_with_its_line_and_cause() {
    for (content, message) in [
        ("1 3:1 1:2 3:4\n", "line 1: index 3 is repeated"),
        ("1 1:1.5\n0 2:-2 3:", "line 2: the value is missing"),
        ("1 1: 2\n", "line 1: the value is missing"),
        ("1 1:2,5\n", "line 1: the value \"2,5\" is not a number"),
        ("1 1:2 7\n", "line 1: expected index:value, found \"7\""),
        ("1 -1:2\n", "line 1: the index \"-1\" is negative"),
        ("1 4294967297:1\n", "line 1: index 4294967297 is past the limit of 2147483647"),
        ("1 0:1 2147483647:1\n", "the number of columns is 2147483648, past the limit"),
        ("Title\n1 1:1\n", "line 1: the label \"Title\" is not a number"),
        ("# nothing\n", "the file is empty"),
    ] {
        assert_refused(read("a.svm", content), &["a.svm", message]);
    }
}
