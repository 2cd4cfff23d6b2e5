//! The text of one block of MLIR.

use std::fmt;

use cgra_tv_ir::program::Scalar;

#[derive(Default)]
pub struct Writer {
    lines: Vec<String>,
}

fn literal(shown: &str, element: Scalar) -> &str {
    match (shown, element) {
        ("0", Scalar::Integer(1)) => "false",
        ("1", Scalar::Integer(1)) => "true",
        _ => shown.split(' ').next().unwrap_or(shown),
    }
}

pub fn quoted(symbol: &str) -> String {
    let escape = |byte: u8| {
        if byte.is_ascii_alphanumeric() || byte == b'_' { char::from(byte).into() } else { format!("\\{byte:02X}") }
    };
    format!("@\"{}\"", symbol.bytes().map(escape).collect::<String>())
}

impl Writer {
    pub fn line(&mut self, op: String) {
        self.lines.push(op);
    }

    pub fn value(&mut self, definition: String) -> String {
        self.lines.push(format!("%{} = {definition}", self.lines.len()));
        format!("%{}", self.lines.len() - 1)
    }

    pub fn index(&mut self, number: u64) -> String {
        self.value(format!("arith.constant {} : index", number as i64))
    }

    pub fn constant(&mut self, shown: &str, element: Scalar) -> String {
        let suffix = if element == Scalar::Integer(1) { String::new() } else { format!(" : {element}") };
        self.value(format!("arith.constant {}{suffix}", literal(shown, element)))
    }

    /// `value` as the other of two types that hold the same.
    pub fn cast(&mut self, value: &str, from: &str, to: &str) -> String {
        match (from.split('<').next(), to.split('<').next()) {
            _ if from == to => value.into(),
            (Some("memref"), Some("memref")) => self.value(format!("memref.cast {value} : {from} to {to}")),
            _ => self.value(format!("builtin.unrealized_conversion_cast {value} : {from} to {to}")),
        }
    }
}

impl fmt::Display for Writer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.lines.iter().try_for_each(|line| writeln!(out, "  {line}"))
    }
}
