use std::fmt::Write;

use sparring::io::{MatrixFile, ValueType};
use sparring::{Complex64, Device};

use super::{gzip, read, rows};
use crate::support::assert_refused;

/// `kind` is the banner's last three words. A bar in `body` is a line end.
fn text(kind: &str, body: &str) -> String {
    format!("%%MatrixMarket matrix {kind}\n{}\n", body.replace('|', "\n"))
}

fn parse(kind: &str, body: &str) -> sparring::Result<MatrixFile> {
    read("a.mtx", text(kind, body))
}

#[track_caller]
fn real(kind: &str, body: &str) -> Vec<Vec<f64>> {
    rows(&parse(kind, body).unwrap())
}

const GENERAL: &str = "coordinate real general";

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = text(GENERAL, "% remark|2 3 3|1 1 1.5|2 2 -2|2 3 8");
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let respelled = [
        clean.clone(),
        clean.to_uppercase(),
        clean.replace("real", "float"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', " \n\n  "),
        clean.replace(' ', "\t"),
        clean.replace("%%", "%"),
        clean.replace("1.5\n", "+15D-1 % remark\n% remark\n"),
        clean.replace("2 3 8", "2e+00 3.0 0.8d1"),
        clean.trim_end().into(),
        format!("\u{feff}\n  {clean}"),
    ];
    for content in respelled.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(rows::<f64>(&read("A.MTX", content).unwrap()), [[1.5, 0.0, 0.0], [0.0, -2.0, 8.0]]);
    }
}

#[test]
fn either_triangle_is_mirrored() {
    let symmetric = [[4.0, 1.0, -2.0], [1.0, 0.0, 3.0], [-2.0, 3.0, 5.0]];
    assert_eq!(real("coordinate real symmetric", "3 3 5|1 1 4|2 1 1|3 1 -2|3 2 3|3 3 5"), symmetric);
    assert_eq!(real("coordinate real hermitian", "3 3 5|1 1 4|1 2 1|1 3 -2|3 2 3|3 3 5"), symmetric);
    assert_eq!(real("array real symmetric", "3 3|4|1|-2|0|3|5"), symmetric);

    let skew = [[0.0, -1.0, 2.0], [1.0, 0.0, -3.0], [-2.0, 3.0, 0.0]];
    assert_eq!(real("coordinate real skew-symmetric", "3 3 3|2 1 1|1 3 2|3 2 3"), skew);
    assert_eq!(real("array real skew-symmetric", "3 3|1|-2|3"), skew);

    assert_eq!(real("coordinate pattern symmetric", "2 2 2|2 1|2 2"), [[0.0, 1.0], [1.0, 1.0]]);
    assert_eq!(real("coordinate pattern symmetric", "2 2 2|2 1 1|2 2 1.0"), [[0.0, 1.0], [1.0, 1.0]]);
}

#[test]
fn a_hermitian_mirror_image_is_conjugated() {
    let z = Complex64::new;
    for file in [
        parse("coordinate complex hermitian", "2 2 2|1 1 3 0|2 1 1 2").unwrap(),
        parse("array complex hermitian", "2 2|3 0|1 2|0 0").unwrap(),
    ] {
        assert_eq!(rows::<Complex64>(&file), [[z(3.0, 0.0), z(1.0, -2.0)], [z(1.0, 2.0), z(0.0, 0.0)]]);
        assert_refused(file.to_csr::<f64>(&Device::cpu()), &["a.mtx", "complex"]);
    }
}

#[test]
fn an_array_goes_by_column() {
    assert_eq!(real("array real general", "2 3|1|0|2|5|0|6"), [[1.0, 2.0, 0.0], [0.0, 5.0, 6.0]]);
}

#[test]
fn integers_keep_digits_that_f32_would_lose() {
    let file = parse("coordinate integer general", "1 4 4|1 1 16777217|1 2 3000000000|1 3 1e+05|1 4 -3.0");
    let file = file.unwrap();
    assert_eq!(file.value_type(), ValueType::Integer);
    assert_eq!(rows::<f64>(&file), [[16_777_217.0, 3e9, 1e5, -3.0]]);
}

#[test]
fn duplicates_are_summed_and_zeros_kept() {
    let file = parse(GENERAL, "1 3 3|1 3 1|1 1 0|1 3 2").unwrap();
    let host = file.to_csr::<f32>(&Device::cpu()).unwrap().to_host().unwrap();
    assert_eq!((host.indices(), host.values()), (&[0, 2][..], &[0.0, 3.0][..]));
}

#[test]
fn duplicates_are_summed_before_they_are_rounded() {
    let tenths = format!("1 1 20000{}", "|1 1 0.1".repeat(20_000));
    assert_eq!(rows::<f32>(&parse(GENERAL, &tenths).unwrap()), [[2000.0]]);
    assert_eq!(rows::<f32>(&parse(GENERAL, "1 1 3|1 1 1e39|1 1 -1e39|1 1 2").unwrap()), [[2.0]]);
}

#[test]
fn a_sum_that_is_too_large_is_named() {
    let file = parse(GENERAL, "2 3 2|2 3 3e38|2 3 3e38").unwrap();
    assert_refused(file.to_csc::<f32>(&Device::cpu()), &["row 1, column 2", "6e38", "too large for f32"]);
    let file = parse(GENERAL, "2 3 2|2 3 1e308|2 3 1e308").unwrap();
    assert_refused(file.to_coo::<f64>(&Device::cpu()), &["row 1, column 2", "too large even for f64"]);
}

#[test]
fn a_diagonal_may_miss_its_symmetry_by_a_rounding_error() {
    let file = parse("coordinate complex hermitian", "1 1 1|1 1 3 1e-17").unwrap();
    assert_eq!(rows::<Complex64>(&file), [[Complex64::new(3.0, 1e-17)]]);
    assert_eq!(real("coordinate real skew-symmetric", "1 1 1|1 1 1e-17"), [[1e-17]]);
}

#[test]
fn nan_and_infinity_are_values() {
    let file = parse(GENERAL, "1 3 3|1 1 NaN|1 2 -inf|1 3 -nan(ind)").unwrap();
    let cells = file.to_dense::<f32>(&Device::cpu()).unwrap().to_vec().unwrap();
    assert!(cells[0].is_nan() && cells[1] == f32::NEG_INFINITY && cells[2].is_nan());
}

#[test]
fn a_value_too_large_for_f32_is_named() {
    let file = parse(GENERAL, "2 3 1|2 3 1e300").unwrap();
    assert_refused(file.to_csr::<f32>(&Device::cpu()), &["row 1, column 2", "1e300", "f32"]);
}

#[test]
fn empty_rows_and_columns_take_no_memory() {
    let file = parse(GENERAL, "2000000000 2000000000 1|2000000000 7 1").unwrap();
    let entries = file.into_transpose().to_coo::<f32>(&Device::cpu()).unwrap().to_host().unwrap();
    assert_eq!((entries.rows(), entries.cols()), (&[6][..], &[1_999_999_999][..]));
    assert_eq!(parse(GENERAL, "0 5 0").unwrap().shape(), (0, 5));
}

#[test]
fn damage_is_refused_with_its_line_and_cause() {
    for (kind, body, message) in [
        (GENERAL, "1 1 1|1 1 2,5", "line 3: the value \"2,5\" is not a number"),
        (GENERAL, "1 1 1|1 1 2.5e", "line 3: the value \"2.5e\" is not a number"),
        (GENERAL, "1 1 1|1 1 1e999", "line 3: the value \"1e999\" is too large"),
        (GENERAL, "2 2 2|1 1|2 2 1", "line 3: the value is missing"),
        (GENERAL, "1 1 1|1 1 1 1", "line 3: unexpected \"1\""),
        (GENERAL, "2 2 1|0 1 1", "line 3: row 0 does not exist: indices start at 1"),
        (GENERAL, "2 2 1|1 3 1", "line 3: column 3 is outside 1..2"),
        (GENERAL, "2 2 1|-1 1 1", "line 3: the row \"-1\" is negative"),
        (GENERAL, "2 2 1|1.5 1 1", "line 3: the row \"1.5\" is not an integer"),
        (GENERAL, "2 2 1|18446744073709551617 1 1", "line 3: the row \"18446744073709551617\" is past"),
        (GENERAL, "3 3 4|1 1 1|2 2 2", "line 4: the file ends early: 4 entries declared, 2 found"),
        (GENERAL, "3 3 1|1 1 1|% remark|2 2 2", "line 5: more entries than the 1 declared"),
        (GENERAL, "2000000000 9 2000000000|1 1 1", "2000000000 entries declared, 1 found"),
        (GENERAL, "2 4294967299 1|1 1 1", "line 2: the number of columns is 4294967299, past the limit"),
        (GENERAL, "9 9 3000000000|1 1 1", "line 2: the number of entries is 3000000000, past the limit"),
        (GENERAL, "% remark", "line 2: the file ends before its size line"),
        ("array real general", "40000 40000|1", "1600000000 entries declared, 1 found"),
        ("array pattern general", "1 1", "line 1: an array cannot be a pattern"),
        ("coordinate text general", "1 1 0", "line 1: the banner's field is \"text\""),
        (
            "coordinate pattern general",
            "1 1 1|1 1 2",
            "line 3: the banner says pattern, but the entry has the value \"2\"",
        ),
        ("coordinate integer general", "1 1 1|1 1 2.75", "line 3: 2.75 is not an integer"),
        ("coordinate complex general", "1 1 1|1 1 2", "line 3: the imaginary part is missing"),
        ("coordinate real symmetric", "3 2 1|3 1 1", "must be square, not 3 x 2"),
        ("coordinate real symmetric", "2 2 2|1 2 5|2 1 5", "(2, 1) and (1, 2) are both given"),
        ("coordinate real skew-symmetric", "2 2 1|1 1 7", "line 3: a skew-symmetric matrix cannot"),
        ("coordinate complex hermitian", "1 1 1|1 1 1 1", "line 3: a hermitian matrix must be real"),
    ] {
        assert_refused(parse(kind, body), &["a.mtx", message]);
    }
    assert_refused(read("a.mtx", ""), &["a.mtx", "empty"]);
    assert_refused(read("a.mtx", "1 1 0\n"), &["line 1", "%%MatrixMarket banner is missing"]);
    assert_refused(read("a.csv", "1,2\n"), &["a.csv", "must end in .mtx"]);
}

#[test]
fn gzip_members_are_joined_and_must_be_whole() {
    let members = [gzip(text(GENERAL, "1 2 2") + "1 1 1"), gzip("2\n1 2 3\n")].concat();
    assert_eq!(rows::<f64>(&read("a.mtx.gz", &members).unwrap()), [[12.0, 3.0]]);
    assert_refused(read("a.mtx.gz", &members[..members.len() - 4]), &["a.mtx.gz", "gzip", "ends early"]);
}

#[test]
fn order_and_line_numbers_hold_across_many_chunks() {
    const COUNT: usize = 300_000;
    for line_end in ["\n", "\r\n", "\r"] {
        let mut content = text("array integer general", &format!("{COUNT} 1")).replace('\n', line_end);
        (0..COUNT).for_each(|value| write!(content, "{value:>12}{line_end}").unwrap());

        let cells = read("a.mtx", &content).unwrap().to_dense::<f64>(&Device::cpu()).unwrap();
        assert!(cells.to_vec().unwrap().into_iter().eq((0..COUNT).map(|value| value as f64)));

        let damaged = content.replace("250000", "25000x").replace("290000", "29000x");
        assert_refused(read("a.mtx", damaged), &["line 250003:", "25000x"]);
    }
}
