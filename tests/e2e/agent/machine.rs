//! A whole machine, in a guest.

use std::fs;

use harness::{Arch, Need, Scratch, needs, perf_cli, workload, workspace_dir};

use super::{stacks, total};

const CONTAINER: &str = "5e1f0c9a7b3d5e1f0c9a7b3d5e1f0c9a7b3d5e1f0c9a7b3d5e1f0c9a7b3d5e1f";
const POD: &str = "2c48913c-b29f-11e7-9350-020968147796";

/// The agent runs as `nobody`, with only the capabilities of the example's unit.
const SCRIPT: &str = r#"
    grep -q cgroup2 /proc/mounts || mount -t cgroup2 none /sys/fs/cgroup
    echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
    mount -t tmpfs -o mode=777 none /mnt; cp perf-cli service /mnt; home=$PWD; cd /mnt
    sysctl -q kernel.perf_event_paranoid=2 kernel.kptr_restrict=1
    within() { mkdir -p /sys/fs/cgroup/$1; sh -c "echo \$\$ >/sys/fs/cgroup/$1/cgroup.procs; $2"; }
    work() { cp service $1; within system.slice/$1.service "exec $2 ./$1 brief 150000000"; }
    wait_for() { until [ $(grep -c "$1" log) -ge $2 ]; do kill -0 $agent; sleep 0.3; done; }
    stored() { touch mark; until [ -n "$(find profiles/samples -type f -newer mark)" ]; do sleep 0.3; done; }

    /usr/bin/setpriv --reuid=65534 --regid=65534 --clear-groups --inh-caps=$CAPS --ambient-caps=$CAPS \
        ./perf-cli agent -o profiles -F 29 --interval 3s 2>log & agent=$!
    trap 'cat log >&2' EXIT
    wait_for 'sampling at' 1
    work api ''; stored 2>/dev/null; stored

    mkdir image; cp service image/job
    pod=kubepods.slice/kubepods-pod$(echo $POD | tr - _).slice
    within $pod/cri-containerd-$CONTAINER.scope 'exec unshare -m sh -c "
        mount -t tmpfs none /srv; mv image/job /srv; for run in \$(seq 150); do /srv/job brief 1000000; done"'
    rmdir /sys/fs/cgroup/$pod/*.scope /sys/fs/cgroup/$pod

    echo 0 >/sys/devices/system/cpu/cpu1/online; echo 1 >/sys/devices/system/cpu/cpu1/online
    wait_for 'a CPU has come online' 1; stored; stored
    work second 'taskset -c 1'; stored; stored

    date -s @$(($(date +%s) + 365 * 86400)) >/dev/null; stored; stored
    work later ''
    kill $agent; wait $agent

    ./perf-cli agent -o only --cgroup system.slice/api.service -F 29 2>>log & agent=$!
    wait_for 'sampling at' 2
    work web ''; work api ''
    kill $agent; wait $agent
    cp -r profiles only $home
"#;

#[test]
fn units_containers_cpus_and_clocks() {
    needs!(Need::CCompiler, Need::Guest(Arch::Amd64));
    let scratch = Scratch::new();
    scratch.copy_in(perf_cli());
    scratch.copy_in(workload("service.c"));
    let unit =
        fs::read_to_string(workspace_dir().join("examples/agent/perf-agent.service")).unwrap();
    let capabilities =
        unit.lines().find_map(|line| line.strip_prefix("AmbientCapabilities=")).unwrap();
    let capabilities = capabilities.replace("CAP_", "+").replace(' ', ",").to_lowercase();
    let script = format!("CAPS={capabilities} POD={POD} CONTAINER={CONTAINER}\n{SCRIPT}");
    let outcome = scratch.guest_with_two_cpus(&script).succeeds();

    let is_named = |flags: &str, program: &str| {
        let stacks = stacks(&scratch, flags);
        let is_whole = |stack: &String| {
            stack.starts_with(program) && stack.contains(";main;answer;parse_request")
        };
        assert!(stacks.keys().any(is_whole), "{flags}: {stacks:#?}\n{outcome}");
    };
    is_named("--where unit=api.service --until 2100-01-01", "api;");
    is_named("--where cgroup=/system.slice --where unit=second", "second;");
    is_named(&format!("--where pod={POD} --where container={}", &CONTAINER[..12]), "job;");
    assert!(total(&scratch, "--where executable=/srv/job") > 0);
    let all = stacks(&scratch, "");
    assert!(all.keys().any(|stack| stack.contains("do_syscall_64")), "{all:#?}");

    // The clock's jump has removed nothing, and later samples have the new time.
    let next_month = scratch.command("date").args(["-d", "+1 month", "+%F"]).succeeds().stdout;
    is_named(&format!("--where unit=later --since {next_month}"), "later;");
    is_named(&format!("--where unit=api --until {next_month}"), "api;");

    let only = scratch.perf_cli("export --format folded -i only").succeeds().stdout;
    assert!(only.contains("api;") && !only.contains("web;"), "{only}");
}
