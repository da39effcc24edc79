//! k-means and DBSCAN, against their definitions in double precision.

use fastrand::Rng;
use sparring::{Clusters, Csr, DenseMatrix, DenseVector, Device, KMeans, Metric, NeighborIndex, Real};

use crate::reference::epsilon;
use crate::support::{Table, Value, assert_refused};

fn rows_of<T: Real>(cells: Vec<T>, width: usize) -> Vec<Vec<f64>> {
    cells.chunks(width).map(|row| row.iter().map(|&cell| cell.into()).collect()).collect()
}

fn square(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| (x - y) * (x - y)).sum()
}

/// Checks that the clusters are a fixed point of Lloyd's steps, and that none is empty.
fn check_settled<T: Real + Value>(a: &Table<T>, weights: &[f64], found: &Clusters<T>) {
    let (rows, centers) =
        (rows_of(a.dense(), a.shape.1), rows_of(found.centers().to_vec().unwrap(), a.shape.1));
    let mut inertia = 0.0;
    for ((row, &label), weight) in rows.iter().zip(found.labels()).zip(weights) {
        let own = square(row, &centers[label as usize]);
        assert!(
            centers.iter().all(|center| square(row, center) >= own * (1.0 - 1e-12)),
            "a row is not at its nearest center"
        );
        inertia += weight * own;
    }
    assert!((found.inertia() - inertia).abs() <= 1e-4 * inertia, "{} is not {inertia}", found.inertia());
    for (cluster, center) in centers.iter().enumerate() {
        let members = || (0..rows.len()).filter(|&row| found.labels()[row] as usize == cluster);
        let total: f64 = members().map(|row| weights[row]).sum();
        for (col, cell) in center.iter().enumerate() {
            let mean = members().map(|row| weights[row] * rows[row][col]).sum::<f64>() / total;
            assert!(
                (cell - mean).abs() <= 100.0 * epsilon::<T>() * (1.0 + mean.abs()),
                "{cell} is not {mean}"
            );
        }
    }
}

fn check_k_means<T: Real + Value>(device: &Device) {
    // The last has columns of several pieces, and more clusters than a warp takes at once.
    for (shape, k) in [((1, 1), 1), ((67, 45), 5), ((67, 45), 33), ((300, 3), 8), ((1100, 4), 131)] {
        let a = Table::<T>::random(2, shape, if shape.1 < 5 { 1.0 } else { 0.2 }).roughened(2);
        let options = KMeans::new(k).tolerance(0.0);
        let found = a.csr(device).k_means(&options).unwrap();
        assert_eq!(found.centers().shape(), (k, shape.1));
        check_settled(&a, &vec![1.0; shape.0], &found);
        assert_eq!(a.dense_matrix(device).k_means(&options).unwrap().labels(), found.labels());
        assert_eq!(a.coo(device).nearest_centers(found.centers()).unwrap().0, found.labels());
    }

    // Near the far centers, the usual formula has no digit left.
    let far = 0.02 / epsilon::<T>();
    let a = Table::from_fn((120, 3), |row, col| {
        let offsets = [far * [1.0, -1.0][row % 2], (row % 3) as f64 * 10.0 + (row % 5) as f64 / 8.0, 1.0];
        (col < 2 || row % 7 == 0).then(|| T::constant(offsets[col]))
    });
    let found = a.csr(device).k_means(&KMeans::new(6).tolerance(0.0)).unwrap();
    check_settled(&a, &[1.0; 120], &found);
    assert!((0..120).all(|row| found.labels()[row] == found.labels()[row % 6]));
    let distances =
        rows_of(a.csr(device).distances_to_centers(found.centers()).unwrap().to_vec().unwrap(), 6);
    let centers = rows_of(found.centers().to_vec().unwrap(), 3);
    for (row, distances) in rows_of(a.dense(), 3).iter().zip(distances) {
        assert!(
            centers
                .iter()
                .zip(distances)
                .all(|(center, found)| (found / square(row, center).sqrt() - 1.0).abs() < 1e-5)
        );
    }
}

fn line(device: &Device, points: &[f64]) -> Csr<f64> {
    Table::from_fn((points.len(), 1), |row, _| Some(points[row])).csr(device)
}

/// The textbook's DBSCAN, which grows one cluster at a time.
fn dbscan(points: &[f64], weights: &[f64], radius: f64, least: f64) -> Vec<Option<u32>> {
    let near =
        |row: usize| (0..points.len()).filter(move |&other| (points[row] - points[other]).abs() <= radius);
    let is_core: Vec<bool> =
        (0..points.len()).map(|row| near(row).map(|other| weights[other]).sum::<f64>() >= least).collect();
    let (mut labels, mut clusters) = (vec![None; points.len()], 0);
    for first in (0..points.len()).filter(|&row| is_core[row]) {
        let mut pending = vec![first];
        clusters += u32::from(labels[first].is_none());
        while let Some(row) = pending.pop() {
            if labels[row].is_none() {
                labels[row] = Some(clusters - 1);
                pending.extend(near(row).filter(|_| is_core[row]));
            }
        }
    }
    labels
}

on_each_device! {
    fn k_means_ends_at_a_fixed_point(device: &Device) {
        check_k_means::<f32>(device);
        check_k_means::<f64>(device);
    }

    fn a_weight_counts_as_copies_in_any_order(device: &Device) {
        let a = Table::<f64>::random(5, (90, 12), 0.4).roughened(5);
        let counts: Vec<f64> = (0..90).map(|row| f64::from(row % 4)).collect();
        let weights = DenseVector::new(device, &counts).unwrap();
        let options = KMeans::new(7).tolerance(0.0).runs(3).seed(4);
        let weighted = a.csr(device).k_means(&options.weights(&weights)).unwrap();
        check_settled(&a, &counts, &weighted);
        let copies: Vec<usize> = (0..90).rev().flat_map(|row| vec![row; row % 4]).collect();
        let repeated = a.csr(device).select_rows(&copies).unwrap().k_means(&options).unwrap();
        assert!(copies.iter().zip(repeated.labels()).all(|(&row, &label)| weighted.labels()[row] == label));
    }

    fn no_cluster_is_empty(device: &Device) {
        let rows = line(device, &[0.1, 0.1, 0.1, 7.0, 7.0, 9.0]);
        for options in [KMeans::new(5), KMeans::new(5).random_centers()] {
            let found = rows.k_means(&options).unwrap();
            assert!(found.centers().shape() == (3, 1) && found.inertia() < 1e-30);
        }
        for k in [3, 4] {
            let far = DenseMatrix::new(device, (k, 1), &[5.0, 100.0, 100.0, 200.0][..k]).unwrap();
            let found = rows.k_means(&KMeans::new(k).initial_centers(&far)).unwrap();
            assert!(found.centers().shape() == (3, 1) && found.inertia() < 1e-30, "{found:?}");
            assert_eq!(rows.nearest_centers(found.centers()).unwrap().0, found.labels());
        }
    }

    fn the_spherical_form_ignores_lengths(device: &Device) {
        let rows = DenseMatrix::new(device, (4, 2), &[1.0f64, 0.0, 80.0, 60.0, 0.0, -2.0, 0.0, -90.0]).unwrap();
        let found = rows.k_means(&KMeans::new(2).spherical()).unwrap();
        let labels = found.labels();
        assert!(labels[0] == labels[1] && labels[2] == labels[3] && labels[0] != labels[2]);
        let center = found.centers().row(labels[0] as usize).unwrap().to_vec().unwrap();
        assert!(square(&center, &[0.9f64.sqrt(), 0.1f64.sqrt()]) < 1e-24);
        assert!((found.inertia() - 2.0 * (1.0 - 0.9f64.sqrt())).abs() < 1e-12);
    }

    fn k_means_says_what_is_wrong(device: &Device) {
        let rows = Table::<f64>::random(5, (200, 3), 1.0).roughened(5).csr(device);
        let error = rows.k_means(&KMeans::new(9).max_iterations(1)).unwrap_err();
        assert_eq!(error.best::<Clusters<f64>>().unwrap().labels().len(), 200, "{error}");
        assert_refused(rows.k_means(&KMeans::new(201)), &["k is 201", "200"]);
        assert_refused(line(device, &[1.0, f64::NAN]).k_means(&KMeans::new(1)), &["NaN at row 1"]);
        assert_refused(line(device, &[1e200, -1e200]).k_means(&KMeans::new(2)), &["overflows"]);
        for (weights, cause) in [([1.0, -1.0], "row 1"), ([0.0; 2], "zero")] {
            let weights = DenseVector::new(device, &weights).unwrap();
            assert_refused(line(device, &[1.0, 2.0]).k_means(&KMeans::new(1).weights(&weights)), &[cause]);
        }
        assert_refused(rows.nearest_centers(&DenseMatrix::zeros(device, (2, 4)).unwrap()), &["200 x 3 and 2 x 4"]);
    }

    fn dbscan_gives_the_textbooks_labels(device: &Device) {
        let mut rng = Rng::with_seed(7);
        let points: Vec<f64> = (0..600).map(|_| f64::from(rng.u16(..900))).collect();
        let weights: Vec<f64> = (0..600).map(|_| f64::from(rng.u8(..3))).collect();
        let index = NeighborIndex::new(&line(device, &points), Metric::Euclidean).unwrap();
        for (radius, least) in [(0.0, 1), (2.0, 4), (3.0, 7), (1000.0, 5), (1.0, 601)] {
            assert_eq!(index.dbscan(radius, least).unwrap().labels(), dbscan(&points, &[1.0; 600], radius, least as f64));
            let weighted = index.dbscan_with(radius, least, Some(&weights), || false).unwrap();
            assert_eq!(weighted.labels(), dbscan(&points, &weights, radius, least as f64));
        }
    }
}
