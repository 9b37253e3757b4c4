//! Writes a profile in the forms that browsers and other tools read.
