//! A `.graph` file: every hop that one network of the array has.

use cgra_tv_fabric::Side;
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use cgra_tv_ir::tile::Tile;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::{Kind, Node, expected, lines, tuple};

#[derive(Default)]
pub struct Graph<'a> {
    pub(super) width: u8,
    /// Each switch box's number, with a track and side that enter and a track and side that leave.
    turns: IndexSet<(u8, [u8; 4])>,
    boxes: FxHashMap<Tile, u8>,
    /// What can drive each node, other than through a switch box.
    drivers: FxHashMap<Node<'a>, Vec<Node<'a>>>,
}

#[derive(Clone, Copy)]
enum Subject<'a> {
    SwitchBox(u8),
    Node(Node<'a>),
}

impl<'a> Graph<'a> {
    pub fn parse(text: &'a Text) -> Result<Self> {
        let (mut graph, mut subject, mut is_inside) = (Self::default(), None, false);
        let numbers = |words: &str| words.split_whitespace().map(|word| word.parse().ok()).collect::<Option<Vec<u8>>>();
        for line in lines(text) {
            match (is_inside, subject) {
                (false, Some(_)) if line == "BEGIN" => is_inside = true,
                (true, _) if line == "END" => (is_inside, subject) = (false, None),
                (true, Some(Subject::SwitchBox(id))) if let Some(&[a, b, c, d]) = numbers(line).as_deref() => {
                    graph.turns.insert((id, [a, b, c, d]));
                }
                (true, Some(Subject::Node(from))) if let Some(to) = Node::parse(line) => {
                    graph.drivers.entry(to).or_default().push(from);
                    graph.width = from.width;
                }
                (false, _) if let Some(node) = Node::parse(line) => subject = Some(Subject::Node(node)),
                // Its width, its number, its tracks, and in newer files those from east to west.
                (false, _)
                    if let Some(&[_, id, _] | &[_, id, _, _]) =
                        line.strip_prefix("SWITCH").and_then(numbers).as_deref() =>
                {
                    subject = Some(Subject::SwitchBox(id));
                }
                (false, _) if let Some(&[x, y, _, id]) = line.strip_prefix("TILE").and_then(tuple).as_deref() => {
                    graph.boxes.insert(Tile { x, y }, id);
                }
                _ => {
                    return Err(expected(
                        text,
                        line,
                        "a SWITCH, a TILE, a node, or what follows one from BEGIN to END",
                    ));
                }
            }
        }
        if is_inside || graph.drivers.is_empty() {
            return Err(Error::bad_input(&text.whole(), "the graph ends early"));
        }
        Ok(graph)
    }

    pub fn has(&self, from: Node, to: Node) -> bool {
        let is_turn = match (from.kind, to.kind, self.boxes.get(&from.tile)) {
            (Kind::Entering(side, track), Kind::Leaving(to_side, to_track), Some(&id)) if from.tile == to.tile => {
                from.width == to.width && self.turns.contains(&(id, [track, side as u8, to_track, to_side as u8]))
            }
            _ => false,
        };
        is_turn || self.drivers.get(&to).is_some_and(|all| all.contains(&from))
    }

    /// What the values of a selector choose, in Canal's order. That of a leaving track has the switch box's turns and then the
    /// core's outputs. That of a pin has the tracks that enter, side by side, and then the outputs of its tile.
    pub(super) fn inputs(&self, to: Node<'a>) -> Vec<Node<'a>> {
        const SIDES: [Side; 4] = [Side::North, Side::South, Side::East, Side::West];
        let turn = |&(id, [track, side, to_track, to_side]): &(u8, [u8; 4])| {
            let [side, to_side] = [side, to_side].map(|own| Side::ALL.get(usize::from(own)).copied());
            let fits = self.boxes.get(&to.tile) == Some(&id) && to.kind == Kind::Leaving(to_side?, to_track);
            fits.then_some(Node { kind: Kind::Entering(side?, track), ..to })
        };
        let mut others = self.drivers.get(&to).cloned().unwrap_or_default();
        let rank = |(side, track)| (SIDES.iter().position(|&own| own == side), track);
        others.sort_by_key(|own| (own.track().is_none(), own.track().map(rank)));
        self.turns.iter().filter_map(turn).chain(others).collect()
    }
}
