//! How long a file would be without its aliases of attributes and types.
//!
//! An alias may use another twice, so 30 lines can stand for gigabytes, which MLIR prints in its messages and we copy.

use rustc_hash::FxHashMap;

pub const MIN_LIMIT: u64 = 4 << 20;
/// Times the size of the file.
pub const FACTOR: u64 = 32;

pub fn rule() -> String {
    let least = MIN_LIMIT >> 20;
    format!("with aliases expanded, attributes and types may take at most {least} MiB, or {FACTOR} times the IR's size")
}

#[derive(Clone, Copy, Default)]
struct Size {
    bytes: u64,
    /// How deep its brackets nest.
    depth: usize,
}

/// Follows the tokens of a file.
#[derive(Default)]
pub struct Aliases<'a> {
    limit: u64,
    defined: FxHashMap<&'a str, Size>,
    /// The definition that is being read.
    open: Option<(&'a str, Size)>,
    /// What the uses outside definitions expand to.
    total: u64,
    /// The depth at which an op's location began. Those are never expanded, and debug data makes them large.
    location: Option<usize>,
    previous: &'a str,
    /// Whether the previous token began an op or a definition.
    has_begun: bool,
}

impl<'a> Aliases<'a> {
    pub fn new(file_size: usize) -> Self {
        Self { limit: MIN_LIMIT.max(FACTOR * file_size as u64), ..Self::default() }
    }

    pub fn are_too_long(&self) -> bool {
        self.total.max(self.open.map_or(0, |(_, size)| size.bytes)) > self.limit
    }

    /// `depth` counts the brackets around `token`. Gives the depth that its expansion reaches.
    pub fn take(&mut self, token: &'a str, depth: usize) -> usize {
        let previous = std::mem::replace(&mut self.previous, token);
        let expects_value = ["=", ":", "::", "->", "-", "+", ",", "[", "(", "<"].contains(&previous);
        // Nothing marks the end of a definition. It ends where another value follows a whole one.
        let begins = depth == 0 && !expects_value && !["=", ":", "->", "-", "+", "[", "(", "<"].contains(&token);
        if begins {
            self.defined.extend(self.open.take());
        }
        if std::mem::replace(&mut self.has_begun, begins) && token == "=" && previous.starts_with(['#', '!']) {
            self.open = Some((previous, Size::default()));
        }
        self.location.take_if(|start| depth <= *start && previous != "loc");
        if token == "loc" && !expects_value {
            self.location = Some(depth);
        }
        let own = self.defined.get(token).copied().unwrap_or_default();
        match &mut self.open {
            Some((_, size)) => {
                size.bytes += own.bytes.max(token.len() as u64);
                size.depth = size.depth.max(depth + own.depth);
            }
            None if self.location.is_none() => self.total += own.bytes,
            None => {}
        }
        depth + own.depth
    }
}
