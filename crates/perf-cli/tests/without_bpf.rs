//! The command as it is built with `--no-default-features`.
#![cfg(not(feature = "bpf"))]

use std::process::Command;

#[test]
fn objects_are_refused_with_the_reason() {
    let parquet = (!cfg!(feature = "parquet")).then_some("export --format parquet -o profiles");
    for arguments in
        ["bpf inspect prog.o", "record --dry-run -e prog.o true"].into_iter().chain(parquet)
    {
        let output = Command::new(env!("CARGO_BIN_EXE_perf-cli"))
            .args(arguments.split(' '))
            .output()
            .unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && message.contains("disabled at compile time"),
            "{message}"
        );
    }
}
