//! Matching names, and reading lists of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use fastrand::Rng;
use sparring::Error;
use sparring::text::{ListOptions, Matcher, Matches};

use crate::support::assert_refused;

type Pair = (usize, usize, f32);

fn pairs(matches: sparring::Result<Matches>) -> Vec<Pair> {
    matches.unwrap().map(Result::unwrap).map(|found| (found.left, found.right, found.similarity)).collect()
}

/// Short words of few letters, so that many are equal but for case, spacing or order, and some are empty.
fn random_names(seed: u64, count: usize) -> Vec<String> {
    let mut rng = Rng::with_seed(seed);
    (0..count)
        .map(|_| (0..rng.usize(0..6)).map(|_| rng.choice(['a', 'A', 'b', 'c', ' ']).unwrap()).collect())
        .collect()
}

/// The cosines of all pairs of names, by the trigrams of the texts that `cut` makes of each.
fn cosines(names: &[String], cut: impl Fn(&str) -> Vec<String>) -> impl Fn(usize, usize) -> f32 {
    let trigrams = |name: &String| -> Vec<Vec<u8>> {
        let windows =
            |text| format!(" {text} ").as_bytes().windows(3).map(<[u8]>::to_vec).collect::<Vec<_>>();
        cut(name).into_iter().flat_map(windows).collect()
    };
    let folded: Vec<String> = names
        .iter()
        .map(|name| name.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    let distinct: BTreeSet<&String> = folded.iter().filter(|name| !name.is_empty()).collect();
    let all: Vec<_> = distinct.into_iter().map(trigrams).collect();
    let weigh = |name| {
        let mut weights = BTreeMap::new();
        for trigram in trigrams(name) {
            let having = all.iter().filter(|other| other.contains(&trigram)).count();
            *weights.entry(trigram).or_insert(0.0) +=
                1.0 + ((1 + all.len()) as f64 / (1 + having) as f64).ln();
        }
        weights
    };
    let rows: Vec<_> = folded.iter().map(weigh).collect();
    move |i, j| {
        let dot = |i: usize, j: usize| {
            rows[i].iter().map(|(trigram, weight)| weight * rows[j].get(trigram).unwrap_or(&0.0)).sum::<f64>()
        };
        (dot(i, j) / (dot(i, i) * dot(j, j)).sqrt()) as f32
    }
}

/// For each of the `left` first names, every other name of `least` similarity or more, best first.
fn define(names: &[String], left: usize, least: f32) -> Vec<Vec<Pair>> {
    let joined = cosines(names, |name| vec![name.replace(' ', "")]);
    let by_word = cosines(names, |name| name.split(' ').map(String::from).collect());
    let list = |i: usize| {
        let scored = (0..names.len()).map(|j| (i, j, joined(i, j).max(by_word(i, j))));
        let mut found: Vec<Pair> =
            scored.filter(|&(_, j, similarity)| j != i && similarity >= least).collect();
        found.sort_by_key(|&(_, j, _)| names[j] != names[i]);
        found.sort_by(|a, b| b.2.total_cmp(&a.2));
        found
    };
    (0..left).map(list).collect()
}

on_each_device! {
    fn two_lists_give_the_pairs_of_the_definition(device: &Device) {
        let names = random_names(1, 150);
        for (least, k) in [(0.8, usize::MAX), (0.0, usize::MAX), (1.0, usize::MAX), (0.3, 2)] {
            let in_right = |list: Vec<Pair>| list.into_iter().filter(|pair| pair.1 >= 60).map(|(i, j, s)| (i, j - 60, s)).take(k);
            let expected: Vec<Pair> = define(&names, 60, least as f32).into_iter().flat_map(in_right).collect();
            let matcher = Matcher::new(device).min_similarity(least);
            let matcher = if k < usize::MAX { matcher.best(k) } else { matcher };
            assert!(!expected.is_empty());
            assert_eq!(pairs(matcher.pairs(&names[..60], &names[60..])), expected);
        }
    }

    fn one_list_gives_each_pair_once_and_its_groups(device: &Device) {
        let names = random_names(2, 150);
        for k in [None, Some(1), Some(3)] {
            let mut listed = BTreeSet::new();
            let kept = define(&names, 150, 0.6).into_iter().flat_map(|list| list.into_iter().take(k.unwrap_or(usize::MAX)));
            let expected: Vec<Pair> = kept.filter(|&(i, j, _)| listed.insert((i.min(j), i.max(j)))).collect();
            let matcher = k.into_iter().fold(Matcher::new(device).min_similarity(0.6), Matcher::best);
            assert_eq!(pairs(matcher.duplicates(&names)), expected);

            let mut groups: Vec<usize> = (0..150).collect();
            for &(i, j) in listed.iter().cycle().take(150 * listed.len()) {
                (groups[i], groups[j]) = (groups[i].min(groups[j]), groups[i].min(groups[j]));
            }
            assert_eq!(matcher.groups(&names).unwrap(), groups);
        }
    }

    fn case_accents_width_and_punctuation_fold_in_any_script(device: &Device) {
        let same = [
            ["Société Générale", "SOCIETE-GENERALE"], ["Straße", "STRASSE"], ["ＡＣＭＥ™ Ｉｎｃ．", "acme inc"],
            ["ΟΔΌΣ", "οδος"], ["Ёлка", "елка"], ["ｶﾞｽ", "ガス"], ["Łódź Ørsted", "Lodz Orsted"], ["İSTANBUL", "ıstanbul"],
            ["مُحَمَّد", "محمد"], ["㈱東京", "(株)東京"], ["한국", "\u{1112}\u{1161}\u{11ab}국"], ["李", "李。"],
            ["\u{643}\u{64a}\u{634}", "\u{6a9}\u{6cc}\u{634}"], ["\u{634}\u{631}\u{643}\u{629}", "\u{634}\u{631}\u{6a9}\u{6c1}"],
            ["\u{6f2}\u{66b}\u{6f5}", "2.5"], ["१२", "12"], ["\u{5db}\u{5d4}\u{5df}", "\u{5db}\u{5d4}\u{5e0}"], ["ज़ाँच", "जांच"],
            ["キヤノン", "きゃのん"], ["髙﨑", "高崎"], ["അവൻ", "അവന്\u{200d}"],
        ];
        let different = [["ガス", "カス"], ["काम", "कम"], ["ไม่", "ไม้"], ["?!", "?!"], ["", ""]];
        let matcher = Matcher::new(device).min_similarity(1.0);
        same.iter().for_each(|names| assert_eq!(pairs(matcher.duplicates(names)), [(0, 1, 1.0)], "{names:?}"));
        different.iter().for_each(|names| assert_eq!(pairs(matcher.duplicates(names)), [], "{names:?}"));
    }

    fn spacing_and_word_order_do_not_count_but_a_sign_between_digits_does(device: &Device) {
        let same = [
            ["Li Wei", "Wei, Li"], ["Hollow Fen Co-op", "Hollowfen Coop"], ["O’Brien, Pat", "Pat OBrien"], ["2,5 mg", "2.5mg"],
            ["Flat 2, 15 High St", "15 High St, Flat 2"], ["1 - 2", "1–2"], ["½", "1/2"], ["950 000", "950000"], [".5 mg", "0.5 mg"],
        ];
        let different = [["2.5 mg", "25 mg"], ["1/2", "1.2"], ["1-2", "2-1"], ["Lot 1 23", "Lot 12 3"], [".5 mg", "5 mg"]];
        let matcher = Matcher::new(device).min_similarity(1.0);
        same.iter().for_each(|names| assert_eq!(pairs(matcher.duplicates(names)), [(0, 1, 1.0)], "{names:?}"));
        different.iter().for_each(|names| assert_eq!(pairs(matcher.duplicates(names)), [], "{names:?}"));
    }

    fn copies_change_no_similarity_and_a_pair_at_the_threshold_is_kept(device: &Device) {
        let right = ["Balby Ltd", "Corton Ltd", "Tarnwold Ceramics"];
        let [(_, 2, similarity)] = pairs(Matcher::new(device).pairs(&["Tarnwold Ceramics Ltd"], &right))[..] else { panic!() };
        let matcher = Matcher::new(device).min_similarity(similarity.to_string().parse().unwrap());
        let often = pairs(matcher.pairs(&["Tarnwold Ceramics Ltd"; 50], &right));
        assert!(often.into_iter().eq((0..50).map(|row| (row, 2, similarity))));
    }

    fn the_same_name_letter_for_letter_wins_a_tie(device: &Device) {
        let right = ["Grade A", "A Grade", "Gra de A", "Grade A-", "grade a", "Grade A+"];
        assert_eq!(pairs(Matcher::new(device).best(2).pairs(&["Grade A+"], &right)), [(0, 5, 1.0), (0, 0, 1.0)]);
    }

    fn many_copies_and_many_spellings_take_no_quadratic_memory(device: &Device) {
        // These have five billion pairs.
        let copies = vec!["Acme"; 100_000];
        let matcher = Matcher::new(device);
        assert!(matcher.groups(&copies).unwrap().iter().all(|&group| group == 0));
        assert_eq!(matcher.duplicates(&copies).unwrap().nth(99_999).unwrap().unwrap().left, 1);

        let spellings: Vec<String> = (0..9000).map(|number| format!("x{number}y")).collect();
        let found = pairs(matcher.min_similarity(1.0).pairs(&spellings, &spellings));
        assert!(found.into_iter().eq((0..9000).map(|row| (row, row, 1.0))));
    }

    fn a_crowd_of_near_copies_is_one_group(device: &Device) {
        let crowd = (0..5000).map(|number| format!("Northern Consolidated Investment Holdings Series {number}"));
        let names: Vec<String> = crowd.chain(["Oster Forge".into(), "Forge, Oster".into()]).collect();
        let groups = Matcher::new(device).min_similarity(0.2).groups(&names).unwrap();
        assert!(groups[..5000].iter().all(|&group| group == 0) && groups[5000..] == [5000; 2]);
    }

    fn lists_without_names_have_no_matches(device: &Device) {
        let matcher = Matcher::new(device);
        for [left, right] in [[&[][..], &["a"]], [&["a"], &["?"]], [&["?"], &[]]] {
            assert_eq!(pairs(matcher.pairs(left, right)), []);
        }
        assert_eq!(matcher.groups(&["?", ""]).unwrap(), [0, 1]);
    }

    fn a_search_can_be_cancelled(device: &Device) {
        let matcher = Matcher::new(device).cancel_when(|| true);
        assert!(matches!(matcher.groups(&["a", "b"]), Err(Error::Cancelled)));
        let mut found = matcher.duplicates(&["a", "a", "a"]).unwrap();
        assert!(matches!((found.next(), found.next()), (Some(Err(Error::Cancelled)), None)));
    }

    fn bad_options_and_names_are_refused(device: &Device) {
        assert_refused(Matcher::new(device).min_similarity(80.0).groups(&["a"]), &["80", "from 0 to 1"]);
        assert_refused(Matcher::new(device).best(0).duplicates(&["a"]), &["k must"]);
        assert_refused(Matcher::new(device).pairs(&["a"], &["a".repeat((1 << 20) + 1)]), &["row 0 of the right list"]);
    }
}

fn read(name: &str, bytes: impl AsRef<[u8]>, options: &ListOptions) -> sparring::Result<Vec<String>> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), bytes).unwrap();
    options.read(folder.path().join(name))
}

#[test]
fn every_way_of_saving_a_table_gives_the_clean_names() {
    let clean = "id,name\n1,\"Acme, \"\"A\"\" Inc\"\n2,\n3,\"Café\nNord\"\n";
    let utf16 =
        |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let saved: [Vec<u8>; 16] = [
        clean.into(),
        clean.trim_end().into(),
        clean.replace('\n', "\r\n").into(),
        format!("\u{feff}{clean}").into(),
        utf16(clean),
        format!("\n \n{}\n,\n", clean.replace("\n2", "\n\n\t\n2")).into(),
        format!("Customers; all, by name order\n,\n{clean}").into(),
        clean.replace("id,name", "\"ID\",\"NAME\"").into(),
        clean.replace("id,name", "id, Name ").into(),
        clean.replace("id,name", "id, \"name\"").into(),
        clean.replace("2,", ",").into(),
        format!("sep=,\n{clean}").into(),
        format!("# Ledger, exported\nYear,2024\n\n{clean}").into(),
        "id|name\n1|Acme, \"A\" Inc\n2|\n3|\"Café\nNord\"\n".into(),
        "name;id\nAcme, \"A\" Inc;1\n;2\n\"Café\nNord\";3\n".into(),
        "id\tname\r1\tAcme, \"A\" Inc\r2\t\r3\t\"Café\nNord\"\r".into(),
    ];
    let options = ListOptions::new().column("name");
    let names = ["Acme, \"A\" Inc", "", "Café\nNord"];
    for bytes in saved {
        assert_eq!(read("list.CSV", &bytes, &options).unwrap(), names, "{}", String::from_utf8_lossy(&bytes));
    }
    let latin: Vec<u8> = clean.chars().map(|letter| letter as u8).collect();
    assert_eq!(read("list.csv", latin, &options.encoding("latin-1")).unwrap(), names);
}

#[test]
fn one_column_needs_no_name() {
    let options = ListOptions::new();
    assert_eq!(read("a.txt", "\u{feff}\"A\", b\r\n \r\n...\r\n", &options).unwrap(), ["\"A\", b", "..."]);
    assert_eq!(read("a.csv", "\nname\n\"A, b\"\n\"\"\n", &options).unwrap(), ["A, b", ""]);
    assert_eq!(read("a.tsv", "name\nA, b\n", &options).unwrap(), ["A, b"]);
    assert_eq!(read("a.csv", ",name\n0,A\n", &options).unwrap(), ["A"]);
    assert_eq!(read("a.csv", "sep=;\npayer\nA, b\n", &options).unwrap(), ["A, b"]);
}

#[test]
fn a_title_is_never_read_as_names() {
    for title in
        ["# Ledger\n", "Exported: today\n", "Our payers\nAll of them\n\n", "Payers\n\n", "Our report\n\"\"\n"]
    {
        let text = format!("{title}payer\nA\n");
        assert_refused(read("a.csv", &text, &ListOptions::new()), &["line 1", "title", "--column"]);
        assert_eq!(read("a.csv", &text, &ListOptions::new().column("payer")).unwrap(), ["A"]);
    }
    for text in ["Payers\nName\nA\n", "Payers\nid;payer\n1;A\n", "sep=;\nid;payer\n1;A\n"] {
        assert_refused(read("a.csv", text, &ListOptions::new()), &["--column"]);
    }
}

#[test]
fn a_bad_table_is_refused_with_its_line_and_cause() {
    let long = format!("name\n\n{}\n", "a".repeat((1 << 20) + 1));
    let cases: [(&[u8], &[&str]); 12] = [
        (b"id,role\n1,name\n2,buyer\n", &["no column \"name\"", "\"id\", \"role\""]),
        (b"id, name\n1, \"a, b\"\n", &["line 2", "space"]),
        (b"id\tname\n1\t\"a\n2\t12\"\n", &["line 2", "quote"]),
        (b"Title\nid;company\n1;a\n", &["no column \"name\"", "\"id\", \"company\""]),
        (b"id,name\r\n\r\n1,a\r\n2,Caf\xe9\r\n", &["line 4", "UTF-8", "--encoding"]),
        (b"n\0a\0m\0e\0", &["line 1", "--encoding"]),
        (b"id,name\n1,\"a\nb\"\n\n2,c,d\n", &["line 5", "3 fields", "header has 2"]),
        (b"id,name\n1\n", &["line 2", "1 fields"]),
        (b"name,id\n\"a,1\n\"b\",2\n", &["line 2", "quote"]),
        (b"NAME,Name\n", &["more than one"]),
        (b"\n", &["empty"]),
        (long.as_bytes(), &["line 3", "limit of 1048576"]),
    ];
    for (bytes, words) in cases {
        assert_refused(read("list.csv", bytes, &ListOptions::new().column("name")), words);
    }
    assert_refused(read("list.csv", "id;name\n", &ListOptions::new()), &["--column", "\"id\", \"name\""]);
    assert_refused(read("list.txt", "a", &ListOptions::new().encoding("klingon")), &["klingon"]);
}

#[test]
fn a_long_file_reads_like_its_rows() {
    // Threads read pieces of a quarter of a megabyte, and a cut may fall within a field of several lines.
    let options = ListOptions::new().column("name");
    for between in [" ", "\n", "\n\u{feff}", "\n1,"] {
        let name =
            |row: usize| if row % 7 == 3 { String::new() } else { format!("\u{feff}Firm{between}No. {row}") };
        let names: Vec<String> = (0..50_000).map(name).collect();
        let line = |name: &String| match between {
            " " => format!("{name},\n"),
            _ => format!("\"{name}\",\n"),
        };
        let text = format!("name,id\n{}", names.iter().map(line).collect::<String>());
        assert!(
            read("a.csv", text.clone() + &",\n".repeat(200_000), &options).unwrap() == names,
            "{between:?}"
        );
        let place = format!("line {}", text.lines().count() + 1);
        assert_refused(read("a.csv", text + &"a,b,c\n".repeat(99_000), &options), &[&place, "3 fields"]);
    }

    let names: Vec<String> = (0..90_000).map(|row| format!("Firm {row}")).collect();
    assert!(read("a.txt", names.join("\r\n"), &ListOptions::new()).unwrap() == names);
    let with_tabs = names.join("\n") + &"\na\tb".repeat(200_000);
    assert_refused(read("a.txt", with_tabs, &ListOptions::new()), &["line 90001", "tab"]);
}
