/// Names kernel addresses, for `%ps` and `%pS`. `()` knows none.
pub trait KernelSymbols {
    /// Appends the name of the function that holds `address`, without its module, and returns the
    /// distance from the function's start. Returns `None` if the function is unknown.
    fn write_name(&self, address: u64, out: &mut Vec<u8>) -> Option<u64>;
}

impl KernelSymbols for () {
    fn write_name(&self, _address: u64, _out: &mut Vec<u8>) -> Option<u64> {
        None
    }
}
