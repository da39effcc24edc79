use super::Folder;

#[test]
fn bad_flags_exit_with_2() {
    let folder = Folder::new();
    folder.assert_fails("knn base.mtx --metric nearest", 2, "nearest");
    folder.assert_fails("knn base.mtx -p 3", 2, "-p is the power of minkowski");
    folder.assert_fails("knn base.mtx --device gpu", 2, "auto, cpu, cuda or cuda:N");
    folder.assert_fails("knn base.mtx --index-base 2", 2, "0 or 1");
}

#[test]
fn an_impossible_k_prints_not_even_a_header() {
    let folder = Folder::new();
    folder.assert_fails("knn base.mtx -k 4", 1, "k = 4 is more than the corpus has: 3 rows");
    folder.assert_fails("knn base.mtx -k 0 -o graph.npz", 1, "k must be at least 1");
}

#[test]
fn shapes_that_do_not_fit_are_named_with_their_files() {
    let folder = Folder::new();
    folder.mtx("narrow.mtx", "1 4 0");
    folder.assert_fails("distances base.mtx narrow.mtx", 1, "base.mtx has 5 columns, but narrow.mtx has 4");
    folder.assert_fails("gemv base.mtx narrow.mtx", 1, "base.mtx has 5 columns, but narrow.mtx has length 4");
    folder.assert_fails("gemv base.mtx other.mtx", 1, "other.mtx is 2 x 5, but X must have one column");
}

#[test]
fn a_bad_value_is_placed_in_its_file_before_any_result() {
    let folder = Folder::new();
    folder.mtx("late.mtx", "5000 5 1|4999 2 nan");
    let place = "late.mtx: cosine cannot take NaN at row 4999, column 2 (counted from 1)";
    folder.assert_fails("knn base.mtx --queries late.mtx", 1, place);
    folder.assert_fails("distances base.mtx late.mtx -o d.npy", 1, place);
    folder.assert_fails("knn late.mtx --transpose", 1, place);
}

#[test]
fn a_failure_keeps_the_old_output() {
    let folder = Folder::new();
    folder.mtx("short.mtx", "3 3 4|1 1 1");
    folder.file("out.tsv", "old");
    folder.assert_fails("knn short.mtx -o out.tsv", 1, "short.mtx, line 3");
    assert_eq!(folder.read("out.tsv"), "old\n");
}

#[test]
fn an_unusable_path_is_named_as_it_was_given() {
    let folder = Folder::new();
    folder.assert_fails("knn missing.mtx", 1, "error: missing.mtx: ");
    folder.assert_fails("knn base.mtx -o missing/graph.npz", 1, "cannot write missing/graph.npz");
    folder.assert_fails("convert base.mtx out.xls", 1, "error: out.xls: the name must end in");
    folder.assert_fails("knn base.mtx -o graph.npy", 1, "a missing neighbor would look like");
}

#[test]
fn an_unknown_name_gets_the_choices() {
    let folder = Folder::new();
    folder.file("train.txt", "1 1:2");
    folder.assert_fails("knn train.txt", 1, "give --format mtx, libsvm, npz or npy");
    folder.assert_fails("knn base.mtx --format mtx -o out.txt", 1, ".npy, .tsv or .csv");
}

#[test]
fn a_read_only_output_is_kept() {
    let folder = Folder::new();
    for name in ["out.tsv", "out.npz"] {
        folder.file(name, "old");
        let path = folder.0.path().join(name);
        let mut permissions = path.metadata().unwrap().permissions();
        permissions.set_readonly(true);
        std::fs::set_permissions(path, permissions).unwrap();
        folder.assert_fails(&format!("knn base.mtx -o {name}"), 1, "the file is read-only");
        assert_eq!(folder.read(name), "old\n");
    }
}

#[test]
fn a_flag_that_would_have_no_effect_is_refused() {
    let folder = Folder::new();
    folder.file("names.txt", "a|b|c");
    for flag in ["--precision f64", "--transpose", "--index-base 0", "--format mtx"] {
        folder.assert_fails(&format!("match names.txt {flag}"), 2, "match does not take");
    }
    folder.assert_fails("convert base.mtx out.npz --device cuda:7", 2, "does not use a GPU");
    folder.assert_fails("info base.mtx --precision f32", 2, "does not take --precision");
    folder.assert_fails("knn base.mtx --index-base 0", 2, "for LIBSVM files");
    folder.assert_fails("knn base.mtx --format libsvm", 2, "states no format");
    folder.assert_fails("knn base.mtx --labels names.txt -o graph.npz", 1, "only a table holds labels");
    folder.assert_fails("knn base.mtx --encoding latin1", 1, "there are none");
    assert!(
        !folder.run("match --help").contains("--transpose")
            && folder.run("knn --help").contains("--transpose")
    );
}

#[test]
fn a_search_that_would_lose_true_neighbors_is_refused() {
    let folder = Folder::new();
    folder.assert_fails("knn base.mtx --queries other.mtx --exclude-self", 1, "--exclude-self takes query i");
    folder.assert_fails("knn base.mtx --radius -1", 1, "never negative");
    assert_eq!(
        folder.run("knn base.mtx --queries ./base.mtx --exclude-self"),
        folder.run("knn base.mtx --exclude-self")
    );
}
