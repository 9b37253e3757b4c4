use std::path::{Path, PathBuf};
use std::sync::Arc;

use code_image::BuildId;

/// Why a module has no names.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// There is no such file, and no copy in the build-ID cache.
    #[error("{path:?} was not found")]
    Missing {
        /// Where it should be.
        path: PathBuf,
    },
    /// The file is not the one that was recorded.
    #[error(
        "{path:?} is not the build that was recorded (ID {recorded}), so its names are not used; \
         record again, or put the recorded build under a --symfs directory"
    )]
    BuildIdDiffers {
        /// The file that was passed over.
        path: PathBuf,
        /// The build ID in the recording.
        recorded: BuildId,
        /// The file's build ID.
        found: Option<BuildId>,
    },
    /// The file is damaged, of the wrong kind, or may not be read.
    #[error("cannot take names from {path:?}: {cause}")]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        #[source]
        cause: Arc<code_image::Error>,
    },
    /// The file is the right one, but names nothing.
    #[error("{path:?} has no symbols; install its debug package, or do not strip it")]
    NoSymbols {
        /// The file.
        path: PathBuf,
    },
    /// The kernel's symbols lack the one that tells how far the kernel was moved at boot.
    #[error("{path:?} lacks the symbol {anchor:?}, by which the recording locates the kernel")]
    NoAnchor {
        /// The file.
        path: PathBuf,
        /// The symbol's name.
        anchor: String,
    },
    /// The running kernel cannot stand in for the recorded one, and no file describes that.
    #[error("no symbols were found for the recorded kernel; give them with --kallsyms or -k")]
    OtherKernel,
    /// The mapping holds no code or data that has names.
    #[error("no file is behind this memory")]
    Nameless,
}

impl Problem {
    pub(crate) fn reading(path: &Path, cause: code_image::Error) -> Self {
        let path = path.to_owned();
        if cause.is_not_found() {
            Self::Missing { path }
        } else {
            Self::Unreadable { path, cause: Arc::new(cause) }
        }
    }

    /// Whether there was nothing to try, as opposed to something that failed.
    pub(crate) fn is_absence(&self) -> bool {
        matches!(self, Self::Missing { .. } | Self::OtherKernel)
    }
}
