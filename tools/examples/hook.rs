//! A compiler that proves each of its passes: `cargo run --release --example hook -- FILE.mlir PASS...`
//!
//! `--assume=WHAT` and `--skip=PASS` among the passes apply to those that follow.

use cgra_tv::Checker;
use melior::dialect::DialectRegistry;
use melior::ir::Module;
use melior::pass::PassManager;
use melior::{Context, utility};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let source = std::fs::read_to_string(arguments.next().ok_or("usage: hook FILE.mlir PASS...")?)?;

    let registry = DialectRegistry::new();
    utility::register_all_dialects(&registry);
    utility::register_all_passes();
    let context = Context::new_with_registry(&registry, false);
    let mut module = Module::parse(&context, &source).ok_or("the file is not MLIR")?;

    let mut checker = Checker::default().with_timeout(std::time::Duration::from_secs(10));
    for pass in arguments {
        if let Some(what) = pass.strip_prefix("--assume=") {
            checker = checker.with_assumption(what)?;
            continue;
        } else if let Some(skipped) = pass.strip_prefix("--skip=") {
            checker = checker.with_skip(skipped);
            continue;
        }
        let before = checker.snapshot(&module)?;
        let manager = PassManager::new(&context);
        utility::parse_pass_pipeline(manager.as_operation_pass_manager(), &format!("builtin.module({pass})"))?;
        manager.run(&mut module)?;

        let report = checker.check(&before, &module, &pass)?;
        if report.is_skipped() {
            println!("skipped {pass}");
            continue;
        } else if !report.is_proved() {
            eprint!("{report}");
            std::process::exit(if report.is_refuted() { 1 } else { 3 });
        }
        println!("proved {pass}");
    }
    Ok(())
}
