//! `.npz`, as `scipy.sparse.save_npz` writes it. CSR, CSC and COO are read; CSR is written.

use std::fs::File;
use std::io::{self, BufReader, Write};

use zip::ZipArchive;
use zip::read::ZipFile;
use zip::result::ZipError;
use zip::write::SimpleFileOptions;

use super::archive::ArchiveWriter;
use super::array::NpyReader;
use crate::error::MAX_SIZE;
use crate::io::contents::{Contents, FileLayout, FileValues};
use crate::io::encoder::{Destination, Encoder, Entry};
use crate::io::fault::{Fault, at_most, refuse, within_limit};
use crate::io::memory::collect;
use crate::io::sink::Spool;

/// Higher levels take several times as long, for a few percent on numbers.
const DEFLATE_LEVEL: i64 = 2;

struct NpzReader {
    zip: ZipArchive<BufReader<File>>,
    most_entries: usize,
}

type Member<'a> = NpyReader<ZipFile<'a, BufReader<File>>>;

pub fn read(file: File, most_entries: usize) -> Result<Contents, Fault> {
    let zip = ZipArchive::new(BufReader::new(file));
    let zip = zip.map_err(|error| Fault::from(error).within("damaged zip archive"))?;
    let mut archive = NpzReader { zip, most_entries };
    if archive.has("fill_value") && !archive.has("format") {
        refuse!(
            "a file from pydata/sparse is not supported; save the matrix's .tocsr() with scipy.sparse.save_npz"
        );
    } else if !archive.has("format") {
        refuse!("not a file from scipy.sparse.save_npz: it has no 'format' member");
    }
    let format = archive.member("format", |array| array.word())?;
    let transposed = format == "csc";
    let (rows, cols) = archive.member("shape", read_shape)?;
    let shape = if transposed { (cols, rows) } else { (rows, cols) };
    let (layout, values) = match format.as_str() {
        "csr" => archive.compressed(shape, ["row", "column"])?,
        "csc" => archive.compressed(shape, ["column", "row"])?,
        "coo" => archive.triplets(shape)?,
        other => refuse!("the format {other:?} is not supported; save the matrix after .tocsr()"),
    };
    Ok(Contents { shape, layout, values, transposed })
}

fn read_shape(array: Member) -> Result<(usize, usize), Fault> {
    let dimensions = array.len();
    if !(1..=2).contains(&dimensions) {
        refuse!("the array has {dimensions} dimensions; a matrix has 2");
    }
    let mut sizes = array.integers(Ok)?.into_iter().rev();
    let cols = size("columns", sizes.next().unwrap_or(1))?;
    let rows = size("rows", sizes.next().unwrap_or(1))?;
    Ok((rows, cols))
}

/// A compressed member can hold a thousand times its size. So the members' declared lengths are
/// checked against each other before their data is kept.
impl NpzReader {
    fn has(&self, name: &str) -> bool {
        self.zip.index_for_name(&format!("{name}.npy")).is_some()
    }

    fn member<T>(&mut self, name: &str, read: impl FnOnce(Member) -> Result<T, Fault>) -> Result<T, Fault> {
        let member = self.zip.by_name(&format!("{name}.npy")).map_err(Fault::from);
        let read = member.and_then(|member| NpyReader::open_up_to(self.most_entries, member)).and_then(read);
        read.map_err(|fault| fault.within(&format!("member '{name}'")))
    }

    fn indices(&mut self, name: &str, length: usize) -> Result<Vec<u32>, Fault> {
        self.member(name, |array| {
            check_length(&array, length)?;
            array.integers(index)
        })
    }

    /// The number of elements that a member declares.
    fn length(&mut self, name: &str) -> Result<usize, Fault> {
        let most = self.most_entries;
        self.member(name, |array| at_most(most, "entries", array.len()))
    }

    /// As in SciPy, `indices` and `data` may go on past the entries that `indptr` uses.
    fn compressed(
        &mut self,
        (majors, minors): (usize, usize),
        [major, minor]: [&str; 2],
    ) -> Result<(FileLayout, FileValues), Fault> {
        let most = self.most_entries;
        let offsets = self.member("indptr", |array| {
            check_length(&array, majors + 1)?;
            array.integers(|integer| up_to(most, integer))
        })?;
        if let Some(at) = offsets.windows(2).position(|pair| pair[0] > pair[1]) {
            let (from, to) = (offsets[at], offsets[at + 1]);
            refuse!("indptr decreases at {major} {at} (counted from 0), from {from} to {to}");
        }
        let entries = offsets[majors];
        for name in ["data", "indices"] {
            let length = self.length(name)?;
            if offsets[0] != 0 || length < entries {
                refuse!("indptr runs from {} to {entries}, but {name} has {length} values", offsets[0]);
            }
        }
        let indices = self.member("indices", |array| array.first(entries).integers(index))?;
        check_range(&indices, minor, minors)?;
        let values = self.member("data", |array| array.first(entries).values())?;
        Ok((FileLayout::Compressed { offsets, indices }, values))
    }

    fn triplets(&mut self, shape: (usize, usize)) -> Result<(FileLayout, FileValues), Fault> {
        let entries = self.length("data")?;
        let (rows, cols) = match self.has("coords") {
            true => self.member("coords", |array| split_coords(array, entries))?,
            false => {
                self.member("col", |array| check_length(&array, entries))?;
                (self.indices("row", entries)?, self.indices("col", entries)?)
            }
        };
        check_range(&rows, "row", shape.0)?;
        check_range(&cols, "column", shape.1)?;
        Ok((FileLayout::Triplets { rows, cols }, self.member("data", |array| array.values())?))
    }
}

fn check_length(array: &NpyReader<impl io::Read>, length: usize) -> Result<(), Fault> {
    if array.shape() != [length as u64] {
        refuse!("its shape is {:?}, but must be [{length}]", array.shape());
    }
    Ok(())
}

/// `coords` has a row for each dimension.
fn split_coords(array: NpyReader<impl io::Read>, entries: usize) -> Result<(Vec<u32>, Vec<u32>), Fault> {
    let length = entries as u64;
    if array.shape() == [1, length] {
        let cols = array.integers(index)?;
        return Ok((collect(cols.iter().map(|_| 0))?, cols));
    } else if array.shape() != [2, length] {
        refuse!("its shape is {:?}, but must be [2, {length}]", array.shape());
    }
    let interleaved = array.is_column_major();
    let mut coords = array.integers(index)?;
    if interleaved {
        let axis = |first| collect(coords.iter().skip(first).step_by(2).copied());
        return Ok((axis(0)?, axis(1)?));
    }
    let cols = collect(coords.drain(entries..))?;
    Ok((coords, cols))
}

fn size(what: &str, size: i128) -> Result<usize, Fault> {
    match u64::try_from(size) {
        Ok(size) => within_limit(what, size),
        Err(_) => refuse!("the number of {what} is {size}"),
    }
}

fn index(integer: i128) -> Result<u32, Fault> {
    up_to(MAX_SIZE, integer).map(|index| index as u32)
}

fn up_to(most: usize, integer: i128) -> Result<usize, Fault> {
    match usize::try_from(integer) {
        Ok(count) if count <= most => Ok(count),
        _ => refuse!("{integer} is outside 0..{most}"),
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
    destination: Destination,
    offsets: Spool,
    indices: Spool,
    values: Spool,
    offsets_written: usize,
    entries: u64,
}

impl NpzEncoder {
    pub fn new(destination: Destination) -> io::Result<Self> {
        Ok(Self {
            offsets: Spool::beside(&destination.target)?,
            indices: Spool::beside(&destination.target)?,
            values: Spool::beside(&destination.target)?,
            destination,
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
        self.destination.value_type.write(&mut self.values, entry.value)
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.write_offsets_through(self.destination.shape.0)?;
        let Destination { mut target, shape, value_type, .. } = self.destination;
        let (rows, cols) = (shape.0 as u64, shape.1 as u64);

        let options = SimpleFileOptions::default().compression_level(Some(DEFLATE_LEVEL));
        let mut archive = ArchiveWriter::new(target.file(), options);
        archive.array("format", "|S3", &[])?.write_all(b"csr")?;
        archive.array("shape", "<i8", &[2])?.write_all([rows, cols].map(u64::to_le_bytes).as_flattened())?;
        for (name, element, length, spool) in [
            ("indptr", "<i8", rows + 1, self.offsets),
            ("indices", "<i4", self.entries, self.indices),
            ("data", value_type.element().0, self.entries, self.values),
        ] {
            spool.copy_to(archive.array(name, element, &[length])?)?;
        }
        archive.finish()?;
        target.commit()
    }
}
