//! Runs a command under an eBPF object, and prints what the object emits:
//!
//! ```text
//! cargo run -p bpf-loader --example trace -- prog.o ls -l
//! ```

#![allow(clippy::print_stdout)]

use std::error::Error;
use std::process::Command;
use std::time::Duration;

use bpf_loader::{LoadOptions, Object, Scope};
use perf_events::Workload;

fn main() -> Result<(), Box<dyn Error>> {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    let [object, program, arguments @ ..] = &words[..] else {
        return Err("usage: trace OBJECT COMMAND [ARGUMENT...]".into());
    };
    let loaded = Object::open(object)?.load(&LoadOptions::default())?;

    let mut command = Command::new(program);
    command.args(arguments);
    let mut workload = Workload::hold(command)?;
    let mut attached = loaded.attach(Scope::FromExec(workload.pid()))?;
    workload.release()?;

    let waiter = std::thread::spawn(move || workload.wait());
    let mut is_running = true;
    while is_running {
        is_running = !waiter.is_finished();
        for message in attached.read(Duration::from_millis(100))? {
            match message.text() {
                Some(text) => println!("{}: {text}", message.pid),
                None => println!("{}: {:02x?}", message.pid, message.bytes),
            }
        }
    }
    Ok(())
}
