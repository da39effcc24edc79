//! Linking invented records, whose true links are known.

use std::collections::BTreeSet;
use std::fs;

use fastrand::Rng;
use sparring::text::{Cut, Linker, ListOptions, Records, Texts};
use sparring::{Device, Error};

use crate::support::assert_refused;

type Row = [String; 4];
const HEADER: [&str; 4] = ["id", "name", "street", "town"];

fn word(rng: &mut Rng) -> String {
    (0..rng.usize(5..9)).map(|_| rng.lowercase()).collect()
}

/// The ids are the numbers of the range, and the same number always gives the same firm.
fn firms(numbers: std::ops::Range<u64>) -> Vec<Row> {
    let firm = |number: u64| {
        let rng = &mut Rng::with_seed(number);
        let town = word(&mut Rng::with_seed(u64::MAX - rng.u64(..12)));
        [
            number.to_string(),
            format!("{} {} ltd", word(rng), word(rng)),
            format!("{} {} road", rng.u8(..), word(rng)),
            town,
        ]
    };
    numbers.map(firm).collect()
}

/// Each row gets a wrong letter, and every third loses its town.
fn misspelt(mut rows: Vec<Row>) -> Vec<Row> {
    let mut rng = Rng::with_seed(1);
    for row in &mut rows {
        let at = rng.usize(..row[1].len());
        row[1].replace_range(at..=at, "q");
        row[3].truncate(if rng.u8(..3) == 0 { 0 } else { 99 });
    }
    rows
}

fn table(rows: &[Row]) -> Records {
    Records::from_rows("a table", HEADER, rows.iter().cloned()).unwrap()
}

fn pairs<const N: usize>(
    linker: &Linker,
    header: [&str; N],
    sides: [&[[&str; N]]; 2],
) -> Vec<(usize, usize)> {
    let [left, right] =
        sides.map(|rows| Records::from_rows("a table", header, rows.iter().copied()).unwrap());
    linker.link(&left, &right).unwrap().found().iter().map(|link| (link.left, link.right)).collect()
}

/// The ids of each link, and the bits of its similarity.
fn by_ids(device: &Device, left: &Records, right: &Records) -> BTreeSet<(String, String, u32)> {
    let links = Linker::new(device).id("id").link(left, right).unwrap().into_found();
    let [lefts, rights] = [left, right].map(|table| table.column("id").unwrap());
    links
        .iter()
        .map(|link| (lefts[link.left].into(), rights[link.right].into(), link.similarity.to_bits()))
        .collect()
}

on_each_device! {
    fn the_rows_that_two_tables_share_are_linked_in_any_order(device: &Device) {
        let (mut left, mut right) = (firms(0..300), misspelt(firms(200..450)));
        let found = by_ids(device, &table(&left), &table(&right));
        assert!(found.len() == 100 && found.iter().all(|link| link.0 == link.1), "{found:?}");

        Rng::with_seed(2).shuffle(&mut left);
        right.reverse();
        let turned = |rows: Vec<Row>| rows.into_iter().map(|[a, b, c, d]| [d, c, a, b]);
        let [left, right] = [left, right].map(|rows| Records::from_rows("t", ["TOWN", "Street", "id", "name"], turned(rows)).unwrap());
        assert_eq!(by_ids(device, &left, &right), found);
    }

    fn tables_with_nothing_in_common_stay_apart(device: &Device) {
        for size in [1, 5, 400] {
            let found = by_ids(device, &table(&firms(0..size)), &table(&firms(1000..1000 + size)));
            assert!(found.is_empty(), "{found:?}");
        }
        let groups = Linker::new(device).id("id").groups(&table(&firms(0..400))).unwrap().into_found();
        assert_eq!(groups, Vec::from_iter(0..400));
    }

    fn tables_of_one_row_or_none_work(device: &Device) {
        let (one, none) = (table(&firms(7..8)), table(&[]));
        for other in [firms(7..8), misspelt(firms(7..8)), misspelt(firms(0..90))] {
            let found = Vec::from_iter(by_ids(device, &one, &table(&other)));
            assert!(found.len() == 1 && found[0].1 == "7", "{found:?}");
        }
        assert!(by_ids(device, &one, &none).is_empty() && by_ids(device, &none, &none).is_empty());
        assert_eq!(Linker::new(device).groups(&one).unwrap().found(), &[0]);
        assert!(Linker::new(device).groups(&none).unwrap().found().is_empty());
    }

    fn one_table_is_grouped_and_common_words_are_no_evidence(device: &Device) {
        let mut rows = [firms(0..200), misspelt(firms(0..50))].concat();
        let common = ["", "Ltd", "Road", ""].map(String::from);
        rows.extend([Row::default(), Row::default(), common.clone(), common]);
        let groups = Linker::new(device).columns(["name", "street", "town"].map(|name| [name; 2])).groups(&table(&rows));
        assert_eq!(groups.unwrap().into_found(), Vec::from_iter((0..200).chain(0..50).chain(250..254)));
    }

    fn copies_are_linked_one_to_one_unless_many_may_share(device: &Device) {
        let left = [firms(0..40), vec![firms(3..4).remove(0); 30_000]].concat();
        let (left, right) = (table(&left), table(&[firms(0..40), firms(3..4)].concat()));
        let linker = Linker::new(device).columns([["name"; 2], ["street"; 2]]);
        let links = linker.link(&left, &right).unwrap().into_found();
        assert_eq!(BTreeSet::from_iter(links.iter().map(|link| link.right)).len(), 41);
        assert_eq!(links.len(), 41);
        assert_eq!(linker.clone().many().link(&left, &right).unwrap().found().len(), 30_040);
        assert!(linker.groups(&left).unwrap().found()[40..].iter().all(|&group| group == 3));
    }

    fn a_quantity_is_near_others_of_its_size(device: &Device) {
        let left = [["Tarn kettle", "999.00"], ["Tarn kettle", "$100"], ["Quill lamp", "12.5"]];
        let right = [["Tarn kettle", "99.90"], ["Tarn kettle", "1,001"], ["Quill lamp", "12,50"]];
        assert_eq!(pairs(&Linker::new(device), ["name", "price"], [&left, &right]), [(0, 1), (1, 0), (2, 2)]);
    }

    fn a_blank_counts_neither_for_nor_against(device: &Device) {
        let left = firms(0..60);
        let mut right = left.clone();
        right[0][2].clear();
        right[1][2] = firms(99..100)[0][2].clone();
        let linked = Linker::new(device).id("id").min_similarity(0.1).link(&table(&left), &table(&right)).unwrap();
        let similarities = Vec::from_iter(linked.found().iter().map(|link| link.similarity));
        assert!(similarities[0] == 1.0 && similarities[1] < 0.8 && similarities[2] == 1.0, "{similarities:?}");
        assert_eq!(linked.cut(), Cut::Similarity(0.1));
        let [name, _, town] = linked.weights() else { panic!("{linked:?}") };
        assert!(name.0 == "name" && name.1 > town.1, "{linked:?}");
    }

    fn linking_says_what_is_wrong(device: &Device) {
        let (linker, rows) = (Linker::new(device), table(&firms(0..3)));
        let other = |header| Records::from_rows("other.csv", header, [["1", "a"], ["1", "b"]]).unwrap();
        assert_refused(linker.link(&rows, &other(["x", "y"])), &["no column in common", "other.csv has \"x\", \"y\""]);
        assert_refused(linker.link(&rows, &other(["name", "name"])), &["other.csv", "more than one column", "name"]);
        assert_refused(linker.clone().id("id").link(&rows, &other(["id", "name"])), &["other.csv", "rows 0 and 1", "\"1\""]);
        assert_refused(linker.clone().columns([["name", "title"]]).link(&rows, &rows), &["no column \"title\"", "street"]);
        assert_refused(linker.clone().min_similarity(f64::NAN).groups(&rows), &["NaN", "from 0 to 1"]);
        assert_refused(linker.clone().many().groups(&rows), &["two tables"]);
        assert_refused(Records::new("t", [("a", rows.column("id").unwrap().clone()), ("b", Texts::new())]), &["\"b\" has 0 rows"]);
        assert!(matches!(linker.cancel_when(|| true).groups(&rows), Err(Error::Cancelled)));
    }
}

#[test]
fn a_table_is_found_under_a_title_and_with_any_separator() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("table.csv");
    let read = |text: &str| {
        fs::write(&path, text).unwrap();
        ListOptions::new().open(&path).unwrap().records(None, &[])
    };
    for text in [
        "name,town,code\nOster,,007\n",
        "\u{feff}name;town;code\r\n\r\nOster;;007\r\n;;\r\n",
        "Suppliers, as of May\n\nname\ttown\tcode\nOster\t\t007",
        "Suppliers,,\nname,town,code\nOster,,007\n",
        "# Suppliers, May\nname, town, code\nOster, , 007\n",
    ] {
        let records = read(text).unwrap();
        assert_eq!(records.names(), ["name", "town", "code"], "{text:?}");
        assert_eq!((records.len(), &records.column("code").unwrap()[0]), (1, "007"), "{text:?}");
    }
    assert_refused(
        read("name,town\nOster,Eskerby,more\nPellam,Eskerby\nInks,Eskerby\n"),
        &["table.csv", "line 2"],
    );
}
