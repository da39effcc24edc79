//! What products allocate on a GPU. The counters are shared, so the test needs a process of its own.

use std::env;
use std::process::Command;

use sparring::{DenseVector, Device, Gemv, MinPlus, Triangle};

use crate::support::Table;

#[test]
#[ignore = "needs a GPU"]
fn products_take_only_the_memory_of_their_results() {
    if env::var_os("SPARRING_TEST_ALONE").is_some() {
        return measure(&Device::cuda(0).unwrap()).unwrap();
    }
    let mut alone = Command::new(env::current_exe().unwrap());
    alone.args(["--ignored", "memory::products_take_only"]).env("SPARRING_TEST_ALONE", "1");
    let report = String::from_utf8(alone.output().unwrap().stdout).unwrap();
    assert!(report.contains("ok. 1 passed"), "{report}");
}

fn measure(device: &Device) -> sparring::Result<()> {
    let (table, x) = (Table::<f32>::random(1, (300, 300), 0.02), Table::column(2, 300, 0.02));
    let (csr, csc, coo) = (table.csr(device), table.csc(device), table.coo(device));
    let (sparse, dense, mut y) =
        (x.sparse_vector(device), x.dense_vector(device), DenseVector::zeros(device, 300)?);
    let (solver, shortest) = (csr.triangular(Triangle::UnitLower)?, Gemv::new().semiring(MinPlus));
    let mut in_place = || {
        csr.gemv_into(&dense, 1.0, &mut y, &Gemv::new())?;
        csc.gemv_into(&dense, 1.0, &mut y, &Gemv::new())?;
        csc.gemv_into(&sparse, 0.0, &mut y, &shortest)?;
        coo.gemv_into(&sparse, 0.0, &mut y, &shortest)?;
        solver.solve_into(&dense, &mut y)
    };
    in_place()?;
    device.reset_peak_bytes();
    let (before, peak) =
        (device.properties().unwrap().bytes_in_use, || device.properties().unwrap().peak_bytes);
    in_place()?;
    assert_eq!(peak(), before);

    let result = csc.gemv(&sparse)?;
    assert_eq!(peak(), before + result.nnz() * size_of::<(u32, f32)>());
    Ok(())
}
