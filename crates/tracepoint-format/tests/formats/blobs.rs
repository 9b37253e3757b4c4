use tracepoint_format::{Error, Format, Printer, TracingData, TracingDataBuilder};

use crate::support::{ID, KERNELS, X86_64, print};

#[test]
fn fields_are_read_in_the_recordings_byte_order() {
    for kernel in KERNELS {
        let tracing_data = TracingData::parse(&kernel.blob(&[&kernel.format("\"\"")])).unwrap();
        let (format, raw) = (tracing_data.format(ID).unwrap(), kernel.record());
        assert_eq!((format.system(), format.name(), format.fields().len()), ("demo", "sample", 12));

        let field = |name| format.field(name).unwrap();
        assert_eq!(field("minus").integer(&raw), Some((-2_i64).cast_unsigned()));
        assert_eq!(field("wide").integer(&raw[..15]), None);
        assert_eq!(field("comm").integer(&raw), None);
        assert_eq!(field("comm").type_name(), "char[8]");
        assert_eq!(field("path").bytes(&raw), Some(&b"/ab\0"[..]));
        assert_eq!(field("path").bytes(&raw[..79]), None);
        assert_eq!(field("near").bytes(&raw), Some(&b"hi\0"[..]));
    }
}

#[test]
fn the_builders_blob_reads_back() {
    let text = b"name: print\r\nID: 9\r\n\tfield:char buf[];\toffset:1;\tsize:0;\r\n\
                 print fmt: \"%s %s\", REC->buf, 16\r\n";
    let mut builder = TracingDataBuilder::new(4096);
    builder.add_format("ftrace", text).add_format("other", b"name: a\nID: 1\n");
    let blob = builder.printk_formats(b"0x10 : \"there\"\n").build();

    assert_eq!(print(&blob, b"-hello").unwrap(), "hello there");
    let tracing_data = TracingData::parse(&blob).unwrap();
    assert_eq!(tracing_data.format(ID), Some(&Format::parse("ftrace", text).unwrap()));
    assert_eq!(tracing_data.format(1).unwrap().system(), "other");
    assert_eq!(builder.add_format("ftrace", text).build(), blob);
}

#[test]
fn a_damaged_format_costs_no_other() {
    let damaged = "name: a\nID: 1\nfield:int x; offset:zero;";
    let blob = X86_64.blob(&[damaged, &X86_64.format("\"fine\"")]);
    assert!(TracingData::parse(&blob).unwrap().format(1).is_none());
    assert_eq!(print(&blob, &[]).unwrap(), "fine");
    assert!(matches!(
        Format::parse("s", damaged.as_bytes()),
        Err(Error::BadLine { number: 3, .. })
    ));
    assert_eq!(Format::parse("s", b"name: a"), Err(Error::MissingLine { key: "ID" }));
}

#[test]
fn a_damaged_blob_says_where() {
    let mut blob = X86_64.blob(&[&X86_64.format("\"%s\", REC->ip")]);
    let error = |bytes: &[u8]| TracingData::parse(bytes).unwrap_err();
    assert_eq!(error(b"PERFILE2"), Error::BadMagic);
    assert_eq!(error(&blob[..18]), Error::CutShort { part: "the page size", offset: 16 });
    assert_eq!(print(&blob[..blob.len() - 1], &X86_64.record()).unwrap(), "1010");
    blob[14] = 2;
    assert_eq!(error(&blob), Error::Damaged { part: "the byte order", offset: 14 });
}

#[test]
fn what_cannot_be_evaluated_is_printed_field_by_field() {
    for print_fmt in [r#""%s", helper(REC->five)"#, r#""%d", REC->absent"#, r#""%d""#, "\"open", ""]
    {
        assert_eq!(
            X86_64.print(print_fmt),
            "[FAILED TO PARSE] minus=-2 five=5 wide=1234605616436508552 ip=0x1010 comm=cat \
             list=ARRAY[0a, 00, 00, 00, 00, 02, 00, 00] path=/ab near=hi \
             mask=ARRAY[0b, 00, 00, 00, 01, 00, 00, 00] \
             addr=ARRAY[20, 01, 0d, b8, 00, 00, 00, 00, 00, 00, 00, 00, 00, 00, ab, 01] \
             peer=ARRAY[02, 00, 01, bb, 7f, 00, 00, 01]"
        );
    }
}

#[test]
fn a_short_record_shows_the_fields_that_it_has() {
    let blob = X86_64.blob(&[&X86_64.format("\"%llu\", REC->wide")]);
    assert_eq!(print(&blob, &X86_64.record()[..12]).unwrap(), "[TRUNCATED] minus=-2 five=5");
}

const _: () = {
    const fn shared_by_threads<T: Send + Sync + 'static>() {}
    shared_by_threads::<(TracingData, Printer)>();
};
