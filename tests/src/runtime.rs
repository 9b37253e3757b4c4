//! The builds of languages' runtimes that `cargo xtask setup` fetches from conda-forge.

use std::fmt;
use std::path::PathBuf;

use crate::workspace::cache_dir;

/// The distribution's own Python, which is stripped, and which any user can run.
pub const SYSTEM_PYTHON: &str = "/usr/bin/python3";

/// One of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    /// CPython 3 of this minor version.
    Python(u8),
    /// The same without the GIL.
    FreeThreadedPython(u8),
    /// OpenJDK of this version.
    Jdk(u8),
    /// A newer Go than Debian's.
    Go,
    /// .NET, with its compiler.
    DotNet,
    /// A peer for Python.
    PySpy,
    /// A peer for the trip from a command to a profile.
    Samply,
    /// A real server, with its clients. Debian's package would start one as a service.
    Redis,
    /// A Python with DuckDB, Polars, pyarrow and Spark.
    DataFrames,
    /// A Python with what builds and checks our package, and the libraries that use it.
    Notebook,
    /// A Python with the official decoders of OTLP and of Prometheus's text.
    Collector,
}

impl Runtime {
    /// All that the tests use.
    pub fn all() -> impl Iterator<Item = Self> {
        let others = [
            Self::Jdk(21),
            Self::Jdk(25),
            Self::Go,
            Self::DotNet,
            Self::PySpy,
            Self::Samply,
            Self::Redis,
            Self::DataFrames,
            Self::Notebook,
            Self::Collector,
        ];
        (8..=14).map(Self::Python).chain((13..=14).map(Self::FreeThreadedPython)).chain(others)
    }

    /// The folder that it is installed in.
    pub fn prefix(self) -> PathBuf {
        cache_dir().join(format!("runtimes/{self}"))
    }

    /// Its main program.
    pub fn program(self) -> PathBuf {
        self.prefix().join(match self {
            Self::Python(_)
            | Self::FreeThreadedPython(_)
            | Self::DataFrames
            | Self::Notebook
            | Self::Collector => "bin/python",
            Self::Jdk(_) => "bin/java",
            Self::Go => "bin/go",
            Self::DotNet => "lib/dotnet/dotnet",
            Self::PySpy => "bin/py-spy",
            Self::Samply => "bin/samply",
            Self::Redis => "bin/redis-server",
        })
    }

    /// What to tell `micromamba create`. The JDK's dependencies are for graphics, and Go's are C compilers.
    pub fn packages(self) -> String {
        match self {
            Self::Python(minor) => format!("python=3.{minor}"),
            Self::FreeThreadedPython(minor) => format!("python=3.{minor} python-freethreading"),
            Self::Jdk(version) => format!("--no-deps openjdk={version}"),
            Self::Go => "--no-deps go=1.26".to_owned(),
            Self::DotNet => "dotnet-sdk=10".to_owned(),
            Self::PySpy => "py-spy=0.4".to_owned(),
            Self::Samply => "samply=0.13".to_owned(),
            Self::Redis => "redis-server=7".to_owned(),
            Self::DataFrames => "python=3.12 python-duckdb polars pyarrow pyspark=4".to_owned(),
            Self::Collector => "python=3.12 opentelemetry-proto=1.45 prometheus_client".to_owned(),
            Self::Notebook => "python=3.12 maturin=1.12 mypy=1.20 ruff=0.16 \
                               matplotlib-base pandas polars pyarrow python-duckdb"
                .to_owned(),
        }
    }
}

impl fmt::Display for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Python(minor) => write!(f, "python3.{minor}"),
            Self::FreeThreadedPython(minor) => write!(f, "python3.{minor}t"),
            Self::Jdk(version) => write!(f, "jdk{version}"),
            Self::Go => f.write_str("go"),
            Self::DotNet => f.write_str("dotnet"),
            Self::PySpy => f.write_str("py-spy"),
            Self::Samply => f.write_str("samply"),
            Self::Redis => f.write_str("redis"),
            Self::DataFrames => f.write_str("dataframes"),
            Self::Notebook => f.write_str("notebook"),
            Self::Collector => f.write_str("collector"),
        }
    }
}
