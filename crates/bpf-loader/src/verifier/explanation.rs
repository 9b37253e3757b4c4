//! Says in plain words why the verifier refused a program, and what usually helps.

use super::log_text::{TRAP, instruction, is_total};
use crate::error::printable;

/// How many of the log's last lines are shown.
const LINES_SHOWN: usize = 12;

struct Mistake {
    /// The verifier's words. Each is a list of parts that must all be there.
    signs: &'static [&'static [&'static str]],
    problem: &'static str,
    fix: &'static str,
}

/// The first that fits is taken. Each has a program in `tests/c/mistakes.c`, wrong and mended.
const MISTAKES: &[Mistake] = &[
    Mistake {
        signs: &[
            &["invalid mem access", "_or_null"],
            &["pointer arithmetic on", "_or_null"],
            &["_or_null expected="],
            &["Possibly NULL pointer"],
        ],
        problem: "it uses a pointer that may be null",
        fix: "check the pointer first, as in `if (!pointer) return 0;`",
    },
    Mistake {
        signs: &[&["invalid mem access 'scalar'"], &["invalid mem access 'inv'"]],
        problem: "it uses an address that the verifier cannot follow, or one that it has given back",
        fix: "copy the memory with bpf_probe_read_kernel, bpf_probe_read_user or BPF_CORE_READ; \
            submit a message, or release an object, only after its last use",
    },
    Mistake {
        signs: &[&["Unreleased reference"], &["reference leak"]],
        problem: "on some path it returns and still holds what it reserved or acquired",
        fix: "submit, discard or release it before every return",
    },
    Mistake {
        signs: &[
            &["unbounded memory access"],
            &["min value is negative"],
            &["unbounded min value"],
            &["unbounded variable-offset"],
            &["invalid variable-offset"],
            &["variable offset stack"],
            &["pointer be out of bounds"],
        ],
        problem: "an index or a size has no known bounds",
        fix: "make it unsigned and compare it with its limit just before use, as in `if (index >= COUNT) return 0;`",
    },
    Mistake {
        signs: &[
            &["invalid access to map value"],
            &["outside of the allowed memory range"],
            &["invalid access to memory"],
            &["invalid indirect access to stack"],
            &["invalid write to stack"],
            &["invalid stack type"],
            &["invalid access to stack"],
        ],
        problem: "it can go past the end of a variable, a map's value or a message",
        fix: "keep each index and size within the length of what it is used on",
    },
    Mistake {
        signs: &[
            &["infinite loop"],
            &["program is too large"],
            &["jumps is too complex"],
            &["back-edge"],
        ],
        problem: "the verifier cannot see that it ends, in a million steps",
        fix: "give each loop a small constant limit, or use bpf_loop",
    },
    Mistake {
        signs: &[&["combined stack size"]],
        problem: "it needs more than 512 bytes of stack, with the functions that it calls",
        fix: "keep large variables in a per-CPU array of one entry, or in a global",
    },
    Mistake {
        signs: &[&["GPL-restricted"], &["non-GPL"]],
        problem: "it uses a part of the kernel that is only for programs under the GPL",
        fix: "if the code's licence allows, declare `char LICENSE[] SEC(\"license\") = \"GPL\";`",
    },
    Mistake {
        signs: &[
            &["invalid bpf_context access"],
            &["doesn't have", "argument"],
            &["dereference of modified ctx"],
        ],
        problem: "it uses a part of its context that is not there, or cannot be written",
        fix: "declare the arguments as the section's hook has them, and only read them, at constant offsets",
    },
    Mistake {
        signs: &[
            &["cannot use helper"],
            &["unknown func"],
            &["invalid func"],
            &["might sleep"],
            &["sleepable helper"],
            &["calling kernel function", "not allowed"],
        ],
        problem: "it calls a function that this kind of program, or this kernel, does not have",
        fix: "use another helper or another kind of section; one that may sleep takes a section such as `uprobe.s` or `fentry.s`",
    },
    Mistake {
        signs: &[&["write into map forbidden"]],
        problem: "it writes to a constant",
        fix: "declare the variable without `const`",
    },
    Mistake {
        signs: &[&["At program exit the register R0"]],
        problem: "it can return a value that its kind of program may not",
        fix: "return 0",
    },
    Mistake {
        signs: &[&["is not a const"], &["is not a known constant"]],
        problem: "a size that must be a constant can vary",
        fix: "reserve a constant size, or fill a buffer and send part of it with bpf_ringbuf_output",
    },
    Mistake {
        signs: &[&["Caller passes invalid args"], &["arg#", "size cannot be determined"]],
        problem: "a global function is verified alone, and cannot take this argument",
        fix: "declare the function `static`",
    },
    Mistake {
        signs: &[&["cannot pass map_type"]],
        problem: "a helper is given a kind of map that it does not work on",
        fix: "pass another map, or declare this one with the type that the helper takes",
    },
    Mistake {
        signs: &[&["only read is supported"]],
        problem: "it writes to the kernel's memory",
        fix: "only read it, and keep what you change in a variable or a map",
    },
    Mistake {
        signs: &[&["type=fp expected=map_value"]],
        problem: "a helper is given a local variable, where it needs a global one or a map's value",
        fix: "declare the variable `static`, and a format `static const`",
    },
    Mistake {
        signs: &[&["type=", "expected="]],
        problem: "a helper is given the wrong kind of argument",
        fix: "pass a map as `&map`, and a key, value or buffer as the address of a variable",
    },
    Mistake {
        signs: &[
            &["!read_ok"],
            &["invalid read from stack"],
            &["invalid indirect read from stack"],
        ],
        problem: "it uses a value that it has not set",
        fix: "initialise each variable, a structure with `= {}`, and return a value on every path",
    },
];

const FIT_FIRST: &str = "check the name; if only some kernels have it, test first with \
    bpf_core_field_exists, bpf_core_enum_value_exists or, for a __weak symbol, bpf_ksym_exists";

/// Indented lines, each after a line break: the source, the problem, the fix, and the log's end.
pub(crate) fn explain(log: &str) -> String {
    let lines: Vec<_> = log.lines().filter(|line| !is_total(line)).collect();
    // The verifier states its reason last, after the instructions that led there.
    let last_instruction = lines.iter().rposition(|line| instruction(line).is_some());
    let (path, verdict) = lines.split_at(last_instruction.map_or(0, |at| at + 1));

    let mut text = Vec::new();
    let source = path.iter().rev().find_map(|line| line.strip_prefix("; "));
    match source.map(|line| line.rsplit_once(" @ ").unwrap_or((line, ""))) {
        Some((code, "")) => text.push(format!("  at: {code}")),
        Some((code, place)) => text.push(format!("  at {place}: {code}")),
        None if !path.is_empty() => text.push("  (build with -g to see the source line)".into()),
        None => {}
    }
    if let Some((problem, fix)) = diagnose(verdict) {
        text.extend([format!("  problem: {problem}"), format!("  fix: {fix}")]);
    }
    text.push("  the verifier's log ends:".to_owned());
    let end = &lines[lines.len().saturating_sub(LINES_SHOWN)..];
    text.extend(end.iter().map(|line| format!("    {line}")));
    text.iter().map(|line| format!("\n{}", printable(line))).collect()
}

fn diagnose<'a>(verdict: &[&'a str]) -> Option<(&'a str, &'a str)> {
    if let Some(reason) = verdict.iter().find_map(|line| line.strip_prefix(TRAP)) {
        return Some((reason, FIT_FIRST));
    }
    let is_there =
        |parts: &&[&str]| verdict.iter().any(|line| parts.iter().all(|part| line.contains(part)));
    let found = MISTAKES.iter().find(|mistake| mistake.signs.iter().any(is_there))?;
    Some((found.problem, found.fix))
}
