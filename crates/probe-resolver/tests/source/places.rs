//! Functions, inlined copies and lines.

use probe_resolver::{Options, ProbePlace, Target};

use crate::{Program, arguments, check_refusal, places};

#[test]
fn each_inlined_copy_and_line_gets_one_probe() {
    for compiler in crate::installed([
        "gcc -g -O0",
        "gcc -gdwarf-4 -O2",
        "gcc -g -O2",
        "gcc -g -O2 -flto",
        "clang -g -O0",
        "clang -g -O2",
    ]) {
        let program = Program::build(compiler, "jobs.c");
        let target = program.target();
        for (probe, count) in
            [("twice", 2), ("tw*", 2), ("twice:2", 2), ("jobs.c:17", 2), ("serve:5", 1)]
        {
            assert_eq!(places(&target, probe).len(), count, "{compiler}: {probe}");
        }
        for (probe, same) in [
            ("serve:0", "serve"),
            ("jobs.c:21", "serve"),
            ("serve@jobs.c", "serve"),
            ("jobs.c:26", "serve:5"),
            ("serve;printf(*", "serve:5"),
            ("jobs.c;*mine++*", "serve:5"),
        ] {
            assert_eq!(places(&target, probe), places(&target, same), "{compiler}: {probe}");
        }
    }
}

#[test]
fn refusals_say_what_to_do() {
    let program = Program::build("gcc -g -O0", "jobs.c");
    let target = program.target();
    check_refusal(&target, "serve:4", "nearest lines with code are 2 and 5");
    check_refusal(&target, "obs.c:17", "no code comes from a source file named `obs.c`");
    check_refusal(&target, "serve@other.c", "defined in a file named `other.c`");
    check_refusal(&target, "serve;nothing", "no line of `serve`");
    check_refusal(&target, "twice%return", "always inlined");
    check_refusal(&target, "_start n", "`_start` in");
    let mut options = Options::default();
    options.no_inlines = true;
    check_refusal(&Target::user(program.path(), &options).unwrap(), "twice", "--no-inlines");
    check_refusal(&Program::build("gcc", "jobs.c").target(), "serve:2", "compile it with -g");
}

#[test]
fn debug_information_may_be_compressed_or_apart() {
    let program = Program::build("gcc -g -O2", "jobs.c");
    let expected = places(&program.target(), "twice:2");
    program.run("cp app whole");
    for method in ["zlib", "zlib-gnu", "zstd"] {
        program.run(&format!(
            "objcopy --only-keep-debug --compress-debug-sections={method} whole app.debug"
        ));
        program.run("objcopy --strip-all --add-gnu-debuglink=app.debug whole app");
        assert_eq!(places(&program.target(), "twice:2"), expected, "{method}");
        assert_eq!(arguments(&program.target(), "serve n"), ["n=%si:s32"], "{method}");
    }
}

#[test]
fn a_module_is_relocated() {
    for flags in ["-gdwarf-4", "-gdwarf-5 -gz -fno-asynchronous-unwind-tables"] {
        let program = Program::build(&format!("gcc -c -O0 -ffunction-sections {flags}"), "jobs.c");
        let target = Target::module(program.path(), &Options::default()).unwrap();
        assert_eq!(places(&target, "jobs.c:31"), [ProbePlace::Kernel("app:main+0".to_owned())]);
        let found = arguments(&target, "main:4 seven counter");
        assert_eq!(found, ["seven=-4(%bp):s32 counter=@counter+0:s32"], "{flags}");
    }
}

#[test]
fn cpp_and_rust_names_find_inlined_copies() {
    harness::needs!(harness::Need::CxxCompiler);
    let program = Program::build("g++ -g -O1", "shapes.cpp");
    let target = program.target();
    assert_eq!(places(&target, "ns::Foo::bar").len(), 2);
    assert_eq!(arguments(&target, "ns::Foo::bar(int) n this->id"), ["n=%si:s32 id=+0(%di):s32"]);
    assert_eq!(places(&target, "ns::Foo::tiny").len(), 1);
    assert_eq!(places(&target, "tiny"), places(&target, "ns::Foo::tiny(int)"));

    let program = Program::build("rustc -g -Copt-level=1", "app.rs");
    let target = program.target();
    assert_eq!(places(&target, "app::tiny").len(), 1);
    assert_eq!(
        arguments(&target, "app::parse text.length limit"),
        ["length=%si:x64 limit=%dx:x32"]
    );
    assert_eq!(
        arguments(&target, "app::parse $params"),
        ["text_data_ptr=%di:x64 text_length=%si:x64 limit=%dx:x32"]
    );
}

#[test]
fn lines_are_listed_and_described() {
    let program = Program::build("gcc -g -O0", "jobs.c");
    let (target, file) = (program.target(), program.folder.path().join("jobs.c"));
    let expected = format!(
        "<serve@{}:2>\n      2  \tint total = twice(n);\n         \n         \t/* No code here. */\n",
        file.display()
    );
    assert_eq!(target.lines("serve:2+3").unwrap().to_string(), expected);
    let listing = target.lines("jobs.c:17-17").unwrap().to_string();
    assert_eq!(listing, format!("<{}:17>\n     17  \tcounter += k;\n", file.display()));
    for range in ["serve:5-2", "serve:x", "serve:900", "serve:1+0"] {
        assert!(target.lines(range).is_err(), "{range}");
    }

    let definitions = target.resolve(&"serve:5 n".parse().unwrap()).unwrap();
    let expected = format!("serve:5@{} in {} with n", file.display(), program.path().display());
    assert_eq!(
        (&*definitions[0].event, target.describe(&definitions[0])),
        ("serve_L5", Some(expected))
    );

    program.run("mkdir moved");
    program.run("mv jobs.c moved");
    assert!(target.lines("serve").err().unwrap().to_string().contains("with -s"));
    let mut options = Options::default();
    options.source_folder = Some(program.folder.path().join("moved"));
    let listing = Target::user(program.path(), &options).unwrap().lines("serve").unwrap();
    assert!(listing.to_string().contains("      2  \tint total"));
}
