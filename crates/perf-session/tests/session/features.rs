//! What a build without the optional features refuses.

#[cfg(not(feature = "archive"))]
#[test]
fn archives_are_neither_read_nor_written() {
    use perf_session::{Error, Session, write_archive};

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, b"\x28\xb5\x2f\xfd begins as what zstd has compressed").unwrap();
    let opened = Session::open(&file, Default::default());
    assert!(matches!(opened, Err(Error::NotBuilt { feature: "archive", .. })));
    let written = write_archive(&file, Default::default(), Vec::new());
    assert!(matches!(written, Err(Error::NotBuilt { feature: "archive", .. })));
}

#[cfg(not(feature = "dlfilter"))]
#[test]
fn a_native_filter_fails_the_run() {
    use perf_session::{Dlfilter, Error};

    let mut options = crate::jobs(1);
    options.dlfilters.push(Dlfilter::new("filter.so"));
    let result = crate::family().session(options).run(|| (), |()| Ok(()));
    assert!(matches!(result, Err(Error::NotBuilt { feature: "dlfilter", .. })));
}
