//! How the process ends when a signal comes or memory runs out.

pub mod exit;
pub mod memory;
pub mod signals;
