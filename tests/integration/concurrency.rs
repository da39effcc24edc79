//! One device from many threads, and jobs on the pool of streams.

use std::sync::{Mutex, mpsc};
use std::thread;

use sparring::{
    Csr, DenseMatrix, DenseVector, Device, Error, Mask, Metric, NeighborIndex, Nonzero, PlusTimes, Product,
    Search, SparseVector, masked_product,
};

use crate::support::Table;

const SIDE: usize = 600;

fn constant(device: &Device, value: f32) -> DenseMatrix<f32> {
    DenseMatrix::new(device, (SIDE, SIDE), &vec![value; SIDE * SIDE]).unwrap()
}

/// Twice the identity.
fn doubling(device: &Device) -> Csr<f32> {
    let diagonal: Vec<usize> = (0..SIDE).collect();
    Csr::from_triplets(device, (SIDE, SIDE), &diagonal, &diagonal, &[2.0; SIDE]).unwrap()
}

/// `to = 2 * from`, which is enqueued without waiting. No cell of `from` is 0.
fn double(doubling: &Csr<f32>, from: &DenseMatrix<f32>, to: &mut DenseMatrix<f32>) -> sparring::Result<()> {
    masked_product(from, doubling, &Mask::dense(from, Nonzero), to, PlusTimes)
}

fn on_another_thread<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    thread::scope(|scope| scope.spawn(work).join().unwrap())
}

fn is_all(matrix: &DenseMatrix<f32>, value: f32) -> bool {
    matrix.to_vec().unwrap().iter().all(|&cell| cell == value)
}

#[test]
fn every_type_may_cross_threads() {
    fn check<T: Send + Sync>() {}
    check::<(Device, Error, Search, Csr<f32>, sparring::Csc<f64>, sparring::Coo<f32>, sparring::Pattern)>();
    check::<(SparseVector<f32>, DenseVector<f32>, DenseMatrix<f32>, sparring::DenseViewMut<f32>, Mask<f32>)>(
    );
    check::<(NeighborIndex<f32>, sparring::Neighbors<f32>)>();
}

on_each_device! {
    fn eight_threads_share_one_device_and_its_matrices(device: &Device) {
        let table = Table::<f32>::random(1, (300, 200), 0.05);
        let csr = table.csr(device);
        let csc = table.csc(device);
        let index = NeighborIndex::new(&csr, Metric::Manhattan).unwrap();
        let work = |thread: usize| {
            let x = SparseVector::new(device, 200, &[thread, 50 + thread], &[1.0, 2.0]).unwrap();
            let found = index.search(&csr.slice_rows(thread..thread + 3).unwrap(), &Search::nearest(4)).unwrap();
            let dense = csr.gemv(&x.to_dense().unwrap()).unwrap();
            (csc.gemv(&x).unwrap().to_host().unwrap(), dense.to_vec().unwrap(), found.to_host().unwrap())
        };
        let alone: Vec<_> = (0..8).map(work).collect();
        thread::scope(|scope| {
            for (thread, expected) in alone.iter().enumerate() {
                scope.spawn(move || (0..5).for_each(|_| assert_eq!(&work(thread), expected)));
            }
        });
    }

    fn jobs_follow_earlier_work_and_later_work_follows_them(device: &Device) {
        let doubling = doubling(device);
        let mut shared = constant(device, 1.0);
        let mut outputs = Vec::from_iter((0..11).map(|_| constant(device, 0.0)));
        let mut last = constant(device, 0.0);
        let three = constant(device, 3.0);
        let five = constant(device, 5.0);

        double(&doubling, &three, &mut shared).unwrap();
        let results = device.concurrently(&mut outputs, |output| double(&doubling, &shared, output)).unwrap();
        // Overwrites and frees what the jobs read, and reads what they wrote.
        double(&doubling, &five, &mut shared).unwrap();
        drop(shared);
        double(&doubling, &outputs[10], &mut last).unwrap();

        assert!(results.iter().all(Result::is_ok));
        assert!(outputs.iter().all(|output| is_all(output, 12.0)) && is_all(&last, 24.0));

        // Those steps are ordered by the start and the end of `concurrently`. Inside a job, only the
        // arrays' own records make another thread, which is on the main stream, wait.
        let side = if device.is_cuda() { 4096 } else { 16 };
        let mut ones = DenseMatrix::new(device, (side, side), &vec![1.0f32; side * side]).unwrap();
        let [zeros, mut sums] = [(); 2].map(|()| DenseMatrix::zeros(device, (side, side)).unwrap());
        let corner = |matrix: &DenseMatrix<f32>| matrix.view().slice(0..1, 0..1).unwrap().to_vec().unwrap()[0];
        // This keeps a GPU busy for many milliseconds after it has returned.
        let add_squares = |ones: &DenseMatrix<f32>, sums: &mut DenseMatrix<f32>| {
            (0..32).try_for_each(|_| ones.gemm_into(ones, 1.0, &mut *sums, &Product::new()))
        };
        // The first use of a kernel takes long enough for the stream to catch up.
        assert_eq!(corner(&zeros.gemm(&zeros).unwrap()), 0.0);
        let job = |(ones, sums): (&mut DenseMatrix<f32>, &mut DenseMatrix<f32>)| {
            add_squares(ones, sums)?;
            let read = on_another_thread(|| corner(sums));
            add_squares(ones, sums)?;
            on_another_thread(|| zeros.gemm_into(&zeros, 0.0, ones, &Product::new()))?;
            Ok(read)
        };
        let read = device.concurrently([(&mut ones, &mut sums)], job).unwrap().remove(0).unwrap();
        assert_eq!(read, 32.0 * side as f32, "a read waits for the job's writes");
        assert_eq!(corner(&sums), 64.0 * side as f32, "a write waits for the job's reads");
    }

    fn a_failed_job_is_named_and_the_others_keep_their_order(device: &Device) {
        let results = device.concurrently(0..20, |job: usize| SparseVector::new(device, 17, &[job], &[1.0f32])).unwrap();
        for (job, result) in results.into_iter().enumerate() {
            match result {
                Ok(vector) => assert_eq!(vector.to_host().unwrap().indices(), [job as u32]),
                Err(Error::Job { position, cause, .. }) => assert!(position == job && job >= 17 && cause.to_string().contains("0..17")),
                Err(other) => panic!("{other}"),
            }
        }
    }

    fn arrays_may_pass_between_running_jobs_and_other_threads(device: &Device) {
        let doubling = doubling(device);
        let baton = Mutex::new(constant(device, 1.0));
        let (sender, receiver) = mpsc::channel::<DenseMatrix<f32>>();
        thread::scope(|scope| {
            // Reads each matrix on the main stream, and frees it, while the jobs go on.
            let reader = scope.spawn(move || {
                let mut seen: Vec<f32> = receiver.iter().map(|matrix| matrix.to_vec().unwrap()[SIDE * SIDE - 1]).collect();
                seen.sort_by(f32::total_cmp);
                seen
            });
            // Each turn doubles the baton on another stream of the pool.
            thread::scope(|jobs| {
                for first in 0..8 {
                    let sender = sender.clone();
                    let doubling = &doubling;
                    let baton = &baton;
                    jobs.spawn(move || {
                        let mut held = baton.lock().unwrap();
                        let mut next = DenseMatrix::zeros(device, (SIDE, SIDE)).unwrap();
                        let inputs = (0..first).map(|_| None).chain([Some((&mut *held, &mut next))]);
                        let results = device.concurrently(inputs, |input| input.map_or(Ok(()), |(held, next)| {
                            double(doubling, held, next)?;
                            let copy = held.to_device(device)?;
                            std::mem::swap(held, next);
                            sender.send(copy).unwrap();
                            Ok(())
                        }));
                        assert!(results.unwrap().iter().all(Result::is_ok));
                    });
                }
            });
            drop(sender);
            assert_eq!(reader.join().unwrap(), [1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0]);
        });
        assert!(is_all(&baton.lock().unwrap(), 256.0));
    }
}
