//! Prints which files a process and its children open: `opens opens.o PID`.

#![expect(clippy::print_stdout, reason = "it is a program")]

use std::time::Duration;

use bpf_loader::{LoadOptions, Object, Scope, c_text, plain};

plain! {
    struct Event { pid: u32, comm: [u8; 16], path: [u8; 256] }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [file, pid] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: opens opens.o PID".into());
    };
    let mut object = Object::open(file)?;
    object.set_max_entries("events", 4 << 20)?;
    let loaded = object.load(&LoadOptions::default())?;
    let mut attached = loaded.attach(Scope::Processes(vec![pid.parse()?]))?;
    println!("    PID COMMAND PATH");
    loop {
        attached.reader()?.read(Duration::MAX, |message| match message.decode() {
            Ok(Event { pid, comm, path }) => {
                println!("{pid:7} {:?} {:?}", c_text(&comm), c_text(&path));
            }
            Err(error) => println!("{error}"),
        })?;
    }
}
