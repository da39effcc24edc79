//! `sparring pairs`

use crate::Folder;

#[test]
fn each_pair_stands_once_and_chains_of_pairs_make_groups() {
    let folder = Folder::new();
    folder.file("points.svm", "0 1:1|0 1:9|0 1:3|0 1:2");
    let pairs = "pairs points.svm --metric l1 --radius 1";
    assert_eq!(folder.run(pairs), "left right distance|0 3 1.0|2 3 1.0");
    assert_eq!(folder.run(&format!("{pairs} --groups")), "row group|0 0|1 1|2 0|3 0");

    folder.file("names.txt", "a|b|c|=d");
    assert!(
        folder
            .run(&format!("{pairs} --labels names.txt"))
            .starts_with("left left_label right right_label distance|0 a 3 '=d 1.0|")
    );
    assert!(folder.run(&format!("{pairs} --labels names.txt --groups")).ends_with("|3 '=d 0 a"));
    folder.run(&format!("{pairs} -o graph.mtx"));
    assert!(folder.read("graph.mtx").ends_with("\n4 4 2\n1 4 1.0\n3 4 1.0\n"));
}

#[test]
fn what_cannot_be_paired_or_written_is_refused() {
    let folder = Folder::new();
    folder.assert_fails("pairs base.mtx", 2, "--radius");
    folder.assert_fails("pairs base.mtx --radius -1 --groups", 1, "never negative");
    folder.assert_fails("pairs base.mtx --radius 1 --groups -o groups.npz", 1, "as a table");
    folder.assert_fails("pairs base.mtx --radius 1 -o pairs.npy", 1, "a missing neighbor");
    folder.assert_fails("pairs base.mtx --radius 1 --weight bm25", 1, "cannot be its own queries");
}
