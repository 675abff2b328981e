//! Writes a host program: its functions, and the statements of each block.
//!
//! All data are `i32`s, and every write depends on a number of its own, so that a stale copy shows. What
//! host code reads is mixed into a running sum, which kernels use and `main` returns.

use super::buffers::{ANY, Buffer, LONG, Layout, Roots, SHORT};
use fastrand::Rng;

/// Each nest is a kernel to compile, which is most of the time that a program takes.
const MOST_NESTS: u32 = 4;
const DEEPEST_BLOCK: u32 = 3;

pub struct Program {
    pub text: String,
    /// As for `--args`.
    pub arguments: Vec<String>,
}

/// What the code at hand can name.
#[derive(Clone, Default)]
pub struct Scope {
    pub buffers: Vec<Buffer>,
    /// Indices from 0 to 2, which are not known when compiling.
    pub counters: Vec<String>,
    /// Those that the block at hand has allocated, and may free at its end.
    pub own: Vec<Buffer>,
    pub depth: u32,
}

pub struct Writer {
    pub random: Rng,
    /// The function at hand.
    pub code: String,
    pub scope: Scope,
    pub nests_left: u32,
    /// Those that take the sum, a counter and two buffers, and return a buffer.
    pub functions: Vec<String>,
    /// The buffer that was chosen or made last.
    pub latest: Option<Buffer>,
    names: u32,
    roots: u32,
}

impl Program {
    pub fn generate(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let table: Vec<_> = (0..SHORT).map(|_| random.i32(..)).collect();
        let mut text = format!(
            "memref.global \"private\" constant @table : memref<{SHORT}xi32> = dense<{table:?}>\n\
             memref.global \"private\" @variable : memref<{SHORT}xi32> = dense<{}>\n",
            random.i32(..)
        );
        let mut writer = Writer {
            random,
            code: String::new(),
            scope: Scope::default(),
            nests_left: 0,
            functions: Vec::new(),
            latest: None,
            names: 0,
            roots: 0,
        };
        let callees = writer.random.u32(..3);
        for _ in 0..callees {
            writer.nests_left = 1;
            text += &writer.callee();
        }
        writer.nests_left = MOST_NESTS - callees;
        let arguments = writer.main();
        Self { text: text + &writer.code, arguments }
    }
}

impl Writer {
    pub fn line(&mut self, text: impl AsRef<str>) {
        self.code += &format!("{}{}\n", "  ".repeat(self.scope.depth as usize + 1), text.as_ref());
    }

    pub fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    /// Writes an op of one result, and gives that.
    pub fn value(&mut self, op: impl AsRef<str>) -> String {
        let name = self.name();
        self.line(format!("{name} = {}", op.as_ref()));
        name
    }

    pub fn index(&mut self, number: usize) -> String {
        self.value(format!("arith.constant {number} : index"))
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    pub fn counter(&mut self) -> String {
        self.scope.counters[self.random.usize(..self.scope.counters.len())].clone()
    }

    pub fn new_root(&mut self) -> Roots {
        self.roots += 1;
        Roots::numbered(self.roots)
    }

    /// Some statements, and then the frees of those of their buffers that what `end` gives does not need.
    pub fn block(&mut self, statements: u32, end: impl FnOnce(&mut Self) -> Vec<Buffer>) -> Vec<Buffer> {
        for _ in 0..statements {
            self.statement();
        }
        let handed_on = end(self);
        for buffer in std::mem::take(&mut self.scope.own) {
            if !handed_on.iter().any(|other| other.may_overlap(&buffer)) && self.one_in(2) {
                self.free(&buffer);
            }
        }
        handed_on
    }

    /// Writes the inside of a region.
    pub fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        self.scope.own.clear();
        self.scope.depth += 1;
        let given = inside(self);
        self.scope = outer;
        given
    }

    fn statement(&mut self) {
        let may_nest = self.scope.depth < DEEPEST_BLOCK;
        match self.random.u32(..30) {
            // The few nests are kept for loops and branches, if any come.
            0..2 if self.nests_left > 0 => self.launch(),
            0..6 if self.nests_left > 0 && self.scope.depth > 0 => self.launch(),
            0..4 if !self.functions.is_empty() => self.call(),
            0..14 => self.touch_on_host(),
            14..16 => self.allocate(),
            16..19 => self.make_view(),
            19..21 => self.copy(),
            21 => self.rename(),
            22 => self.name_global(),
            23..25 if may_nest => self.branch(),
            25..29 if may_nest => self.repeat(),
            29 if may_nest => self.jump_about(),
            _ => self.touch_on_host(),
        }
    }

    fn callee(&mut self) -> String {
        let name = format!("@f{}", self.functions.len());
        let visibility = if self.one_in(3) { "" } else { "private " };
        self.code = format!(
            "func.func {visibility}{name}(%sum: memref<i32>, %n: index, %x: {ANY}, %y: {ANY}) -> {ANY} {{\n"
        );
        let buffers = ["%x", "%y"].map(Buffer::handed_in).into();
        self.scope = Scope { buffers, counters: vec!["%n".into()], own: Vec::new(), depth: 0 };
        let statements = self.random.u32(..4);
        if self.one_in(2) {
            self.launch();
        }
        let returned = self.block(statements, |writer| vec![writer.hand_on()]);
        self.line(format!("return {} : {ANY}", returned[0].name));
        self.functions.push(name);
        std::mem::take(&mut self.code) + "}\n"
    }

    /// Gives its arguments.
    fn main(&mut self) -> Vec<String> {
        let first = self.new_root();
        let mut buffers = vec![Buffer::new("%a", LONG, Layout::Plain, first)];
        let mut arguments = vec!["_".to_owned()];
        for (name, layout) in [("%b", Layout::Plain), ("%c", Layout::Unsized)] {
            let overlaps = self.one_in(2);
            let roots = if overlaps { first } else { self.new_root() };
            let place = format!("@0+{}", self.random.usize(..=LONG - SHORT));
            arguments.push(format!("{SHORT}{}", if overlaps { &place } else { "" }));
            buffers.push(Buffer::new(name, SHORT, layout, roots));
        }
        buffers.push(Buffer::new(
            "%d",
            SHORT,
            Layout::Strided("strided<[3], offset: 70>".into()),
            self.new_root(),
        ));
        arguments.extend(["_".into(), self.random.u32(..3).to_string()]);
        let parameters: Vec<_> =
            buffers.iter().map(|buffer| format!("{}: {}", buffer.name, buffer.ty())).collect();

        self.scope = Scope { buffers, counters: vec!["%n".into()], own: Vec::new(), depth: 0 };
        self.line("%sum = memref.alloca() : memref<i32>");
        let zero = self.value("arith.constant 0 : i32");
        self.line(format!("memref.store {zero}, %sum[] : memref<i32>"));
        let statements = self.random.u32(6..16);
        let returned = self.block(statements, |writer| {
            if writer.nests_left > 0 {
                writer.launch();
                writer.touch_on_host();
            }
            let count = writer.random.u32(..4);
            (0..count).map(|_| writer.choose(|buffer| !buffer.is_on_stack)).collect()
        });
        let mut names = vec![self.value("memref.load %sum[] : memref<i32>")];
        let mut types = vec!["i32".to_owned()];
        names.extend(returned.iter().map(|buffer| buffer.name.clone()));
        types.extend(returned.iter().map(Buffer::ty));
        let types = types.join(", ");
        self.line(format!("return {} : {types}", names.join(", ")));
        self.code = format!(
            "func.func @main({}, %n: index) -> ({types}) {{\n{}}}\n",
            parameters.join(", "),
            self.code
        );
        arguments
    }
}
