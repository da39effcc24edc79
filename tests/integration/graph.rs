//! Graph algorithms, against their definitions.

use std::collections::BTreeSet;

use fastrand::Rng;
use sparring::graph::{self, PageRank};
use sparring::{Csr, DenseVector, Device};

use crate::support::{Table, assert_refused};

const INFINITY: f64 = f64::INFINITY;

#[derive(Clone)]
struct Edges {
    vertices: usize,
    list: Vec<(usize, usize, f64)>,
}

impl Edges {
    /// Whole weights from 0 on, with loops and repeats. Low vertices are hubs, and the last has no edge.
    fn random(seed: u64, vertices: usize, count: usize) -> Self {
        let mut rng = Rng::with_seed(seed);
        let end = |rng: &mut Rng| ((vertices - 1) as f64 * rng.f64().powi(2)) as usize;
        Self {
            vertices,
            list: (0..count).map(|_| (end(&mut rng), end(&mut rng), rng.u8(0..20).into())).collect(),
        }
    }

    fn of(vertices: usize, list: &[(usize, usize, f64)]) -> Self {
        Self { vertices, list: list.to_vec() }
    }

    fn graph(&self, device: &Device) -> Csr<f64> {
        let (from, to, weights): (Vec<_>, Vec<_>, Vec<_>) = self.list.iter().copied().collect();
        graph::from_edges(device, self.vertices, &from, &to, &weights).unwrap()
    }

    /// Lowers each vertex's label by what its edges offer, until nothing changes.
    fn settled(&self, mut labels: Vec<f64>, offer: impl Fn(f64, f64) -> f64) -> Vec<f64> {
        loop {
            let before = labels.clone();
            self.list
                .iter()
                .for_each(|&(from, to, weight)| labels[to] = labels[to].min(offer(labels[from], weight)));
            if labels == before {
                return labels;
            }
        }
    }

    fn distances(&self, source: usize, length: fn(f64) -> f64) -> Vec<f64> {
        let start = (0..self.vertices).map(|vertex| if vertex == source { 0.0 } else { INFINITY }).collect();
        self.settled(start, |distance, weight| distance + length(weight))
    }

    fn both_ways(&self) -> Self {
        let list = self.list.iter().flat_map(|&(from, to, weight)| [(from, to, weight), (to, from, weight)]);
        Self { list: list.collect(), ..*self }
    }
}

/// Sparse and deep, dense and shallow, and too large for one thread's share.
fn samples() -> [Edges; 4] {
    [
        Edges::random(1, 2, 1),
        Edges::random(2, 300, 400),
        Edges::random(3, 200, 5000),
        Edges::random(4, 9000, 60_000),
    ]
}

/// The ranks after many steps of the surfer.
fn surfed(weights: &Table<f64>, damping: f64, jumps: &[f64]) -> Vec<f64> {
    let (size, cells) = (jumps.len(), weights.dense());
    let totals: Vec<f64> = cells.chunks(size).map(|row| row.iter().sum()).collect();
    let chance = |from: usize, to: usize| match totals[from] {
        0.0 => jumps[to],
        total => damping * cells[from * size + to] / total + (1.0 - damping) * jumps[to],
    };
    let step = |ranks: Vec<f64>, _| {
        (0..size).map(|to| (0..size).map(|from| ranks[from] * chance(from, to)).sum()).collect()
    };
    (0..300).fold(jumps.to_vec(), step)
}

fn l1_error(found: sparring::Result<DenseVector<f64>>, expected: &[f64]) -> f64 {
    found.unwrap().to_vec().unwrap().iter().zip(expected).map(|(a, b)| (a - b).abs()).sum()
}

on_each_device! {
    /// A `Csr` pushes at first, and may pull from its second search on. A `Csc` may pull at once.
    fn levels_are_the_same_by_push_and_by_pull(device: &Device) {
        for edges in samples() {
            let by_rows = edges.graph(device);
            let by_columns = by_rows.to_csc().unwrap();
            for source in [0, 1, edges.vertices / 2, edges.vertices - 1] {
                let expected = edges.distances(source, |_| 1.0);
                assert_eq!(graph::breadth_first(&by_rows, source).unwrap().to_vec().unwrap(), expected);
                assert_eq!(graph::breadth_first(&by_columns, source).unwrap().to_vec().unwrap(), expected);
            }
        }
    }

    /// The middle level has enough edges for threads to share them.
    fn a_level_of_many_edges_reaches_each_vertex_once(device: &Device) {
        let (middle, last) = (1..3001, 3001..3401);
        let onward = middle.clone().flat_map(|from| last.clone().skip(from % 2).step_by(2).map(move |to| (from, to, 1.0)));
        let list = middle.clone().map(|to| (0, to, 1.0)).chain(onward).collect();
        let levels = graph::breadth_first(&Edges { vertices: last.end + 1, list }.graph(device), 0).unwrap();
        let expected = [&[0.0][..], &vec![1.0; middle.len()], &vec![2.0; last.len()], &[INFINITY]].concat();
        assert_eq!(levels.to_vec().unwrap(), expected);
    }

    fn a_path_takes_the_lightest_edges_even_those_of_weight_zero(device: &Device) {
        for edges in samples() {
            let (doubles, expected) = (edges.graph(device), edges.distances(1, |weight| weight));
            assert_eq!(graph::shortest_paths(&doubles, 1).unwrap().to_vec().unwrap(), expected);
            let singles = graph::shortest_paths(&doubles.cast::<f32>().unwrap().to_coo().unwrap(), 1).unwrap();
            assert_eq!(singles.cast::<f64>().unwrap().to_vec().unwrap(), expected);
        }
    }

    fn negative_edges_give_right_distances(device: &Device) {
        // Moving each vertex up or down leaves the weight of every cycle as it was, but for rounding.
        let mut edges = Edges::random(5, 200, 1500);
        let (plain, height) = (edges.distances(0, |weight| weight), |vertex: usize| (vertex * 37 % 101) as f64 / 8.0);
        edges.list.iter_mut().for_each(|(from, to, weight)| *weight += height(*from) - height(*to));
        let expected: Vec<_> = (0..200).map(|vertex| plain[vertex] - height(vertex)).collect();
        assert_eq!(graph::shortest_paths(&edges.graph(device), 0).unwrap().to_vec().unwrap(), expected);
        let rounded = Edges::of(4, &[(0, 1, 0.7), (1, 2, 0.1), (2, 3, 0.2), (3, 1, -0.3)]).graph(device);
        assert_eq!(graph::shortest_paths(&rounded, 0).unwrap().to_vec().unwrap()[1], 0.7);
    }

    fn a_negative_cycle_is_an_error_only_where_it_is_reached(device: &Device) {
        let mut edges = Edges::random(6, 5000, 30_000);
        edges.list.extend([(7, 4000, 1.0), (4000, 7, -1.000001)]);
        assert_refused(graph::shortest_paths(&edges.graph(device), 0), &["negative cycle", "4000"]);
        assert_eq!(graph::shortest_paths(&edges.graph(device), 4999).unwrap().to_vec().unwrap()[7], INFINITY);
        assert_refused(graph::shortest_paths(&Edges::of(9, &[(0, 0, -1.0)]).graph(device), 0), &["from 0 to 0"]);
    }

    fn a_component_is_named_by_its_lowest_vertex(device: &Device) {
        for edges in samples() {
            let lowest = edges.both_ways().settled((0..edges.vertices).map(|vertex| vertex as f64).collect(), |label, _| label);
            let expected: Vec<_> = lowest.into_iter().map(|label| label as u32).collect();
            assert_eq!(graph::components(&edges.graph(device)).unwrap(), expected);
            assert_eq!(graph::components(&edges.graph(device).transpose()).unwrap(), expected);
        }
    }

    fn loops_and_directions_add_no_triangle(device: &Device) {
        for edges in &samples()[..3] {
            let pairs: BTreeSet<_> = edges.both_ways().list.iter().map(|&(from, to, _)| (from, to)).collect();
            let closing = |&(a, b): &(usize, usize)| (b + 1..edges.vertices).filter(|&c| pairs.contains(&(a, c)) && pairs.contains(&(b, c))).count();
            let expected = pairs.iter().filter(|(a, b)| a < b).map(closing).sum::<usize>() as u64;
            assert_eq!(graph::triangles(&edges.graph(device)).unwrap(), expected);
            assert_eq!(graph::triangles(&edges.both_ways().graph(device)).unwrap(), expected);
        }
    }

    fn ranks_are_within_the_tolerance_with_weights_sinks_and_personalization(device: &Device) {
        let graph = Edges::random(7, 40, 70).graph(device);
        assert!(l1_error(graph::page_rank(&graph, &PageRank::new()), &surfed(&Table::of(&graph), 0.85, &[0.025; 40])) < 1e-6);

        let mut jumps = [0.0; 40];
        (jumps[3], jumps[39]) = (0.75, 0.25);
        let weights = DenseVector::new(device, &jumps.map(|share| share * 1.9 * 1e308)).unwrap();
        let options = PageRank::new().damping(0.6).tolerance(1e-13).personalization(&weights);
        let huge = graph.scaled(9e306).unwrap();
        assert!(l1_error(graph::page_rank(&huge, &options), &surfed(&Table::of(&graph), 0.6, &jumps)) < 1e-12);
    }

    /// A binary tree whose edges lead to its root.
    fn the_tolerance_does_not_grow_with_the_graph(device: &Device) {
        let vertices = 50_000;
        let tree = Edges { vertices, list: (0..vertices).map(|vertex| (vertex, vertex / 2, 1.0)).collect() };
        let rough = graph::page_rank(&tree.graph(device), &PageRank::new().tolerance(1e-3));
        let fine = graph::page_rank(&tree.graph(device), &PageRank::new().tolerance(1e-12)).unwrap();
        assert!(l1_error(rough, &fine.to_vec().unwrap()) < 1e-3);
        assert!((fine.to_vec().unwrap()[vertices - 1] - 0.15 / vertices as f64).abs() < 1e-15);
    }

    fn a_graph_without_vertices_or_edges_has_answers(device: &Device) {
        let [empty, bare] = [0, 2].map(|vertices| Edges::of(vertices, &[]).graph(device));
        assert_eq!((graph::components(&empty).unwrap(), graph::triangles(&empty).unwrap()), (vec![], 0));
        assert!(graph::page_rank(&empty, &PageRank::new()).unwrap().is_empty());
        assert_eq!(graph::page_rank(&bare, &PageRank::new()).unwrap().to_vec().unwrap(), [0.5; 2]);
        assert_eq!(graph::breadth_first(&bare, 1).unwrap().to_vec().unwrap(), [INFINITY, 0.0]);
        assert_eq!(graph::shortest_paths(&bare, 0).unwrap().to_vec().unwrap(), [0.0, INFINITY]);
    }

    fn bad_graphs_sources_and_options_are_refused(device: &Device) {
        let wide = Table::<f64>::full(8, (2, 3)).csr(device);
        assert_refused(graph::breadth_first(&wide, 0), &["square", "2 x 3"]);
        assert_refused(graph::components(&wide), &["components", "square"]);
        assert_refused(graph::triangles(&wide), &["triangles", "square"]);
        assert_refused(graph::page_rank(&wide, &PageRank::new()), &["page_rank", "square"]);
        assert_refused(graph::from_edges(device, 2, &[0], &[2], &[1.0]), &["vertex index 2"]);

        let weighing = |weight| Edges::of(3, &[(1, 2, 1.0), (1, 2, weight), (1, 2, 2.0)]).graph(device);
        assert_refused(graph::shortest_paths(&weighing(1.0), 3), &["source is 3", "3 vertices"]);
        assert_refused(graph::shortest_paths(&weighing(f64::NAN), 0), &["NaN", "row 1, column 2"]);
        assert_refused(graph::page_rank(&weighing(-1.0), &PageRank::new()), &["-1", "row 1, column 2"]);
        let refused = |options: PageRank<f64>, word| assert_refused(graph::page_rank(&weighing(1.0), &options), &[word]);
        refused(PageRank::new().damping(1.0), "damping");
        refused(PageRank::new().tolerance(0.0), "tolerance");
        for (weights, word) in [(&[0.0; 3][..], "every vertex"), (&[1.0, -1.0, 1.0], "vertex 1"), (&[1.0], "each vertex")] {
            refused(PageRank::new().personalization(&DenseVector::new(device, weights).unwrap()), word);
        }
    }
}
