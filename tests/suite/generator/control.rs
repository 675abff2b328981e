//! Sequential control flow and calls.

use super::{Generator, Scope, expressions::Number};

impl Generator {
    /// A body that has an effect, and the value that it yields.
    fn body(&mut self, mut scope: Scope) -> String {
        self.statements(&mut scope, 70);
        if self.choices.chance(50) {
            self.update(&mut scope);
        }
        self.digest(&mut scope)
    }

    pub(super) fn counted_loop(&mut self, scope: &mut Scope) {
        let most = self.choices.between(1, 3);
        let step = self.choices.pick(&[1, 1, 2, 5, 1 << 16, 1 << 30, 1 << 31]);
        let lower = match self.choices.between(0, 3) {
            0 | 1 => self.constant(0),
            2 => self.tame(scope),
            _ => {
                let landmark = self.landmark();
                self.constant(landmark - step * most)
            }
        };
        let count = if self.choices.chance(35) { self.below(scope, most + 1) } else { self.constant(most) };
        let overshoot = self.choices.between(0, step.min(5) - 1);
        let upper = self.apply(&format!("d0 + d1 * {step} - {overshoot}"), &[&lower.name, &count.name]);
        let (initial, stride) = (self.number(scope), self.constant(step));
        let (counter, carried, mut inner) = (self.name(), self.name(), scope.inner(most));
        let header = format!(
            "scf.for {counter} = {lower} to {upper} step {stride} iter_args({carried} = {initial}) -> index {{"
        );
        let result = self.value(header);
        inner.define(Number::any(carried));
        inner.define(Number::new(counter, lower.low, lower.high + step * (most - 1)));
        let yielded = self.body(inner);
        self.line(format!("scf.yield {yielded} : index"));
        self.line("}");
        scope.define(Number::any(result));
    }

    /// A loop whose counter is an `i32` that ends near the limit of its signedness.
    pub(super) fn narrow_loop(&mut self, scope: &mut Scope) {
        let is_unsigned = self.choices.chance(40);
        let end = self.choices.pick(&[40, (1 << 31) - 1, if is_unsigned { (1 << 32) - 1 } else { 0 }]);
        let (most, step) = (self.choices.between(1, 3), self.choices.between(1, 7));
        let (first, count) = (end - most * step, self.below(scope, most + 1));
        let upper = self.apply(&format!("d0 * {step} + {first}"), &[&count.name]);
        let upper = self.value(format!("arith.index_cast {upper} : index to i32"));
        let [lower, stride] =
            [first, step].map(|value| self.value(format!("arith.constant {} : i32", value as i32)));
        let (counter, mut inner) = (self.name(), scope.inner(most));
        let (keyword, cast) = if is_unsigned { ("unsigned ", "index_castui") } else { ("", "index_cast") };
        self.line(format!("scf.for {keyword}{counter} = {lower} to {upper} step {stride} : i32 {{"));
        inner.define(Number::new(
            self.value(format!("arith.{cast} {counter} : i32 to index")),
            first,
            end - step,
        ));
        self.statements(&mut inner, 60);
        self.update(&mut inner);
        self.line("}");
    }

    /// A loop of branches, which may be left early.
    pub(super) fn unstructured_loop(&mut self, scope: &mut Scope) {
        let (last, initial, zero) = (self.below(scope, 3), self.number(scope), self.constant(0));
        let result = self.value("scf.execute_region -> index {");
        let [turn, rest, done] = [(); 3].map(|()| self.label());
        let [counter, carried, kept] = [(); 3].map(|()| self.name());
        self.line(format!("cf.br {turn}({zero}, {initial} : index, index)"));
        self.line(format!("{turn}({counter}: index, {carried}: index):"));
        let mut inner = Scope { allows_foralls: false, ..scope.inner(3) };
        inner.define(Number::any(carried.clone()));
        inner.define(Number::new(&counter, 0, 2));
        if self.choices.chance(50) {
            self.statements(&mut inner, 50);
            let leaves = self.condition(&inner);
            self.line(format!("cf.cond_br {leaves}, {done}({carried} : index), {rest}"));
            self.line(format!("{rest}:"));
        }
        let yielded = self.body(inner);
        let next = self.apply("d0 + 1", &[&counter]);
        let goes_on = self.value(format!("arith.cmpi slt, {counter}, {last} : index"));
        self.line(format!(
            "cf.cond_br {goes_on}, {turn}({next}, {yielded} : index, index), {done}({yielded} : index)"
        ));
        self.line(format!("{done}({kept}: index):"));
        self.line(format!("scf.yield {kept} : index"));
        self.line("}");
        scope.define(Number::any(result));
    }

    /// Some statements, and then a branch that may end the function or kernel by this terminator.
    pub(super) fn early_exit(&mut self, scope: &mut Scope, terminator: &str) {
        self.statements(scope, 50);
        let (leaves, exit, rest) = (self.condition(scope), self.label(), self.label());
        self.line(format!("cf.cond_br {leaves}, {exit}, {rest}"));
        self.line(format!("{exit}:"));
        self.line(terminator);
        self.line(format!("{rest}:"));
    }

    pub(super) fn while_loop(&mut self, scope: &mut Scope) {
        let (turns, initial, zero) = (self.below(scope, 3), self.number(scope), self.constant(0));
        let [result, left, carried, counter, value] = [(); 5].map(|()| self.name());
        self.line(format!("{result}:2 = scf.while ({left} = {turns}, {carried} = {initial}) : (index, index) -> (index, index) {{"));
        let mut before = scope.inner(3);
        if self.choices.chance(30) {
            before.define(Number::new(&left, 0, 2));
            self.statements(&mut before, 60);
        }
        let goes_on = self.value(format!("arith.cmpi sgt, {left}, {zero} : index"));
        self.line(format!("scf.condition({goes_on}) {left}, {carried} : index, index"));
        self.line("} do {");
        self.line(format!("^bb0({counter}: index, {value}: index):"));
        let (next, mut inner) = (self.apply("d0 - 1", &[&counter]), scope.inner(2));
        inner.define(Number::any(value));
        inner.define(Number::new(counter, 1, 2));
        let yielded = self.body(inner);
        self.line(format!("scf.yield {next}, {yielded} : index, index"));
        self.line("}");
        scope.define(Number::any(format!("{result}#1")));
    }

    pub(super) fn branch(&mut self, scope: &mut Scope) {
        let condition = self.condition(scope);
        if !self.choices.chance(60) {
            self.line(format!("scf.if {condition} {{"));
            let mut inner = scope.inner(1);
            self.statements(&mut inner, 70);
            self.update(&mut inner);
            return self.line("}");
        }
        let result = self.value(format!("scf.if {condition} -> index {{"));
        for end in ["} else {", "}"] {
            let yielded = self.body(scope.inner(1));
            self.line(format!("scf.yield {yielded} : index"));
            self.line(end);
        }
        scope.define(Number::any(result));
    }

    /// Calls a new function, which gets a region and two numbers.
    pub(super) fn call(&mut self, scope: &mut Scope) {
        let (mut region, numbers) =
            (self.choices.pick(&scope.owned), [self.number(scope), self.number(scope)]);
        let base = region.base.take().unwrap_or_else(|| self.constant(0).name);
        let (function, ty) = (self.name().replace("%v", "@helper"), region.buffer.ty.clone());
        let [a, b] = &numbers;
        let result = self.value(format!(
            "func.call {function}({}, {base}, {a}, {b}) : ({ty}, index, index, index) -> index",
            region.buffer.name
        ));

        (region.buffer.name, region.base) = ("%buffer".into(), Some("%base".into()));
        let numbers =
            vec![Number { name: "%a".into(), ..a.clone() }, Number { name: "%b".into(), ..b.clone() }];
        let mut inner = Scope {
            numbers,
            owned: vec![region],
            readable: Vec::new(),
            in_helper: true,
            allows_foralls: false,
            ..scope.inner(1)
        };
        let caller = (std::mem::take(&mut self.text), std::mem::take(&mut self.indent));
        self.line(format!(
            "func.func private {function}(%buffer: {ty}, %base: index, %a: index, %b: index) -> index {{"
        ));
        if self.choices.chance(30) {
            self.early_exit(&mut inner, "return %a : index");
        }
        let returned = self.body(inner);
        self.line(format!("return {returned} : index"));
        self.line("}");
        self.helpers += &self.text;
        (self.text, self.indent) = caller;
        scope.define(Number::any(result));
    }
}
