//! Controllers and memories as modules.

use std::rc::Rc;

use itertools::Itertools;

use super::Module;
use crate::controller::{Level, State};
use crate::{Architecture, Bank, Core, Field, MemoryPort, Register, VALUE_BITS};

fn controller(architecture: &Architecture) -> Module {
    let (ref architecture, tile) = architecture.around(Core::Pe);
    let (mut m, ref t) = Module::new(
        "controller",
        "Nested counters that say when a memory port fires, and at which address. Loop 0 is the innermost.",
    );
    m.configuration_ports();
    let (run, now) = (m.input("run", 1), m.input("now", architecture.cycle_bits()));
    m.section("Settings");
    let mut setting = |name: String, field| {
        m.setting(
            &name,
            architecture,
            Register::Controller { tile, port: MemoryPort::Read, field },
            m.signal("config_write"),
        )
    };
    let [first_cycle, first_value] =
        [setting("first_cycle".into(), Field::FirstCycle), setting("first_value".into(), Field::FirstValue)];
    let level = |level: u8| Level {
        last: setting(format!("last_{level}"), Field::Last(level)),
        cycle_step: setting(format!("cycle_step_{level}"), Field::CycleStep(level)),
        value_step: setting(format!("value_step_{level}"), Field::ValueStep(level)),
    };
    let numbers = (0..architecture.loop_levels() as u8).rev();
    let levels = numbers.clone().map(level).collect_vec();
    m.section("The present iteration, with its cycle and its address");
    let state = State {
        counters: numbers
            .clone()
            .map(|level| m.register(&format!("counter_{level}"), architecture.counter_bits()))
            .collect(),
        cycle: m.register("cycle", architecture.cycle_bits()),
        value: m.register("address", VALUE_BITS),
        is_done: m.register("done", 1),
    };
    for (number, level, &counter) in itertools::izip!(numbers, &levels, &state.counters).rev() {
        m.wire(&format!("at_end_{number}"), t.eq(counter, level.last));
    }
    let (is_due, next) = state.step(t, &levels, now);
    m.wire("is_due", is_due);
    // A counter's next value begins with the test whether its loop advances.
    for (number, &counter) in next.counters.iter().rev().enumerate() {
        m.wire(&format!("advances_{number}"), t.node(counter).operands()[0]);
    }
    m.section("Until the array runs, it waits at its first iteration");
    let counters = state.counters.iter().map(|&counter| t.number_like(counter, 0)).collect();
    let first = State { counters, cycle: first_cycle, value: first_value, is_done: t.truth(false) };
    for (register, first, next) in itertools::izip!(state.registers(), first.registers(), next.registers()) {
        m.update(register, [(t.not(run), first), (t.truth(true), next)]);
    }
    m.output("fires", t.and(run, is_due));
    m.output("value", state.value);
    m
}

/// Only a memory tile's can be a ROM, which the configuration bus fills.
pub fn storage(architecture: &Architecture, bank: Bank) -> Module {
    let (mut m, ref t) = Module::new(
        &bank.name().replace("memory tile", "memory").replace(' ', "_"),
        "A memory with a controller for its write port and one for its read port.",
    );
    let [reset, index, data] =
        [("reset", 1), ("config_index", 8), ("config_data", 32)].map(|(name, width)| m.input(name, width));
    let word_bits = architecture.word_bits();
    let (run, is_enabled, written) = (m.input("run", 1), m.input("enable", 1), m.input("data_in", word_bits));
    let (bits, controller) = (architecture.words(bank).ilog2(), Rc::new(controller(architecture)));
    m.section("The cycle, counted from the first in which the array runs");
    let now = m.register("now", architecture.cycle_bits());
    m.update(now, [(t.not(run), t.number_like(now, 0)), (t.truth(true), t.add(now, t.number_like(now, 1)))]);
    let [write, read] = ["write_port", "read_port"].map(|name| {
        let is_configured = m.input(&format!("config_{name}"), 1);
        let ports = [
            ("reset", reset),
            ("config_write", is_configured),
            ("config_index", index),
            ("config_data", data),
            ("run", run),
            ("now", now),
        ];
        m.instance(name, &controller, |port| {
            ports.iter().find(|(name, _)| *name == port).expect("a port of a controller").1
        })
    });
    m.section("A write lands at the end of its cycle. What is read shows in the next, and stays");
    let read_value = read[1];
    let [mut write, mut read] =
        [write, read].map(|port| [t.and(is_enabled, port[0]), t.slice(port[1], 0, bits), written]);
    if bank == Bank::MemoryTile {
        let (is_loaded, word) = (m.input("config_word", 1), m.input("config_word_address", bits));
        let (is_rom, address_bits) = (m.input("rom", 1), m.input("rom_address_bits", 4));
        let address = t.zext(written, word_bits.max(bits));
        let mask = m.wire("rom_mask", t.not(t.shl(t.ones(t.width(address)), t.zext(address_bits, t.width(address)))));
        write = [
            t.or(is_loaded, write[0]),
            t.ite(is_loaded, word, write[1]),
            t.ite(is_loaded, t.zext(t.slice(data, 0, architecture.rom_word_bits()), word_bits), written),
        ];
        (read[0], read[1]) = (t.or(is_rom, read[0]), t.ite(is_rom, t.slice(t.and(address, mask), 0, bits), read[1]));
    }
    let [writes, write_address, write_data, reads, read_address] = [
        ("writes", write[0]),
        ("write_address", write[1]),
        ("write_data", write[2]),
        ("reads", read[0]),
        ("read_address", read[1]),
    ]
    .map(|(name, term)| m.wire(name, term));
    let (words, shown) = (m.memory("words", bits as u8, word_bits), m.register("shown", word_bits));
    m.update(words, [(writes, t.write(words, write_address, write_data))]);
    m.update(shown, [(reads, t.read(words, read_address))]);
    m.output("data_out", shown);
    m.output("read_value", read_value);
    m
}
