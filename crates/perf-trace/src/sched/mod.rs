//! Who waited for a CPU, and who had it.
