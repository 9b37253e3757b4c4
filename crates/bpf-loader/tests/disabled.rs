//! A build without the feature `bpf`.

#![cfg(not(feature = "bpf"))]

use bpf_loader::{Loader, Object};

#[test]
fn opening_says_that_loading_was_disabled() {
    let mut loader = Loader::new();
    for error in [Object::from_bytes("x.o", b"").unwrap_err(), loader.open("x.o").unwrap_err()] {
        assert!(error.to_string().contains("disabled at compile time"), "{error}");
    }
    loader.clear();
}
