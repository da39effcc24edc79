use super::Folder;

const HEADER: &str = "query neighbor distance";

#[test]
fn knn_prints_each_querys_neighbors_in_order() {
    let printed = Folder::new().run("knn base.mtx --queries other.mtx --metric l1 -k 2");
    assert_eq!(printed, format!("{HEADER}|0 0 13.0|0 1 14.0|1 0 7.0|1 1 10.0"));
}

#[test]
fn k_defaults_to_ten_or_all_candidates() {
    let folder = Folder::new();
    folder.line(12);
    let lines = |arguments| folder.run(arguments).matches('|').count();
    assert_eq!(
        [lines("knn line.svm"), lines("knn base.mtx"), lines("knn base.mtx --exclude-self")],
        [120, 9, 6]
    );
}

#[test]
fn a_radius_is_inclusive_and_k_only_caps_it() {
    let folder = Folder::new();
    folder.line(3);
    let within = "knn line.svm --metric l1 --radius 1 --exclude-self";
    assert_eq!(folder.run(within), format!("{HEADER}|0 1 1.0|1 0 1.0|1 2 1.0|2 1 1.0"));
    assert_eq!(folder.run(&format!("{within} -k 99")), folder.run(within));
    assert_eq!(folder.run(&format!("{within} -k 1")), format!("{HEADER}|0 1 1.0|1 0 1.0|2 1 1.0"));
}

#[test]
fn the_largest_inner_product_ranks_first() {
    let folder = Folder::new();
    folder.file("query.svm", "0 3:9 4:-1 5:-1");
    let printed = folder.run("knn base.mtx --queries query.svm --metric dot --radius -5");
    assert_eq!(printed, format!("{HEADER}|0 0 5.0|0 1 -5.0"));
}

#[test]
fn row_numbers_and_exclude_self_hold_across_blocks() {
    let folder = Folder::new();
    folder.line(4200);
    let pairs: String = (1..4200).map(|query| format!("|{query} {} 1.0", query - 1)).collect();
    assert_eq!(
        folder.run("knn line.svm --metric l1 -k 1 --exclude-self"),
        format!("{HEADER}|0 1 1.0{pairs}")
    );
}

#[test]
fn a_saved_graph_keeps_its_zero_distances() {
    let folder = Folder::new();
    folder.run("knn base.mtx -k 1 -o graph.npz");
    folder.run("convert graph.npz graph.mtx");
    assert!(folder.read("graph.mtx").ends_with("\n3 3 3\n1 1 0.0\n2 2 0.0\n3 3 0.0\n"));
}

#[test]
fn distances_are_the_same_in_every_format() {
    let folder = Folder::new();
    assert_eq!(folder.run("distances base.mtx other.mtx --metric cityblock"), "13.0 7.0|14.0 10.0|14.0 10.0");
    for name in ["d.mtx", "d.mtx.gz", "d.npz", "d.npy", "d.svm"] {
        folder.run(&format!("distances base.mtx --metric minkowski -p 1 -o {name}"));
        folder.run(&format!("convert {name} d.tsv"));
        assert_eq!(folder.read("d.tsv"), "0.0\t15.0\t5.0\n15.0\t0.0\t14.0\n5.0\t14.0\t0.0\n", "{name}");
    }
}

#[test]
fn numbers_are_as_short_as_their_precision_allows() {
    let folder = Folder::new();
    folder.file("a.svm", "0|0 1:0.123456789012");
    assert_eq!(folder.run("distances a.svm --metric l1 --precision f32"), "0.0 0.12345679|0.12345679 0.0");
    assert!(folder.run("distances a.svm --metric l1").starts_with("0.0 0.123456789012|"));
}

#[test]
fn single_precision_is_used_only_if_it_holds_every_value() {
    let folder = Folder::new();
    folder.file("exact.svm", "0 1:1 2:1");
    folder.file("origin.svm", "0");
    assert_eq!(folder.run("distances exact.svm origin.svm --metric l2"), "1.4142135");

    folder.file("round.svm", "0 1:1700000000");
    folder.file("time.svm", "0 1:1700000001");
    folder.run("index round.svm --metric l1 -o round.sparring");
    for arguments in
        ["time.svm round.svm --metric l1", "round.svm time.svm --metric l1", "time.svm round.sparring"]
    {
        assert_eq!(folder.run(&format!("distances {arguments}")), "1.0", "{arguments}");
    }
    folder.file("one.svm", "0 1:1");
    assert_eq!(folder.run("gemv one.svm time.svm"), "1700000001.0");
}

#[test]
fn an_empty_row_is_near_only_to_itself() {
    let folder = Folder::new();
    folder.file("gaps.svm", "0|0 1:1|0");
    assert_eq!(folder.run("distances gaps.svm"), "0.0 1.0 1.0|1.0 0.0 1.0|1.0 1.0 0.0");
    assert_eq!(folder.run("knn gaps.svm --radius 0.5"), format!("{HEADER}|0 0 0.0|1 1 0.0|2 2 0.0"));
    assert_eq!(folder.run("knn gaps.svm --radius 0.5 --exclude-self"), HEADER);
}

#[test]
fn a_saved_graph_is_nearest_first_and_starts_with_self() {
    let folder = Folder::new();
    folder.file("points.svm", "0 1:9|0 1:1|0 1:1");
    folder.run("knn points.svm --metric l1 -k 2 -o graph.mtx");
    assert!(folder.read("graph.mtx").ends_with("\n1 1 0.0\n1 2 8.0\n2 2 0.0\n2 3 0.0\n3 3 0.0\n3 2 0.0\n"));

    // LIBSVM keeps the graph's width without a false neighbor.
    folder.file("query.svm", "0 1:8");
    folder.run("knn points.svm --queries query.svm --metric l1 -k 1 -o graph.svm");
    assert!(folder.run("info graph.svm").starts_with("shape: 1 x 3|entries: 1 "));
}

#[test]
fn convert_keeps_libsvm_labels_whatever_it_does_to_the_values() {
    let folder = Folder::new();
    folder.file("train.svm", "+1 qid:4 1:2|-1 qid:4 2:3");
    folder.run("convert train.svm train.svm --weight binary");
    folder.run("convert train.svm train.svm --precision f32");
    assert_eq!(folder.read("train.svm"), "+1 qid:4 1:1.0\n-1 qid:4 2:1.0\n");
    folder.assert_fails("convert train.svm train.svm --transpose", 1, "labels");
}

#[test]
fn transpose_compares_a_files_columns() {
    let printed = Folder::new().run("distances other.mtx --transpose --metric l1");
    assert!(printed.starts_with("0.0 5.0 10.0 2.0 4.0|"), "{printed}");
}

#[test]
fn libsvm_files_share_their_base_and_width() {
    let folder = Folder::new();
    folder.file("a.svm", "0 1:5 2:1");
    folder.file("b.svm", "0 0:2 1:5|1 1:5 2:1 3:4");
    assert_eq!(folder.run("distances a.svm b.svm --metric l1"), "3.0 4.0");
}

#[test]
fn gemv_takes_x_as_a_column_or_a_row_sparse_or_dense() {
    let folder = Folder::new();
    folder.mtx("column.mtx", "5 1 2|1 1 2|4 1 -1");
    folder.file("dense.mtx", "%%MatrixMarket matrix array real general|1 5|2|0|0|-1|0");
    folder.file("row.svm", "0 1:2 4:-1");
    for x in ["column.mtx", "dense.mtx", "row.svm"] {
        assert_eq!(folder.run(&format!("gemv base.mtx {x}")), "4.0|-5.0|2.0", "{x}");
    }
}

#[test]
fn gemv_transposes_the_matrix_alone_and_scales() {
    let folder = Folder::new();
    folder.mtx("x.mtx", "3 1 2|2 1 2|3 1 -1");
    assert_eq!(folder.run("gemv base.mtx x.mtx --transpose --alpha -2"), "2.0|-10.0|0.0|-20.0|12.0");
}

#[test]
fn gemv_is_complex_if_a_file_is() {
    let folder = Folder::new();
    folder.file("x.mtx", "%%MatrixMarket matrix coordinate complex general|5 1 1|1 1 1 -2");
    assert_eq!(folder.run("gemv base.mtx x.mtx"), "2.0-4.0j|0.0+0.0j|1.0-2.0j");
}

#[test]
fn convert_can_transpose_and_replace_its_input() {
    let folder = Folder::new();
    folder.run("convert other.mtx other.mtx --transpose");
    folder.run("convert other.mtx other.svm --index-base 0");
    assert_eq!(folder.read("other.svm"), "0 1:3.0\n0 0:2.0\n0 0:7.0\n0 1:1.0\n0 0:1.0\n");
}

#[test]
fn info_counts_rows_by_length() {
    let folder = Folder::new();
    folder.mtx("a.mtx", "2000000000 5 4|1 1 1|7 1 1|7 2 1|7 3 1");
    let printed = folder.run("info a.mtx").split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(printed.starts_with("shape: 2000000000 x 5|entries: 4 "), "{printed}");
    assert!(printed.ends_with(&format!("| 0 1999999998 {}| 1 1 #| 2-3 1 #", "#".repeat(40))), "{printed}");
}

#[test]
fn info_says_what_to_install() {
    let folder = Folder::new();
    let output = folder.command("info").env("SPARRING_CUDA_DIR", folder.0.path()).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    for package in ["nvidia-cuda-nvrtc", "nvidia-cusparse", "nvidia-cublas"] {
        assert!(printed.contains(&format!("pip install {package}")), "{printed}");
    }
}

#[test]
fn completions_know_the_flags() {
    assert!(Folder::new().run("completions bash").contains("--exclude-self"));
}

#[test]
fn format_applies_to_the_inputs_whose_name_states_none() {
    let folder = Folder::new();
    folder.file("query.txt", "0 1:2 3:1");
    assert_eq!(folder.run("distances query.txt base.mtx --format libsvm --metric l1"), "4.0 11.0 9.0");
}
