//! `sparring match`

use crate::Folder;

#[test]
fn two_tables_give_their_pairs_and_one_its_duplicates_or_groups() {
    let folder = Folder::new();
    folder.file("left.csv", "Invoices||Id;Payer|1;Acme, Inc.|2;...|3;ACME INC|4;Ironquay");
    folder.file("right.tsv", "name\tcity|iron quay\tA|Acme Inc\tB");
    assert_eq!(
        folder.run("match left.csv right.tsv --column payer --right-column NAME"),
        "left_row,left,right_row,right,similarity|0,\"Acme, Inc.\",1,Acme Inc,1.0|2,ACME INC,1,Acme Inc,1.0|3,Ironquay,0,iron quay,1.0"
    );
    folder.run("match left.csv --column payer -k 1 -o pairs.tsv");
    assert_eq!(
        folder.read("pairs.tsv").lines().skip(1).collect::<Vec<_>>(),
        ["0\tAcme, Inc.\t2\tACME INC\t1.0"]
    );
    assert_eq!(
        folder.run("match left.csv --column payer --groups"),
        "row,name,group|0,\"Acme, Inc.\",0|1,...,1|2,ACME INC,0|3,Ironquay,3"
    );
}

#[test]
fn names_that_look_like_formulas_stay_text() {
    let folder = Folder::new();
    folder.file("names.csv", "name|=A1|+b|-c|@d|\te|\"\rf\"|g;=h|\"i\"\"j\"");
    folder.run("match names.csv --groups -o out.csv");
    let expected = "row,name,group\n0,'=A1,0\n1,'+b,1\n2,'-c,2\n3,'@d,3\n4,\"'\te\",4\n5,\"'\rf\",5\n6,\"g;=h\",6\n7,\"i\"\"j\",7\n";
    assert_eq!(folder.read("out.csv"), expected);
}

#[test]
fn a_refused_match_leaves_nothing() {
    let folder = Folder::new();
    folder.file("names.csv", "id,name|1,a|2,b,c");
    folder.assert_fails("match names.csv --column name -o out.csv", 1, "names.csv, line 3");
    folder.assert_fails("match names.csv --column firm", 1, "\"id\", \"name\"");
    folder.assert_fails("match names.csv names.csv --groups", 2, "--groups");
    folder.assert_fails("match names.csv -o out.npz", 1, ".csv or .tsv");
}
