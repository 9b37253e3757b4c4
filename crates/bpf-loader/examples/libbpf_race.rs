//! Our side of `cargo xtask bench --only bpf-load --only bpf-ring`. The other is
//! `tests/workloads/with_libbpf.c`, which says what the arguments are.

#![expect(clippy::print_stdout, reason = "it is a program")]

use std::io;
use std::time::{Duration, Instant};

use bpf_loader::{LoadOptions, Object, Plain};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [job, file] if job == "load" => {
            let start = Instant::now();
            let _loaded = Object::open(file)?.load(&LoadOptions::default())?;
            println!("{}", start.elapsed().as_nanos());
        }
        [job, file, count] if job == "read" => {
            let mut object = Object::open(file)?;
            object
                .set_max_entries("events", 64 << 20)?
                .set_global("count", count.parse::<u32>()?)?;
            let loaded = object.load(&LoadOptions::default())?;
            let mut reader = loaded.map("events").ok_or("no map `events`")?.reader()?;
            let (mut spent, mut sum) = (Duration::ZERO, 0);
            for _ in 0..16 {
                io::copy(&mut loaded.program("emit")?.iterate()?, &mut io::sink())?;
                let start = Instant::now();
                reader.read(Duration::ZERO, |message| {
                    sum += u64::read_from(message.bytes).unwrap_or(0)
                })?;
                spent += start.elapsed();
            }
            println!("{} {sum}", spent.as_nanos());
        }
        _ => return Err("usage: libbpf_race load FILE | read FILE COUNT".into()),
    }
    Ok(())
}
