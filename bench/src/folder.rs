//! Folders of flat arrays, in files such as `values.float32`: how inputs come and answers go.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bytemuck::Pod;
use serde::Deserialize;
use sparring::{Csr, DenseMatrix, Device, Scalar};

/// What an array may hold.
pub trait Item: Pod {
    /// NumPy's name for the type, which ends the file's name.
    const DTYPE: &str;
}

macro_rules! items {
    ($($type:ty: $dtype:literal),*) => {$(
        impl Item for $type {
            const DTYPE: &str = $dtype;
        }
    )*};
}

items!(u16: "uint16", u32: "uint32", u64: "uint64", i32: "int32", f32: "float32", f64: "float64");

#[derive(Deserialize)]
pub struct Folder(PathBuf);

impl Folder {
    pub fn beside(file: &Path) -> Self {
        Self(file.with_file_name(""))
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    fn path<T: Item>(&self, name: &str) -> PathBuf {
        self.file(name).with_extension(T::DTYPE)
    }

    pub fn read<T: Item>(&self, name: &str) -> Result<Vec<T>> {
        let path = self.path::<T>(name);
        let mut file = File::open(&path).with_context(|| format!("cannot open {}", path.display()))?;
        let mut items = vec![T::zeroed(); file.metadata()?.len() as usize / size_of::<T>()];
        file.read_exact(bytemuck::cast_slice_mut(&mut items))?;
        Ok(items)
    }

    pub fn write<T: Item>(&self, name: &str, items: &[T]) -> Result<()> {
        let path = self.path::<T>(name);
        fs::write(&path, bytemuck::cast_slice(items))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// An array of counts or positions.
    pub fn sizes(&self, name: &str) -> Result<Vec<usize>> {
        self.read::<i32>(name)?.into_iter().map(|size| Ok(size.try_into()?)).collect()
    }

    pub fn csr<T: Scalar + From<f32>>(&self, device: &Device) -> Result<Csr<T>> {
        let shape = self.sizes("shape")?;
        let offsets = self.read::<i32>("offsets")?;
        let indices = self.read::<i32>("indices")?;
        let values: Vec<T> = self.read::<f32>("values")?.into_iter().map(T::from).collect();
        Ok(Csr::from_compressed(device, (shape[0], shape[1]), &offsets, &indices, &values)?)
    }

    /// The rows of `matrix` that this folder's `rows` lists, one after another.
    pub fn pick_rows(&self, matrix: &DenseMatrix<f32>) -> Result<Vec<f32>> {
        let mut cells = Vec::new();
        for row in self.sizes("rows")? {
            cells.extend(matrix.view().slice(row..row + 1, 0..matrix.shape().1)?.to_vec()?);
        }
        Ok(cells)
    }
}
