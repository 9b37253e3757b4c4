//! System calls: a line for each, and their summary.
