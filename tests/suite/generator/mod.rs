//! Generates loop nests that are free of races by construction.
//!
//! Each iteration owns some regions of memory and may only read others. A forall either deals a
//! region out to its iterations, in an order of its own, or lets them all read it. So iterations
//! never conflict, while neighbouring loops, and the code between them, depend on each other in
//! every way. Each write folds a value into the old contents, which shows a lost or repeated
//! iteration.

mod choices;
mod control;
mod expressions;
mod forall;
mod launches;
mod memory;
mod shrink;
mod views;

pub use choices::Choices;
pub use shrink::shrink;

use expressions::Number;
use forall::Unit;
use memory::{Buffer, Region};
use std::ops::Range;

pub struct Nest {
    pub source: String,
    /// The same program with loops for its launch, if that has many threads.
    pub sequential: Option<String>,
    /// The entry's arguments, as `warpbound run` takes them.
    pub arguments: Vec<String>,
    /// Sizes to give the mapper.
    pub block: Option<[u64; 3]>,
    pub grid: Option<[u64; 3]>,
    choices: Vec<u64>,
    /// The choices behind each statement, outer ones first.
    statements: Vec<Range<usize>>,
}

/// What the code at one place may use.
#[derive(Clone)]
struct Scope {
    numbers: Vec<Number>,
    /// Results that the next write must fold in, so that they are checked.
    unchecked: Vec<Number>,
    owned: Vec<Region>,
    readable: Vec<Region>,
    /// The innermost mapped loop's unit; `None` on the host.
    unit: Option<Unit>,
    /// An upper bound on how often this place runs.
    runs: i64,
    depth: u32,
    /// Whether this is a helper function, which has none of the entry's arguments.
    in_helper: bool,
    /// Whether a forall may stand here.
    allows_foralls: bool,
    /// Whether this is a launch of many threads, which would share a workgroup buffer.
    is_hand_written: bool,
}

/// Some text of the source, and what stands for it in [`Nest::sequential`].
struct Substitution {
    written: String,
    sequential: String,
}

struct Generator {
    choices: Choices,
    text: String,
    helpers: String,
    substitutions: Vec<Substitution>,
    indent: usize,
    names: usize,
    statements_left: u32,
    buffers_left: u32,
    input_type: String,
    /// Whether a loop may have more iterations than a grid has blocks.
    may_exceed_grid: bool,
}

impl Nest {
    pub fn generate(choices: Choices) -> Self {
        let mut generator = Generator {
            choices,
            text: String::new(),
            helpers: String::new(),
            substitutions: Vec::new(),
            indent: 1,
            names: 0,
            statements_left: 22,
            buffers_left: 3,
            input_type: String::new(),
            may_exceed_grid: false,
        };
        let choices = &mut generator.choices;
        let block = choices.chance(15).then(|| {
            choices.pick(&[
                [256, 1, 1],
                [512, 1, 1],
                [64, 1, 1],
                [128, 2, 1],
                [256, 2, 2],
                [64, 4, 2],
                [1024, 1, 1],
                [48, 3, 1],
                [7, 1, 1],
            ])
        });
        let grid = choices
            .chance(7)
            .then(|| choices.pick(&[[1, 1, 1], [2, 1, 1], [3, 2, 1], [5, 2, 3], [16, 1, 1]]));
        generator.may_exceed_grid = choices.chance(1) && block.is_none();
        let cells = if generator.may_exceed_grid { 140_000 } else { 16_384 };
        let out = Buffer::new("%out", (!choices.chance(30)).then_some(cells), "i64", "");
        generator.input_type = format!("memref<{}xi32>", choices.pick(&["13x37", "?x37", "?x?"]));
        let small = [choices.between(0, 40), choices.between(-3, 6)];
        let big = generator.landmark();
        let scalars = [("%n", small[0]), ("%m", small[1]), ("%big", big)];

        let mut scope = Scope {
            numbers: scalars.map(|(name, value)| Number::new(name, value, value)).to_vec(),
            unchecked: Vec::new(),
            owned: vec![Region { buffer: out.clone(), base: None, size: cells }],
            readable: Vec::new(),
            unit: None,
            runs: 1,
            depth: 0,
            in_helper: false,
            allows_foralls: true,
            is_hand_written: false,
        };
        generator.statements(&mut scope, 40);
        let write = generator.choices.weighted::<fn(&mut Generator, &mut Scope)>(&[
            (88, Generator::forall),
            (6, |generator, scope| generator.launch_of_one_thread(scope)),
            (6, |generator, scope| generator.launch_of_many_threads(scope)),
        ]);
        write(&mut generator, &mut scope);
        generator.statements(&mut scope, 25);
        let result = generator.digest(&mut scope);

        let Generator { choices, text, helpers, substitutions, input_type, .. } = generator;
        // The buffers never overlap, and half of the nests say so.
        let mark = if small[0] % 2 == 0 { " {llvm.noalias}" } else { "" };
        let parameters = format!(
            "%out: {}{mark}, %in: {input_type}{mark}, %counters: memref<4xi64>{mark}, %n: index, %m: index, %big: index",
            out.ty
        );
        let source = format!(
            "{helpers}func.func @nest({parameters}) -> index {{\n{text}  return {result} : index\n}}\n"
        );
        let substitute = |text: String, each: &Substitution| text.replace(&each.written, &each.sequential);
        let sequential =
            (!substitutions.is_empty()).then(|| substitutions.iter().fold(source.clone(), substitute));
        let arguments = [cells.to_string(), "13x37".into(), "4".into()]
            .into_iter()
            .chain(scalars.map(|(_, value)| value.to_string()));
        let mut statements = choices.statements;
        statements.sort_by_key(|statement| statement.start);
        Self {
            source,
            sequential,
            arguments: arguments.collect(),
            block,
            grid,
            choices: choices.made,
            statements,
        }
    }

    /// The source under a comment with its arguments, as in the corpus.
    pub fn text(&self) -> String {
        format!(
            "// run: {}
{}",
            self.arguments.join(", "),
            self.source
        )
    }
}

impl Generator {
    fn line(&mut self, text: impl AsRef<str>) {
        let text = text.as_ref();
        self.indent -= usize::from(text.starts_with('}'));
        self.text += &format!("{}{text}\n", "  ".repeat(self.indent));
        self.indent += usize::from(text.ends_with('{'));
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    fn label(&mut self) -> String {
        self.name().replace("%v", "^block")
    }

    /// Writes an op with one result, and gives its name.
    fn value(&mut self, op: impl AsRef<str>) -> String {
        let name = self.name();
        self.line(format!("{name} = {}", op.as_ref()));
        name
    }

    /// Writes statements, each with this chance that there is one more.
    fn statements(&mut self, scope: &mut Scope, percent: u64) {
        for _ in 0..5 {
            let start = self.choices.made.len();
            if !self.choices.chance(percent) || self.statements_left == 0 {
                return;
            }
            self.statements_left -= 1;
            self.statement(scope);
            self.choices.statements.push(start..self.choices.made.len());
        }
    }

    fn statement(&mut self, scope: &mut Scope) {
        let when = |allowed: bool, weight: u64| if allowed { weight } else { 0 };
        let (may_nest, is_cheap) = (scope.depth < 6, scope.runs <= 3000);
        let foralls = match scope.unit {
            _ if !scope.allows_foralls || scope.runs > 600 => 0,
            None => when(scope.runs <= 9, 12),
            Some(Unit::Thread | Unit::Lane) => 3,
            Some(_) => 40,
        };
        let write = self.choices.weighted::<fn(&mut Self, &mut Scope)>(&[
            (8, Self::update),
            (8, Self::load),
            (16, Self::expressions),
            (when(may_nest, foralls), Self::forall),
            (when(may_nest && is_cheap, 6), Self::counted_loop),
            (when(may_nest, 5), Self::branch),
            (when(may_nest && is_cheap, 2), Self::while_loop),
            (
                when(may_nest && is_cheap && self.buffers_left > 0, if foralls > 12 { 14 } else { 3 }),
                Self::buffer,
            ),
            (3, Self::owned_atomic),
            (when(!scope.in_helper, 2), Self::shared_atomic),
            (when(!scope.in_helper, 4), Self::read_input),
            (3, Self::subview),
            (3, Self::matrix),
            (when(may_nest && is_cheap, 2), Self::narrow_loop),
            (when(is_cheap, 2), Self::bulk),
            (when(is_cheap, 2), Self::vector),
            (when(may_nest, 3), Self::call),
            (3, Self::assume),
            (when(may_nest && is_cheap, 3), Self::unstructured_loop),
            (3, Self::rank_zero),
        ]);
        write(self, scope);
    }
}

impl Scope {
    /// The scope of a region that runs up to `times` times as often.
    fn inner(&self, times: i64) -> Self {
        Self { runs: self.runs * times.max(1), depth: self.depth + 1, unchecked: Vec::new(), ..self.clone() }
    }

    fn define(&mut self, number: Number) {
        self.unchecked.push(number.clone());
        self.numbers.push(number);
    }
}
