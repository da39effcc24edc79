//! Labels, 10x folders, arrays and weights.

use std::fs;

use crate::{BASE, Folder};

#[test]
fn labels_stand_beside_their_numbers_and_stay_text() {
    let folder = Folder::new();
    folder.file("base.txt", "a, b\r||=c\r|d\te");
    folder.file("other.txt", "x|y");
    assert_eq!(
        folder.run("knn base.mtx --labels base.txt -k 1 --metric l1"),
        "query query_label neighbor neighbor_label distance|0 a, b 0 a, b 0.0|1 '=c 1 '=c 0.0|2 \"d e\" 2 \"d e\" 0.0"
    );
    folder.run("knn base.mtx --queries other.mtx --labels base.txt --query-labels other.txt -k 1 --metric l1 -o out.csv");
    assert_eq!(
        folder.read("out.csv"),
        "query,query_label,neighbor,neighbor_label,distance\n0,x,0,\"a, b\",13.0\n1,y,0,\"a, b\",7.0\n"
    );
    folder.run("knn base.mtx --labels base.txt --encoding latin1 -o excel.csv");
    assert!(folder.read("excel.csv").starts_with("\u{feff}query,"));
    folder.assert_fails("knn base.mtx --labels other.txt -o new.csv", 1, "other.txt has 2 labels for 3 rows");
}

#[test]
fn a_10x_folder_is_cells_by_genes_with_its_barcodes() {
    let folder = Folder::new();
    fs::create_dir(folder.0.path().join("sample")).unwrap();
    folder.assert_fails("knn sample", 1, "no matrix.mtx");
    folder.mtx("sample/matrix.mtx", BASE);
    folder.file("sample/barcodes.tsv", "A-1|C-1|G-1|T-1|N-1");
    folder.file("sample/genes.tsv", "E1\tone|E2\ttwo|E3\tthree");
    assert_eq!(folder.run("distances sample"), folder.run("distances base.mtx --transpose"));
    assert!(folder.run("knn sample -k 1 --metric l1 --exclude-self").contains("|0 A-1 2 G-1 2.0|"));
    assert!(folder.run("knn sample -k 1 --metric l1 --transpose").contains("|1 two 1 two 0.0|"));
}

#[test]
fn the_manuals_recipe_recommends_what_each_basket_lacks() {
    let folder = Folder::new();
    folder.file("baskets.mtx", include_str!("../../../examples/data/baskets.mtx"));
    folder.file("items.txt", include_str!("../../../examples/data/items.txt"));
    let (_, recipe) = include_str!("../../../docs/command-line.md").split_once("cd examples/data\n").unwrap();
    let printed =
        recipe.lines().map_while(|line| line.strip_prefix("sparring ")).map(|line| folder.run(line));
    let table = printed.collect::<Vec<_>>().remove(3);
    let items: Vec<&str> = table.split('|').skip(1).map(|row| row.split(' ').nth(2).unwrap()).collect();
    assert_eq!(items, ["butter", "tea", "butter", "flour", "yeast"]);
}

#[test]
fn arrays_start_with_the_row_itself_and_are_padded() {
    let folder = Folder::new();
    folder.file("copies.svm", "0 1:1|0 1:1|0 1:1|0 1:5");
    let table = |name: &str| {
        folder.run(&format!("convert graph.{name}.npy table.csv"));
        folder.read("table.csv").replace(".0", "").replace('\n', "|")
    };
    assert_eq!(folder.run("knn copies.svm --metric l1 -k 2 --radius 1 --arrays graph"), "");
    assert_eq!([table("ids"), table("distances")], ["0,1|1,0|2,0|3,-1|", "0,0|0,0|0,0|0,inf|"]);
    folder.run("knn copies.svm --metric dot -k 1 --arrays graph -o graph.npz");
    assert_eq!(table("ids"), "3|3|3|3|");
    folder.assert_fails("knn copies.svm --radius 1 --arrays new", 1, "needs -k");
    folder.assert_fails("knn copies.svm -k 9 --arrays new", 1, "k = 9");
}

#[test]
fn weights_are_fitted_on_the_whole_corpus_and_applied_to_the_queries() {
    let folder = Folder::new();
    assert_eq!(
        folder.run("distances other.mtx base.mtx --metric dot --weight binary"),
        "2.0 1.0 2.0|1.0 1.0 1.0"
    );
    folder.mtx(
        "both.mtx",
        "5 5 13|1 1 2|1 3 1|1 5 4|2 2 3|2 4 5|3 1 1|3 2 1|3 5 6|4 2 2|4 3 7|4 5 1|5 1 3|5 4 1",
    );
    for weight in ["tfidf", "log1p"] {
        folder.run(&format!("convert both.mtx weighed.npz --weight {weight}"));
        let search = "-k 3 --metric l1";
        let expected = folder.run(&format!("knn weighed.npz {search}"));
        assert_ne!(expected, folder.run(&format!("knn both.mtx {search}")));
        assert_eq!(
            folder.run(&format!("knn base.mtx other.mtx --queries both.mtx {search} --weight {weight}")),
            expected
        );
    }
    folder.mtx("negative.mtx", "2 5 1|2 3 -1");
    folder.assert_fails(
        "knn base.mtx negative.mtx --weight bm25",
        1,
        "negative.mtx: bm25 cannot take the negative value -1 at row 2, column 3",
    );
    folder.run("index base.mtx -o base.sparring");
    folder.assert_fails("knn base.sparring --weight tfidf", 1, "saved index");
}

#[test]
fn bm25_scores_the_weights_of_the_corpus_by_the_counts_of_a_query() {
    let folder = Folder::new();
    folder.run("convert base.mtx weighed.npz --weight bm25");
    let by_hand = |queries| folder.run(&format!("knn weighed.npz --queries {queries} --metric dot"));
    assert_eq!(folder.run("knn base.mtx --queries other.mtx --weight bm25"), by_hand("other.mtx"));
    assert_eq!(folder.run("knn base.mtx --weight bm25"), by_hand("base.mtx"));
}
