//! Programs: loops and memory, with poison and undefined behaviour.
