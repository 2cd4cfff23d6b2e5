//! The body of a top module that only wires instances together, which Yosys takes seconds to read for a large array.
//!
//! Yosys gets the module with one unconnected instance of each kind, and the wires are added to its netlist. A body qualifies
//! only if it leaves nothing to interpret: it declares plain wires, and gives every port of an instance, by name, a whole
//! wire or a literal of exactly its width. Yosys reads any other body itself.

use std::ops::Range;

use indexmap::IndexMap;
use itertools::Itertools;

use super::flatten::MAX_NETS;
use super::json::{Cell, Direction, Module, Net, Values, Wire};
use super::sources::{PREFIX, Role, words};
use super::{MAX_WIDTH, Sources};

/// The other signs that a body may have. So it has no comment, which could be a pragma, and no macro or string.
const SIGNS: &[u8] = b"_[]:(),.;' \t";

pub(super) struct Structure<'a> {
    /// Among the files of the sources.
    file: usize,
    body: Range<usize>,
    items: Vec<Item<'a>>,
}

struct Item<'a> {
    name: &'a str,
    /// As Yosys spells a place.
    place: String,
    kind: Kind<'a>,
}

enum Kind<'a> {
    Wire { width: u32 },
    Instance { module: &'a str, ports: Vec<(&'a str, Given<'a>)> },
}

enum Given<'a> {
    Wire(&'a str),
    Literal { width: u32, value: u64 },
}

fn stand_in(module: &str) -> String {
    format!("{PREFIX}any_{module}")
}

/// `None` unless Yosys sees just these words, and they are only modules. A name outside one would hide a wire from Yosys.
fn plain_words(text: &str) -> Option<Vec<Range<usize>>> {
    let has_odd_control = text.lines().any(|line| line.bytes().any(|byte| byte.is_ascii_control() && byte != b'\t'));
    (!has_odd_control && !text.contains("translate_off") && !text.contains(PREFIX)).then_some(())?;
    let (all, mut closer) = (words(text), None);
    for word in all.iter().map(|word| &text[word.clone()]) {
        closer = match (closer, word) {
            (_, "`" | "\\") => return None,
            (Some(closer), _) => Some(closer).filter(|&closer| closer != word),
            (None, "module") => Some("endmodule"),
            // An attribute.
            (None, "(") => Some(")"),
            (None, _) => return None,
        };
    }
    Some(all)
}

/// Every keyword is of this form, which the names in a large array seldom are.
fn may_be_keyword(name: &str) -> bool {
    name.strip_suffix(['0', '1']).unwrap_or(name).bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
}

impl<'a> Structure<'a> {
    pub fn of(sources: &'a Sources) -> Option<Self> {
        let files = sources.files.iter().enumerate().filter(|(_, own)| own.role == Role::Source);
        let files = files.map(|(file, own)| Some((file, own, plain_words(&own.text)?))).collect::<Option<Vec<_>>>()?;
        files.iter().find_map(|&(file, own, ref words)| {
            let text = own.text.as_str();
            let mut parser = Parser { file: &own.name, text, words, counted: 0, line: 1, line_start: 0 };
            let start = parser.past_header(&sources.top.name)?;
            let (items, end) = parser.items()?;
            let mut bytes = text[start..end].lines().flat_map(str::bytes);
            let is_plain = bytes.all(|byte| byte.is_ascii_alphanumeric() || SIGNS.contains(&byte));
            (is_plain && !items.iter().any(|item| may_be_keyword(item.name))).then_some(Self {
                file,
                body: start..end,
                items,
            })
        })
    }

    fn modules(&self) -> impl Iterator<Item = &'a str> {
        let module = |item: &Item<'a>| if let Kind::Instance { module, .. } = item.kind { Some(module) } else { None };
        self.items.iter().filter_map(module).unique()
    }

    /// `sources` with the stand-ins for a body. What follows it keeps its place.
    pub fn left_out(&self, sources: &Sources) -> Sources {
        let (mut shorter, body) = (sources.clone(), &sources.files[self.file].text[self.body.clone()]);
        let instances = self.modules().map(|module| format!(" {module} {} ();", stand_in(module))).join("");
        let (lines, last_line) = (body.matches('\n').count(), body.rsplit('\n').next().unwrap_or(body));
        let text = instances + &"\n".repeat(lines) + &" ".repeat(last_line.len());
        shorter.files[self.file].text.replace_range(self.body.clone(), &text);
        shorter
    }

    /// Puts the body back into `top`, which is what Yosys made of [`Self::left_out`]. `None` if it does not qualify.
    pub fn restore(&self, mut top: Module, modules: &IndexMap<String, Module>) -> Option<Module> {
        let mut kinds = IndexMap::new();
        for module in self.modules() {
            kinds.insert(module, top.cells.swap_remove(&stand_in(module))?.kind);
        }
        let is_plain = |wire: &Wire| wire.attributes.keys().all(|name| ["src", "single_bit_vector"].contains(&&**name));
        let has_only_ports = top.netnames.len() == top.ports.len() && top.netnames.values().all(is_plain);
        (has_only_ports && !kinds.is_empty() && top.cells.is_empty() && top.memories.is_empty()).then_some(())?;
        let number = |net: &Net| if let Net::Numbered(number) = *net { Some(number) } else { None };
        let mut next = top.netnames.values().flat_map(|wire| &wire.bits).filter_map(number).max()? + 1;
        for Item { name, place, kind } in &self.items {
            (!top.netnames.contains_key(*name) && !top.cells.contains_key(*name)).then_some(())?;
            let attributes = Values::from([("src".into(), place.clone())]);
            match kind {
                Kind::Wire { width } => {
                    let bits = (next..next + width).map(Net::Numbered).collect();
                    top.netnames.insert(name.to_string(), Wire { bits, attributes, ..Wire::default() });
                    next = Some(next + width).filter(|&next| next <= MAX_NETS)?;
                }
                Kind::Instance { module, ports } => {
                    let connections = connected(modules.get(&kinds[module])?, ports, &top.netnames)?;
                    let cell = Cell { kind: kinds[module].clone(), attributes, connections, ..Cell::default() };
                    top.cells.insert(name.to_string(), cell);
                }
            }
        }
        top.cells.sort_unstable_keys();
        Some(top)
    }
}

fn connected(
    module: &Module,
    ports: &[(&str, Given)],
    wires: &IndexMap<String, Wire>,
) -> Option<IndexMap<String, Vec<Net>>> {
    let connection = |(name, given): &(&str, Given)| {
        let port = module.ports.get(*name)?;
        let nets = match (given, port.direction) {
            (Given::Wire(wire), Direction::Input | Direction::Output) => wires.get(*wire)?.bits.clone(),
            (&Given::Literal { width, value }, Direction::Input) => {
                (0..width).map(|bit| Net::Constant(if value >> bit & 1 == 1 { '1' } else { '0' })).collect()
            }
            _ => return None,
        };
        (nets.len() == port.bits.len()).then(|| (name.to_string(), nets))
    };
    let connections: IndexMap<_, _> = ports.iter().map(connection).collect::<Option<_>>()?;
    (connections.len() == ports.len() && ports.len() == module.ports.len()).then_some(connections)
}

/// Each method gives `None` where the text is of another form.
struct Parser<'a, 'w> {
    file: &'a str,
    text: &'a str,
    words: &'w [Range<usize>],
    /// The lines are counted up to this offset.
    counted: usize,
    line: usize,
    line_start: usize,
}

impl<'a> Parser<'a, '_> {
    fn peek(&self) -> Option<&'a str> {
        Some(&self.text[self.words.first()?.clone()])
    }

    fn next(&mut self) -> Option<&'a str> {
        Some(&self.text[self.words.split_off_first()?.clone()])
    }

    fn expect(&mut self, word: &str) -> Option<()> {
        (self.peek()? == word).then(|| _ = self.next())
    }

    fn name(&mut self) -> Option<&'a str> {
        self.next().filter(|word| word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_'))
    }

    /// That of the next word.
    fn place(&mut self) -> Option<String> {
        let start = self.words.first()?.start;
        for (offset, _) in self.text[self.counted..start].match_indices('\n') {
            (self.line, self.line_start) = (self.line + 1, self.counted + offset + 1);
        }
        self.counted = start;
        Some(format!("{}:{}.{}", self.file, self.line, start - self.line_start + 1))
    }

    /// Gives the offset at which the body begins.
    fn past_header(&mut self, top: &str) -> Option<usize> {
        while self.next()? != "module" || self.expect(top).is_none() {}
        self.expect("(")?;
        while self.peek()? != ";" {
            self.next();
        }
        Some(self.words.split_off_first()?.end)
    }

    /// With the offset at which the body ends.
    fn items(&mut self) -> Option<(Vec<Item<'a>>, usize)> {
        let mut items = Vec::new();
        while self.peek()? != "endmodule" {
            match self.name()? {
                "wire" => {
                    let width = if self.expect("[").is_some() { self.range()? } else { 1 };
                    let wire = |own: &mut Self| {
                        Some(Item { place: own.place()?, name: own.name()?, kind: Kind::Wire { width } })
                    };
                    items.extend(self.list(wire)?);
                }
                module => {
                    let (place, name, ()) = (self.place()?, self.name()?, self.expect("(")?);
                    items.push(Item { name, place, kind: Kind::Instance { module, ports: self.list(Self::port)? } });
                    self.expect(")")?;
                }
            }
            self.expect(";")?;
        }
        Some((items, self.words[0].start))
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.expect(",").is_some() {
            items.push(item(self)?);
        }
        Some(items)
    }

    /// The width of what follows the `[` of `[15:0]`.
    fn range(&mut self) -> Option<u32> {
        let highest = self.next()?.parse::<u32>().ok().filter(|&highest| highest < MAX_WIDTH)?;
        [":", "0", "]"].into_iter().try_for_each(|word| self.expect(word))?;
        Some(highest + 1)
    }

    fn port(&mut self) -> Option<(&'a str, Given<'a>)> {
        let ((), name, ()) = (self.expect(".")?, self.name()?, self.expect("(")?);
        let given = if self.peek()?.parse::<u32>().is_ok() { self.literal()? } else { Given::Wire(self.name()?) };
        self.expect(")").map(|()| (name, given))
    }

    /// Such as `8'd10`, with no space in it.
    fn literal(&mut self) -> Option<Given<'a>> {
        let [first, _, last] = self.words.split_off(..3)? else { return None };
        let (width, rest) = self.text[first.start..last.end].split_once('\'')?;
        let (width, (base, digits)) = (width.parse().ok()?, rest.split_at_checked(1)?);
        let radix = [("b", 2), ("d", 10), ("h", 16)].into_iter().find(|&(own, _)| own == base)?.1;
        let value = u64::from_str_radix(digits, radix).ok()?;
        ((1..u64::BITS).contains(&width) && value >> width == 0).then_some(Given::Literal { width, value })
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use cgra_tv_ir::error::Place;

    use super::super::{Design, Top};
    use super::*;

    const TEXT: &str = "module top (input wire [0:3] a, output wire [3:0] y);
  wire [3:0] b2, c2;
  wire low2;
  part first2 (.a(a), .k(4'hc), .y(b2), .low(low2));
  part second2 (.k(b2), .a(4'b0110), .y(y), .low(low2));
  part third2 (.a(4'd9), .k(c2), .y(c2), .low(low2));
endmodule
module part #(parameter N = 4) (input wire [N-1:0] a, k, output wire [N-1:0] y, output wire low);
  assign y = a + k, low = a[0];
endmodule";

    fn sources(text: &str) -> Sources {
        Sources::of_texts([("top.v".into(), text.into())], Top { name: "top".into(), place: Place::default() }).unwrap()
    }

    fn deadline() -> Instant {
        Instant::now() + Duration::from_secs(600)
    }

    /// Every wire and instance of every module, with nets by their names.
    fn described(design: &Design) -> Vec<String> {
        let mut lines = Vec::new();
        for module in design.modules.values() {
            let spelt = |net: &Net| {
                let mut wires = module.netnames.iter();
                let found = wires.find_map(|(name, wire)| Some((name, wire.bits.iter().position(|own| own == net)?)));
                found.map_or(format!("{net:?}"), |(name, bit)| format!("{name}[{bit}]"))
            };
            for (name, wire) in module.netnames.iter().filter(|(_, wire)| wire.hide_name == 0) {
                lines.push(format!(
                    "{name} {:?} {}",
                    (wire.bits.len(), wire.offset, wire.upto),
                    design.place(&wire.attributes)
                ));
            }
            for (name, cell) in module.cells.iter().filter(|(_, cell)| design.modules.contains_key(&cell.kind)) {
                lines.push(format!("{name} {} {}", cell.kind, design.place(&cell.attributes)));
                let ports = cell.connections.iter();
                lines.extend(ports.map(|(port, nets)| format!("{name}.{port} {}", nets.iter().map(spelt).join(" "))));
            }
        }
        lines.into_iter().sorted().collect()
    }

    #[test]
    fn a_plain_body_gives_the_netlist_that_yosys_does() {
        let ours = sources(TEXT).with_body_left_out(deadline()).expect("the body qualifies");
        assert_eq!(described(&ours), described(&sources(TEXT).run(Vec::new(), deadline()).unwrap()));
    }

    #[test]
    fn any_other_body_is_left_to_yosys() {
        let edits = [
            ("4'hc", "5'hc"),
            ("4'hc", "4'h1c"),
            ("4'hc", "4'hx"),
            ("4'hc", "4'shc"),
            ("4'hc", "12"),
            (".y(b2)", ".y(4'h0)"),
            (".y(b2)", ".y()"),
            (", .y(b2)", ""),
            (".y(b2)", ".a(b2)"),
            (".y(b2)", ".y(undeclared)"),
            (".k(b2)", ".k(low2)"),
            (".k(b2)", ".k(~b2)"),
            ("wire low2", "wand low2"),
            ("wire low2", "wire low2 = 1"),
            ("wire low2", "wire low2, b2"),
            ("[3:0] b2", "[4:1] b2"),
            ("second2", "first2"),
            ("part first2", "part #(4) first2"),
            ("part first2", "missing first2"),
            ("wire low2;", "wire low2; /* synopsys translate_off */"),
            ("output wire [3:0] y", "output wor [3:0] y"),
            ("output wire low", "inout wire low"),
            ("third2", "rand"),
            ("module top", "localparam [3:0] a = 4'd3;\nmodule top"),
            ("module top", "// synopsys translate_off\nmodule top"),
            ("module top", "`define b2 c2\nmodule top"),
        ];
        for (old, new) in edits {
            assert!(sources(&TEXT.replacen(old, new, 1)).with_body_left_out(deadline()).is_none(), "{new}");
        }
    }
}
