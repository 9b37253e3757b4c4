//! The `DEBUGINFOD_*` variables. The symbolizer's own tests cover downloads.

use std::net::TcpListener;

use harness::{Need, Scratch, compile, needs};

#[test]
fn the_environment_names_the_servers_the_cache_and_the_time_out() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(compile("cc", "chain.c", "-O2 -g -pthread -Wl,--build-id=0xabcdef01"));
    let prepare = "mkdir -p .cache/debuginfod_client/abcdef01
                   objcopy --only-keep-debug chain .cache/debuginfod_client/abcdef01/debuginfo
                   strip chain";
    scratch.shell(prepare).succeeds();
    scratch.perf_cli("record --no-bpf-event -e cpu-clock:u ./chain").succeeds();

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    let script = |seconds| {
        let script = scratch.perf_cli("script -F ip,sym");
        script.env("DEBUGINFOD_URLS", format!(" {url} ")).env("DEBUGINFOD_TIMEOUT", seconds)
    };
    script("1").succeeds().assert_stdout_has(" leaf\n");
    let uncached = script("1").env("DEBUGINFOD_CACHE_PATH", "empty").succeeds();
    assert!(!uncached.stdout.contains(" leaf\n"));
    assert_eq!(uncached.stderr.matches(&url).count(), 1, "{}", uncached.stderr);
    script("soon").fails().assert_stderr_has("set it to whole seconds");
}
