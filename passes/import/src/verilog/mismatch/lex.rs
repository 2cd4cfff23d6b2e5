//! The tokens of one file. Comments are dropped, apart from those that switch synthesis off and on.

use crate::verilog::mismatch::diagnostic::{Name, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Identifier,
    Keyword,
    /// Such as `$signed`.
    System,
    Decimal,
    /// Such as `'sh7f`, without its size.
    Based,
    /// `'0`, `'1`, `'x` or `'z`.
    Fill,
    /// A real number or a time.
    Real,
    /// Without its quotes.
    String,
    /// Without its backtick.
    Directive,
    Symbol,
    /// The text is the pragma's two words.
    TranslateOff,
    TranslateOn,
    /// The text says what it is.
    Invalid,
    End,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub text: Name,
    pub span: Span,
    /// A line that ends in a backslash goes on.
    pub starts_line: bool,
    pub follows_space: bool,
}

impl Token {
    /// Whether this is that symbol, keyword or word.
    pub fn is(&self, text: &str) -> bool {
        matches!(self.kind, Kind::Symbol | Kind::Keyword | Kind::Identifier) && *self.text == *text
    }
}

/// The longer before the shorter.
const SYMBOLS: [&str; 41] = [
    "<<<=", ">>>=", "`\\`\"", "===", "!==", "==?", "!=?", "<<<", ">>>", "<<=", ">>=", "**", "&&", "||", "==", "!=",
    "<=", ">=", "<<", ">>", "~&", "~|", "~^", "^~", "+:", "-:", "::", "++", "--", "+=", "-=", "*=", "/=", "%=", "&=",
    "|=", "^=", "->", "'{", "``", "`\"",
];

/// The words that no front end takes for a name. The other keywords of SystemVerilog are names in Verilog.
#[rustfmt::skip]
fn is_keyword(word: &str) -> bool {
    matches!(word, "always" | "always_comb" | "always_ff" | "always_latch" | "and" | "assert" | "assign" | "assume"
        | "automatic" | "begin" | "bind" | "bit" | "buf" | "bufif0" | "bufif1" | "byte" | "case" | "casex" | "casez"
        | "const" | "cover" | "deassign" | "default" | "defparam" | "disable" | "else" | "end" | "endcase"
        | "endfunction" | "endgenerate" | "endmodule" | "endpackage" | "endtask" | "enum" | "event" | "final" | "for"
        | "force" | "forever" | "fork" | "function" | "generate" | "genvar" | "if" | "initial" | "inout" | "input"
        | "int" | "integer" | "interface" | "localparam" | "logic" | "longint" | "module" | "nand" | "negedge" | "nor"
        | "not" | "notif0" | "notif1" | "or" | "output" | "package" | "packed" | "parameter" | "posedge" | "priority"
        | "property" | "real" | "realtime" | "reg" | "release" | "repeat" | "restrict" | "shortint" | "signed"
        | "specify" | "specparam" | "struct" | "supply0" | "supply1" | "task" | "time" | "tri" | "tri0" | "tri1"
        | "triand" | "trior" | "trireg" | "typedef" | "union" | "unique" | "unique0" | "unsigned" | "var" | "wait"
        | "wand" | "while" | "wire" | "wor" | "xnor" | "xor")
}

fn is_word_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_' || letter == '$'
}

fn run_of(text: &str, belongs: impl Fn(char) -> bool) -> usize {
    text.find(|letter| !belongs(letter)).unwrap_or(text.len())
}

struct Lexer<'a> {
    rest: &'a str,
    here: Span,
    starts_line: bool,
    follows_space: bool,
    tokens: Vec<Token>,
}

pub fn tokens(text: &str, file: u32) -> Vec<Token> {
    let here = Span { file, line: 1, column: 1 };
    let rest = text.trim_start_matches('\u{feff}');
    let mut lexer = Lexer { rest, here, starts_line: true, follows_space: true, tokens: Vec::new() };
    while let Some(first) = lexer.rest.chars().next() {
        lexer.token(first);
    }
    lexer.tokens
}

impl Lexer<'_> {
    fn skip(&mut self, length: usize) {
        let (skipped, rest) = self.rest.split_at(length);
        for byte in skipped.bytes() {
            self.here.line += u32::from(byte == b'\n');
            self.here.column = if byte == b'\n' { 1 } else { self.here.column + 1 };
        }
        self.rest = rest;
        self.follows_space = true;
    }

    fn push(&mut self, kind: Kind, text: &str, length: usize) {
        let Self { here: span, starts_line, follows_space, .. } = *self;
        self.tokens.push(Token { kind, text: text.into(), span, starts_line, follows_space });
        self.skip(length);
        (self.starts_line, self.follows_space) = (false, false);
    }

    fn take(&mut self, kind: Kind, length: usize) {
        self.push(kind, &self.rest[..length], length);
    }

    fn token(&mut self, first: char) {
        let rest = self.rest;
        let after = &rest[first.len_utf8()..];
        match first {
            _ if first.is_ascii_whitespace() => {
                self.starts_line |= first == '\n';
                self.skip(1);
            }
            '/' if after.starts_with('/') => self.line_comment(),
            '/' if after.starts_with('*') => match rest[2..].find("*/") {
                Some(length) => self.comment(&rest[2..2 + length], length + 4),
                None => self.push(Kind::Invalid, "a comment without an end", rest.len()),
            },
            '\\' if after.starts_with('\n') => self.skip(2),
            '\\' if after.starts_with("\r\n") => self.skip(3),
            '\\' => self.escaped_identifier(&after[..run_of(after, |letter| !letter.is_ascii_whitespace())]),
            '"' => self.string(),
            '0'..='9' => self.number(),
            '\'' if !after.starts_with(['{', '(']) => self.based_number(),
            '`' if after.starts_with(is_word_letter) => {
                let length = run_of(after, is_word_letter);
                self.push(Kind::Directive, &after[..length], length + 1);
            }
            '$' => self.take(Kind::System, run_of(rest, is_word_letter)),
            _ if is_word_letter(first) => {
                let word = &rest[..run_of(rest, is_word_letter)];
                self.take(if is_keyword(word) { Kind::Keyword } else { Kind::Identifier }, word.len());
            }
            '(' | ')' | '[' | ']' | '{' | '}' | ',' | ';' | '.' => self.take(Kind::Symbol, 1),
            _ => {
                let symbol = SYMBOLS.iter().find(|&symbol| rest.starts_with(symbol));
                self.take(Kind::Symbol, symbol.map_or(first.len_utf8(), |symbol| symbol.len()));
            }
        }
    }

    /// `\a ` is the name `a`. One that could be taken for a keyword or a symbol keeps its backslash.
    fn escaped_identifier(&mut self, name: &str) {
        if name.contains(['`', '"']) || name.contains("//") || name.contains("/*") {
            return self.push(Kind::Invalid, "an escaped name that a preprocessor may split", name.len() + 1);
        }
        let is_plain = name.chars().all(is_word_letter) && !is_keyword(name);
        self.push(Kind::Identifier, if is_plain { name } else { &self.rest[..=name.len()] }, name.len() + 1);
    }

    fn line_comment(&mut self) {
        let line = &self.rest[..run_of(self.rest, |letter| letter != '\n')];
        let text = line[2..].trim_end_matches('\r');
        if text.contains('\r') {
            return self.push(Kind::Invalid, "a carriage return inside a comment", line.len());
        }
        let is_continued = text.ends_with('\\') && line.len() < self.rest.len();
        self.comment(text, line.len() + usize::from(is_continued));
    }

    /// Tools disagree on a pragma that is not spelt as two words on one line.
    fn comment(&mut self, text: &str, length: usize) {
        const TOOLS: [&str; 7] = ["synopsys", "synthesis", "pragma", "xilinx", "cadence", "ambit", "exemplar"];
        const SWITCHES: [(&str, Kind); 4] = [
            ("translate_off", Kind::TranslateOff),
            ("synthesis_off", Kind::TranslateOff),
            ("translate_on", Kind::TranslateOn),
            ("synthesis_on", Kind::TranslateOn),
        ];
        let addressed = TOOLS.into_iter().find_map(|tool| Some((tool, text.trim_start().strip_prefix(tool)?)));
        let Some((tool, words)) = addressed else { return self.skip(length) };
        match SWITCHES.into_iter().find(|(switch, _)| words.trim_start().starts_with(switch)) {
            Some((switch, kind))
                if words.trim() == switch && words.starts_with([' ', '\t']) && !text.contains('\n') =>
            {
                self.push(kind, &format!("{tool} {switch}"), length);
            }
            Some((switch, _)) => self.push(Kind::Invalid, &format!("{switch} in this spelling"), length),
            None => self.skip(length),
        }
    }

    fn string(&mut self) {
        let (rest, mut is_escaped) = (self.rest, false);
        let end = rest[1..].find(|letter| {
            let ends = !is_escaped && matches!(letter, '"' | '\n');
            is_escaped = !is_escaped && letter == '\\';
            ends
        });
        match end.filter(|&end| rest[1 + end..].starts_with('"')) {
            Some(end) => self.push(Kind::String, &rest[1..=end], end + 2),
            None => self.push(Kind::Invalid, "a string without an end", 1),
        }
    }

    fn number(&mut self) {
        let digits = run_of(self.rest, |letter| letter.is_ascii_digit() || letter == '_');
        match run_of(&self.rest[digits..], |letter| letter.is_ascii_alphanumeric() || "._".contains(letter)) {
            0 => self.take(Kind::Decimal, digits),
            more => self.take(Kind::Real, digits + more),
        }
    }

    fn based_number(&mut self) {
        let after = &self.rest[1..];
        let base = after.strip_prefix(['s', 'S']).unwrap_or(after);
        match base.strip_prefix(|letter| "bodhBODH".contains(letter)) {
            Some(spaced) => {
                let digits = spaced.trim_start_matches([' ', '\t']);
                let length = run_of(digits, |letter| letter.is_ascii_hexdigit() || "xzXZ?_".contains(letter));
                self.take(Kind::Based, self.rest.len() - digits.len() + length);
            }
            None if after.starts_with(|letter| "01xzXZ".contains(letter)) => self.take(Kind::Fill, 2),
            None => self.take(Kind::Symbol, 1),
        }
    }
}
