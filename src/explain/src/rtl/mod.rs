//! rtl.
