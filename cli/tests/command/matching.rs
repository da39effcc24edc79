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
fn a_txt_file_is_a_table_if_a_column_of_it_is_named() {
    let folder = Folder::new();
    folder.file("list.txt", "Zeta|Acme");
    folder.file("table.txt", "id\tname|7\tAcme");
    let header = "left_row,left,right_row,right,similarity";
    for flag in ["--column", "--right-column"] {
        assert_eq!(
            folder.run(&format!("match list.txt table.txt {flag} name")),
            format!("{header}|1,Acme,0,Acme,1.0")
        );
    }
    assert_eq!(folder.run("match table.txt list.txt --column name"), format!("{header}|0,Acme,1,Acme,1.0"));
    folder.assert_fails("match table.txt", 1, "holds a tab");
    folder.assert_fails("match list.txt --column name", 1, "no column \"name\"");
    folder.assert_fails("match list.txt list.txt --column name", 1, "no column \"name\"");
}

#[test]
fn a_csv_file_gets_a_byte_order_mark_if_an_input_came_from_excel() {
    let folder = Folder::new();
    folder.file("plain.txt", "Acme");
    folder.file("marked.txt", "\u{feff}Acme");
    for (inputs, output, is_marked) in [
        ("plain.txt", "a.csv", false),
        ("plain.txt marked.txt", "b.csv", true),
        ("plain.txt --encoding windows-1252 --groups", "c.csv", true),
        ("marked.txt", "d.tsv", false),
    ] {
        folder.run(&format!("match {inputs} -o {output}"));
        assert_eq!(folder.read(output).starts_with('\u{feff}'), is_marked, "{inputs}");
    }
    assert!(folder.run("match marked.txt").starts_with("left_row"));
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
