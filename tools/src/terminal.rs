//! Lines on standard output and error. A name from the input cannot forge a line or steer the terminal.

use std::io::{ErrorKind, Write};
use std::sync::OnceLock;

use cgra_tv_ir::error::{Error, Result};
use itertools::Itertools;

static WRITE_ERROR: OnceLock<String> = OnceLock::new();

/// The text with its control characters escaped.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter.is_control() && letter != '\t' {
            true => line.extend(letter.escape_debug()),
            false => line.push(letter),
        }
    }
    line
}

/// A reader that has gone away is no reason to change the exit status.
pub fn say(line: &str) {
    match writeln!(std::io::stdout(), "{}", one_line(line)) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => _ = WRITE_ERROR.set(error.to_string()),
        _ => {}
    }
}

/// Fails if something that was said did not arrive, as on a full disk.
pub fn require_delivered() -> Result<()> {
    WRITE_ERROR.get().map_or(Ok(()), |error| Err(Error::in_file("<stdout>", error)))
}

/// A message of any number of lines. Unlike `eprintln!`, it does not panic if it cannot write.
pub fn complain(message: &str) {
    let _ = writeln!(std::io::stderr(), "{}", message.lines().map(one_line).join("\n"));
}
