//! The stages of a dense ready-valid design: its timing, what it computes, and its bitstream.

use cgra_tv_import::aha::pnr::address_map::{self, AddressMap};
use cgra_tv_import::aha::pnr::{Routed, RoutedStreams};
use cgra_tv_import::aha::{Reference, Routing, Stages, garnet};
use cgra_tv_ir::error::Result;
use cgra_tv_ir::text::Text;
use itertools::Itertools;

use super::{Mapped, Registers, Survey, name_of};
use crate::file::File;
use crate::ready_valid;
use crate::whole_design::Checker;

impl Survey<'_> {
    /// `design_meta.json` is left over unless it says what the design does.
    pub(super) fn account_for_host(&mut self, design: Mapped, routing: &Routing) -> Result<()> {
        if let Some(text) = self.folder.read("design_meta.json")?
            && garnet::is_as_streamed(&text, design.top, routing)?
        {
            self.checked.push(text.name().into());
        }
        Ok(())
    }

    /// Also checks the bitstream, if the folder has one, and an address map.
    pub(super) fn routed_streams(
        &mut self,
        checker: Checker,
        design: Mapped,
        routed: &Routed,
    ) -> Result<Result<Stages>> {
        let (folder, streams) = (self.folder, RoutedStreams::new(design.top, routed));
        let tables: Vec<Option<Text>> = address_map::FILES.iter().map(|name| folder.read(name)).try_collect()?;
        let (bitstream, tables) =
            (folder.files().find(|own| name_of(own).ends_with(".bs")), tables.into_iter().flatten().collect_array());
        match (&streams, bitstream, tables) {
            (Ok(streams), Some(path), Some(tables)) if self.wants("bitstream") => {
                let (text, map) = (Text::read(path)?, AddressMap::parse(&tables)?);
                let prove = |prover: &_| Ok(streams.prove_bitstream(&text, &map, prover)?.into());
                self.add(checker.decide("bitstream", design.top.name(), path, prove)?);
                self.checked.push(path.into());
            }
            (_, Some(_), None) if self.wants("bitstream") && folder.path("design_meta.json").is_none() => {
                self.list(
                    "bitstream",
                    format!("the folder lacks the array's address map: {}", address_map::FILES.join(", ")),
                );
            }
            _ => {}
        }
        Ok(streams.and_then(|own| own.stages()))
    }

    pub(super) fn ready_valid(
        &mut self,
        checker: Checker,
        mapped: Mapped,
        before: Option<&File>,
        registers: Registers,
    ) -> Result<()> {
        let (top, name) = (mapped.top, mapped.top.name());
        let (stage, route) = match registers {
            Registers::Fifos(route) => ("timing", route.map(Some)),
            Registers::Absent(reason) => {
                if !self.is_listed("timing") {
                    self.list("timing", reason);
                }
                ("memory", Ok(None))
            }
            Registers::Known(_) | Registers::Unknown(_) => {
                ["timing", "design"]
                    .into_iter()
                    .for_each(|stage| self.list(stage, "the route or its netlist is not proved"));
                return Ok(());
            }
        };
        let route = self.folder.require_handshakes().and(route);
        let against =
            |reference: Reference, prover: &_| ready_valid::design(reference, top, route.clone()?.as_ref(), prover);
        if self.wants(stage) {
            self.add(checker.decide(stage, name, mapped.file(), |prover| against(Reference::Nothing, prover))?);
        }
        if before.is_none() {
            self.list("design", format!("there is no {name}.json, and no source was given before the folder"));
        } else if self.wants("design") {
            let prove = |prover: &_| checker.with_reference(before, top, |reference| against(reference, prover));
            self.add(checker.decide("design", name, mapped.file(), prove)?);
        }
        Ok(())
    }
}
