//! What products allocate. Counters and limits are shared, so each test has a process of its own.

use sparring::{Coo, Csr, DenseVector, Device, Gemv, MinPlus, SparseVector, Triangle};

use crate::support::{Table, alone};
use crate::wide::WIDEST;

#[test]
#[ignore = "needs a GPU"]
fn products_take_only_the_memory_of_their_results() {
    alone(&[], || measure(&Device::cuda(0).unwrap()).unwrap());
}

#[test]
#[ignore = "needs a GPU"]
fn empty_columns_take_no_memory_on_a_gpu() {
    alone(&[], || {
        let device = Device::cuda(0).unwrap();
        multiply_the_widest(&device).unwrap();
        let peak = device.properties().unwrap().peak_bytes;
        assert!(peak < 16 << 20, "{peak} bytes");
    });
}

#[test]
#[cfg(target_os = "linux")]
fn empty_columns_take_no_memory_on_the_cpu() {
    alone(&[("RAYON_NUM_THREADS", "2")], || {
        // Pages that are never touched count toward this limit too. A value for each column takes 8 GB.
        let limit = libc::rlimit { rlim_cur: 2 << 30, rlim_max: 2 << 30 };
        // SAFETY: the limit is a valid struct.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
        multiply_the_widest(&Device::cpu()).unwrap();
    });
}

/// Each sparse product of matrices that have one entry, in the last of 2^31 - 1 columns.
fn multiply_the_widest(device: &Device) -> sparring::Result<()> {
    let last = [WIDEST - 1];
    let wide = Csr::from_triplets(device, (1, WIDEST), &[0], &last, &[2.0f32])?;
    let huge = Coo::from_triplets(device, (WIDEST, WIDEST), &last, &last, &[2.0f32])?;
    let tiny = Csr::from_triplets(device, (1, 1), &[0], &[0], &[3.0f32])?;
    let long = SparseVector::new(device, WIDEST, &last, &[3.0])?;
    let short = SparseVector::new(device, 1, &[0], &[3.0])?;

    for y in [wide.gemv(&long)?, wide.transpose().gemv(&short)?, huge.gemv(&long)?] {
        assert_eq!(y.to_host()?.into_parts(), (vec![y.len() as u32 - 1], vec![6.0]));
    }
    let mut y = DenseVector::zeros(device, 1)?;
    wide.gemv_into(&long, 0.0, &mut y, &Gemv::new())?;
    assert_eq!(y.to_vec()?, [6.0]);
    assert_eq!(tiny.spgemm(&wide)?.to_host()?.values(), [6.0]);
    assert_eq!(wide.transpose().spgemm(&tiny.transpose())?.to_host()?.values(), [6.0]);
    assert_eq!(huge.spgemm(&huge)?.to_host()?.values(), [4.0]);
    Ok(())
}

fn measure(device: &Device) -> sparring::Result<()> {
    let table = Table::<f32>::random(1, (300, 300), 0.02);
    let x = Table::column(2, 300, 0.02);
    let csr = table.csr(device);
    let csc = table.csc(device);
    let coo = table.coo(device);
    let sparse = x.sparse_vector(device);
    let dense = x.dense_vector(device);
    let mut y = DenseVector::zeros(device, 300)?;
    let solver = csr.triangular(Triangle::UnitLower)?;
    let shortest = Gemv::new().semiring(MinPlus);
    let mut in_place = || {
        csr.gemv_into(&dense, 1.0, &mut y, &Gemv::new())?;
        csc.gemv_into(&dense, 1.0, &mut y, &Gemv::new())?;
        csc.gemv_into(&sparse, 0.0, &mut y, &shortest)?;
        coo.gemv_into(&sparse, 0.0, &mut y, &shortest)?;
        solver.solve_into(&dense, &mut y)
    };
    in_place()?;
    device.reset_peak_bytes();
    let before = device.properties().unwrap().bytes_in_use;
    let peak = || device.properties().unwrap().peak_bytes;
    in_place()?;
    assert_eq!(peak(), before);

    let result = csc.gemv(&sparse)?;
    assert_eq!(peak(), before + result.nnz() * size_of::<(u32, f32)>());
    Ok(())
}
