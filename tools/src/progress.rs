//! A progress bar on standard error. It appears only on a terminal, and is gone when dropped.

use std::io::IsTerminal;
use std::time::Duration;

use cgra_tv_validate::request::Progress;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub fn bar(steps: usize) -> ProgressBar {
    if !std::io::stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("[{elapsed}] {bar:24} {pos}/{len} {wide_msg}").expect("a valid template");
    let bar = ProgressBar::new(steps as u64).with_style(style).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}

/// The same, for a validator to move.
pub fn for_validator(steps: usize) -> Box<dyn Progress> {
    Box::new(Bar(bar(steps)))
}

struct Bar(ProgressBar);

impl Progress for Bar {
    fn begin_step(&self, name: &str) {
        self.0.set_message(name.to_string());
    }

    fn end_step(&self) {
        self.0.inc(1);
    }
}
