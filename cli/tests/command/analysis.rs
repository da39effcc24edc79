//! `sparring svd`, `sparring kmeans` and `sparring solve`

use crate::Folder;

#[track_caller]
fn assert_near(printed: &str, expected: &[f64]) {
    let found = Vec::from_iter(printed.split([' ', '|']).map(|cell| cell.parse::<f64>().unwrap().abs()));
    let is_near = found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-5);
    assert!(is_near && found.len() == expected.len(), "{printed}");
}

#[test]
fn svd_writes_three_arrays() {
    let folder = Folder::new();
    folder.mtx("a.mtx", "3 2 3|1 1 3|2 1 4|3 2 -7");
    folder.run("svd a.mtx -k 2 -o out");
    let printed = |name: &str| {
        folder.run(&format!("convert out.{name}.npy {name}.tsv"));
        folder.read(&format!("{name}.tsv")).trim_end().replace(['\t', '\n'], " ")
    };
    assert_near(&printed("s"), &[7.0, 5.0]);
    assert_near(&printed("u"), &[0.0, 0.6, 0.0, 0.8, 1.0, 0.0]);
    assert_near(&printed("vt"), &[0.0, 1.0, 1.0, 0.0]);
    folder.assert_fails("svd a.mtx -k 3 -o more", 1, "k is 3");
}

#[test]
fn kmeans_lists_each_row_with_its_cluster() {
    let folder = Folder::new();
    folder.mtx("a.mtx", "4 1 4|1 1 1|2 1 90|3 1 2|4 1 91");
    let printed = folder.run("kmeans a.mtx -k 2");
    assert!(
        ["row cluster|0 0|1 1|2 0|3 1", "row cluster|0 1|1 0|2 1|3 0"].contains(&&printed[..]),
        "{printed}"
    );
    folder.assert_fails("kmeans a.mtx -k 5 -o out.tsv", 1, "k is 5");
}

#[test]
fn every_method_solves_a_small_system() {
    let folder = Folder::new();
    folder.mtx("a.mtx", "2 2 4|1 1 4|1 2 1|2 1 1|2 2 3");
    folder.mtx("b.mtx", "2 1 2|1 1 6|2 1 7");
    for method in ["direct", "cg", "minres", "gmres", "bicgstab", "lsmr", "cg --preconditioner multigrid"] {
        assert_near(&folder.run(&format!("solve a.mtx b.mtx --method {method}")), &[1.0, 2.0]);
    }
    folder.mtx("tall.mtx", "2 1 2|1 1 1|2 1 1");
    assert_near(&folder.run("solve tall.mtx b.mtx"), &[6.5]);
    folder.assert_fails("solve base.mtx b.mtx", 1, "base.mtx has 3 rows");

    let short = folder.command("solve a.mtx b.mtx --method cg --max-iterations 1 -o x.tsv").output().unwrap();
    assert!(String::from_utf8_lossy(&short.stderr).contains("The best result so far was written"));
    assert_eq!((short.status.code(), folder.read("x.tsv").lines().count()), (Some(1), 2));
}
