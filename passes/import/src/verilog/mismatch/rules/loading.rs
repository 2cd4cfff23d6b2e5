//! `$readmemh` and `$readmemb`. Each tool has its own reader of the data, and they agree only on a plain file.

use rustc_hash::FxHashSet;

use super::Graph;
use crate::verilog::mismatch::diagnostic::{Result, Span};
use crate::verilog::mismatch::model::{Step, all_steps, targets};
use crate::verilog::mismatch::term::{Load, Node};
use crate::verilog::mismatch::{Design, FrontEnd};

pub fn check(graph: &Graph, design: &Design) -> Result<()> {
    for process in &graph.model.processes {
        let mut written = FxHashSet::default();
        for step in all_steps(&process.steps) {
            let Step::Assign { target, value, .. } = step else { continue };
            let parts = targets(target).unwrap_or_default();
            let is_first = parts.iter().all(|part| !written.contains(&part.signal));
            written.extend(parts.iter().map(|part| part.signal));
            let Node::Loaded(load) = &*value.node else { continue };
            if !process.is_initial() {
                return Err(value.span.unlisted("$readmem outside an initial block"));
            } else if !is_first && design.front_end == FrontEnd::ReadVerilog {
                let cause =
                    "a simulator loads this file over the earlier assignments, and Yosys's read_verilog keeps those";
                return Err(value.span.diagnostic(cause));
            }
            let file = design.files.iter().position(|file| file.name == load.path.trim_start_matches("./"));
            let file = file.ok_or_else(|| value.span.unlisted(format_args!("{:?}, which is not found,", load.path)))?;
            Data { load, file, text: design.files[file].text }.check()?;
        }
    }
    Ok(())
}

struct Data<'a> {
    load: &'a Load,
    file: usize,
    text: &'a str,
}

impl Data<'_> {
    /// Of `rest`, which is the end of the text.
    fn span(&self, rest: &str) -> Span {
        let before = &self.text[..self.text.len() - rest.len()];
        let column = before.len() - before.rfind('\n').map_or(0, |end| end + 1) + 1;
        Span { file: self.file as u32, line: before.matches('\n').count() as u32 + 1, column: column as u32 }
    }

    /// Words, addresses and comments, with white space between any two, and nothing after the last address is filled.
    fn check(&self) -> Result<()> {
        let is_space = |letter: char| letter.is_ascii_whitespace();
        let (addresses, mut rest) = (&self.load.addresses, self.text.trim_start_matches(is_space));
        let mut address = addresses.start;
        while !rest.is_empty() {
            let refuse =
                |what: &str| Err(self.span(rest).diagnostic(format!("tools that load this file differ on {what}")));
            let word = rest.split(is_space).next().unwrap_or_default();
            let length = if rest.starts_with("//") {
                let comment = rest.lines().next().unwrap_or_default();
                if comment.contains("/*") || comment.contains('\r') {
                    return refuse("/* or a carriage return inside a // comment");
                }
                comment.len()
            } else if let Some(comment) = rest.strip_prefix("/*") {
                match comment.split_once("*/") {
                    Some((inside, after)) if !inside.starts_with('/') && after.chars().next().is_none_or(is_space) => {
                        inside.len() + 4
                    }
                    _ => return refuse("a comment with no white space after it"),
                }
            } else if address == addresses.end {
                return refuse("what follows the word for the last address");
            } else if let Some(digits) = word.strip_prefix('@') {
                let is_plain = digits.chars().all(|digit| digit.is_ascii_hexdigit());
                match i64::from_str_radix(digits, 16) {
                    Ok(next) if is_plain && addresses.contains(&next) => address = next,
                    _ => return refuse("an address that is not one of the memory's"),
                }
                word.len()
            } else if self.is_word(word) {
                address += 1;
                word.len()
            } else {
                return refuse("text that is not a number with white space around it");
            };
            rest = rest[length..].trim_start_matches(is_space);
        }
        Ok(())
    }

    /// A short word that begins with x or z is extended with that by some, and with 0 by others.
    fn is_word(&self, word: &str) -> bool {
        let Load { digit_width, word_width, .. } = *self.load;
        let is_unknown = |digit: char| "xzXZ".contains(digit);
        let digits = word.chars().filter(|&digit| digit != '_');
        let is_full = digits.clone().count() as u64 * u64::from(digit_width) >= word_width;
        let has_prefix = word.starts_with("0x") || word.starts_with("0X") || word.starts_with('_');
        digits.clone().all(|digit| digit.is_digit(1 << digit_width) || is_unknown(digit))
            && !has_prefix
            && (is_full || !word.starts_with(is_unknown))
    }
}
