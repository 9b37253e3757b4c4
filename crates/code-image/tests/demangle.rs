//! Each scheme is told from the others, and spelled as perf 7.3 prints it.

use code_image::demangle;

#[test]
fn names_are_spelled_as_in_perf() {
    for (symbol, name) in [
        ("_ZNSi4syncEv", "std::istream::sync()"),
        ("_Z17holds_no_checksumv", "holds_no_checksum()"),
        (
            "_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE.llvm.12",
            "core::ptr::drop_in_place<u8>",
        ),
        ("_RNvCs1234_3app5parse", "app::parse"),
    ] {
        assert_eq!(demangle(symbol.as_bytes()).as_deref(), Some(name));
    }
}

#[test]
fn other_names_are_left_alone() {
    for symbol in [&b"main"[..], b"_Z3fo", b"_Ready", b"_Z1\xffv"] {
        assert_eq!(demangle(symbol), None, "{}", symbol.escape_ascii());
    }
}
