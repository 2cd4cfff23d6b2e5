//! `design.route`.

use cgra_tv_ir::error::{Error, Place, Result};
use cgra_tv_ir::text::Text;

use super::{Node, expected, lines};

pub struct RoutedNet<'a> {
    pub id: &'a str,
    /// None is empty.
    pub segments: Vec<Vec<(Node<'a>, Place)>>,
}

pub struct Route<'a> {
    pub nets: Vec<RoutedNet<'a>>,
}

impl<'a> Route<'a> {
    pub fn parse(text: &'a Text) -> Result<Self> {
        let (mut lines, mut nets) = (lines(text), Vec::new());
        let count = |word: &str| word.parse::<usize>().ok().filter(|&count| count > 0);
        while let Some(heading) = lines.next() {
            let net = match heading.split_whitespace().collect::<Vec<_>>()[..] {
                ["Net", "ID:", id, "Segment", "Size:", size] => count(size).map(|size| (id, size)),
                _ => None,
            };
            let (id, size) = net.ok_or_else(|| expected(text, heading, "`Net ID: NAME Segment Size: COUNT`"))?;
            let place = text.place_of(heading);
            let mut next =
                || lines.next().ok_or_else(|| Error::bad_input(&place, format!("the file ends inside {id}")));
            let mut segments = Vec::new();
            for _ in 0..size {
                let heading = next()?;
                let length = match heading.split_whitespace().collect::<Vec<_>>()[..] {
                    ["Segment:", _, "Size:", length] => count(length),
                    _ => None,
                };
                let node = |_| {
                    let line = next()?;
                    let wanted = "a PORT, SB, REG or RMUX, as many as the segment's size says";
                    Ok((Node::parse(line).ok_or_else(|| expected(text, line, wanted))?, text.place_of(line)))
                };
                let length = length.ok_or_else(|| expected(text, heading, "`Segment: NUMBER Size: COUNT`"))?;
                segments.push((0..length).map(node).collect::<Result<_>>()?);
            }
            nets.push(RoutedNet { id, segments });
        }
        if nets.is_empty() {
            return Err(Error::bad_input(&text.whole(), "there is no net here"));
        }
        Ok(Self { nets })
    }
}
