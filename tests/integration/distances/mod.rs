//! Distances and search.

mod accuracy;
mod every_metric;
mod formulas;
mod large;
mod limits;
mod search;
mod textbook;
