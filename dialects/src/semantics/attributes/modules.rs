//! The attributes of modules, and the memory spaces of types.
//!
//! Our model has a 64-bit `index`, little-endian bytes, no padding between elements, and types that are aligned to
//! their sizes. Another data layout leaves a
//! function unknown only if it holds a value that the difference bears on.

use cgra_tv_ir::error::Result;

use super::survey::Contents;
use super::{table, unmodelled};
use crate::ir::{Attribute, Op};

/// By the start of a target triple. Those that are big-endian too end with `_be` or `eb`.
const LITTLE_ENDIAN: [&str; 15] = [
    "x86_64",
    "i386",
    "i686",
    "aarch64",
    "arm",
    "thumb",
    "riscv",
    "nvptx",
    "amdgcn",
    "wasm",
    "loongarch",
    "spir",
    "powerpc64le",
    "ppc64le",
    "hexagon",
];
const MEANINGLESS_ENTRIES: &str = "dlti.mangling_mode dlti.legal_int_widths dlti.stack_alignment \
    dlti.function_pointer_alignment dlti.default_memory_space dlti.alloca_memory_space dlti.program_memory_space \
    dlti.global_memory_space";

/// Which functions an attribute would give another meaning than ours, from none to all.
#[derive(Clone, Copy, Default, PartialEq)]
struct Bearing {
    on_indices: bool,
    /// The same, by pointers of just 32 bits.
    is_narrow: bool,
    /// On memrefs, pointers and vectors.
    on_layout: bool,
    /// On structs, and on accesses that state no alignment.
    on_alignment: bool,
    on_all: bool,
}

const NONE: Bearing =
    Bearing { on_indices: false, is_narrow: false, on_layout: false, on_alignment: false, on_all: false };
const ALL: Bearing = Bearing { on_all: true, ..NONE };

impl Bearing {
    fn or(self, other: Self) -> Self {
        Self {
            on_indices: self.on_indices || other.on_indices,
            is_narrow: self.is_narrow || other.is_narrow,
            on_layout: self.on_layout || other.on_layout,
            on_alignment: self.on_alignment || other.on_alignment,
            on_all: self.on_all || other.on_all,
        }
    }
}

pub(crate) fn bears_on_functions(module: &Op, name: &str) -> bool {
    module.attribute(name).is_some_and(|value| bearing(name, value) != NONE)
}

/// Whether the modules round a function have a data layout, and each of those gives pointers 32 bits.
pub fn has_narrow_pointers(function: &Op) -> bool {
    let attributes = crate::symbols::enclosing(function.scope.as_deref()).flat_map(|module| &module.attributes);
    let layouts = attributes.filter(|(name, _)| ["llvm.data_layout", "dlti.dl_spec"].contains(&name.as_str()));
    layouts.map(|(name, value)| bearing(name, value).is_narrow).reduce(|all, one| all && one).unwrap_or(false)
}

pub(super) fn require_agreement(
    module: &Op,
    contents: &Contents,
    takes_narrow_pointers: bool,
    is_ignored: impl Fn(&str) -> bool,
) -> Result<()> {
    for (name, value) in &module.attributes {
        let Bearing { on_indices, is_narrow, on_layout, on_alignment, on_all } = bearing(name, value);
        let on_indices =
            on_indices || is_narrow && (!takes_narrow_pointers || contents.has_indices || contents.has_memrefs);
        let what = match () {
            () if on_all && !is_ignored(name) => format!("the attribute {name} of {}", module.name),
            () if on_indices && (contents.has_indices || contents.has_memory()) => {
                format!("an index of other than 64 bits, which {name} gives,")
            }
            () if on_layout && (contents.has_vectors || contents.has_memory()) => {
                format!("the byte order or the padding that {name} gives")
            }
            () if on_alignment && contents.has_pointers && contents.has_implied_alignments => {
                format!("a type that {name} aligns to other than its size")
            }
            () => continue,
        };
        return Err(unmodelled(module, what));
    }
    Ok(())
}

fn bearing(name: &str, value: &Attribute) -> Bearing {
    match (name, value) {
        _ if table::lists(table::MEANINGLESS_IN_MODULES, name) => NONE,
        ("llvm.module_asm", Attribute::List(lines)) if lines.is_empty() => NONE,
        ("llvm.target_triple", Attribute::String(triple)) => of_triple(triple),
        ("llvm.target", Attribute::Other(text)) => text.split('"').nth(1).map_or(ALL, of_triple),
        // Only the last size of a pointer would count.
        ("llvm.data_layout", Attribute::String(layout))
            if layout.split('-').filter(|part| part.starts_with("p:") || part.starts_with("p0:")).count() > 1 =>
        {
            ALL
        }
        ("llvm.data_layout", Attribute::String(layout)) => {
            // An empty one is left to the target. In any other, an i64 is aligned to 4 bytes unless it says otherwise.
            let unstated = Bearing { on_alignment: !layout.is_empty() && !layout.contains("i64:"), ..NONE };
            layout.split_terminator('-').map(|part| of_llvm_layout(part).unwrap_or(ALL)).fold(unstated, Bearing::or)
        }
        ("dlti.dl_spec", Attribute::Other(text)) => of_specification(text).unwrap_or(ALL),
        _ => ALL,
    }
}

fn of_triple(triple: &str) -> Bearing {
    let architecture = triple.split('-').next().unwrap_or_default();
    let is_little = LITTLE_ENDIAN.iter().any(|start| architecture.starts_with(start))
        && !architecture.ends_with("be")
        && !architecture.contains("eb");
    Bearing { on_layout: !is_little && !triple.is_empty(), ..NONE }
}

/// A scalar that is aligned to more than its size has padding after it in an array, and none in a vector.
fn of_alignment(width: &str, alignment: &str) -> Option<Bearing> {
    let (width, alignment): (u32, u32) = (width.parse().ok()?, alignment.trim().parse().ok()?);
    let size = width.max(8).checked_next_power_of_two()?;
    Some(Bearing { on_layout: alignment > size, on_alignment: alignment < size, ..NONE })
}

/// One part of LLVM's data layout string. A lowering may take the width of `index` from that of a pointer.
fn of_llvm_layout(part: &str) -> Option<Bearing> {
    let (kind, numbers) = part.split_at_checked(1)?;
    match (kind, &numbers.split(':').collect::<Vec<_>>()[..]) {
        ("E", _) => Some(Bearing { on_layout: true, ..NONE }),
        ("p", ["" | "0", width, rest @ ..]) => {
            let differs = |position: usize| rest.get(position).is_some_and(|bits| *bits != "64");
            let is_narrow = *width == "32" && rest.get(2).is_none_or(|bits| *bits == "32");
            let on_indices = !is_narrow && (*width != "64" || differs(2));
            Some(Bearing { on_indices, is_narrow, on_alignment: differs(0), ..NONE })
        }
        ("v", [width, alignment, ..]) => Some(Bearing { on_alignment: width != alignment, ..NONE }),
        ("a", [_, alignment, ..]) => Some(Bearing { on_alignment: !["0", "8"].contains(alignment), ..NONE }),
        ("i" | "f", [width, alignment, ..]) => of_alignment(width, alignment),
        ("e" | "p" | "v" | "a" | "m" | "n" | "S" | "P" | "G" | "A" | "F", _) => Some(NONE),
        _ => None,
    }
}

/// Such as `#dlti.dl_spec<index = 32 : i32, "dlti.endianness" = "little">`.
fn of_specification(text: &str) -> Option<Bearing> {
    let entries = parts(text.strip_prefix("#dlti.dl_spec<")?.strip_suffix('>')?);
    entries.map(of_entry).try_fold(NONE, |all, one| Some(all.or(one?)))
}

fn of_entry(entry: &str) -> Option<Bearing> {
    let (key, value) = entry.split_once(" = ")?;
    let first_number = value.split(|letter: char| !letter.is_ascii_digit()).find(|digits| !digits.is_empty());
    match key.trim_matches('"') {
        name if table::lists(MEANINGLESS_ENTRIES, name) => Some(NONE),
        "dlti.endianness" => Some(Bearing { on_layout: value != "\"little\"", ..NONE }),
        "index" => Some(Bearing { on_indices: first_number != Some("64"), ..NONE }),
        // Its size, its two alignments, and the width of its offsets.
        "!llvm.ptr" => {
            let numbers = value.split(':').next()?.split(|letter: char| !letter.is_ascii_digit());
            let are = |wanted: &str| numbers.clone().filter(|digits| !digits.is_empty()).all(|bits| bits == wanted);
            Some(Bearing { on_indices: !are("64") && !are("32"), is_narrow: !are("64") && are("32"), ..NONE })
        }
        other if other.starts_with("!llvm.struct") || other.starts_with("!llvm.array") => {
            Some(Bearing { on_alignment: true, ..NONE })
        }
        // No value of such a type has a meaning here.
        other if other.starts_with('!') => Some(NONE),
        scalar => of_alignment(scalar.trim_start_matches(['s', 'u', 'i', 'b', 'f']), first_number?),
    }
}

/// What the commas outside any brackets separate.
fn parts(text: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut previous) = (0, ' ');
    let separates = move |letter: char| {
        match letter {
            '<' | '[' | '(' | '{' => depth += 1,
            '>' if previous == '-' => {}
            '>' | ']' | ')' | '}' => depth -= 1,
            _ => {}
        }
        previous = letter;
        letter == ',' && depth == 0
    };
    text.split_terminator(separates).map(str::trim)
}
