//! The flags of the views that can join time on and off the CPU.

use clap::Args;

#[derive(Clone, Copy, Debug, Args)]
#[group(id = "wall_time", multiple = true, conflicts_with = "weight_by")]
pub(crate) struct WallFlags {
    /// Join time on and off the CPU; a recording must have been made with --off-cpu
    #[arg(long)]
    pub(crate) wall: bool,
    /// As --wall, and show under each wait the stack that ended it; record with --off-cpu --wakers
    #[arg(long)]
    pub(crate) wakers: bool,
    /// As --wall, and leave out the threads that only slept
    #[arg(long)]
    pub(crate) hide_idle: bool,
}

impl WallFlags {
    pub(crate) fn is_wanted(self) -> bool {
        self.wall || self.wakers || self.hide_idle
    }
}
