//! Branches, loops and calls, which may hand buffers on.

use super::{
    buffers::{ANY, Buffer},
    program::Writer,
};

fn names(buffers: &[Buffer]) -> String {
    buffers.iter().map(|buffer| buffer.name.as_str()).collect::<Vec<_>>().join(", ")
}

fn types(count: usize) -> String {
    vec![ANY; count].join(", ")
}

/// Such as `%a = %x, %b = %y`.
fn bindings(names: &[Buffer], values: &[Buffer]) -> Vec<String> {
    names.iter().zip(values).map(|(name, value)| format!("{} = {}", name.name, value.name)).collect()
}

impl Writer {
    /// It depends on the data so far.
    pub fn condition(&mut self) -> String {
        let sum = self.value("memref.load %sum[] : memref<i32>");
        let bits = self.value(format!("math.ctpop {sum} : i32"));
        self.value(format!("arith.trunci {bits} : i32 to i1"))
    }

    pub fn call(&mut self) {
        let callee = self.functions[self.random.usize(..self.functions.len())].clone();
        let buffers = names(&self.several_hand_on(2));
        let counter = self.counter();
        let ty = format!("(memref<i32>, index, {}) -> {ANY}", types(2));
        let returned = self.value(format!("func.call {callee}(%sum, {counter}, {buffers}) : {ty}"));
        self.scope.buffers.push(Buffer::handed_in(&returned));
    }

    pub fn branch(&mut self) {
        let condition = self.condition();
        let results = self.receivers();
        let count = results.len();
        self.open(&results, format!("scf.if {condition} -> ({}) {{", types(count)));
        self.nested(|writer| writer.body_and_yield(count));
        self.line("} else {");
        self.nested(|writer| writer.body_and_yield(count));
        self.line("}");
        self.scope.buffers.extend(results);
    }

    /// A loop of up to three turns, or of none.
    pub fn repeat(&mut self) {
        let results = self.receivers();
        let count = results.len();
        let initial = self.several_hand_on(count);
        let [zero, one] = [0, 1].map(|number| self.index(number));
        let turns = if self.one_in(3) { self.counter() } else { self.index(3) };
        let counter = self.name();
        let carried = self.new_names(count);
        let enter = |writer: &mut Self| {
            writer.scope.buffers.extend(carried.clone());
            writer.scope.counters.push(counter.clone());
        };
        if self.one_in(4) {
            let tested = self.name();
            let passed = self.new_names(count);
            let all = [vec![format!("{tested} = {zero}")], bindings(&passed, &initial)].concat().join(", ");
            let with = |first: &str, rest: String| {
                if rest.is_empty() { first.into() } else { format!("{first}, {rest}") }
            };
            let ty = with("index", types(count));
            let last = self.name();
            self.line(format!("{} = scf.while ({all}) : ({ty}) -> ({ty}) {{", with(&last, names(&results))));
            let goes_on = self.value(format!("arith.cmpi ult, {tested}, {turns} : index"));
            self.line(format!("scf.condition({goes_on}) {} : {ty}", with(&tested, names(&passed))));
            let typed: Vec<_> = carried.iter().map(|buffer| format!("{}: {ANY}", buffer.name)).collect();
            self.line(format!("}} do {{ ^turn({}):", with(&format!("{counter}: index"), typed.join(", "))));
            self.nested(|writer| {
                enter(writer);
                let handed_on = writer.body(count);
                let next = writer.value(format!("arith.addi {counter}, {one} : index"));
                writer.line(format!("scf.yield {} : {ty}", with(&next, names(&handed_on))));
            });
        } else {
            let carrying =
                format!("iter_args({}) -> ({})", bindings(&carried, &initial).join(", "), types(count));
            let carrying = if count == 0 { "" } else { &carrying };
            self.open(&results, format!("scf.for {counter} = {zero} to {turns} step {one} {carrying} {{"));
            self.nested(|writer| {
                enter(writer);
                writer.body_and_yield(count);
            });
        }
        self.line("}");
        self.scope.buffers.extend(results);
    }

    /// A loop of blocks, of which one is skipped at times.
    pub fn jump_about(&mut self) {
        let [zero, one, two] = [0, 1, 2].map(|number| self.index(number));
        let first = self.hand_on();
        let [result, carried] = [(); 2].map(|()| Buffer::handed_in(&self.name()));
        let counter = self.name();
        self.line(format!("{} = scf.execute_region -> {ANY} {{", result.name));
        self.nested(|writer| {
            writer.line(format!("cf.br ^head({zero}, {} : index, {ANY})", first.name));
            writer.line(format!("^head({counter}: index, {}: {ANY}):", carried.name));
            writer.scope.buffers.push(carried.clone());
            writer.scope.counters.push(counter.clone());
            let condition = writer.condition();
            writer.line(format!("cf.cond_br {condition}, ^sometimes, ^always"));
            writer.line("^sometimes:");
            writer.nested(|writer| writer.body(0));
            writer.line("cf.br ^always");
            writer.line("^always:");
            let kept = names(&writer.body(1));
            let next = writer.value(format!("arith.addi {counter}, {one} : index"));
            let goes_on = writer.value(format!("arith.cmpi ult, {counter}, {two} : index"));
            writer.line(format!("cf.cond_br {goes_on}, ^head({next}, {kept} : index, {ANY}), ^end"));
            writer.line("^end:");
            writer.line(format!("scf.yield {kept} : {ANY}"));
        });
        self.line("}");
        self.scope.buffers.push(result);
    }

    /// The results of an op with regions, which most often has none.
    fn receivers(&mut self) -> Vec<Buffer> {
        let count = self.random.usize(..5).saturating_sub(2);
        self.new_names(count)
    }

    fn new_names(&mut self, count: usize) -> Vec<Buffer> {
        (0..count).map(|_| Buffer::handed_in(&self.name())).collect()
    }

    fn several_hand_on(&mut self, count: usize) -> Vec<Buffer> {
        (0..count).map(|_| self.hand_on()).collect()
    }

    fn open(&mut self, results: &[Buffer], op: String) {
        self.line(if results.is_empty() { op } else { format!("{} = {op}", names(results)) });
    }

    /// Gives the `count` buffers that it hands on.
    fn body(&mut self, count: usize) -> Vec<Buffer> {
        if count > 0 && self.one_in(2) {
            self.allocate();
        }
        let statements = self.random.u32(2..5);
        self.block(statements, |writer| writer.several_hand_on(count))
    }

    fn body_and_yield(&mut self, count: usize) {
        let handed_on = self.body(count);
        if count > 0 {
            self.line(format!("scf.yield {} : {}", names(&handed_on), types(count)));
        }
    }
}
