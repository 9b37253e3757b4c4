//! The Rust structures, our header and perf's header agree on every size and offset.

use std::mem::offset_of;
use std::path::Path;

use dlfilter_abi::raw::{perf_dlfilter_al, perf_dlfilter_fns, perf_dlfilter_sample};
use harness::{Need, Peer, Scratch, needs};

const FLAGS: &str = "BRANCH CALL RETURN CONDITIONAL SYSCALLRET ASYNC INTERRUPT TX_ABORT \
                     TRACE_BEGIN TRACE_END IN_TX VMENTRY VMEXIT";

fn size_of_field<S, F>(_: fn(&S) -> &F) -> usize {
    size_of::<F>()
}

/// C conditions that hold if a structure is laid out as in Rust. Leaving a field out fails to compile.
macro_rules! layout {
    ($type:ident: $($field:ident)+) => {{
        let _ = |$type { $($field: _),+ }: $type| ();
        let name = concat!("struct ", stringify!($type));
        let mut facts = vec![format!("sizeof({name}) == {}", size_of::<$type>())];
        $(
            let field = stringify!($field).trim_start_matches("r#");
            let size = size_of_field(|value: &$type| &value.$field);
            facts.push(format!("offsetof({name}, {field}) == {}", offset_of!($type, $field)));
            facts.push(format!("sizeof((({name} *)0)->{field}) == {size}"));
        )+
        facts
    }};
}

fn check(include: &Path) {
    assert!(include.join("perf/perf_dlfilter.h").exists(), "no header in {}", include.display());
    let flags = FLAGS.split(' ').enumerate();
    let facts = [
        layout!(perf_dlfilter_sample: size ins_lat p_stage_cyc ip pid tid time addr id stream_id
            period weight transaction insn_cnt cyc_cnt cpu flags data_src phys_addr data_page_size
            code_page_size cgroup cpumode addr_correlates_sym misc raw_size raw_data brstack_nr
            brstack raw_callchain_nr raw_callchain event machine_pid vcpu),
        layout!(perf_dlfilter_al: size symoff sym addr sym_start sym_end dso sym_binding is_64_bit
            is_kernel_ip buildid_size buildid filtered comm r#priv),
        layout!(perf_dlfilter_fns: resolve_ip resolve_addr args resolve_address insn srcline attr
            object_code al_cleanup reserved),
        flags.map(|(bit, name)| format!("PERF_DLFILTER_FLAG_{name} == 1 << {bit}")).collect(),
        vec![format!("sizeof(struct perf_branch_entry) == {}", size_of::<[u64; 3]>())],
    ];
    let assertions =
        facts.concat().into_iter().map(|fact| format!("_Static_assert({fact}, \"{fact}\");\n"));
    let includes = "#include <stddef.h>\n#include <perf/perf_dlfilter.h>\n";
    let scratch = Scratch::new();
    scratch.write("layout.c", includes.to_owned() + &assertions.collect::<String>());
    scratch.command("cc").words("-fsyntax-only -Wall -Werror layout.c -I").arg(include).succeeds();
}

#[test]
fn our_header_matches() {
    needs!(Need::CCompiler);
    check(&Path::new(env!("CARGO_MANIFEST_DIR")).join("include"));
}

#[test]
fn perfs_header_matches() {
    needs!(Need::CCompiler, Peer::Perf7);
    let exec_path = Scratch::new().peer(Peer::Perf7, "--exec-path").succeeds().stdout;
    check(&Path::new(exec_path.trim()).join("../../include"));
}
