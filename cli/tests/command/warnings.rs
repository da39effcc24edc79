use super::Folder;

/// Asserts that one run warns, once, and that a similar one does not.
#[track_caller]
fn assert_warns(folder: &Folder, surprising: &str, message: &str, ordinary: &str) {
    let remarks = folder.remarks(surprising);
    assert_eq!(remarks.matches(message).count(), 1, "{remarks}");
    assert_eq!(folder.remarks(ordinary), "");
}

#[test]
fn empty_rows_are_counted_where_they_look_like_matches() {
    let folder = Folder::new();
    folder.mtx("gaps.mtx", "4 2 2|1 1 3|2 2 0");
    assert_warns(&folder, "knn gaps.mtx", "empty rows in the corpus: 3 of 4", "knn gaps.mtx --metric l1");
    assert_warns(&folder, "distances gaps.mtx --metric jaccard", "3 of 4", "distances base.mtx");
}

#[test]
fn exclude_self_with_other_queries_is_questioned() {
    let [other, same] =
        ["other.mtx", "./base.mtx"].map(|name| format!("knn base.mtx --exclude-self --queries {name}"));
    assert_warns(&Folder::new(), &other, "true matches are lost", &same);
}

#[test]
fn a_negative_radius_is_questioned_for_a_distance() {
    let folder = Folder::new();
    folder.line(2100);
    let similarity = "knn base.mtx --radius -1 --metric dot";
    assert_warns(&folder, "knn line.svm --metric l1 --radius -1", "the radius is negative", similarity);
}

#[test]
fn a_saved_graph_states_its_order() {
    assert_warns(&Folder::new(), "knn base.mtx -o g.npz", "in order of column", "knn base.mtx -o g.tsv");
}

#[test]
fn libsvm_without_any_label_is_questioned() {
    let folder = Folder::new();
    folder.file("bare.svm", "1:0.5 2:1||2:3");
    folder.file("some.svm", "1:0.5 2:1||1 2:3");
    assert_warns(&folder, "info bare.svm", "label:weight", "info some.svm");
    assert_warns(&folder, "info bare.svm", "blank lines were skipped (1 in all)", "info some.svm");
}
