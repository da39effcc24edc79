//! A raw cuSPARSE call on safe objects: SpMV with the algorithm that gives the same bits on every
//! run, which the safe `gemv` does not choose. It needs a GPU.

use std::ffi::c_void;
use std::ptr::null_mut;

use sparring::sys::cusparse::{
    self, cudaDataType, cusparseIndexBase_t, cusparseOperation_t, cusparseSpMVAlg_t, cusparseStatus_t,
};
use sparring::{Csr, DenseVector, Device};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::auto();
    if !device.is_cuda() {
        println!("this example needs a GPU");
        return Ok(());
    }
    let a = Csr::from_triplets(&device, (2, 3), &[0, 0, 1], &[0, 2, 1], &[1.0f32, 2.0, 3.0])?;
    let x = DenseVector::new(&device, &[10.0, 20.0, 30.0])?;
    let y = reproducible_gemv(&a, &x)?;

    assert_eq!(y.to_vec()?, [70.0, 60.0]);
    println!("the raw call gave {:?} on {device}", y.to_vec()?);
    Ok(())
}

fn reproducible_gemv(
    a: &Csr<f32>,
    x: &DenseVector<f32>,
) -> Result<DenseVector<f32>, Box<dyn std::error::Error>> {
    assert_eq!(a.shape().1, x.len());
    let device = a.device();
    let library = cusparse::library()?;
    let mut y = DenseVector::<f32>::zeros(&device, a.shape().0)?;
    let [rows, cols, nnz] = [a.shape().0, a.shape().1, a.nnz()].map(|size| size as i64);

    let raw = device.raw_access()?;
    let arrays = raw.csr(a)?;
    let input = raw.vector(x)?;
    let output = raw.vector_mut(&mut y)?;
    let kind = cudaDataType::CUDA_R_32F;
    let base = cusparseIndexBase_t::CUSPARSE_INDEX_BASE_ZERO;
    let plain = cusparseOperation_t::CUSPARSE_OPERATION_NON_TRANSPOSE;
    let algorithm = cusparseSpMVAlg_t::CUSPARSE_SPMV_CSR_ALG2;
    let [alpha, beta] = [&1.0f32, &0.0].map(|scalar| std::ptr::from_ref(scalar).cast::<c_void>());

    // SAFETY: the descriptors state the arrays' own sizes and types, only `y` and the workspace are
    // written, and the work is enqueued on the handle's stream while they and `raw` are alive.
    raw.with_cusparse(|handle| unsafe {
        let mut matrix = null_mut();
        let mut from = null_mut();
        let mut to = null_mut();
        let mut bytes = 0;
        check(library.cusparseCreateCsr(
            &mut matrix,
            rows,
            cols,
            nnz,
            arrays.offsets.cast_mut(),
            arrays.indices.cast_mut(),
            arrays.values.cast_mut().cast(),
            arrays.offset_type,
            arrays.index_type,
            base,
            kind,
        ));
        check(library.cusparseCreateDnVec(&mut from, cols, input.cast_mut().cast(), kind));
        check(library.cusparseCreateDnVec(&mut to, rows, output.cast(), kind));

        check(library.cusparseSpMV_bufferSize(
            handle, plain, alpha, matrix, from, beta, to, kind, algorithm, &mut bytes,
        ));
        let mut workspace = DenseVector::<f32>::zeros(&device, bytes.div_ceil(4))?;
        let scratch = raw.vector_mut(&mut workspace)?.cast();
        check(library.cusparseSpMV(handle, plain, alpha, matrix, from, beta, to, kind, algorithm, scratch));

        check(library.cusparseDestroySpMat(matrix));
        check(library.cusparseDestroyDnVec(from));
        check(library.cusparseDestroyDnVec(to));
        Ok::<(), sparring::Error>(())
    })??;
    Ok(y)
}

#[track_caller]
fn check(status: cusparseStatus_t) {
    assert_eq!(status, cusparseStatus_t::CUSPARSE_STATUS_SUCCESS);
}
