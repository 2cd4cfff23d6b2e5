//! A resource of the interconnect, as routes and graphs spell it.

use std::fmt;

use cgra_tv_fabric::Side;
use cgra_tv_ir::tile::Tile;

pub(crate) const SIDES: [&str; 4] = ["EAST", "SOUTH", "WEST", "NORTH"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind<'a> {
    Pin(&'a str),
    Entering(Side, u8),
    Leaving(Side, u8),
    Register(Side, u8),
    /// Chooses a leaving track's register or its bypass.
    Selector(Side, u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node<'a> {
    pub kind: Kind<'a>,
    pub tile: Tile,
    pub width: u8,
}

impl<'a> Node<'a> {
    /// `None` for a pin.
    pub(super) fn track(self) -> Option<(Side, u8)> {
        use Kind::*;
        match self.kind {
            Pin(_) => None,
            Entering(side, track) | Leaving(side, track) | Register(side, track) | Selector(side, track) => {
                Some((side, track))
            }
        }
    }

    pub(super) fn parse(line: &'a str) -> Option<Self> {
        let (head, numbers) = line.split_at(line.find('(')?);
        let (words, numbers): (Vec<&str>, _) = (head.split_whitespace().collect(), super::tuple(numbers)?);
        let side = |number: u8| Side::ALL.get(usize::from(number)).copied();
        let (kind, x, y, width) = match (&words[..], &numbers[..]) {
            (["PORT", name], &[x, y, width]) => (Kind::Pin(name), x, y, width),
            (["SB"], &[track, x, y, at, 0, width]) => (Kind::Entering(side(at)?, track), x, y, width),
            (["SB"], &[track, x, y, at, 1, width]) => (Kind::Leaving(side(at)?, track), x, y, width),
            (["REG", name], &[track, x, y, width]) => {
                let at = SIDES.iter().position(|side| *name == format!("T{track}_{side}"))?;
                (Kind::Register(Side::ALL[at], track), x, y, width)
            }
            (["RMUX", name], &[x, y, width]) => {
                let (at, track) = name.split_once('_')?;
                (Kind::Selector(side(at.parse().ok()?)?, track.parse().ok()?), x, y, width)
            }
            (["RMUX"], &[track, x, y, at, width]) => (Kind::Selector(side(at)?, track), x, y, width),
            _ => return None,
        };
        Some(Self { kind, tile: Tile { x, y }, width })
    }
}

/// As in a route.
impl fmt::Display for Node<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { tile: Tile { x, y }, width, .. } = *self;
        match self.kind {
            Kind::Pin(name) => write!(out, "PORT {name} ({x}, {y}, {width})"),
            Kind::Entering(side, track) => write!(out, "SB ({track}, {x}, {y}, {}, 0, {width})", side as u8),
            Kind::Leaving(side, track) => write!(out, "SB ({track}, {x}, {y}, {}, 1, {width})", side as u8),
            Kind::Register(side, track) => {
                write!(out, "REG T{track}_{} ({track}, {x}, {y}, {width})", SIDES[side as usize])
            }
            Kind::Selector(side, track) => write!(out, "RMUX {}_{track} ({x}, {y}, {width})", side as u8),
        }
    }
}
