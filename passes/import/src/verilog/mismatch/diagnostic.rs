//! Places in the text, diagnostics at them, and the limits on the work.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Instant;

pub type Name = Rc<str>;

/// How deep expressions, statements, macros, calls and instances may nest.
pub const MAX_DEPTH: usize = 4_000;
const MAX_STEPS: u64 = 50_000_000;

/// Where a token begins. All spans are equal, so that trees compare by what they say and not by where they stand.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub struct Span {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

impl PartialEq for Span {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Span {
    pub fn position(self) -> (u32, u32, u32) {
        (self.file, self.line, self.column)
    }

    pub fn diagnostic(self, cause: impl Into<String>) -> Diagnostic {
        Diagnostic { span: self, cause: cause.into() }
    }

    /// For text outside the subset whose meaning is known to be the same in both tools.
    pub fn unlisted(self, what: impl std::fmt::Display) -> Diagnostic {
        self.diagnostic(format!("{what} is not known to mean the same to a simulator and to Yosys"))
    }
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub span: Span,
    pub cause: String,
}

pub type Result<T> = std::result::Result<T, Diagnostic>;

/// Macros, loops and generate blocks can make a short text as long as they like.
pub struct Budget {
    deadline: Option<Instant>,
    steps: Cell<u64>,
    is_out_of_time: Cell<bool>,
}

impl Budget {
    pub fn until(deadline: Option<Instant>) -> Self {
        Self { deadline, steps: Cell::new(0), is_out_of_time: Cell::new(false) }
    }

    pub fn spend(&self, span: Span) -> Result<()> {
        let steps = self.steps.replace(self.steps.get() + 1);
        if steps.is_multiple_of(256) && self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            self.is_out_of_time.set(true);
        }
        if steps > MAX_STEPS || self.is_out_of_time() {
            return Err(span.unlisted(format_args!("text that takes more than {MAX_STEPS} steps to elaborate")));
        }
        Ok(())
    }

    pub fn is_out_of_time(&self) -> bool {
        self.is_out_of_time.get()
    }
}

pub fn too_deep(span: Span) -> Diagnostic {
    span.unlisted(format_args!("text that is nested more than {MAX_DEPTH} deep"))
}
