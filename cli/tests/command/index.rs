//! Saved indexes, corpora of several files, and the filters of `knn`.

use super::Folder;

const HEADER: &str = "query neighbor distance";

#[test]
fn several_files_are_one_corpus() {
    let folder = Folder::new();
    folder.file("first.svm", "0 1:1|0 1:9");
    folder.file("second.svm", "0 1:2 2:1");
    let printed =
        folder.run("knn first.svm second.svm --metric l1 -k 1 --exclude-self --memory-limit 1.5GiB");
    assert_eq!(printed, format!("{HEADER}|0 2 2.0|1 0 8.0|2 0 2.0"));

    folder.file("bad.svm", "0 1:1|0 2:nan");
    folder.assert_fails("knn first.svm bad.svm", 1, "bad.svm: cosine cannot take NaN at row 2, column 2");
    folder.mtx("narrow.mtx", "1 2 0");
    folder.assert_fails("knn base.mtx narrow.mtx", 1, "base.mtx has 5 columns, but narrow.mtx has 2");
    folder.assert_fails("knn base.mtx --memory-limit lots", 2, "such as 512M");
    folder.assert_fails("knn base.mtx --memory-limit 8", 1, "at least 1 MiB");
}

#[test]
fn a_saved_index_keeps_its_metric_and_precision() {
    let folder = Folder::new();
    let flags = "--metric minkowski -p 3 --precision f64";
    folder.run(&format!("index base.mtx other.mtx {flags} -o all.sparring"));
    let expected = folder.run(&format!("knn base.mtx other.mtx {flags}"));
    assert_eq!(folder.run("knn all.sparring"), expected);
    assert_eq!(folder.run(&format!("knn all.sparring {flags}")), expected);
    assert_eq!(folder.run("knn all.sparring --metric minkowski"), expected);
    assert!(folder.run("info all.sparring").contains("shape: 5 x 5|live rows: 5|entries: 13"));

    folder.run("index all.sparring -o copy.bin");
    assert_eq!(folder.run("knn copy.bin --format index"), expected);

    folder.assert_fails("knn all.sparring --metric cosine", 1, "saved for minkowski with p = 3");
    folder.assert_fails("knn all.sparring -p 2", 1, "saved for minkowski with p = 3");
    folder.assert_fails("knn all.sparring --precision f32", 1, "saved in f64");
    folder.assert_fails("knn all.sparring base.mtx", 1, "the only file");
    folder.assert_fails("knn base.mtx --queries all.sparring", 1, "can only be a corpus");
    folder.assert_fails("index base.mtx -o base.mtx", 1, ".sparring");
    folder.file("cut.sparring", "PK");
    folder.assert_fails("knn cut.sparring", 1, "cut.sparring: not a saved index");
}

#[test]
fn libsvm_queries_may_be_narrower_or_wider_than_a_saved_index() {
    let folder = Folder::new();
    folder.run("index base.mtx --metric l1 -o base.sparring");
    folder.file("narrow.svm", "0 1:2");
    folder.file("wide.svm", "0 1:2 9:1");
    assert_eq!(folder.run("knn base.sparring --queries narrow.svm -k 1"), format!("{HEADER}|0 0 5.0"));
    assert_eq!(folder.run("distances wide.svm base.sparring"), "6.0 11.0 9.0");
}

#[test]
fn filters_apply_before_the_best_are_chosen() {
    let folder = Folder::new();
    let nearest = "knn base.mtx --queries other.mtx --metric l1 -k 1";
    folder.file("rows.txt", "\u{feff}2\r| \r|1.0e+00");
    assert_eq!(folder.run(&format!("{nearest} --among rows.txt")), format!("{HEADER}|0 1 14.0|1 1 10.0"));
    folder.mtx("seen.mtx", "2 3 2|1 1 0|1 2 1");
    assert_eq!(folder.run(&format!("{nearest} --exclude seen.mtx")), format!("{HEADER}|0 2 14.0|1 0 7.0"));
    folder.file("term.svm", "0 4:2|0");
    assert_eq!(
        folder.run("knn base.mtx --queries term.svm --metric dot --overlapping"),
        format!("{HEADER}|0 1 10.0")
    );

    folder.file("rows.txt", "0||3");
    folder.assert_fails(&format!("{nearest} --among rows.txt"), 1, "rows.txt, line 3: there is no row 3");
    folder.file("rows.txt", "0,1");
    folder.assert_fails(&format!("{nearest} --among rows.txt"), 1, "line 1: expected one row number");
    folder.assert_fails(&format!("{nearest} --exclude base.mtx"), 1, "base.mtx is 3 x 5, but needs");
}

#[test]
fn a_saved_index_reads_libsvm_queries_with_the_base_of_its_corpus() {
    let folder = Folder::new();
    folder.file("zero.svm", "0 0:1|0 1:1|0 2:1");
    folder.file("query.svm", "0 1:1");
    folder.run("index zero.svm -o zero.sparring");
    assert_eq!(folder.run("knn zero.sparring --queries query.svm -k 1"), format!("{HEADER}|0 1 0.0"));

    folder.run("index query.svm -o one.sparring");
    folder.assert_fails("knn one.sparring --queries zero.svm", 1, "--index-base");
}

#[test]
fn a_saved_index_weighs_its_queries() {
    let folder = Folder::new();
    for weight in ["tfidf", "bm25", "log1p"] {
        folder.run(&format!("index base.mtx --weight {weight} -o base.sparring"));
        let expected = folder.run(&format!("knn base.mtx --queries other.mtx --weight {weight}"));
        assert_eq!(folder.run("knn base.sparring --queries other.mtx"), expected);
        assert!(folder.run("info base.sparring").ends_with(&format!("weights: {weight}")));
    }
}

/// Release 0.1.0 saved it in f64, under manhattan, from the rows `1:1 3:2`, `2:0.1` and `1:3`.
#[test]
fn an_index_of_format_1_opens() {
    let folder = Folder::new();
    std::fs::write(folder.0.path().join("old.sparring"), include_bytes!("../data/version-1.sparring"))
        .unwrap();
    folder.file("query.svm", "0 1:3");
    assert_eq!(folder.run("distances query.svm old.sparring"), "4.0 3.1 0.0");
}
