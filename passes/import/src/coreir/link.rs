//! Resolves the references and the connections of a module, for one set of arguments.

use std::borrow::Cow;
use std::sync::Arc;

use cgra_tv_ir::error::{Error, Place, Result};
use itertools::Itertools;
use serde_json::value::RawValue;

use super::arguments::{Arguments, Values};
use super::json::{self, Name, Object};
use super::keys::{self, DEBUG_DATA, FIFO_SETTINGS, REMARKS, require_known};
use super::module::{Span, flatten, select};
use super::{Cell, Instance, Library, Module, Owner, Primitive, TileKind, semantics};

/// Modules may nest this deep, and hold this many instances when flattened.
const MAX_NESTING: usize = 64;
const MAX_INSTANCES: usize = 1 << 20;

/// The module whose instances are being resolved.
struct Enclosing<'a> {
    arguments: &'a Values,
    place: &'a Place,
    nesting: usize,
}

impl Library<'_> {
    /// A kernel, or the top of a design. Its parameters have their defaults.
    pub(super) fn link_root(&self, name: &str) -> Result<Arc<Module>> {
        self.unmodelled_key.clone()?;
        let place = &self.text.whole();
        let raw = self.modules.get(name).ok_or_else(|| Error::bad_input(place, format!("{name} is not defined")))?;
        let [genargs, modargs, declared_defaults] = Default::default();
        self.link(raw, Arguments { of: name, genargs, modargs, declared_defaults, place }, 0)
    }

    fn link(&self, raw: &json::Module, given: Arguments, nesting: usize) -> Result<Arc<Module>> {
        let (name, place) = (given.of, self.place(raw.ports));
        require_known(given.modargs.keys(), &[&raw.modparams.keys().collect_vec()], "argument", name, given.place)?;
        let mut arguments = self.values(&raw.defaultmodargs, &Values::new())?;
        arguments.extend(given.modargs);
        let key = format!("{name}{:?}{arguments:?}", given.genargs);
        if let Some(known) = self.linked.lock().expect("no holder panics").get(&key) {
            return Ok(known.clone());
        } else if nesting > MAX_NESTING {
            let problem = format!("{name} contains itself, or modules nest more than {MAX_NESTING} deep");
            return Err(Error::bad_input(given.place, problem));
        }
        keys::require_plain_module(name, raw, &place)?;
        let mut module = Module {
            name: name.split_once('.').map_or(name, |(_, name)| name).into(),
            place: place.clone(),
            ..Module::default()
        };
        flatten(&self.text.json(raw.ports.get())?, "", &mut module.ports, &place)?;
        if let Some(name) = module.ports.iter().map(|leaf| &leaf.name).duplicates().next() {
            return Err(Error::bad_input(&place, format!("the port {name} is declared twice")));
        }
        let enclosing = Enclosing { arguments: &arguments, place: &place, nesting };
        for (own_name, own) in raw.instances() {
            let instance = self.instance(own_name, own, &enclosing)?;
            if !instance.prefill.is_empty() {
                module.prefilled.get_or_insert(instance.place.clone());
            }
            module.add(instance);
            if module.flattened_size > MAX_INSTANCES {
                let problem = format!("{name} has more than the limit of {MAX_INSTANCES} instances");
                return Err(Error::bad_input(&place, problem));
            }
        }
        for &connection in raw.connections.iter().flatten() {
            let ends = self.ends(connection, raw, &module)?;
            module.connect(ends).map_err(|message| Error::bad_input(&self.place(connection), message))?;
        }
        let module = Arc::new(module);
        self.linked.lock().expect("no holder panics").insert(key, module.clone());
        Ok(module)
    }

    fn ends(&self, connection: &RawValue, raw: &json::Module, module: &Module) -> Result<[(Owner, Vec<Span>); 2]> {
        let malformed = |message: String| Error::bad_input(&self.place(connection), message);
        let paths = match self.text.json::<Vec<&RawValue>>(connection.get())?[..] {
            [first, second] => [first, second],
            [first, second, metadata] => {
                let metadata: Object<&RawValue> = self.text.json(metadata.get())?;
                require_known(metadata.keys(), &[DEBUG_DATA], "metadata", "a connection", &self.place(connection))?;
                [first, second]
            }
            _ => return Err(malformed("a connection has two ends".into())),
        };
        let end = |path: &RawValue| {
            let Name(path) = self.text.json(path.get())?;
            let (head, rest) = path.split_once('.').unwrap_or((&path, ""));
            let instance = || Some(Owner::Instance(raw.instances.as_ref()?.0.get_index_of(head)?));
            let owner = if head == "self" { Some(Owner::Interface) } else { instance() };
            owner
                .and_then(|owner| Some((owner, select(module.leaves(owner), module.usual_name(owner, rest))?)))
                .ok_or_else(|| malformed(format!("there is no port {path}")))
        };
        Ok([end(paths[0])?, end(paths[1])?])
    }

    #[expect(clippy::ptr_arg, reason = "only a borrowed name has a place in the file")]
    fn instance(&self, name: &Cow<str>, instance: &json::Instance, enclosing: &Enclosing) -> Result<Instance> {
        let place = match name {
            Cow::Borrowed(name) => self.text.place_of(name),
            Cow::Owned(_) => enclosing.place.clone(),
        };
        let ((Some(reference), None) | (None, Some(reference))) = (&instance.genref, &instance.modref) else {
            return Err(Error::bad_input(&place, format!("{name} needs either genref or modref")));
        };
        require_known(instance.others.keys(), &[], "key", name, &place)?;
        let genargs = self.genargs(reference, &instance.genargs, enclosing.arguments)?;
        let stated = match self.generators.get(reference).filter(|_| instance.genref.is_some()) {
            Some(generator) => {
                self.require_plain_generator(reference, generator, &place)?;
                self.generated(reference, &genargs)
            }
            None => self.modules.get(reference).filter(|_| instance.modref.is_some()),
        };
        let mut declared_defaults = Values::new();
        if let Some(module) = stated {
            keys::require_plain_module(reference, module, &self.place(module.ports))?;
            declared_defaults = self.values(&module.defaultmodargs, &Values::new())?;
        }
        let kind = TileKind::of(reference).filter(|_| self.has_tiles);
        let modargs = self.values_of(&instance.modargs, enclosing.arguments, kind.is_some())?;
        let arguments = Arguments { of: reference, genargs, modargs, declared_defaults, place: &place };
        let cell = match kind {
            Some(_) if stated.is_some_and(json::Module::is_defined) => {
                return Err(Error::unmodelled(
                    &place,
                    format!("the file's own definition of {reference} is not modelled"),
                ));
            }
            Some(kind) => self.tile(kind, name, instance, arguments)?,
            None => {
                require_known(
                    instance.metadata.keys(),
                    &[DEBUG_DATA, REMARKS, FIFO_SETTINGS],
                    "metadata",
                    name,
                    &place,
                )?;
                self.cell(instance, stated, arguments, enclosing.nesting + 1)?
            }
        };
        let prefill = FIFO_SETTINGS.iter().filter_map(|&key| Some((key, instance.metadata.0.get(key)?)));
        let prefill = prefill.map(|(key, raw)| Ok((key.into(), self.text.json(raw.get())?))).collect::<Result<_>>()?;
        Ok(Instance { name: name.to_string(), place, cell, prefill })
    }

    /// `stated` is the file's own declaration or definition. As in CoreIR, a definition takes the library's place.
    fn cell(
        &self,
        instance: &json::Instance,
        stated: Option<&json::Module>,
        arguments: Arguments,
        nesting: usize,
    ) -> Result<Cell> {
        let (reference, place) = (arguments.of, arguments.place);
        let is_in_library = instance.genref.is_some() || reference.starts_with("corebit.");
        match stated {
            Some(module) if module.is_defined() && reference == "memory.rom2" => {
                self.require_standard_rom(module, &arguments)?
            }
            Some(module) if module.is_defined() => {
                if instance.modref.is_some() {
                    require_known(arguments.genargs.keys(), &[], "generator argument", reference, place)?;
                }
                return self.link(module, arguments, nesting).map(Cell::Module);
            }
            Some(module) if !is_in_library => {
                arguments.require_only(&[], &[])?;
                let declaration = self.link(module, arguments, nesting)?;
                let is_pe = ["global.PE", "global.WrappedPE"].contains(&reference) && module.modparams.0.is_empty();
                let problem = format!("{reference} is only declared, and is no PE that we model");
                let pe = semantics::pe_with_ports(&declaration.ports).filter(|_| is_pe);
                return Ok(Cell::Pe(pe.ok_or_else(|| Error::unmodelled(place, problem))?, declaration));
            }
            _ if self.generators.contains_key(reference) && reference.starts_with("global.") => {
                return Err(Error::unmodelled(place, format!("the generator {reference} is only declared")));
            }
            _ if self.has_tiles
                && let Some(cell) = arguments.composite() =>
            {
                return cell;
            }
            _ => {}
        }
        arguments.primitive().map(|(primitive, leaves)| Cell::Primitive(primitive, leaves))
    }
}

impl Module {
    fn usual_name<'p>(&self, owner: Owner, pin: &'p str) -> &'p str {
        match owner {
            Owner::Instance(at)
                if let Cell::Primitive(Primitive { tile: Some(tile), .. }, _) = &self.instances[at].cell =>
            {
                tile.usual_name(pin)
            }
            _ => pin,
        }
    }

    pub(super) fn add(&mut self, instance: Instance) {
        self.flattened_size += 1;
        self.float_units.add(&instance);
        if let Cell::Pe(_, inner) | Cell::Module(inner) = &instance.cell {
            let own_width = inner.ports.iter().find(|leaf| leaf.name == "inst").map(|leaf| leaf.width);
            self.instruction_width = self.instruction_width.max(inner.instruction_width).max(own_width);
            self.flattened_size += inner.flattened_size;
            self.prefilled = self.prefilled.take().or(inner.prefilled.clone());
        }
        self.instances.push(instance);
    }
}
