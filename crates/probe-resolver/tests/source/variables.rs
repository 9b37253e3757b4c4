//! Arguments and lists of variables.

use crate::{Program, arguments, check_refusal, places};

#[test]
fn expressions_become_fetches() {
    for compiler in
        crate::installed(["gcc -gdwarf-4", "gcc -gdwarf-5", "clang -gdwarf-4", "clang -gdwarf-5"])
    {
        let program = Program::build(&format!("{compiler} -O2"), "jobs.c");
        let target = program.target();
        for (argument, expected) in [
            ("n", "n=%si:s32"),
            ("n:x count=n:u8", "n_x=%si:x32 count=%si:u8"),
            ("job->id job->next->id", "id=+0(%di):s32 id_1=+0(+56(%di)):s32"),
            ("job->tag:string", "tag=+0(+8(%di)):string"),
            ("job->in.name:string", "name=+18(%di):string"),
            ("job->b", "b=+24(%di):b5@19/32"),
            ("job->grid[1][2]", "grid=+48(%di):s32"),
            ("job[1].wide", "wide=+136(%di):s64"),
            ("*text %ax", "text=+0(%dx):s8 %ax"),
            ("job->id@user", "id=+u0(%di):s32"),
            ("$params", "job=%di:x64 n=%si:s32 text=%dx:x64"),
        ] {
            assert_eq!(arguments(&target, &format!("serve {argument}")), [expected], "{compiler}");
        }
        assert_eq!(arguments(&target, "main:4 seven"), ["seven=\\7:s32"], "{compiler}");
    }
}

#[test]
fn unoptimised_code_is_probed_after_its_prologue() {
    for compiler in
        crate::installed(["gcc -g", "gcc -g -fomit-frame-pointer", "clang -g", "rustc -g"])
    {
        let (source, function, body) = match compiler {
            "rustc -g" => ("app.rs", "app::parse limit", "app::parse:1"),
            _ => ("jobs.c", "serve n", "serve:2"),
        };
        let program = Program::build(compiler, source);
        assert_eq!(
            places(&program.target(), function),
            places(&program.target(), body),
            "{compiler}"
        );
    }
}

#[test]
fn refusals_name_the_cause() {
    let program = Program::build("gcc -g -O2", "jobs.c");
    let target = program.target();
    for (probe, expected) in [
        ("serve txet", "Did you mean `text`? It has: job, n, text, scale, total"),
        ("serve job->tga", "`struct job` has no member `tga`. Did you mean `tag`?"),
        ("serve:7 text", "optimised out at this place in `serve`; it is available at serve:0"),
        ("serve scale", "floating-point"),
        ("serve mine", "thread-local"),
        ("serve n:string", "`int` is not a pointer to text"),
        ("serve n[1]", "neither a pointer nor an array"),
        ("serve n->a", "`int` has no members"),
        ("serve job[n]", "an index must be a number"),
        ("serve%return n", "$retval"),
    ] {
        check_refusal(&target, probe, expected);
    }
}

#[test]
fn variables_are_listed() {
    let program = Program::build("gcc -g -O0", "jobs.c");
    let list = |filter: &str, externs| {
        let (probe, filter) = ("serve".parse().unwrap(), filter.parse().unwrap());
        program.target().variables(&probe, &filter, externs).unwrap().to_string()
    };
    let heading = "Available variables at serve\n\t@<serve+0>\n";
    let rows =
        "\t\tchar*\ttext\n\t\tdouble\tscale\n\t\tint\tn\n\t\tint\ttotal\n\t\tstruct job*\tjob\n";
    assert_eq!(list("*", false), format!("{heading}{rows}"));
    assert_eq!(list("c*", true), format!("{heading}\t\tint\tcounter\n"));
    assert_eq!(list("c*", false), format!("{heading}\t\t(No matched variables)\n"));
}
