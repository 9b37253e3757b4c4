//! `lock contention`.
