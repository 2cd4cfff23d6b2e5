//! `cgra-tv run`.

use std::path::{Path, PathBuf};

use cgra_tv_fabric::Bitstream;
use cgra_tv_import::aha::Top;
use cgra_tv_import::coreir::Latencies;
use cgra_tv_ir::circuit::{Port, PortType};
use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;
use cgra_tv_solve::Prover;
use cgra_tv_validate::Validator;
use cgra_tv_validate::build_folder::{BuildFolder, Runnable};
use cgra_tv_validate::file::File;
use cgra_tv_validate::mapping::run::{Pace, Runner};
use itertools::Itertools;

use super::run_frames::{self, Application};
use super::{Common, Granting, run_mapping, run_trace};
use crate::data::{self, Array, Flavour};
use crate::terminal;

const NO_STALLS: &str = "--stalls and --slow are for ready-valid designs";

#[derive(clap::Args)]
pub struct Options {
    /// A source, a stage or a design.bs; a whole design or a build folder of AHA's; a mapping of Neura or OpenEdgeCGRA; or a dataflow graph of RipTide or CIRCT
    file: PathBuf,
    /// One for each input: .npy, .png, .pgm, .raw, or numbers such as 3,-1,2.5; hexadecimal is a bit pattern
    #[arg(long = "in", value_name = "DATA", num_args = 1.., allow_negative_numbers = true)]
    inputs: Vec<String>,
    /// One for each output: .npy, .png, .pgm or .raw [default: the values are printed]
    #[arg(long = "out", value_name = "DATA", num_args = 1..)]
    outputs: Vec<PathBuf>,
    /// MetaMapper's latency file, for a mapped CoreIR kernel [default: latencies are inferred]
    #[arg(long, value_name = "FILE")]
    latencies: Option<PathBuf>,
    /// How many samples a kernel without inputs gives [default: 1]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(..=1 << 24))]
    samples: Option<u32>,
    /// For a bitstream: also write the run as vectors for the Verilog testbench
    #[arg(long, value_name = "FILE")]
    vectors: Option<PathBuf>,
    /// For OpenEdgeCGRA: how the host passes the arguments and finds the results
    #[arg(long, value_name = "FILE")]
    binding: Option<PathBuf>,
    /// For a mapping or a dataflow graph: how many cycles it may take [default: 1000000]
    #[arg(long, value_name = "COUNT")]
    cycles: Option<u32>,
    /// For a ready-valid design: stall at random, by this seed
    #[arg(long, value_name = "SEED")]
    stalls: Option<u64>,
    /// For a dataflow graph: let this operator go on only when no other can
    #[arg(long, value_name = "OPERATOR", conflicts_with = "stalls")]
    slow: Option<String>,
    /// For a dataflow graph: call it so many times without a reset, each time on the same input, and show the last [default: 1]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..))]
    calls: Option<u16>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    granting: Granting,
}

impl Options {
    fn pace(&self) -> Pace {
        let max_cycles = self.cycles.unwrap_or(run_mapping::DEFAULT_CYCLES) as usize;
        Pace {
            max_cycles,
            stalls: self.stalls,
            slow: self.slow.clone(),
            earlier_calls: usize::from(self.calls.unwrap_or(1) - 1),
        }
    }

    fn refuse_overwriting(&self, build: Option<&BuildFolder>) -> Result<()> {
        let interface = Bitstream::interface_path(&self.file);
        let named =
            [&self.file, &interface].into_iter().chain(&self.latencies).chain(&self.binding).chain(&self.common.arch);
        let mut read = named
            .map(PathBuf::as_path)
            .chain(self.inputs.iter().map(|own| Path::new(run_mapping::named(own).1)))
            .collect_vec();
        // A folder may also hold the results of an earlier run.
        read.extend(build.iter().flat_map(|folder| folder.files()).filter(|file| !data::is_data_file(file)));
        let outputs = self
            .outputs
            .iter()
            .chain(&self.vectors)
            .map(|own| own.to_str().map_or(own.as_path(), |own| Path::new(run_mapping::named(own).1)))
            .collect_vec();
        outputs.iter().try_for_each(|output| super::refuse_overwriting(output, read.iter().copied()))?;
        super::refuse_sharing(&outputs)
    }
}

pub fn run(options: &Options) -> Result<u8> {
    let (build, assumptions) = (BuildFolder::find(&options.file)?, &options.granting.assumptions()?);
    options.refuse_overwriting(build.as_ref())?;
    options.granting.warn_of_unused(&[]);
    for formula in assumptions.formulas() {
        terminal::complain(&format!("warning: --assume {formula:?} is for proofs, and does not change a run"));
    }
    let (ours, neura) = super::either_architecture(options.common.arch.as_deref())?;
    let (architecture, is_for_mapping) =
        (&super::architecture(ours)?, options.binding.is_some() || options.cycles.is_some());
    let text = build.is_none().then(|| Text::read(&options.file)).transpose()?;
    let open = |text| Runner::open(text, neura.as_ref(), options.binding.as_deref(), options.common.kernel.as_deref());
    if let Some(runner) = text.as_ref().map(open).transpose()?.flatten() {
        if options.latencies.is_some() || options.samples.is_some() || options.vectors.is_some() {
            return Err(Error::usage("--latencies, --samples and --vectors are not for a mapping"));
        }
        return run_mapping::run(&runner, &options.inputs, &options.outputs, &options.pace());
    } else if options.calls.is_some() {
        return Err(Error::usage("--calls is for dataflow graphs"));
    } else if is_for_mapping {
        return Err(Error::usage("--binding and --cycles are for a mapping"));
    }
    let text = match build {
        Some(folder) => return run_design(options, &folder.routed_design(architecture)?),
        None => text.expect("it was read"),
    };
    let file = File::parse(&text, architecture)?;
    if file.is_whole_design() && options.common.kernel.is_none() {
        let top = Top::parse(&text)?;
        return run_design(options, &Runnable::of(&top, top.is_ready_valid())?);
    } else if options.stalls.is_some() || options.slow.is_some() {
        return Err(Error::usage(NO_STALLS));
    }
    let names = file.select(options.common.kernel.as_deref())?;
    let [name] = names[..] else {
        return Err(Error::in_file(&options.file, format!("choose with --kernel among {}", names.join(", "))));
    };
    if options.latencies.is_some() && !file.is_coreir() {
        return Err(Error::usage("--latencies is for CoreIR; our own stages state their timing"));
    }
    let latency_text = options.latencies.as_deref().map(Text::read).transpose()?;
    let latencies = latency_text.as_ref().map(Latencies::parse).transpose()?;
    let validator = Validator {
        assumptions,
        skips: &Default::default(),
        architecture,
        prover: &Prover::default(),
        approximate: options.common.approximate,
        latencies: latencies.as_ref(),
        is_one_step: false,
        functions: &Default::default(),
        explaining: &Default::default(),
    };
    let artefact = file.kernel(name)?;
    let artefact = match validator.bufferized(&file, &artefact)? {
        Some(own) if own.check.verdict.is_proved() => own.application,
        Some(_) => {
            return Err(Error::in_file(&options.file, "it cannot be run, since its bufferization is not proved"));
        }
        None => artefact,
    };
    let vectors = match (&options.vectors, &artefact.body) {
        (None, _) => None,
        (Some(path), cgra_tv_import::Body::Bitstream(bitstream)) => Some((path, &bitstream.interface)),
        _ => return Err(Error::in_file(&options.file, "--vectors needs a bitstream here")),
    };
    if artefact.is_application() {
        options
            .samples
            .map_or(Ok(()), |_| Err(Error::usage("--samples is for kernels; an application runs one frame")))?;
        return run_frames::run(
            Application::Ours(&validator.application(&artefact)?),
            &options.inputs,
            &options.outputs,
            vectors,
        );
    }
    let circuit = validator.meaning(&artefact)?;
    if let Some(port) = circuit.inputs.iter().chain(&circuit.outputs).find(|port| port.port_type.width() > 64) {
        return Err(Error::bad_input(&port.place, format!("{} has more than the 64 bits that can be run", port.name)));
    }
    let output_groups =
        if options.outputs.is_empty() { Vec::new() } else { groups(&circuit.outputs, options.outputs.len(), "--out")? };

    let (mut streams, mut shape, mut flavour) =
        (Vec::<Vec<u64>>::new(), vec![options.samples.unwrap_or(1) as usize], Flavour::default());
    for (given, ports) in options.inputs.iter().zip(groups(&circuit.inputs, options.inputs.len(), "--in")?) {
        let mut array = data::read(given)?;
        if ports.len() > 1 && array.shape.pop() != Some(ports.len()) {
            return Err(Error::in_file(
                given,
                format!(
                    "the last axis must have one element for each of the {} words from {}",
                    ports.len(),
                    ports[0].name
                ),
            ));
        }
        let count = array.values.len() / ports.len();
        match streams.first() {
            Some(first) if first.len() != count => {
                return Err(Error::in_file(
                    given,
                    format!("has {count} samples, but {} has {}", options.inputs[0], first.len()),
                ));
            }
            Some(_) if !are_alike(&shape, &array.shape) => {
                let [own, first] = [&array.shape, &shape].map(|shape| shape.iter().join("x"));
                return Err(Error::in_file(
                    given,
                    format!("has the shape {own}, but {} has {first}", options.inputs[0]),
                ));
            }
            Some(_) => {}
            None => shape.clone_from(&array.shape),
        }
        flavour = flavour.join(array.flavour);
        for (offset, port) in ports.iter().enumerate() {
            let bits = |(at, value): (usize, &data::Number)| {
                value
                    .bits(port.port_type)
                    .map_err(|problem| Error::in_file(given, format!("sample {at} of {}: {problem}", port.name)))
            };
            streams.push(array.values.iter().skip(offset).step_by(ports.len()).enumerate().map(bits).try_collect()?);
        }
    }

    let count = shape.iter().product();
    if options.samples.is_some_and(|samples| samples as usize != count) {
        return Err(Error::usage(format!("--samples is for a kernel without inputs, and these inputs have {count}")));
    }
    let progress = crate::progress::bar(count);
    let results = circuit.run(&streams, count, |cycle| progress.set_position(cycle as u64));
    drop(progress);
    if options.outputs.is_empty() {
        for (port, samples) in circuit.outputs.iter().zip(&results) {
            terminal::say(&format!(
                "{} = {}",
                port.name,
                samples.iter().map(|&bits| port.port_type.show(bits)).join(", ")
            ));
        }
    }
    let mut remaining = &results[..];
    let encode = |(path, ports): (&PathBuf, &[Port])| {
        let streams = remaining.split_off(..ports.len()).expect("a stream for each port");
        let shape = shape.iter().copied().chain((ports.len() > 1).then_some(ports.len())).collect();
        let values = (0..count).flat_map(|sample| streams.iter().map(move |stream| stream[sample])).collect();
        let port_type = if ports.iter().map(|port| port.port_type).all_equal() {
            ports[0].port_type
        } else {
            PortType::Integer(64)
        };
        data::encode(path, &Array { shape, values, flavour }, port_type)
    };
    let mut encoded: Vec<Vec<u8>> = options.outputs.iter().zip(output_groups).map(encode).try_collect()?;
    encoded.extend(vectors.map(|(_, interface)| super::vectors::text(interface, &[], &streams, &results).into()));
    super::write_all(options.outputs.iter().chain(&options.vectors), &encoded).map(|()| 0)
}

/// Whether arrays with as many elements pair them in one way only. A flat list goes with any shape.
fn are_alike(first: &[usize], second: &[usize]) -> bool {
    let [first, second] = [first, second].map(|shape| shape.iter().filter(|&&extent| extent != 1).collect_vec());
    first == second || first.len() <= 1 || second.len() <= 1
}

fn run_design(options: &Options, design: &Runnable) -> Result<u8> {
    if options.latencies.is_some() || options.samples.is_some() || options.vectors.is_some() {
        return Err(Error::usage("--latencies, --samples and --vectors are not for whole designs"));
    }
    let has_stalls = options.stalls.is_some() || options.slow.is_some();
    let application = match (design, &options.inputs[..]) {
        (Runnable::Scheduled(_), _) if has_stalls => return Err(Error::usage(NO_STALLS)),
        (Runnable::Scheduled(netlist), _) => Application::Aha(netlist),
        (Runnable::ReadyValid(graph), [trace]) if run_trace::is_trace(trace) && !has_stalls => {
            return run_trace::run(graph, Path::new(trace), &options.outputs);
        }
        (Runnable::ReadyValid(graph), _) => {
            Application::ReadyValid(graph, &run_frames::stalls(graph, options.stalls, options.slow.as_deref())?)
        }
    };
    run_frames::run(application, &options.inputs, &options.outputs, None)
}

/// The ports for each of `count` files: one word each, or else one CoreIR array of words each.
fn groups<'a>(ports: &'a [Port], count: usize, flag: &str) -> Result<Vec<&'a [Port]>> {
    let array = |port: &'a Port| port.name.split_once('.').map(|(array, _)| array);
    let arrays = (0..ports.len()).chunk_by(|&at| array(&ports[at]).ok_or(at));
    let mut remaining = ports;
    let arrays = arrays.into_iter().filter_map(|(_, members)| remaining.split_off(..members.count())).collect_vec();
    match count {
        _ if count == ports.len() => Ok(ports.chunks(1).collect()),
        _ if count == arrays.len() => Ok(arrays),
        _ => {
            let names = ports.iter().map(|port| &port.name).join(", ");
            Err(super::miscounted(flag, ports.len(), &names, count))
        }
    }
}
