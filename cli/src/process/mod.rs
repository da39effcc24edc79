//! How the process starts its threads, and how it ends when a signal comes or memory runs out.

pub mod exit;
pub mod memory;
pub mod signals;
pub mod threads;
