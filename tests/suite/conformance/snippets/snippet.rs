//! A few lines of MLIR, with their inputs and their right results.
//!
//! | In the code | Means |
//! |---|---|
//! | `!a` | The type of the input, result or buffer `%a` |
//! | `!T` | The type of the first one's elements |
//! | `%c3` | The constant index 3 |
//! | `%id` | The thread's number in the launch |

use super::{I64, grid::Grid};
use crate::conformance::{numbers::Type, table::Depth};
use regex::{Captures, Regex};
use std::sync::LazyLock;
use warpbound_ops::OpKind;

static TYPE_NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"!(\w+)").expect("a pattern"));
static OP_NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[a-z]+\.[a-z0-9_.]+").expect("a pattern"));

/// Who runs a snippet.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Host,
    Launch { grid: [usize; 3], block: [usize; 3] },
}

const ONE_THREAD: Place = Place::Launch { grid: [1; 3], block: [1; 3] };

/// A memref in global memory.
pub struct Buffer {
    pub name: String,
    pub before: Grid,
    pub after: Grid,
}

pub struct Snippet {
    code: String,
    /// Ops for the top of the module.
    pub declarations: String,
    /// Ops that read the inputs from their buffers.
    pub prologue: String,
    /// Ops that write the results to theirs.
    pub epilogue: String,
    pub buffers: Vec<Buffer>,
    types: Vec<NamedType>,
    pub place: Place,
    pub depth: Depth,
    /// What it must print.
    pub printed: &'static str,
    /// What the table calls it, if a chip may refuse it.
    pub form: Option<&'static str>,
    has_sequential_meaning: bool,
}

struct NamedType {
    name: &'static str,
    text: String,
}

impl Snippet {
    /// For one thread.
    pub fn new(code: impl Into<String>) -> Self {
        Self {
            code: code.into(),
            declarations: String::new(),
            prologue: String::new(),
            epilogue: String::new(),
            buffers: Vec::new(),
            types: Vec::new(),
            place: ONE_THREAD,
            depth: Depth::Runs,
            printed: "",
            form: None,
            has_sequential_meaning: true,
        }
    }

    /// Adds a scalar or a vector that the compiler cannot see.
    pub fn input(mut self, name: &'static str, grid: &Grid) -> Self {
        let Words { words, integers, row, widen, retype } = Words::of(grid);
        let mut steps =
            vec![format!("vector.load %{name}_words[%c0] : {}, {words}", Words::buffer_type(grid))];
        if widen {
            steps.push(format!("arith.trunci % : {words} to {integers}"));
        }
        steps.push(format!("{retype} % : {integers} to {row}"));
        steps.push(match grid.is_scalar {
            true => format!("vector.extract %[0] : {} from {row}", grid.ty),
            false => format!("vector.shape_cast % : {row} to {}", grid.value_type()),
        });
        self.prologue += &chain(&steps, "", name);
        self.with_words(name, grid, grid)
    }

    /// Adds such an index.
    pub fn index(self, name: &'static str, number: i64) -> Self {
        self.input(name, &Grid::scalar(Type::Index, number as u128))
    }

    /// Says what a scalar or vector must be.
    pub fn gives(mut self, name: &'static str, grid: &Grid) -> Self {
        let Words { words, integers, row, widen, retype } = Words::of(grid);
        let flatten = if grid.is_scalar { "vector.broadcast" } else { "vector.shape_cast" };
        let mut steps = vec![
            format!("{flatten} % : {} to {row}", grid.value_type()),
            format!("{retype} % : {row} to {integers}"),
        ];
        if widen {
            steps.push(format!("arith.extui % : {integers} to {words}"));
        }
        self.epilogue += &chain(&steps, name, &format!("{name}_out"));
        let buffer = Words::buffer_type(grid);
        self.epilogue += &format!("vector.store %{name}_out, %{name}_words[%c0] : {buffer}, {words}\n");
        let wrong = Grid { values: grid.values.iter().map(|value| !value).collect(), ..grid.clone() };
        self.with_words(name, &wrong, grid)
    }

    fn with_words(mut self, name: &'static str, before: &Grid, after: &Grid) -> Self {
        let words = |grid: &Grid| Grid::from_fn(I64, &[grid.values.len()], |p| grid.values[p[0]]);
        self.buffers.push(Buffer {
            name: format!("{name}_words"),
            before: words(before),
            after: words(after),
        });
        self.with_type(name, after.value_type(), after.ty)
    }

    /// Adds a memref that must stay as it is.
    pub fn reads(self, name: &'static str, grid: &Grid) -> Self {
        self.changes(name, grid, grid)
    }

    /// Adds a memref that must come to hold `grid`.
    pub fn writes(self, name: &'static str, grid: &Grid) -> Self {
        self.changes(name, &Grid::from_fn(grid.ty, &grid.shape, |p| !grid.at(p)), grid)
    }

    /// Adds a memref that must go from `before` to `after`.
    pub fn changes(mut self, name: &'static str, before: &Grid, after: &Grid) -> Self {
        self.buffers.push(Buffer { name: name.into(), before: before.clone(), after: after.clone() });
        self.with_type(name, format!("memref<{}>", after.spell()), after.ty)
    }

    fn with_type(mut self, name: &'static str, text: String, element: Type) -> Self {
        if self.types.is_empty() {
            self.types.push(NamedType { name: "T", text: element.to_string() });
        }
        self.types.push(NamedType { name, text });
        self
    }

    pub fn declaring(self, declarations: impl Into<String>) -> Self {
        Self { declarations: declarations.into(), ..self }
    }

    pub fn on(self, place: Place) -> Self {
        Self { place, ..self }
    }

    pub fn prints(self, printed: &'static str) -> Self {
        Self { printed, ..self.only_on_gpus() }
    }

    pub fn only_compiles(self) -> Self {
        Self { depth: Depth::Compiles, ..self.only_on_gpus() }
    }

    pub fn only_on_gpus(self) -> Self {
        Self { has_sequential_meaning: false, ..self }
    }

    /// Lets chips refuse it, which the table then says in these words.
    pub fn refusable_as(self, form: &'static str) -> Self {
        Self { form: Some(form), ..self }
    }

    pub fn is_sequential(&self) -> bool {
        self.has_sequential_meaning && self.place == ONE_THREAD
    }

    /// The ops that its own code names.
    pub fn ops(&self) -> Vec<OpKind> {
        let names = OP_NAME.find_iter(&self.code).chain(OP_NAME.find_iter(&self.declarations));
        names.map(|name| OpKind::named(name.as_str())).collect()
    }

    /// Its code, with its types written out.
    pub fn spell(&self) -> String {
        self.with_types(&self.code)
    }

    pub fn with_types(&self, text: &str) -> String {
        let spell = |found: &Captures<'_>| {
            let named = self.types.iter().find(|named| *named.name == found[1]);
            named.map_or(&found[0], |named| &named.text).to_owned()
        };
        TYPE_NAME.replace_all(text, spell).into_owned()
    }
}

/// The types through which a value goes from and to a buffer of `i64`.
struct Words {
    words: String,
    /// As wide as its elements.
    integers: String,
    /// Its elements, in one dimension.
    row: String,
    /// Whether `words` are wider than `integers`.
    widen: bool,
    /// The op between `integers` and `row`.
    retype: &'static str,
}

impl Words {
    fn of(grid: &Grid) -> Self {
        let row_of = |ty: Type| format!("vector<{}x{ty}>", grid.values.len());
        Self {
            words: row_of(I64),
            integers: row_of(Type::Int(grid.ty.bits())),
            row: row_of(grid.ty),
            widen: grid.ty.bits() < 64,
            retype: if matches!(grid.ty, Type::Index) { "arith.index_cast" } else { "arith.bitcast" },
        }
    }

    fn buffer_type(grid: &Grid) -> String {
        format!("memref<{}xi64>", grid.values.len())
    }
}

/// Ops of which each takes the one before for its lone `%`. The first takes `first`, and the last is `last`.
fn chain(steps: &[String], first: &str, last: &str) -> String {
    let mut text = String::new();
    let mut previous = first.to_owned();
    for (number, step) in steps.iter().enumerate() {
        let name = if number + 1 == steps.len() { last.to_owned() } else { format!("{last}_{number}") };
        let step = step.replace("% ", &format!("%{previous} ")).replace("%[", &format!("%{previous}["));
        text += &format!("%{name} = {step}\n");
        previous = name;
    }
    text
}
