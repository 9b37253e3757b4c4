//! Lists the programs of an eBPF object, which needs no privilege:
//!
//! ```text
//! cargo run -p bpf-loader --example programs -- prog.o
//! ```

#![allow(clippy::print_stdout)]

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: programs OBJECT")?;
    for program in bpf_loader::Object::open(path)?.programs() {
        println!("{} attaches to {}", program.name, program.attach_point);
    }
    Ok(())
}
