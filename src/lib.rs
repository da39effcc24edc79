//! Safe GPU sparse linear algebra.
