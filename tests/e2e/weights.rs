//! `--weight-by`.
