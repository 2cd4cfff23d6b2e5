//! MLIR's textual pipelines, taken apart into single passes.

use cgra_tv_ir::term::recurse;

/// One pass, inside the operations that it is nested under.
#[derive(Debug, PartialEq)]
pub struct Step {
    pub name: String,
    pub pipeline: String,
}

/// Text that is malformed stays in a step, for MLIR to refuse.
pub fn steps(pipeline: &str) -> Vec<Step> {
    elements(pipeline).map(str::trim).filter(|element| !element.is_empty()).flat_map(steps_of).collect()
}

/// Splits at the commas that are outside all brackets and quotes.
fn elements(pipeline: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut quote) = (0i32, None);
    pipeline.split(move |letter: char| {
        match (letter, quote) {
            (_, Some(open)) => quote = (letter != open).then_some(open),
            ('"' | '\'', _) => quote = Some(letter),
            ('(' | '{', _) => depth += 1,
            (')' | '}', _) => depth -= 1,
            _ => {}
        }
        letter == ',' && depth == 0 && quote.is_none()
    })
}

/// `element` is a pass with its options, or a pipeline under an operation, as in `func.func(a,b)`.
fn steps_of(element: &str) -> Vec<Step> {
    let nested = element.strip_suffix(')').and_then(|open| open.split_once('('));
    let Some((anchor, inner)) = nested.filter(|(anchor, _)| !anchor.contains('{')) else {
        let name = element.split('{').next().unwrap_or_default().trim();
        return vec![Step { name: name.into(), pipeline: element.into() }];
    };
    let anchored = |step: Step| Step { pipeline: format!("{anchor}({})", step.pipeline), ..step };
    recurse(|| steps(inner)).into_iter().map(anchored).collect()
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
