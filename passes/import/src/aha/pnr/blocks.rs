//! `design.packed` and `design.place`: the blocks, their nets and their tiles.

use std::fmt;

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::text::Text;
use cgra_tv_ir::tile::Tile;
use indexmap::IndexMap;

use super::{expected, lines};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pin<'a> {
    /// Its first letter is its kind.
    pub block: &'a str,
    pub port: &'a str,
}

impl Pin<'_> {
    pub fn is_register(&self) -> bool {
        self.block.starts_with('r')
    }
}

impl fmt::Display for Pin<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{}", self.block, self.port)
    }
}

pub struct Net<'a> {
    /// The file that is written after pipelining gives one to all the pieces of a net.
    pub id: &'a str,
    pub driver: Pin<'a>,
    pub sinks: Vec<Pin<'a>>,
    pub place: Place,
}

pub struct Packed<'a> {
    pub nets: Vec<Net<'a>>,
    /// By block.
    pub names: IndexMap<&'a str, &'a str>,
    /// By net.
    pub widths: IndexMap<&'a str, u8>,
    pub place: Place,
}

fn pins(mut rest: &str) -> Option<Vec<Pin<'_>>> {
    let mut pins = Vec::new();
    while !rest.is_empty() {
        let (inside, after) = rest.strip_prefix('(')?.split_once(')')?;
        let (block, port) = inside.split_once(',')?;
        pins.push(Some(Pin { block: block.trim(), port: port.trim() }).filter(|pin| !pin.block.is_empty())?);
        rest = after.trim_start();
    }
    Some(pins)
}

impl<'a> Packed<'a> {
    pub fn parse(text: &'a Text) -> Result<Self> {
        let mut packed =
            Self { nets: Vec::new(), names: IndexMap::new(), widths: IndexMap::new(), place: text.whole() };
        let mut section = "";
        for line in lines(text) {
            if let "Netlists:" | "ID to Names:" | "Netlist Bus:" | "Folded Blocks:" | "Changed to PE:" = line {
                section = line;
                continue;
            }
            let entry = line.split_once(':').map(|(key, value)| (key.trim(), value.trim()));
            let is_new = match (section, entry) {
                ("Netlists:", Some((id, rest))) if let Some([driver, sinks @ ..]) = pins(rest).as_deref() => {
                    packed.nets.push(Net { id, driver: *driver, sinks: sinks.to_vec(), place: text.place_of(line) });
                    true
                }
                ("Netlists:", _) => return Err(expected(text, line, "a net, such as `e1: (p0, out) (p1, in)`")),
                ("ID to Names:", Some((block, name))) => packed.names.insert(block, name).is_none_or(|old| old == name),
                ("Netlist Bus:", Some((id, width))) if let Ok(width) = width.parse() => {
                    packed.widths.insert(id, width).is_none_or(|old| old == width)
                }
                ("ID to Names:" | "Netlist Bus:", _) => return Err(expected(text, line, "`ID: NAME` or `NET: WIDTH`")),
                ("", _) => return Err(expected(text, line, "`Netlists:`")),
                _ => return Err(Error::unmodelled(&text.place_of(line), "folded and changed blocks are not modelled")),
            };
            if !is_new {
                return Err(Error::bad_input(&text.place_of(line), "an earlier line says otherwise"));
            }
        }
        if packed.nets.is_empty() {
            return Err(Error::bad_input(&text.whole(), "there is no net here"));
        }
        Ok(packed)
    }
}

pub struct Placed<'a> {
    pub name: &'a str,
    pub tile: Tile,
    pub place: Place,
}

pub struct Placement<'a> {
    pub blocks: IndexMap<&'a str, Placed<'a>>,
    pub place: Place,
}

impl<'a> Placement<'a> {
    pub fn parse(text: &'a Text) -> Result<Self> {
        let mut blocks = IndexMap::new();
        for line in lines(text).filter(|line| !line.starts_with("Block Name") && !line.starts_with("---")) {
            let place = text.place_of(line);
            let last_word = |rest: &'a str| rest.trim_end().rsplit_once(char::is_whitespace);
            let entry = || {
                let (rest, block) = last_word(line)?;
                let (rest, y) = last_word(rest)?;
                let (name, x) = last_word(rest)?;
                Some((block.strip_prefix('#')?, name.trim_end(), Tile { x: x.parse().ok()?, y: y.parse().ok()? }))
            };
            let (block, name, tile) = entry().ok_or_else(|| expected(text, line, "`NAME X Y #ID`"))?;
            if blocks.insert(block, Placed { name, tile, place: place.clone() }).is_some() {
                return Err(Error::bad_input(&place, format!("{block} is placed twice")));
            }
        }
        if blocks.is_empty() {
            return Err(Error::bad_input(&text.whole(), "no block is placed here"));
        }
        Ok(Self { blocks, place: text.whole() })
    }
}
