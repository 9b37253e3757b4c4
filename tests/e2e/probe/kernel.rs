//! kprobes, in a guest.

use harness::{Arch, Need, Scratch, needs, perf_cli};

const SCRIPT: &str = r#"
    hits() { ./perf-cli script -F event | grep -c "$1"; }
    reads() { ./perf-cli record -q "$@" -- dd if=/dev/zero of=/dev/null bs=77 count="$count" 2>/dev/null; }

    ./perf-cli probe sys_read
    ./perf-cli probe -l
    count=0; reads -e probe:sys_read; before=$(hits sys_read)
    count=25; reads -e probe:sys_read
    echo "reads: $(($(hits sys_read) - before))."

    reads -e 'kprobe:vfs_read size=%dx:u64' --filter 'size == 77' \
          -e 'kretprobe:vfs_read got=$retval:s64' --filter 'got == 77'
    echo "entries: $(hits 'vfs_read:'), returns: $(hits vfs_read__return)."

    ./perf-cli probe -m overlay ovl_mkdir
    ./perf-cli record -q -e probe:ovl_mkdir -- mkdir /one /two /three
    echo "folders: $(hits ovl_mkdir)."

    if ./perf-cli probe -a vfs_write -a 'vfs_open %nosuch'; then exit 1; fi
    ./perf-cli probe -d 'sys_*' -d ovl_mkdir
    echo "left: $(wc -l </sys/kernel/tracing/kprobe_events)."
"#;

#[test]
fn the_kernel_and_a_module_are_probed() {
    needs!(Need::Guest(Arch::Amd64));
    let scratch = Scratch::new();
    scratch.copy_in(perf_cli());
    let guest = scratch.guest(Arch::Amd64, SCRIPT).succeeds();
    for expected in
        ["__x64_sys_read", "reads: 25.", "entries: 25, returns: 25.", "folders: 3.", "left: 0."]
    {
        guest.assert_stdout_has(expected);
    }
}
