//! MLIR's textual pipelines, taken apart into single passes.

/// One pass, inside the operations that it is nested under.
#[derive(Debug, PartialEq)]
pub struct Step {
    pub name: String,
    pub pipeline: String,
}

/// Text that is malformed stays in a step, for MLIR to refuse.
pub fn steps(pipeline: &str) -> Vec<Step> {
    let (mut depth, mut quote) = (0i32, None);
    let is_separator = |letter: char| {
        match (letter, quote) {
            (_, Some(open)) => quote = (letter != open).then_some(open),
            ('"' | '\'', _) => quote = Some(letter),
            ('(' | '{', _) => depth += 1,
            (')' | '}', _) => depth -= 1,
            _ => {}
        }
        letter == ',' && depth == 0 && quote.is_none()
    };
    let steps_of = |element: &str| match element
        .split_once('(')
        .filter(|(anchor, _)| !anchor.contains('{'))
        .zip(element.strip_suffix(')'))
    {
        Some(((anchor, _), open)) => {
            let inner = cgra_tv_ir::term::recurse(|| steps(&open[anchor.len() + 1..]));
            inner.into_iter().map(|step| Step { pipeline: format!("{anchor}({})", step.pipeline), ..step }).collect()
        }
        None => {
            vec![Step { name: element.split('{').next().unwrap_or_default().trim().into(), pipeline: element.into() }]
        }
    };
    pipeline.split(is_separator).map(str::trim).filter(|element| !element.is_empty()).flat_map(steps_of).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn nested_passes_come_apart_and_options_stay_whole() {
        let steps = super::steps("cse, func.func(a{sizes=2,3},b{text=\"x),y\"}), inline{pipeline=f(c,d)}");
        let parts: Vec<_> = steps.iter().map(|step| (&*step.name, &*step.pipeline)).collect();
        assert_eq!(
            parts,
            [
                ("cse", "cse"),
                ("a", "func.func(a{sizes=2,3})"),
                ("b", "func.func(b{text=\"x),y\"})"),
                ("inline", "inline{pipeline=f(c,d)}")
            ]
        );
    }
}
