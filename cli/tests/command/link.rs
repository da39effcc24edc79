//! `sparring link`, and the ids of `sparring match`

use crate::Folder;

fn with_tables() -> Folder {
    let folder = Folder::new();
    folder.file("ours.csv", "code,name,street|007,Pellam Mills,4 Tarn Road|=A1,Oster Forge,19 Quill Lane");
    folder.file("theirs.csv", "Payees||Street;CODE;Name|19 Quill Lane;b1;OSTER FORGE|80 Dunby Close;b2;Zephrine|4 Tarn Road;b3;Pellam Mills");
    folder
}

#[test]
fn two_tables_give_links_and_one_gives_groups() {
    let folder = with_tables();
    assert_eq!(
        folder.run("link ours.csv theirs.csv --id code"),
        "left_row,left_id,right_row,right_id,similarity|0,007,2,b3,1.0|1,'=A1,0,b1,1.0"
    );
    folder.file("titles.tsv", "title|Oster Forge|oster forge|Inks");
    assert_eq!(
        folder.run("link titles.tsv ours.csv --columns title=name --many"),
        "left_row,right_row,similarity|0,1,1.0|1,1,1.0"
    );
    assert_eq!(folder.run("link titles.tsv"), "row,group|0,0|1,0|2,2");
    assert_eq!(folder.run("link ours.csv --id CODE"), "row,id,group|0,007,0|1,'=A1,1");
    let report = folder.command("link ours.csv --id code --min-similarity 0.75").output().unwrap().stderr;
    let report = String::from_utf8(report).unwrap();
    assert!(report.contains("weights: name 0.") && report.contains("cut: a similarity of 0.75"), "{report}");
}

#[test]
fn match_copies_the_ids() {
    let folder = with_tables();
    assert_eq!(
        folder.run("match ours.csv theirs.csv --column name --id code"),
        "left_row,left_id,left,right_row,right_id,right,similarity\
         |0,007,Pellam Mills,2,b3,Pellam Mills,1.0|1,'=A1,Oster Forge,0,b1,OSTER FORGE,1.0"
    );
    assert_eq!(
        folder.run("match ours.csv --column name --id code --groups"),
        "row,id,name,group|0,007,Pellam Mills,0|1,'=A1,Oster Forge,1"
    );
}

#[test]
fn a_refusal_names_the_place() {
    let folder = with_tables();
    folder.file("twice.csv", "code,name|7,a|8,b|7,c");
    for command in ["link ours.csv twice.csv", "match ours.csv twice.csv --column name"] {
        folder.assert_fails(&format!("{command} --id code -o out.csv"), 1, "twice.csv: rows 0 and 2");
        folder.assert_fails(&format!("{command} --id key"), 1, "ours.csv: there is no column \"key\"");
    }
    folder.file("other.csv", "a,b|1,2");
    folder.assert_fails("link ours.csv other.csv", 1, "no column in common");
    folder.assert_fails(
        "link ours.csv theirs.csv --columns name,town",
        1,
        "ours.csv: there is no column \"town\"",
    );
    folder.assert_fails("link ours.csv -o out.npz", 1, "plain table");
    folder.assert_fails("link ours.csv --many", 2, "RIGHT");
}
