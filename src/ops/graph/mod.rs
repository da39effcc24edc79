//! Graph algorithms, on either device.
//!
//! A graph is a square sparse matrix, whose cell `(u, v)` is an edge from `u` to `v`. Every stored entry is an edge,
//! even a stored 0. A [`Csr`] is the quickest format.
//!
//! ```
//! use sparring::graph::{self, PageRank};
//! use sparring::Device;
//!
//! let roads = graph::from_edges(&Device::auto(), 4, &[0, 0, 1], &[1, 2, 2], &[1.0f64, 5.0, 2.0])?;
//! assert_eq!(graph::breadth_first(&roads, 0)?.to_vec()?, [0.0, 1.0, 1.0, f64::INFINITY]);
//! assert_eq!(graph::shortest_paths(&roads, 0)?.to_vec()?, [0.0, 1.0, 3.0, f64::INFINITY]);
//! assert_eq!(graph::components(&roads)?, [0, 0, 0, 3]);
//! assert_eq!(graph::triangles(&roads)?, 1);
//! assert!((graph::page_rank(&roads, &PageRank::new())?.sum()? - 1.0).abs() < 1e-9);
//! # Ok::<(), sparring::Error>(())
//! ```
//!
//! [`Csr`]: crate::data::compressed::Csr

mod checks;
mod connections;
mod negative_edges;
mod paths;
mod ranks;

pub use connections::{components, triangles};
pub use paths::{breadth_first, from_edges, shortest_paths};
pub use ranks::{PageRank, page_rank};
