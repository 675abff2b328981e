//! Launches that are written by hand.

use super::{Generator, Scope, Substitution, Unit, expressions::Number};

impl Generator {
    /// Opens a launch. Gives the names of its block ids and thread ids, and the line that opens it.
    fn open_launch(&mut self, sizes: [i64; 6]) -> ([String; 6], String) {
        let ids = [(); 6].map(|()| self.name());
        let sizes = sizes.map(|size| {
            let size = self.constant(size);
            format!("{} = {size}", self.name())
        });
        let [blocks, threads] = [0..3, 3..6]
            .map(|axes| format!("({}) in ({})", ids[axes.clone()].join(", "), sizes[axes].join(", ")));
        let header = format!("gpu.launch blocks{blocks} threads{threads} {{");
        self.line(&header);
        (ids, header)
    }

    /// A launch of one thread around a forall, which the mapper grows if the other code allows that.
    pub(super) fn launch_of_one_thread(&mut self, scope: &Scope) {
        let (ids, _) = self.open_launch([1; 6]);
        let mut inner = scope.inner(1);
        let around = Scope { unit: Some(Unit::Block), allows_foralls: false, ..inner.clone() };
        let has_other_code = self.choices.chance(40);
        if has_other_code {
            let mut before = around.clone();
            if self.choices.chance(30) {
                before.define(Number::new(&ids[3], 0, 0));
            }
            self.statements(&mut before, 60);
            self.update(&mut before);
            inner.unit = Some(Unit::Block);
        }
        self.forall(&mut inner);
        if has_other_code {
            self.statements(&mut around.clone(), 50);
        }
        self.line("gpu.terminator");
        self.line("}");
    }

    /// A launch with no mapped loop, whose threads each take a part of memory by their ids. Its
    /// meaning is that of a forall over those ids.
    pub(super) fn launch_of_many_threads(&mut self, scope: &Scope) {
        let [grid_x, grid_y, grid_z] = self.choices.pick(&[[1, 1, 1], [3, 1, 1], [2, 2, 1], [1, 2, 3]]);
        let [x, y, z] = self.choices.pick(&[[2, 1, 1], [64, 1, 1], [70, 1, 1], [8, 4, 2], [5, 3, 3]]);
        let sizes = [grid_x, grid_y, grid_z, x, y, z];
        let (ids, header) = self.open_launch(sizes);
        let counts = sizes.map(|size| size.to_string()).join(", ");
        let sequential = format!("scf.forall ({}) in ({counts}) {{ scf.execute_region {{", ids.join(", "));
        self.substitutions.push(Substitution { written: header, sequential });

        let total = sizes.iter().product();
        let mut inner = Scope {
            unit: Some(Unit::Thread),
            allows_foralls: false,
            is_hand_written: true,
            ..scope.inner(total)
        };
        let (mut terms, mut stride) = (Vec::new(), total);
        for (id, size) in ids.iter().zip(sizes) {
            stride /= size;
            terms.push(format!("d{} * {stride}", terms.len()));
            inner.define(Number::new(id, 0, size - 1));
        }
        let ordinal = self.apply(&terms.join(" + "), &ids.each_ref().map(String::as_str));
        let ordinal = Number::new(ordinal, 0, total - 1);
        inner.owned = scope.owned.iter().map(|region| self.share(region, &ordinal)).collect();
        inner.numbers.push(ordinal);

        if self.choices.chance(50) {
            let exit = self.substitute("gpu.terminator // An early exit.", "scf.yield");
            self.early_exit(&mut inner, &exit);
        }
        self.statements(&mut inner, 80);
        self.update(&mut inner);
        let end = self.substitute("gpu.terminator // The end.", "scf.yield }");
        self.line(end);
        self.line("}");
    }

    /// Records what the sequential meaning has for some text, and gives that text.
    fn substitute(&mut self, written: &str, sequential: &str) -> String {
        self.substitutions.push(Substitution { written: written.into(), sequential: sequential.into() });
        written.into()
    }
}
