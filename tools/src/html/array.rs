//! The placed and routed array as a picture, with its critical path.
//!
//! Each tile has its core at the upper left, and its switch box where the channels to the right and below it cross.

use std::collections::BTreeMap;

use cgra_tv_dialects::design::{Design, Kind, Node, Value};
use cgra_tv_fabric::{Architecture, Bank, Core, Network, Side};
use cgra_tv_ir::tile::Tile;
use itertools::Itertools;
use maud::{Markup, html};

use super::clipped;

const PITCH: i32 = 72;
const CORE: i32 = 44;
/// Half of a channel's width.
const HALF: i32 = (PITCH - CORE) / 2;
/// Columns and rows that are drawn even if they are empty.
const LEAST: [u8; 2] = [12, 4];

type Point = [i32; 2];

pub struct Placed {
    pub design: Design,
    /// The file that holds it.
    pub file: String,
}

struct Drawing<'a> {
    design: &'a Design,
    architecture: &'a Architecture,
    /// Nodes in the order of the signal, each with its delay.
    critical: Vec<(usize, u32)>,
}

pub fn picture(placed: Option<&Placed>, marked: &[Tile], architecture: &Architecture) -> Markup {
    let drawing = placed.map(|Placed { design, .. }| Drawing {
        design,
        architecture,
        critical: cgra_tv_lower::critical_path(design, architecture),
    });
    let used = placed.iter().flat_map(|placed| &placed.design.nodes).filter_map(|node| node.tile);
    let used = used.chain(marked.iter().copied()).filter(|&tile| architecture.core(tile).is_some()).collect_vec();
    let columns = window(used.iter().map(|tile| tile.x), LEAST[0], architecture.columns());
    let rows = window(used.iter().map(|tile| tile.y).chain([0]), LEAST[1], architecture.height());
    let [left, top] = [columns.start, rows.start].map(|first| i32::from(first) * PITCH - 24);
    let [width, height] = [columns.len(), rows.len()].map(|count| count as i32 * PITCH + 24);
    let tiles = columns.clone().cartesian_product(rows.clone()).map(|(x, y)| Tile { x, y });
    let idle = |core| tiles.clone().filter(|&tile| architecture.core(tile) == Some(core)).map(square).join("");
    html! {
        div.scroll {
            svg.array viewBox={ (left) " " (top) " " (width) " " (height) } width=(width) role="img"
                style={ "min-width:" (width * 2 / 5) "px" } {
                @for x in columns.clone() { text.axis x=(i32::from(x) * PITCH + CORE / 2) y=(top + 14) { (x) } }
                @for y in rows.clone() { text.axis x=(left + 10) y=(i32::from(y) * PITCH + CORE / 2 + 4) { (y) } }
                @for core in [Core::Io, Core::Pe, Core::Memory] { path.idle.(class(core)) d=(idle(core)) {} }
                @if let Some(drawing) = &drawing { (drawing.wires()) (drawing.cores()) }
                @for &tile in marked {
                    @let [x, y] = corner(tile);
                    rect.marked x=(x - 7) y=(y - 7) width=(CORE + 14) height=(CORE + 14) rx="11" {}
                }
            }
        }
        p.legend {
            span.key.io {} "input and output" span.key.pe {} "PE" span.key.memory {} "memory"
            span.key.word {} (architecture.word_bits()) " bits" span.key.bit {} "1 bit" span.key.register {} "register"
            span.key.critical {} "critical path"
            @for tile in marked { span.key.first {} "the first difference, on tile " (tile) }
        }
        p.faint {
            "Columns " (columns.start) " to " (columns.end - 1) " and rows " (rows.start) " to " (rows.end - 1) " of the "
            (architecture.columns()) " x " (architecture.height() - 1) " array"
            @if let Some(placed) = placed { ", as in " code { (placed.file) } } "."
        }
        @if let Some(drawing) = &drawing { (drawing.timing()) }
    }
}

/// The used part of `0..count`, widened to `least`.
fn window(used: impl Iterator<Item = u8>, least: u8, count: u8) -> std::ops::Range<u8> {
    let (first, last) = used.minmax().into_option().unwrap_or_default();
    let start = first.saturating_sub(least.saturating_sub(last - first + 1) / 2).min(count.saturating_sub(least));
    start..(last + 1).max(start.saturating_add(least)).min(count)
}

fn class(core: Core) -> &'static str {
    ["io", "pe", "memory"][core as usize]
}

fn corner(tile: Tile) -> Point {
    [tile.x, tile.y].map(|own| i32::from(own) * PITCH)
}

fn square(tile: Tile) -> String {
    let [x, y] = corner(tile);
    format!("M{x} {y}h{CORE}v{CORE}h-{CORE}z")
}

impl Drawing<'_> {
    /// Where a node's signal enters and leaves it. A track runs from its switch box to the next, in a lane of its own.
    fn ends(&self, node: &Node) -> Option<[Point; 2]> {
        let [x, y] = corner(node.tile?);
        let Kind::Track { side, track, .. } = node.kind else { return Some([[x + CORE - 8, y + CORE - 8]; 2]) };
        let [dx, dy] = match side {
            Side::East => [1, 0],
            Side::South => [0, 1],
            Side::West => [-1, 0],
            Side::North => [0, -1],
        };
        let lane = 1 + i32::from(track) * (HALF - 2) / i32::from(self.architecture.tracks()) + node.network as i32;
        let at = |along: i32| [x + CORE + HALF + dx * along - dy * lane, y + CORE + HALF + dy * along + dx * lane];
        Some([at(HALF), at(PITCH - HALF)])
    }

    /// From the end of `from`, through all of `to`.
    fn link(&self, from: usize, to: usize) -> Option<String> {
        let ([_, start], [entry, end]) = (self.ends(&self.design.nodes[from])?, self.ends(&self.design.nodes[to])?);
        Some(format!("M{}", [start, entry, end].iter().dedup().map(|[x, y]| format!("{x} {y}")).join("L")))
    }

    fn wires(&self) -> Markup {
        let nodes = &self.design.nodes;
        let links = |network| {
            let all = nodes.iter().enumerate().flat_map(|(to, node)| node.operands.iter().map(move |from| (from, to)));
            all.filter(|(from, _)| from.network == network).filter_map(|(from, to)| self.link(from.node, to)).join("")
        };
        let track = |at: usize| self.ends(&nodes[at]).map(|[[x0, y0], [x1, y1]]| format!("M{x0} {y0}L{x1} {y1}"));
        let steps = self.critical.iter().tuple_windows().filter_map(|(from, to)| self.link(from.0, to.0));
        let critical = self.critical.first().and_then(|first| track(first.0)).into_iter().chain(steps).join("");
        let registers = nodes.iter().filter(|node| matches!(node.kind, Kind::Track { registered: true, .. }));
        let registers =
            registers.filter_map(|node| self.ends(node)).map(|[[x, y], _]| format!("M{} {}h6v6h-6z", x - 3, y - 3));
        html! {
            @for network in Network::ALL { path.wire.(network.name()) d=(links(network)) {} }
            path.wire.critical d=(critical) {}
            path.register d=(registers.collect::<String>()) {}
        }
    }

    fn label(&self, at: usize) -> String {
        let value = Value { node: at, network: self.design.nodes[at].network };
        self.design.label(value, self.architecture.pe()).text
    }

    /// What a core does, in a word, and its name.
    fn captions(&self, at: usize) -> [String; 2] {
        let (node, label) = (&self.design.nodes[at], self.label(at));
        let what = match &node.kind {
            Kind::Input(port) => return ["in".into(), port.name.clone()],
            Kind::Output(port) => return ["out".into(), port.name.clone()],
            Kind::Storage(storage) if storage.bank == Bank::RegisterFile => "regs",
            Kind::Storage(_) => "mem",
            Kind::Generator(_) => "gen",
            Kind::Rom(_) | Kind::Lookup(_) => "ROM",
            _ => label.split(['(', ')', ',']).nth(1).unwrap_or("PE"),
        };
        [what.into(), node.origin.name.as_deref().unwrap_or(&node.name).into()]
    }

    fn cores(&self) -> Markup {
        let mut cores = BTreeMap::<Tile, Vec<usize>>::new();
        for (at, node) in
            self.design.nodes.iter().enumerate().filter(|(_, node)| !matches!(node.kind, Kind::Track { .. }))
        {
            node.tile.into_iter().for_each(|tile| cores.entry(tile).or_default().push(at));
        }
        html! {
            @for (&tile, nodes) in &cores {
                @let [x, y] = corner(tile);
                @let [what, name] = match nodes[..] {
                    [first, second, ..] => [first, second].map(|at| self.captions(at)[0].clone()),
                    _ => self.captions(nodes[0]),
                };
                g.core.(self.architecture.core(tile).map_or("", class))
                    .critical[self.critical.iter().any(|(at, _)| nodes.contains(at))] {
                    title { "tile " (tile) ": " (nodes.iter().map(|&at| self.label(at)).join("\n")) "\nfor " (self.design.nodes[nodes[0]].origin.place) }
                    rect x=(x) y=(y) width=(CORE) height=(CORE) rx="6" {}
                    text x=(x + CORE / 2) y=(y + 20) { (clipped(&what, 7)) }
                    text.detail x=(x + CORE / 2) y=(y + 34) { (clipped(&name, 7)) }
                }
            }
        }
    }

    fn timing(&self) -> Markup {
        let is_track = |at: usize| matches!(self.design.nodes[at].kind, Kind::Track { .. });
        let runs = self.critical.chunk_by(|a, b| is_track(a.0) && is_track(b.0)).map(|run| {
            let what = match (is_track(run[0].0), run.len()) {
                (true, 1) => "1 track".into(),
                (true, count) => format!("{count} tracks"),
                _ => self.label(run[0].0),
            };
            let tile = self.design.nodes[run[0].0].tile.map(|tile| format!(" at {tile}")).unwrap_or_default();
            (what + &tile, run.iter().map(|step| u64::from(step.1)).sum::<u64>())
        });
        let steps = runs.chain([("registers".into(), self.architecture.delays().register.into())]).collect_vec();
        html! {
            h3 { "Critical path: " (steps.iter().map(|step| step.1).sum::<u64>()) " ps " span.faint { "(an estimate from the model's delays)" } }
            ol.timing { @for (what, delay) in &steps { li style={ "flex-grow:" (delay) } { b { (delay) " ps" } (what) } } }
        }
    }
}
