//! Damaged DWARF gives answers or errors, and never a panic or a hang.

use code_image::Image;

use crate::Program;

#[test]
fn mutated_debug_sections_are_survived() {
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % limit
    };
    for compiler in ["gcc -gdwarf-5 -O2", "gcc -gdwarf-4 -O0"] {
        let program = Program::build(compiler, "jobs.c");
        let whole = std::fs::read(program.path()).unwrap();
        let image = Image::from_bytes(whole.clone()).unwrap();
        let names = ["info", "info", "info", "abbrev", "line", "loclists", "rnglists", "str"];
        let sections: Vec<_> = (names.iter().map(|name| format!(".debug_{name}")))
            .chain([".eh_frame".to_owned()])
            .map(|name| image.debug_section(&name).unwrap().bytes)
            .filter(|bytes| !bytes.is_empty())
            .map(|bytes| {
                (whole.windows(bytes.len()).position(|it| it == bytes).unwrap(), bytes.len())
            })
            .collect();

        let (mut answers, mut refusals) = (0, 0);
        for _ in 0..200 {
            let mut bytes = whole.clone();
            for _ in 0..=below(6) {
                let (start, size) = sections[below(sections.len())];
                bytes[start + below(size)] =
                    [0, 0xff, below(256) as u8, below(256) as u8][below(4)];
            }
            std::fs::write(program.path(), bytes).unwrap();
            let target = program.target();
            for probe in ["twice $vars", "serve job->b job->grid[1][1] counter", "jobs.c:27 total"]
            {
                let probe = probe.parse().unwrap();
                let _ = target.variables(&probe, &"*".parse().unwrap(), true);
                match target.resolve(&probe) {
                    Ok(found) => {
                        answers += found.iter().filter_map(|it| target.describe(it)).count()
                    }
                    Err(_) => refusals += 1,
                }
            }
            let _ = target.lines("serve");
        }
        assert!(answers > 0 && refusals > 0, "{answers} answers, {refusals} refusals");
    }
}
