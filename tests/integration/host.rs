//! The library as a guest in a process: its CUDA context, its library path, forks and crashed kernels.
#![cfg(target_os = "linux")]

use std::ffi::c_void;
use std::{fs, ptr};

use sparring::sys::cublas;
use sparring::{Csr, DenseVector, Device, Error, Metric, NeighborIndex, Search, Triangle};

use crate::support::{alone, assert_refused};

/// A function of the driver.
///
/// # Safety
/// `F` is its type.
unsafe fn driver<F: Copy>(name: &str) -> F {
    // SAFETY: as the caller promises; sparring has loaded the driver, and never unloads it.
    unsafe { *libloading::Library::new("libcuda.so.1").unwrap().get(name).unwrap() }
}

fn current_context() -> *mut c_void {
    let mut context = ptr::null_mut();
    // SAFETY: that is the function's type.
    let get = unsafe { driver::<extern "C" fn(&mut *mut c_void) -> u32>("cuCtxGetCurrent") };
    assert_eq!(get(&mut context), 0);
    context
}

/// Makes a new context current, as other code might have.
fn enter_another_context() -> *mut c_void {
    let mut context = ptr::null_mut();
    // SAFETY: that is the function's type.
    let create = unsafe { driver::<extern "C" fn(&mut *mut c_void, u32, i32) -> u32>("cuCtxCreate_v2") };
    assert_eq!(create(&mut context, 0, 0), 0);
    context
}

/// Uses kernels, cuSPARSE with plans that outlive the call, and cuBLAS, and checks after each step.
fn work_in(callers: *mut c_void) -> sparring::Result<()> {
    let check = |step| assert_eq!(current_context(), callers, "after {step}");
    let device = Device::cuda(0)?;
    check("opening");
    let a = Csr::from_triplets(&device, (2, 2), &[1, 0, 1], &[1, 0, 0], &[4.0f32, 2.0, 1.0])?;
    let x = DenseVector::new(&device, &[1.0, 2.0])?;
    check("constructing");
    let b = a.gemv(&x)?;
    let solver = a.triangular(Triangle::Lower)?;
    assert_eq!(solver.solve(&b)?.to_vec()?, [1.0, 2.0]);
    check("cuSPARSE");
    assert_eq!(x.dot(&b)?, 20.0);
    check("cuBLAS");
    let index = NeighborIndex::new(&a, Metric::Manhattan)?;
    assert_eq!(index.search(&a, &Search::nearest(2))?.to_host()?.ids(1), [1, 0]);
    check("a search");
    device.concurrently(0..3, |_| a.gemv(&x))?.into_iter().try_for_each(|result| result.map(drop))?;
    device.synchronize()?;
    check("concurrent jobs");
    drop((solver, index, a, x, b));
    check("dropping");
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn the_callers_context_is_as_it_was_until_raw_access() {
    alone(&[], || {
        Device::cuda_count().unwrap();
        // The other context comes first, so that the GPU is opened and the kernels are loaded under it.
        let other = enter_another_context();
        work_in(other).unwrap();
        std::thread::spawn(|| work_in(ptr::null_mut()).unwrap()).join().unwrap();

        drop(Device::cuda(0).unwrap().raw_access().unwrap());
        assert!(![other, ptr::null_mut()].contains(&current_context()));
    });
}

#[test]
fn a_stub_named_libcuda_so_is_not_taken_for_the_driver() {
    // Any library that loads can play the stub.
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let library = maps.split_whitespace().find(|word| word.contains("/libc.so") || word.contains("/libc-"));
    let stubs = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(library.unwrap(), stubs.path().join("libcuda.so")).unwrap();
    let path = format!("{}:{}", stubs.path().display(), std::env::var("LD_LIBRARY_PATH").unwrap_or_default());
    alone(&[("LD_LIBRARY_PATH", &path)], || {
        let outcome = format!("{:?}", Device::cuda_count());
        assert!(!outcome.contains("lacks"), "{outcome}");
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_forked_child_gets_an_error_and_its_parent_goes_on() {
    alone(&[], || {
        let x = DenseVector::new(&Device::cuda(0).unwrap(), &[1.0f32]).unwrap();
        let mut status = -1;
        // SAFETY: no other thread of this process holds a lock that the child takes, and it never returns.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                let names_the_fork = |error: Error| error.to_string().contains("forked");
                let refused =
                    x.to_vec().is_err_and(names_the_fork) && Device::cuda(0).is_err_and(names_the_fork);
                drop(x);
                libc::_exit(i32::from(!refused));
            }
            libc::waitpid(child, &mut status, 0);
        }
        assert_eq!(status, 0);
        assert_eq!(x.to_vec().unwrap(), [1.0]);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn after_a_crashed_kernel_calls_fail_and_say_that_it_lasts() {
    alone(&[], || {
        let device = Device::cuda(0).unwrap();
        let x = DenseVector::new(&device, &[1.0f32]).unwrap();
        let unmapped = ptr::without_provenance_mut(1 << 8);
        // SAFETY: nothing is mapped at that address, so the kernel faults and writes nowhere.
        let crash =
            |handle| unsafe { cublas::library().unwrap().cublasSscal_v2(handle, 1, &2.0, unmapped, 1) };
        device.raw_access().unwrap().with_cublas(crash).unwrap();
        assert_refused(device.synchronize(), &["until the process restarts"]);
        assert_refused(x.to_vec(), &["until the process restarts"]);
    });
}
