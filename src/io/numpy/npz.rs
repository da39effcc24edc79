//! `.npz`, as `scipy.sparse.save_npz` writes it. CSR, CSC and COO are read; CSR is written.

use std::fs::File;
use std::io::{self, BufReader, Write};

use zip::read::ZipFile;
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::array::{Array, write_header};
use crate::io::contents::{Contents, Layout};
use crate::io::encoder::{Encoder, Entry, Plan};
use crate::io::fault::{Fault, refuse, within_limit};
use crate::io::sink::{Spool, buffered, unbuffered};

/// Higher levels take several times as long, for a few percent on numbers.
const DEFLATE_LEVEL: i64 = 2;

struct Archive(ZipArchive<BufReader<File>>);

pub fn read(file: File) -> Result<Contents, Fault> {
    let archive = ZipArchive::new(BufReader::new(file));
    let mut archive = Archive(archive.map_err(|error| Fault::from(error).within("damaged zip archive"))?);
    if !archive.has("format") {
        refuse!("not a file from scipy.sparse.save_npz: it has no 'format' member");
    }
    let format = archive.member("format", |array| array.word())?;
    let sizes = archive.member("shape", |array| array.integers(Ok))?;
    let (rows, cols) = match sizes[..] {
        [rows, cols] => (size("rows", rows)?, size("columns", cols)?),
        [length] => (1, size("columns", length)?),
        _ => refuse!("the array has {} dimensions; a matrix has 2", sizes.len()),
    };
    let values = archive.member("data", |array| array.values())?;
    let entries = within_limit("entries", values.len() as u64)?;
    let (shape, layout) = match format.as_str() {
        "csr" => ((rows, cols), archive.compressed((rows, cols), ["row", "column"], entries)?),
        "csc" => ((cols, rows), archive.compressed((cols, rows), ["column", "row"], entries)?),
        "coo" => ((rows, cols), archive.triplets((rows, cols), entries)?),
        other => refuse!("the format {other:?} is not supported; save the matrix after .tocsr()"),
    };
    Ok(Contents { shape, layout, values, transposed: format == "csc" })
}

impl Archive {
    fn has(&self, name: &str) -> bool {
        self.0.index_for_name(&format!("{name}.npy")).is_some()
    }

    fn member<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(Array<ZipFile<'_, BufReader<File>>>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let member = self.0.by_name(&format!("{name}.npy")).map_err(Fault::from);
        let read = member.and_then(Array::open).and_then(read);
        read.map_err(|fault| fault.within(&format!("member '{name}'")))
    }

    fn indices(&mut self, name: &str, length: usize) -> Result<Vec<u32>, Fault> {
        self.member(name, |array| match array.shape() {
            &[declared] if declared == length as u64 => array.integers(index),
            shape => refuse!("its shape is {shape:?}, but must be [{length}]"),
        })
    }

    fn compressed(
        &mut self,
        (majors, minors): (usize, usize),
        [major, minor]: [&str; 2],
        entries: usize,
    ) -> Result<Layout, Fault> {
        let offsets = self.indices("indptr", majors + 1)?;
        if let Some(at) = offsets.windows(2).position(|pair| pair[0] > pair[1]) {
            let (from, to) = (offsets[at], offsets[at + 1]);
            refuse!("indptr decreases at {major} {at} (counted from 0), from {from} to {to}");
        }
        let (first, last) = (offsets[0], offsets[majors]);
        if (first, last as usize) != (0, entries) {
            refuse!("indptr runs from {first} to {last}, but data has {entries} values");
        }
        let indices = self.indices("indices", entries)?;
        check_range(&indices, minor, minors)?;
        Ok(Layout::Compressed { offsets, indices })
    }

    fn triplets(&mut self, shape: (usize, usize), entries: usize) -> Result<Layout, Fault> {
        let (rows, cols) = match self.has("coords") {
            true => self.member("coords", |array| split_coords(array, entries))?,
            false => (self.indices("row", entries)?, self.indices("col", entries)?),
        };
        check_range(&rows, "row", shape.0)?;
        check_range(&cols, "column", shape.1)?;
        Ok(Layout::Triplets { rows, cols })
    }
}

/// `coords` has a row for each dimension.
fn split_coords(array: Array<impl io::Read>, entries: usize) -> Result<(Vec<u32>, Vec<u32>), Fault> {
    let length = entries as u64;
    if array.shape() == [1, length] {
        return Ok((vec![0; entries], array.integers(index)?));
    } else if array.shape() != [2, length] {
        refuse!("its shape is {:?}, but must be [2, {length}]", array.shape());
    }
    let interleaved = array.is_column_major();
    let mut coords = array.integers(index)?;
    if interleaved {
        return Ok(coords.chunks(2).map(|pair| (pair[0], pair[1])).unzip());
    }
    let cols = coords.split_off(entries);
    Ok((coords, cols))
}

fn size(what: &str, size: i128) -> Result<usize, Fault> {
    match u64::try_from(size) {
        Ok(size) => within_limit(what, size),
        Err(_) => refuse!("the number of {what} is {size}"),
    }
}

fn index(integer: i128) -> Result<u32, Fault> {
    match i32::try_from(integer) {
        Ok(index @ 0..) => Ok(index as u32),
        _ => refuse!("{integer} is outside 0..{}", i32::MAX),
    }
}

fn check_range(indices: &[u32], axis: &str, size: usize) -> Result<(), Fault> {
    match indices.iter().position(|&index| index as usize >= size) {
        Some(entry) => refuse!(
            "entry {entry} is in {axis} {} (both counted from 0), but there are {size} {axis}s",
            indices[entry]
        ),
        None => Ok(()),
    }
}

impl From<ZipError> for Fault {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::Io(error) => error.into(),
            other => Self::new(other.to_string()),
        }
    }
}

/// An archive holds one array after another, so the three wait in spools until the last entry.
pub struct NpzEncoder {
    plan: Plan,
    offsets: Spool,
    indices: Spool,
    values: Spool,
    offsets_written: usize,
    entries: u64,
}

impl NpzEncoder {
    pub fn new(plan: Plan) -> io::Result<Self> {
        Ok(Self {
            offsets: plan.target.spool()?,
            indices: plan.target.spool()?,
            values: plan.target.spool()?,
            plan,
            offsets_written: 0,
            entries: 0,
        })
    }

    fn write_offsets_through(&mut self, row: usize) -> io::Result<()> {
        while self.offsets_written <= row {
            self.offsets.write_all(&self.entries.to_le_bytes())?;
            self.offsets_written += 1;
        }
        Ok(())
    }
}

impl Encoder for NpzEncoder {
    fn push(&mut self, entry: Entry) -> io::Result<()> {
        self.write_offsets_through(entry.row)?;
        self.entries += 1;
        self.indices.write_all(&(entry.col as u32).to_le_bytes())?;
        self.plan.value_type.write(&mut self.values, entry.value)
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.write_offsets_through(self.plan.shape.0)?;
        let Plan { mut target, shape, value_type } = self.plan;
        let (rows, cols) = (shape.0 as u64, shape.1 as u64);

        let mut zip = ZipWriter::new(buffered(target.file()));
        begin_member(&mut zip, "format", "|S3", &[])?.write_all(b"csr")?;
        begin_member(&mut zip, "shape", "<i8", &[2])?
            .write_all([rows, cols].map(u64::to_le_bytes).as_flattened())?;
        for (name, element, length, spool) in [
            ("indptr", "<i8", rows + 1, self.offsets),
            ("indices", "<i4", self.entries, self.indices),
            ("data", value_type.element().0, self.entries, self.values),
        ] {
            spool.copy_to(begin_member(&mut zip, name, element, &[length])?)?;
        }
        unbuffered(zip.finish()?)?;
        target.commit()
    }
}

fn begin_member<'a, W: Write + io::Seek>(
    zip: &'a mut ZipWriter<W>,
    name: &str,
    element: &str,
    shape: &[u64],
) -> io::Result<&'a mut ZipWriter<W>> {
    let options = SimpleFileOptions::default().compression_level(Some(DEFLATE_LEVEL));
    zip.start_file(format!("{name}.npy"), options.large_file(true))?;
    write_header(&mut *zip, element, shape)?;
    Ok(zip)
}
