//! kallsyms and JIT maps.

use code_image::{Error, Kallsyms, LinkAddr, NameStyle, SymbolTable, perf_map_entries};

fn name(table: &SymbolTable, address: u64) -> Option<&str> {
    table.symbol_at(LinkAddr(address)).map(|symbol| str::from_utf8(symbol.name).unwrap())
}

#[test]
fn kallsyms_gives_the_last_alias_and_keeps_modules_apart() {
    let text =
        b"1000 T _text\r\n1000 t startup\n1010 t $x\n1020 r constant\nrubbish\n1100 W last\n\
                 9040 t two\t[nf_tables]\n9000 t one  [nf_tables]\n8000 d state\t[nf_tables]";
    let kallsyms = Kallsyms::parse(text, NameStyle::Demangled).unwrap();
    let names = [0xfff, 0x10ff, 0x2fff, 0x3000, 0x9000].map(|at| name(kallsyms.kernel(), at));
    assert_eq!(names, [None, Some("startup"), Some("last"), None, None]);
    assert_eq!(kallsyms.kernel().address_of(b"_text"), Some(LinkAddr(0x1000)));
    assert_eq!(name(kallsyms.module("nf_tables").unwrap(), 0x903f), Some("one"));
    assert_eq!(kallsyms.module_code_start("nf_tables"), Some(LinkAddr(0x9000)));
}

#[test]
fn useless_kallsyms_says_why() {
    let parse = |text: &[u8]| Kallsyms::parse(text, NameStyle::Demangled);
    assert!(matches!(parse(b"0000 T _text\n0000 t f\n"), Err(Error::AddressesHidden)));
    assert!(matches!(parse(b"hello\n"), Err(Error::NotKallsyms)));
}

#[test]
fn a_jit_map_keeps_spaces_and_passes_over_rubbish() {
    let text = b"100 10 old\nrubbish\n0x200 0X20 JS:*f a.js:1\r\n300 1";
    let entries: Vec<_> =
        perf_map_entries(text).map(|entry| (entry.start.0, entry.size, entry.name)).collect();
    assert_eq!(entries, [(0x100, 0x10, &b"old"[..]), (0x200, 0x20, b"JS:*f a.js:1")]);
}
