//! Refuses text on which MLIR's parser would overflow its stack or take minutes, before that parser sees it.

use cgra_tv_ir::error::{Error, Result};
use cgra_tv_ir::text::Text;

use super::aliases::{self, Aliases};
use crate::types::{MAX_LANES, MAX_WIDTH};

const MAX_NESTING: usize = 1000;
/// The parser of affine expressions recurses on each.
const MAX_OPERATORS: usize = 10_000;
/// The widest integer, in decimal.
const MAX_DIGITS: usize = 20_000;
/// The parser makes room for all the results up to the one that is named.
const MAX_RESULT: u64 = 1 << 16;

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_$.".contains(letter)
}

/// The first token of `rest`, or a whole comment.
fn token(rest: &str) -> &str {
    let mut is_escaped = false;
    let mut closes = |letter| {
        let was_escaped = is_escaped;
        is_escaped = letter == '\\' && !was_escaped;
        letter == '"' && !was_escaped
    };
    let length = match rest.as_bytes() {
        [b'/', b'/', ..] => rest.find(['\n', '\r']),
        [b'"', ..] => rest[1..].find(|letter| closes(letter) || letter == '\n').map(|end| end + 2),
        [b'-', b'>', ..] | [b'>' | b'<', b'=', ..] => Some(2),
        [b'#' | b'!', ..] => rest[1..].find(|letter| !is_in_word(letter) && letter != '-').map(|end| end + 1),
        [b'%' | b'@' | b'^', ..] => rest[1..].find(|letter| !is_in_word(letter)).map(|end| end + 1),
        _ if rest.starts_with(is_in_word) => rest.find(|letter| !is_in_word(letter)),
        _ => rest.chars().next().map(char::len_utf8),
    };
    &rest[..length.unwrap_or(rest.len())]
}

fn number(digits: &str) -> Option<u64> {
    let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| digits.parse().unwrap_or(u64::MAX))
}

/// `word` may be a shape with its element, as in `4x8xi16`.
fn fault_of_word(word: &str, is_of_vector: bool) -> Option<String> {
    let element = word.rsplit('x').next().unwrap_or(word).trim_start_matches(['s', 'u']);
    let lanes = || word.split('x').filter_map(number).fold(1, u64::saturating_mul);
    if word.len() > MAX_DIGITS && word.starts_with(|first: char| first.is_ascii_digit()) {
        Some(format!("a number may have at most {MAX_DIGITS} digits"))
    } else if word.split('#').skip(1).filter_map(number).any(|result| result > MAX_RESULT) {
        Some(format!("a result's number may be at most {MAX_RESULT}"))
    } else if element.strip_prefix('i').and_then(number).is_some_and(|width| width > MAX_WIDTH.into())
        && (element.len() + 1 >= word.len() || word.starts_with(|first: char| first.is_ascii_digit()))
    {
        Some(format!("an integer may have at most {MAX_WIDTH} bits"))
    } else {
        (is_of_vector && lanes() > MAX_LANES as u64).then(|| format!("a vector may have at most {MAX_LANES} lanes"))
    }
}

pub fn enforce(text: &Text) -> Result<()> {
    let (mut rest, mut open, mut operators, mut previous) = (text.contents().trim_start(), Vec::new(), 0, [""; 2]);
    let mut aliases = Aliases::new(text.contents().len());
    while !rest.is_empty() {
        let token = token(rest);
        rest = rest[token.len()..].trim_start();
        if token.starts_with("//") {
            continue;
        }
        let depth = aliases.take(token, open.len());
        match token {
            "(" | "[" | "{" | "<" => open.push(token),
            ">" => drop(open.pop_if(|last| *last == "<")),
            // Another dialect's `<` may be a comparison, which nothing closes.
            ")" | "]" | "}" => while open.pop() == Some("<") {},
            "+" | "-" | "*" | "mod" | "floordiv" | "ceildiv" => operators += 1,
            "," | "=" | ":" => operators = 0,
            _ => {}
        }
        let fault = if open.len().max(depth) > MAX_NESTING {
            Some(format!("brackets may nest at most {MAX_NESTING} deep"))
        } else if aliases.are_too_long() {
            Some(aliases::rule())
        } else if operators > MAX_OPERATORS {
            Some(format!("an expression may have at most {MAX_OPERATORS} operators"))
        } else {
            token
                .starts_with(|first| is_in_word(first) || first == '#')
                .then(|| fault_of_word(token, previous == ["vector", "<"]))
                .flatten()
        };
        if let Some(fault) = fault {
            return Err(Error::bad_input(&text.place_of(token), fault));
        }
        previous = [previous[1], token];
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(text: &str) -> String {
        enforce(&Text::new("f", text.into())).map_or_else(|error| error.to_string(), |()| String::new())
    }

    #[test]
    fn only_code_counts() {
        let brackets = "(".repeat(MAX_NESTING + 1);
        assert_eq!(fault(&format!("// {brackets}\n\"\\\"{brackets}\" %i99999 @xi99999 memref<99999xi65536>")), "");
        assert_eq!(fault(&"affine_set<(d0) : (d0 >= 0, d0 <= 3)> (i1) -> i1 {a < b}".repeat(2 * MAX_NESTING)), "");
        assert_eq!(fault(&format!("\"\\\\\"\n{brackets}")), "f:2:1001: brackets may nest at most 1000 deep");
    }

    #[test]
    fn results_have_a_largest_number() {
        assert_eq!(fault("%99999#65536 #loc99999"), "");
        for text in ["%a#2147483647", "%a #65537"] {
            assert!(fault(text).ends_with("a result's number may be at most 65536"));
        }
    }

    /// Each alias uses the one before it twice.
    fn doubling(levels: usize, sigil: char, [open, comma, close]: [&str; 3]) -> String {
        let line = |level| {
            let earlier = format!("{sigil}a-{}", level - 1);
            format!("{sigil}a-{level} // comment\n = {open}{earlier}{comma}{earlier}{close}\n")
        };
        format!("{sigil}a-0 = i1\n{}", (1..=levels).map(line).collect::<String>())
    }

    #[test]
    fn aliases_expand_within_a_limit() {
        let forms = [
            ('#', ["[", ",", "]"]),
            ('#', ["{a = ", ", b = ", "}"]),
            ('#', ["loc(callsite(", " at ", "))"]),
            ('#', ["distinct[0]<[", ",", "]>"]),
            ('!', ["(", ") -> ", ""]),
            ('!', ["tuple<memref<4x", ">, memref<?x", ">>"]),
        ];
        for (sigil, form) in forms {
            assert_eq!(fault(&doubling(10, sigil, form)), "");
            assert!(fault(&doubling(40, sigil, form)).ends_with(&aliases::rule()), "{form:?}");
        }
    }

    #[test]
    fn uses_add_up_unless_they_are_locations() {
        let file = |line: &str| format!("{}module {{ {} }}", doubling(15, '#', ["[", ",", "]"]), line.repeat(100));
        assert_eq!(fault(&file("\"a.b\"() : () -> () loc(#a-15)\n")), "");
        assert!(fault(&file("\"a.b\"() {c = loc(#a-15)} : () -> ()\n")).ends_with(&aliases::rule()));
    }

    #[test]
    fn nesting_counts_through_aliases() {
        let chain: String = (1..2000).map(|level| format!("#a{level} = [#a{}]\n", level - 1)).collect();
        assert!(fault(&format!("#a0 = 1\n{chain}")).ends_with("brackets may nest at most 1000 deep"));
    }

    #[test]
    fn types_have_a_largest_size() {
        assert_eq!(fault("vector<256x256xi65536>"), "");
        assert_eq!(fault("vector<256x257xi8>"), "f:1:8: a vector may have at most 65536 lanes");
        for text in ["i65537", "ui65537", "4xi99999999999999999999999"] {
            assert_eq!(fault(text), "f:1:1: an integer may have at most 65536 bits");
        }
    }
}
