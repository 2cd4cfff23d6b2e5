//! Whether IR is unchanged: SHA-256 digests of all that an op holds, but for locations and the names of values.

use cgra_tv_ir::term::recurse;
use rustc_hash::FxHashMap;
use sha2::{Digest as _, Sha256};

use crate::ir::{Attribute, Op, Value};

pub(crate) type Digest = [u8; 32];

/// What an [`Attribute`] leaves out, such as the type of a number or the data of a resource.
#[derive(Debug)]
pub struct Spelling {
    pub(crate) digest: Digest,
    /// The symbols that it refers to, at any depth.
    pub(crate) symbols: Vec<String>,
    /// Of a number, and otherwise 0.
    pub(crate) width: u32,
}

/// Each part goes in with its length, so that no two lists of parts give the same bytes.
#[derive(Default)]
pub(crate) struct Hasher(Sha256);

impl Hasher {
    pub fn number(&mut self, number: usize) {
        self.0.update(number.to_le_bytes());
    }

    pub fn part(&mut self, bytes: impl AsRef<[u8]>) {
        self.number(bytes.as_ref().len());
        self.0.update(bytes);
    }

    pub fn finish(self) -> Digest {
        self.0.finalize().into()
    }
}

/// A byte that is no UTF-8 keeps its value, so that two names stay two.
pub(crate) fn decoded(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|byte| format!("\u{fffd}{byte:02X}")));
    }
    text
}

/// Every `@name` in printed IR. Only the text shows those inside an attribute or a type of an unknown dialect.
pub(crate) fn mentioned_symbols(text: &str) -> impl Iterator<Item = String> {
    let is_in_name = |letter: &char| letter.is_ascii_alphanumeric() || "_$.".contains(*letter);
    text.match_indices('@').map(move |(at, _)| match text[at + 1..].strip_prefix('"') {
        Some(quoted) => unescaped(quoted.split('"').next().unwrap_or_default()),
        None => text[at + 1..].chars().take_while(is_in_name).collect(),
    })
}

/// MLIR prints `\\`, or a backslash and two hexadecimal digits.
fn unescaped(mut text: &str) -> String {
    let mut bytes = Vec::new();
    while let Some((plain, escape)) = text.split_once('\\') {
        let byte = escape.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.extend(plain.bytes().chain([byte.unwrap_or(b'\\')]));
        text = escape.get(if byte.is_some() { 2 } else { 1 }..).unwrap_or_default();
    }
    bytes.extend(text.bytes());
    decoded(&bytes)
}

impl Op {
    /// Whether the two differ only in locations and in the names of values. For functions, the same must hold of all
    /// that they use, and of the attributes of their modules. The time does not depend on what they use.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.digest() == other.digest() && crate::symbols::context(self) == crate::symbols::context(other)
    }

    pub(crate) fn digest(&self) -> Digest {
        let mut hasher = Hasher::default();
        self.feed(&mut hasher, &mut FxHashMap::default());
        hasher.finish()
    }

    /// `numbers` counts the values in the order in which they are met.
    fn feed(&self, hasher: &mut Hasher, numbers: &mut FxHashMap<usize, usize>) {
        hasher.part(&self.name);
        let counts = [self.operands.len(), self.results.len(), self.successors.len(), self.attributes.len()];
        for &number in counts.iter().chain(&[self.regions, self.blocks.len()]).chain(&self.successors) {
            hasher.number(number);
        }
        for (name, spelling) in self.spelt() {
            hasher.part(name);
            hasher.part(spelling.digest);
        }
        for block in &self.blocks {
            [block.region, block.arguments.len(), block.ops.len()].into_iter().for_each(|count| hasher.number(count));
        }
        for value in self.values() {
            let fresh = numbers.len();
            hasher.number(*numbers.entry(value.number).or_insert(fresh));
            hasher.part(value.value_type.to_string());
        }
        self.children().for_each(|child| recurse(|| child.feed(hasher, numbers)));
    }

    /// Its operands, its results, and the arguments of its blocks.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        let arguments = self.blocks.iter().flat_map(|block| &block.arguments).map(|(value, _)| value);
        self.operands.iter().chain(&self.results).chain(arguments)
    }

    /// With one more attribute, which names no symbol.
    #[must_use]
    pub fn with_attribute(mut self, name: &str, value: Attribute) -> Self {
        let mut hasher = Hasher::default();
        hasher.part(format!("{value:?}"));
        self.spellings.push(Spelling { digest: hasher.finish(), symbols: Vec::new(), width: 0 }.into());
        self.attributes.push((name.into(), value));
        self
    }

    /// [`Attribute::Integer`] does not have it.
    pub fn width_of_integer(&self, name: &str) -> Option<u32> {
        self.spelt().find(|&(known, own)| known == name && own.width > 0).map(|(_, own)| own.width)
    }

    pub fn remove_attribute(&mut self, name: &str) {
        if let Some(position) = self.attributes.iter().position(|(known, _)| known == name) {
            self.attributes.remove(position);
            self.spellings.remove(position);
        }
    }

    pub(crate) fn spelt(&self) -> impl Iterator<Item = (&str, &Spelling)> {
        self.attributes.iter().zip(&self.spellings).map(|((name, _), spelling)| (name.as_str(), &**spelling))
    }

    /// The names by which this op alone may refer to symbols. A string counts too, since some dialects call by one.
    pub(crate) fn mentions(&self) -> Vec<String> {
        let mut names = Vec::new();
        for ((key, value), spelling) in self.attributes.iter().zip(&self.spellings) {
            match value {
                Attribute::String(_) if key.starts_with("sym_") => {}
                Attribute::String(name) => names.push(name.clone()),
                _ => names.extend(spelling.symbols.iter().cloned()),
            }
        }
        for value in self.values() {
            if let Some(text) = value.value_type.printed() {
                names.extend(mentioned_symbols(text));
            }
        }
        names
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn symbols_are_found_in_any_text() {
        let found: Vec<String> = super::mentioned_symbols(r#"#acme.uses<[@a.b::@c], @"d\22\\\C3\A9">"#).collect();
        assert_eq!(found, ["a.b", "c", "d\"\\é"]);
    }
}
