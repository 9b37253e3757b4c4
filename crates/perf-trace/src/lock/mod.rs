//! Which locks were waited for, and who held them.
