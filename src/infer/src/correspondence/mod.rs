//! correspondence.
