//! What to add to a copy.

/// What [`inject`](crate::inject) adds. The default adds nothing.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Lists the build IDs of these files in the header.
    pub build_ids: Option<BuildIds>,
    /// Writes each sampled function of a jitdump as an ELF file beside the dump, and maps it.
    pub jit: bool,
    /// Replaces each sample's registers and copy of the stack with the call chain that they give.
    pub convert_call_chains: bool,
    /// Where to look for programs and jitdumps.
    pub symbols: symbolizer::Options,
}

/// The files whose build IDs are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BuildIds {
    /// Those that a sample or its stack fell in.
    Sampled,
    /// All that were mapped.
    All,
}
