//! The files are put together byte by byte here. `cli/tests/scipy_agrees.py` uses SciPy's own.

use std::io::{Cursor, Write};

use sparring::io::ValueType;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::{read, rows};
use crate::support::assert_refused;

const MATRIX: [[f64; 3]; 2] = [[2.0, 0.0, 1.0], [0.0, 3.0, 0.0]];

fn with_header(header: &str, data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

fn npy(element: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    with_header(&format!("{{'descr': '{element}', 'fortran_order': False, 'shape': ({shape}), }}\n"), data)
}

fn integers(values: &[i64]) -> Vec<u8> {
    let data: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    npy("<i8", &format!("{},", values.len()), &data)
}

fn archive(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        zip.start_file(format!("{name}.npy"), stored).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn npz(format: &str, shape: [i64; 2], data: &[i64], structure: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let common = [
        ("format", npy("|S3", "", format.as_bytes())),
        ("shape", integers(&shape)),
        ("data", integers(data)),
    ];
    archive(&[&common, structure].concat())
}

fn compressed(format: &str, shape: [i64; 2], offsets: &[i64], indices: &[i64], data: &[i64]) -> Vec<u8> {
    npz(format, shape, data, &[("indptr", integers(offsets)), ("indices", integers(indices))])
}

/// A COO archive of one entry, with one of its members replaced.
fn with_member(name: &str, content: Vec<u8>) -> Vec<u8> {
    let mut members = [
        ("format", npy("<U3", "", b"c\0\0\0o\0\0\0o\0\0\0")),
        ("shape", integers(&[1, 1])),
        ("row", integers(&[0])),
        ("col", integers(&[0])),
        ("data", integers(&[1])),
    ];
    members.iter_mut().find(|member| member.0 == name).unwrap().1 = content;
    archive(&members)
}

#[test]
fn a_boolean_cell_that_is_given_twice_is_still_1() {
    let content = archive(&[
        ("format", npy("|S3", "", b"csr")),
        ("shape", integers(&[1, 2])),
        ("indptr", integers(&[0, 4])),
        ("indices", integers(&[0, 0, 1, 1])),
        ("data", npy("|b1", "4,", &[1, 1, 0, 0])),
    ]);
    assert_eq!(rows::<f32>(&read("a.npz", content).unwrap()), [[1.0, 0.0]]);
}

#[test]
fn a_header_may_be_spelled_as_other_programs_do() {
    for header in [
        "{'descr': '|u1', 'fortran_order': False, 'shape': (2L, 3L), }",
        r#"{"shape":(2,3),"fortran_order":False,"descr":"<u1"}"#,
    ] {
        assert_eq!(rows::<f64>(&read("a.npy", with_header(header, &[2, 0, 1, 0, 3, 0])).unwrap()), MATRIX);
    }
}

#[test]
fn half_precision_becomes_f32() {
    assert_eq!(rows::<f32>(&read("a.npy", npy(">f2", "2,", &[0x3e, 0, 0xc0, 0])).unwrap()), [[1.5, -2.0]]);
}

#[test]
fn every_sparse_layout_gives_the_same_matrix() {
    for content in [
        compressed("csr", [2, 3], &[0, 2, 3], &[0, 2, 1], &[2, 1, 3]),
        compressed("csr", [2, 3], &[0, 3, 4], &[2, 0, 2, 1], &[5, 2, -4, 3]),
        compressed("csr", [2, 3], &[0, 2, 3], &[0, 2, 1, -7], &[2, 1, 3, 9]),
        compressed("csc", [2, 3], &[0, 1, 2, 3], &[0, 1, 0], &[2, 3, 1]),
        npz("coo", [2, 3], &[3, 2, 1], &[("row", integers(&[1, 0, 0])), ("col", integers(&[1, 0, 2]))]),
        npz("coo", [2, 3], &[3, 2, 1], &[("coords", npy("|u1", "2, 3", &[1, 0, 0, 1, 0, 2]))]),
    ] {
        let file = read("a.npz", content).unwrap();
        assert_eq!(rows::<f64>(&file), MATRIX);
        assert_eq!(rows::<f64>(&file.into_transpose()), [[2.0, 0.0], [0.0, 3.0], [1.0, 0.0]]);
    }
}

#[test]
fn byte_order_and_column_order_are_honored() {
    let by_column = [2.0f32, 0.0, 0.0, 3.0, 1.0, 0.0].map(f32::to_be_bytes);
    let header = "{'descr': '>f4', 'fortran_order': True, 'shape': (2, 3), }\n";
    let file = read("a.npy", with_header(header, by_column.as_flattened())).unwrap();
    assert_eq!(file.value_type(), ValueType::F32);
    assert_eq!(rows::<f64>(&file), MATRIX);
}

#[test]
fn one_dimension_is_one_row() {
    assert_eq!(rows::<f64>(&read("a.npy", npy("|b1", "3,", &[1, 0, 1])).unwrap()), [[1.0, 0.0, 1.0]]);
}

#[test]
fn a_damaged_array_is_refused_with_its_cause() {
    for (content, message) in [
        (b"1,2,3\n".to_vec(), "not a NumPy array"),
        (npy("|u1", "2, 3", &[1; 4]), "after 4 of 6 values: the data ends early"),
        (npy("|u1", "2, 3", &[1; 7]), "more data than the 6 values declared"),
        (npy("<f8", "2000000000, 2000000000", &[0; 8]), "after 1 of 4000000000000000000 values"),
        (npy("<f8", "99999999999, 99999999999", &[]), "99999999999, past the limit"),
        (npy("|u1", "1, 1, 1", &[1]), "3 dimensions"),
        (npy("|u1", "", &[1]), "a single value"),
        (npy("|O", "1, 1", &[1]), "the type '|O' is not supported"),
        (npy("|O", "", &[1]), "pickled Python object; save a sparse matrix with scipy.sparse.save_npz"),
        (npy("<f16", "1,", &[0; 16]), "the type '<f16' is not supported"),
        (with_header(&"[".repeat(500), &[]), "records are not supported"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "past the limit of 10000"),
    ] {
        assert_refused(read("a.npy", content), &["a.npy", message]);
    }
}

#[test]
fn a_damaged_archive_is_refused_with_its_cause() {
    let whole = compressed("csr", [1, 1], &[0, 1], &[0], &[i64::from_le_bytes(*b"checksum")]);
    let mut flipped = whole.clone();
    flipped[whole.windows(8).position(|bytes| bytes == b"checksum").unwrap()] ^= 1;
    for (content, message) in [
        (whole[..whole.len() / 2].to_vec(), "damaged zip archive"),
        (flipped, "member 'data': Invalid checksum"),
        (archive(&[("x", integers(&[1]))]), "no 'format' member"),
        (npz("dia", [1, 1], &[1], &[]), "\"dia\" is not supported"),
        (npz("csr", [1, 1], &[1], &[]), "member 'indptr'"),
        (compressed("csr", [3, 2], &[0, 2, 1, 2], &[0, 1], &[1, 2]), "indptr decreases at row 1"),
        (compressed("csr", [1, 2], &[0, 2], &[0, 1], &[1]), "from 0 to 2, but data has 1 values"),
        (with_member("shape", npy("<i8", "100000000,", &[])), "100000000 dimensions"),
        (
            with_member("data", npy("<f8", "100000000,", &[])),
            "member 'col': its shape is [1], but must be [100000000]",
        ),
        (archive(&[("fill_value", integers(&[0]))]), "pydata/sparse"),
        (
            archive(&[
                ("format", npy("|S3", "", b"bsr")),
                ("shape", integers(&[2, 2])),
                ("data", npy("|u1", "1, 1, 1", &[1])),
            ]),
            "\"bsr\" is not supported",
        ),
        (compressed("csr", [1, 2], &[0, 1], &[2], &[1]), "entry 0 is in column 2"),
        (compressed("csr", [1, 2], &[0, 1], &[-1], &[1]), "member 'indices': -1 is outside"),
        (compressed("csr", [2_000_000_000, 2], &[0, 1], &[0], &[1]), "must be [2000000001]"),
        (compressed("csr", [1, 1 << 32], &[0, 1], &[0], &[1]), "4294967296, past the limit"),
    ] {
        assert_refused(read("a.npz", content), &["a.npz", message]);
    }
}
