//! Raw access, which only a GPU has.

use sparring::raw::RawAccess;
use sparring::sys::cublas::{self, cublasStatus_t};
use sparring::sys::cusparse::cusparseIndexType_t;
use sparring::{Csr, DenseMatrix, DenseVector, Device, Metric, NeighborIndex, Search};

use crate::reference::ToTable;
use crate::support::{Table, assert_refused};

fn raw_access() -> RawAccess {
    Device::cuda(0).unwrap().raw_access().unwrap()
}

/// 64-bit integers on the GPU, as other code would hold them.
fn integers(raw: &RawAccess, items: &[i64]) -> (DenseVector<f64>, *const i64) {
    let vector = DenseVector::<f64>::new(&raw.device(), bytemuck::cast_slice(items)).unwrap();
    let pointer = raw.vector(&vector).unwrap().cast();
    (vector, pointer)
}

#[test]
fn the_cpu_has_no_raw_access() {
    assert_refused(Device::cpu().raw_access(), &["needs a GPU"]);
}

#[test]
#[ignore = "needs a GPU"]
fn an_array_of_another_device_gives_no_pointer() {
    assert_refused(
        raw_access().vector(&DenseVector::new(&Device::cpu(), &[1.0f32]).unwrap()),
        &["cuda:0", "cpu"],
    );
}

#[test]
#[ignore = "needs a GPU"]
fn exported_arrays_import_as_the_same_object() {
    let raw = raw_access();
    for (shape, device) in [(0, 0), (4, 0), (67, 45)].map(|shape| (shape, raw.device())) {
        let table = Table::<f32>::random(1, shape, 0.3);
        let column = Table::<f32>::column(2, shape.0, 0.5);
        let csr = table.csr(&device);
        let csc = table.csc(&device);
        let coo = table.coo(&device);
        let dense = table.dense_matrix(&device);
        let vector = column.sparse_vector(&device);
        let nnz = csr.nnz();
        let r = raw.csr(&csr).unwrap();
        let c = raw.csc(&csc).unwrap();
        let t = raw.coo(&coo).unwrap();
        let d = raw.matrix(&dense).unwrap();
        let v = raw.sparse_vector(&vector).unwrap();
        assert_eq!(
            [r.offset_type, r.index_type, t.index_type, v.index_type],
            [cusparseIndexType_t::CUSPARSE_INDEX_32I; 4]
        );
        // SAFETY: the arrays are live, and have these sizes and types.
        unsafe {
            let csr = raw.import_csr(shape, nnz, r.offsets.cast::<i32>(), r.indices.cast::<i32>(), r.values);
            let csc = raw.import_csc(shape, nnz, c.offsets.cast::<u32>(), c.indices.cast::<u32>(), c.values);
            let coo = raw.import_coo(shape, nnz, t.rows.cast::<i32>(), t.cols.cast(), t.values);
            assert!(
                [csr.unwrap().table(), csc.unwrap().table(), coo.unwrap().table()]
                    .iter()
                    .all(|found| *found == table)
            );
            assert_eq!(raw.import_matrix(shape, d.cells).unwrap().to_vec().unwrap(), table.dense());
            let imported = raw.import_sparse_vector(shape.0, vector.nnz(), v.indices.cast::<i32>(), v.values);
            assert_eq!(Table::of_vector(&imported.unwrap()), column);
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn imported_arrays_are_checked_sorted_and_summed() {
    let raw = raw_access();
    let values = DenseVector::new(&raw.device(), &[1.0f32, 2.0, 4.0]).unwrap();
    let import = |offsets: [i64; 3], indices: [i64; 3]| {
        let offsets = integers(&raw, &offsets);
        let indices = integers(&raw, &indices);
        // SAFETY: each array is live, and has three items.
        unsafe { raw.import_csr((2, 5), 3, offsets.1, indices.1, raw.vector(&values).unwrap()) }
    };
    let sorted = import([0, 3, 3], [4, 1, 4]).unwrap().to_host().unwrap();
    assert_eq!(sorted.into_parts(), (vec![0, 2, 2], vec![1, 4], vec![2.0, 5.0]));

    assert_refused(import([0, 1, 3], [0, 5, 1]), &["column index 5", "entry 1"]);
    assert_refused(import([0, 1, 3], [0, 0, -1]), &["column index -1", "entry 2"]);
    assert_refused(import([0, 1, 3], [1 << 32, 0, 1]), &["column index 4294967296"]);
    assert_refused(import([1, 1, 3], [0, 0, 1]), &["first offset"]);
    assert_refused(import([0, 3, 2], [0, 0, 1]), &["decrease at row 1"]);
    assert_refused(import([0, 1, 2], [0, 0, 1]), &["last offset is 2"]);
    assert_refused(import([0, 9, 3], [0, 0, 1]), &["offset 9"]);
    // SAFETY: a null pointer is refused before anything is read.
    assert_refused(unsafe { raw.import_vector::<f32>(1, std::ptr::null()) }, &["null pointer"]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_raw_call_writes_through_a_view() {
    let raw = raw_access();
    let mut matrix = DenseMatrix::new(&raw.device(), (2, 3), &[1.0f32; 6]).unwrap();
    let column = raw.matrix_mut(matrix.view_mut().slice(0..2, 1..2).unwrap()).unwrap();
    // SAFETY: the column has two cells, this far apart.
    let status = raw.with_cublas(|handle| unsafe {
        cublas::library().unwrap().cublasSscal_v2(handle, 2, &7.0, column.cells, column.row_stride as i32)
    });
    assert_eq!(status.unwrap(), cublasStatus_t::CUBLAS_STATUS_SUCCESS);
    drop(raw);
    assert_eq!(matrix.to_vec().unwrap(), [1.0, 7.0, 1.0, 1.0, 7.0, 1.0]);
}

#[test]
#[ignore = "needs a GPU"]
fn neighbors_are_copied_out_nearest_first() {
    let raw = raw_access();
    let points = Csr::from_triplets(&raw.device(), (2, 1), &[0, 1], &[0, 0], &[1.0f32, 4.0]).unwrap();
    let index = NeighborIndex::new(&points, Metric::Manhattan).unwrap();
    let found = index.search(&points, &Search::nearest(2)).unwrap();
    let mut copy = DenseVector::<f32>::zeros(&raw.device(), 4).unwrap();
    // SAFETY: both arrays have four values, and outlive the copy.
    unsafe { raw.copy(raw.neighbors(&found).unwrap().values, raw.vector_mut(&mut copy).unwrap(), 4) }
        .unwrap();
    let mut on_host = [9.0; 4];
    // SAFETY: the lists have four distances.
    unsafe { raw.download(raw.neighbors(&found).unwrap().values, &mut on_host) }.unwrap();
    assert_eq!(on_host, [0.0, 3.0, 0.0, 3.0]);
    drop(raw);
    assert_eq!(
        found.to_host().unwrap().into_parts(),
        (vec![0, 2, 4], vec![0, 1, 1, 0], copy.to_vec().unwrap())
    );
    assert_eq!(copy.to_vec().unwrap(), [0.0, 3.0, 0.0, 3.0]);
}
