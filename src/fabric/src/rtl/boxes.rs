//! Configuration registers, switch boxes and connection boxes as modules.

use cgra_tv_ir::term::Term;
use itertools::Itertools;

use super::Module;
use crate::{Architecture, Core, MUX_REGISTER_BIT, Network, Node, Register, Side};

pub fn tracks(architecture: &Architecture) -> impl Iterator<Item = (Side, u8)> + use<> {
    Side::ALL.into_iter().cartesian_product(0..architecture.tracks())
}

pub fn track_name(side: Side, track: u8) -> String {
    format!("{}_{track}", side.name())
}

/// The top two bytes of the register's address: its index and its feature.
pub fn address_bytes(architecture: &Architecture, register: Register) -> [u64; 2] {
    let [index, feature, ..] = architecture.address(register).to_be_bytes();
    [index.into(), feature.into()]
}

impl Module {
    /// The ports of a module that holds one feature's registers. `config_write` is high only for that feature.
    pub(super) fn configuration_ports(&mut self) {
        for (name, width) in [("reset", 1), ("config_write", 1), ("config_index", 8), ("config_data", 32)] {
            self.input(name, width);
        }
    }

    /// A register of the address map. It is written while `is_its_feature` holds and its index is on the bus.
    pub(super) fn setting(
        &mut self,
        name: &str,
        architecture: &Architecture,
        register: Register,
        is_its_feature: Term,
    ) -> Term {
        let (_, bits) = architecture.register_at(architecture.address(register)).expect("a register of the tile");
        let (t, width, [index, _]) = (self.terms.clone(), bits.ilog2() + 1, address_bytes(architecture, register));
        let (setting, is_written) =
            (self.register(name, width), t.and(is_its_feature, t.equals(self.signal("config_index"), index)));
        self.update(
            setting,
            [(self.signal("reset"), t.number(width, 0)), (is_written, t.slice(self.signal("config_data"), 0, width))],
        );
        setting
    }

    fn track_inputs(&mut self, architecture: &Architecture, network: Network) {
        tracks(architecture).for_each(|(side, track)| {
            _ = self.input(&format!("in_{}", track_name(side, track)), architecture.width(network))
        });
    }

    /// A selector that chooses nothing gives 0.
    fn multiplexer(&self, architecture: &Architecture, node: Node, selector: Term) -> Term {
        let choice = |selector: u8| match architecture.selected(node, selector)? {
            Node::Track { side, track, .. } => Some(self.signal(&format!("in_{}", track_name(side.turned(2), track)))),
            _ => Some(self.signal("core")),
        };
        let choices = (1..=architecture.last_selector(node)).rev().filter_map(|number| Some((number, choice(number)?)));
        let nothing = self.terms.number(architecture.width(node.network()), 0);
        choices.fold(nothing, |otherwise, (number, wire)| {
            self.terms.ite(self.terms.equals(selector, number.into()), wire, otherwise)
        })
    }
}

pub fn switch_box(architecture: &Architecture, network: Network) -> Module {
    let (ref architecture, tile) = architecture.around(Core::Pe);
    let (mut m, ref t) = Module::new(
        &format!("{}_switch_box", network.name()),
        "Drives each outgoing track from another side or from the core, through a register if so set.",
    );
    m.configuration_ports();
    m.input("core", architecture.width(network));
    m.track_inputs(architecture, network);
    for (side, track) in tracks(architecture) {
        let (name, node) = (track_name(side, track), Node::Track { tile, network, side, track });
        m.section(&format!("Track {track} going {}", side.name()));
        let setting =
            m.setting(&format!("{name}_setting"), architecture, Register::Mux(node), m.signal("config_write"));
        let chosen = m.wire(&format!("{name}_chosen"), m.multiplexer(architecture, node, t.slice(setting, 0, 8)));
        let register = m.register(&format!("{name}_register"), architecture.width(network));
        m.update(register, [(t.truth(true), chosen)]);
        m.output(&format!("out_{name}"), t.ite(t.bit(setting, MUX_REGISTER_BIT.ilog2()), register, chosen));
    }
    m
}

pub fn connection_box(architecture: &Architecture, network: Network) -> Module {
    let (ref architecture, tile) = architecture.around(Core::Pe);
    let (mut m, ref t) = Module::new(
        &format!("{}_connection_box", network.name()),
        "Connects one pin of the core to an incoming track.",
    );
    let (reset, is_written, data) = (m.input("reset", 1), m.input("config_write", 1), m.input("config_data", 32));
    m.track_inputs(architecture, network);
    let selector = m.register("selector", 8);
    m.update(selector, [(reset, t.number(8, 0)), (is_written, t.slice(data, 0, 8))]);
    let chosen = m.wire("chosen", m.multiplexer(architecture, Node::CoreInput { tile, network, pin: 0 }, selector));
    m.output("out", chosen);
    m
}
