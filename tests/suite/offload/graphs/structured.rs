//! Random linalg ops. Each gives `None` if the tensor that it picked does not suit it.

use super::{
    numbers::{Element, F32, I32, SMALL},
    writer::{Tensor, Writer, list, typed},
};

/// A tensor, and the subscripts of the element that an iteration has.
#[derive(Clone)]
struct Operand {
    tensor: Tensor,
    subscripts: Vec<String>,
}

fn along(tensor: Tensor, loops: &[usize]) -> Operand {
    Operand { tensor, subscripts: loops.iter().map(|counter| format!("d{counter}")).collect() }
}

fn sizes_of(counts: &[usize], loops: &[usize]) -> Vec<usize> {
    loops.iter().map(|&counter| counts[counter]).collect()
}

/// How a reduction takes in a term.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reduction {
    Sum,
    /// Of the terms that are odd.
    MaskedSum,
    Difference,
    Maximum,
    /// With a comparison, and with the position of the first or the last maximum.
    Argmax(&'static str),
    /// Associative, but not commutative.
    Last,
    /// Not associative.
    Hash,
}

impl Writer {
    /// `body` gets the arguments, and gives what it yields.
    fn generic(
        &mut self,
        loops: usize,
        inputs: &[Operand],
        outputs: &[Operand],
        body: impl FnOnce(&mut Self, &[String]) -> Vec<String>,
    ) -> Vec<Tensor> {
        let counters: Vec<_> = (0..loops).map(|counter| format!("d{counter}")).collect();
        let operands = [inputs, outputs].concat();
        let maps = operands
            .iter()
            .map(|operand| format!("affine_map<({}) -> ({})>", list(&counters), list(&operand.subscripts)));
        let iterator = |counter| {
            if outputs.iter().all(|output| output.subscripts.contains(counter)) {
                "\"parallel\""
            } else {
                "\"reduction\""
            }
        };
        let clause = |word: &str, operands: &[Operand]| match operands {
            [] => String::new(),
            _ => format!(
                "{word}({})",
                typed(&operands.iter().map(|operand| &operand.tensor).collect::<Vec<_>>())
            ),
        };
        let name = self.name();
        self.line(format!(
            "{name}:{} = linalg.generic {{indexing_maps = [{}], iterator_types = [{}]}} {} {} {{",
            outputs.len(),
            list(maps),
            list(counters.iter().map(iterator)),
            clause("ins", inputs),
            clause("outs", outputs),
        ));
        let arguments: Vec<_> = operands.iter().map(|_| self.name()).collect();
        let declared = arguments
            .iter()
            .zip(&operands)
            .map(|(name, operand)| format!("{name}: {}", operand.tensor.element));
        self.line(format!("^body({}):", list(declared)));
        let yields = body(self, &arguments);
        self.line(format!(
            "linalg.yield {} : {}",
            list(yields),
            list(outputs.iter().map(|output| output.tensor.element))
        ));
        self.line(format!("}} -> ({})", list(outputs.iter().map(|output| output.tensor.ty()))));
        let result = |(position, output): (usize, &Operand)| {
            self.offer(Tensor { name: format!("{name}#{position}"), ..output.tensor.clone() })
        };
        outputs.iter().enumerate().map(result).collect()
    }

    fn named(&mut self, op: &str, inputs: &[&Tensor], output: Tensor) -> Tensor {
        let text =
            format!("linalg.{op} ins({}) outs({}) -> {}", typed(inputs), typed(&[&output]), output.ty());
        self.define(output, text)
    }

    fn some_loops(&mut self, loops: usize) -> Vec<usize> {
        let mut chosen: Vec<_> = (0..loops).filter(|_| !self.one_in(3)).collect();
        if self.one_in(4) {
            self.random.shuffle(&mut chosen);
        }
        chosen
    }

    /// A tensor so far, read by whichever loops fit its sizes, by a reversed loop, or by constants.
    fn any_operand(&mut self, counts: &[usize]) -> Operand {
        let tensor = self.any_tensor();
        let mut subscripts = Vec::new();
        for &size in &tensor.shape {
            let fitting = (0..counts.len()).filter(|&counter| counts[counter] == size);
            subscripts.extend(match self.random.choice(fitting.collect::<Vec<_>>()) {
                Some(counter) if size > 0 && self.one_in(12) => Some(format!("{} - d{counter}", size - 1)),
                Some(counter) => Some(format!("d{counter}")),
                None => self.random.choice(0..size).map(|constant| constant.to_string()),
            });
        }
        if subscripts.len() == tensor.rank() && !counts.contains(&0) && !self.one_in(4) {
            return Operand { tensor, subscripts };
        }
        let loops = self.some_loops(counts.len());
        along(self.tensor_of(&sizes_of(counts, &loops), None), &loops)
    }

    /// An `i32` that depends on all these operands, and perhaps on a counter.
    fn term(&mut self, operands: &[Operand], arguments: &[String], loops: usize) -> String {
        let mut values: Vec<_> = operands
            .iter()
            .zip(arguments)
            .map(|(operand, name)| self.widen(name, operand.tensor.element))
            .collect();
        if let Some(counter) = self.random.choice(0..loops).filter(|_| self.one_in(3)) {
            let index = self.value(format!("linalg.index {counter} : index"));
            values.push(self.widen(&index, Element::Index));
        }
        self.mix(&values)
    }

    pub fn elementwise(&mut self) -> Option<Tensor> {
        let first = self.any_tensor();
        let mut counts = first.shape.clone();
        let mut inputs = vec![along(first, &(0..counts.len()).collect::<Vec<_>>())];
        if counts.len() < 4 && self.one_in(5) {
            counts.push(self.any_size(counts.iter().map(|&count| count.max(1)).product()));
        }
        inputs.extend((0..self.random.usize(..3)).map(|_| self.any_operand(&counts)).collect::<Vec<_>>());
        Some(self.map(&counts, inputs))
    }

    fn map(&mut self, counts: &[usize], inputs: Vec<Operand>) -> Tensor {
        let reads_first_output = self.one_in(5);
        let mut outputs = Vec::new();
        for _ in 0..self.pick(&[1, 1, 1, 1, 2]) {
            let mut loops: Vec<_> = (0..counts.len()).collect();
            if self.one_in(4) {
                self.random.shuffle(&mut loops);
            }
            let (shape, element) = (sizes_of(counts, &loops), self.any_element());
            let tensor =
                if reads_first_output { self.tensor_of(&shape, None) } else { self.empty(&shape, element) };
            outputs.push(along(Tensor { bound: SMALL, ..tensor }, &loops));
        }
        let read = [&inputs[..], &outputs[..usize::from(reads_first_output)]].concat();
        let mut results = self.generic(counts.len(), &inputs, &outputs, |writer, arguments| {
            let element = |output: &Operand| {
                let term = writer.term(&read, arguments, counts.len());
                writer.narrow(&term, output.tensor.element)
            };
            outputs.iter().map(element).collect()
        });
        results.remove(0)
    }

    pub fn named_elementwise(&mut self) -> Option<Tensor> {
        let left = self.any_tensor();
        let right = self.tensor_of(&left.shape, Some(left.element));
        let bound = left.bound + right.bound;
        let output = Tensor { bound, ..self.empty(&left.shape, left.element) };
        let suits = left.element != Element::Index && left.element.is_exact_to(bound);
        suits.then(|| self.named("add", &[&left, &right], output))
    }

    pub fn transpose(&mut self) -> Option<Tensor> {
        let source = Some(self.any_tensor()).filter(|source| source.rank() > 0)?;
        let mut order: Vec<_> = (0..source.rank()).collect();
        self.random.shuffle(&mut order);
        let mut output =
            Tensor { bound: source.bound, ..self.like(&sizes_of(&source.shape, &order), source.element) };
        output.is_static = order.iter().map(|&dimension| source.is_static[dimension]).collect();
        let sizes = self.dynamic_sizes(&output);
        output.name = self.value(format!("tensor.empty({sizes}) : {}", output.ty()));
        let text = format!(
            "linalg.transpose ins({}) outs({}) permutation = [{}]",
            typed(&[&source]),
            typed(&[&output]),
            list(order)
        );
        Some(self.define(output, text))
    }

    /// What a reduction starts from.
    fn initial(&mut self, shape: &[usize], element: Element) -> Tensor {
        if self.one_in(3) {
            return self.tensor_of(shape, Some(element));
        }
        let (number, output) = (self.scalar(element), self.empty(shape, element));
        let text =
            format!("linalg.fill ins({number} : {element}) outs({}) -> {}", typed(&[&output]), output.ty());
        self.define(output, text)
    }

    /// Often followed by an op that uses the results with the elements, as in a softmax.
    pub fn reduction(&mut self) -> Option<Tensor> {
        use Reduction::*;
        let source = Some(self.any_tensor()).filter(|source| source.rank() > 0)?;
        let counts = source.shape.clone();
        let all: Vec<_> = (0..counts.len()).collect();
        let kept = if self.random.bool() {
            all[..self.random.choice(0..all.len())?].to_vec()
        } else {
            self.some_loops(all.len())
        };
        let mut inputs = vec![along(source, &all)];
        inputs.extend(self.one_in(3).then(|| self.any_operand(&counts)));

        let kind = self.pick(&[
            Sum,
            Sum,
            Sum,
            MaskedSum,
            Difference,
            Maximum,
            Argmax("gt"),
            Argmax("ge"),
            Last,
            Hash,
        ]);
        let terms: usize =
            all.iter().filter(|counter| !kept.contains(counter)).map(|&counter| counts[counter]).product();
        let element = match self.any_element() {
            element if kind == Hash && !element.is_integer() => I32,
            Element::Complex if kind != Sum => F32,
            element => element,
        };
        let mut shape = sizes_of(&counts, &kept);
        let mut subscripts: Vec<_> = kept.iter().map(|counter| format!("d{counter}")).collect();
        if self.one_in(3) {
            let size = self.pick(&[1, 1, 1, 1, 1, 3]);
            shape.push(size);
            subscripts.push(self.random.usize(..size).to_string());
        }
        let initial = self.initial(&shape, element);
        let bound = initial.bound + SMALL * terms as i64;
        element.is_exact_to(bound).then_some(())?;
        let mut outputs =
            vec![Operand { tensor: Tensor { bound, ..initial }, subscripts: subscripts.clone() }];
        if let Argmax(_) = kind {
            outputs.push(Operand {
                tensor: self.initial(&shape, Element::Index),
                subscripts: subscripts.clone(),
            });
        }
        // Fused ops have a result for each element beside their reductions.
        let keeps_terms = self.one_in(8);
        outputs.extend(keeps_terms.then(|| along(self.empty(&counts, element), &all)));

        let mut results = self.generic(all.len(), &inputs, &outputs, |writer, arguments| {
            let mixed = writer.term(&inputs, arguments, all.len());
            let term = writer.narrow(&mixed, element);
            let mut yields =
                writer.take_in(kind, element, [&mixed, &term], &arguments[inputs.len()..], all.len());
            yields.extend(keeps_terms.then_some(term));
            yields
        });
        if self.random.bool() {
            inputs.push(Operand {
                tensor: results
                    .swap_remove(usize::from(matches!(kind, Argmax(_)) && terms.is_multiple_of(2))),
                subscripts,
            });
            return Some(self.map(&counts, inputs));
        }
        Some(results.remove(0))
    }

    fn take_in(
        &mut self,
        kind: Reduction,
        element: Element,
        [mixed, term]: [&str; 2],
        so_far: &[String],
        loops: usize,
    ) -> Vec<String> {
        let total = &so_far[0];
        let binary = |op: &str| format!("{op} {total}, {term} : {element}");
        let by_type =
            |float: &'static str, integer: &'static str| if element.is_float() { float } else { integer };
        let update = match kind {
            Reduction::Sum => binary(element.add()),
            Reduction::Difference => binary(by_type("arith.subf", "arith.subi")),
            Reduction::Maximum => binary(by_type("arith.maximumf", "arith.maxsi")),
            Reduction::Last => return vec![term.into()],
            Reduction::MaskedSum => {
                let (sum, is_odd) = (
                    self.value(binary(element.add())),
                    self.value(format!("arith.trunci {mixed} : i32 to i1")),
                );
                format!("arith.select {is_odd}, {sum}, {total} : {element}")
            }
            Reduction::Hash => {
                let doubled = self.value(format!("arith.addi {total}, {total} : {element}"));
                format!("arith.subi {term}, {doubled} : {element}")
            }
            Reduction::Argmax(test) => {
                let wins = self
                    .value(format!("arith.cmp{}{test}, {term}, {total} : {element}", by_type("f o", "i s")));
                let position = self.value(format!("linalg.index {} : index", loops - 1));
                let best = self.value(format!("arith.select {wins}, {term}, {total} : {element}"));
                return vec![
                    best,
                    self.value(format!("arith.select {wins}, {position}, {} : index", so_far[1])),
                ];
            }
        };
        vec![self.value(update)]
    }

    /// A named op that adds `terms` products of two tensors to each element of a third.
    fn product(
        &mut self,
        op: &str,
        left: &Tensor,
        right_shape: &[usize],
        shape: &[usize],
        terms: usize,
    ) -> Option<Tensor> {
        let iterations = shape.iter().product::<usize>() * terms;
        (left.element != Element::Index && iterations <= 4 * self.scale.most_iterations()).then_some(())?;
        let right = self.tensor_of(right_shape, Some(left.element));
        let element = if left.element.is_float() && left.element != F32 && self.random.bool() {
            F32
        } else {
            left.element
        };
        let initial = self.initial(shape, element);
        let bound = left
            .bound
            .saturating_mul(right.bound)
            .saturating_mul(2 * terms as i64)
            .saturating_add(initial.bound);
        let output = Tensor { bound: bound.min(1 << 40), ..initial };
        element.is_exact_to(bound).then(|| self.named(op, &[left, &right], output))
    }

    pub fn contraction(&mut self) -> Option<Tensor> {
        let shape = [self.pick(&[1, 2, 4, 5, 17, 33]), self.pick(&[0, 1, 7, 8, 16, 21, 40, 72])];
        let left = if self.one_in(3) { self.tensor_of(&shape, None) } else { self.any_tensor() };
        let n = self.pick(&[0, 1, 4, 5, 16, 19, 40, 72]);
        match left.shape[..] {
            [k] => self.product("dot", &left, &[k], &[], k),
            [m, k] if self.one_in(6) => self.product("matvec", &left, &[k], &[m], k),
            [m, k] => self.product("matmul", &left, &[k, n], &[m, n], k),
            [b, m, k] => self.product("batch_matmul", &left, &[b, k, n], &[b, m, n], k),
            _ => None,
        }
    }

    /// A convolution or a pool.
    pub fn window(&mut self) -> Option<Tensor> {
        let shape =
            [self.pick(&[1, 2]), self.pick(&[1, 2, 3, 5]), self.pick(&[3, 6, 9]), self.pick(&[3, 4, 7])];
        let mut image = self.any_tensor();
        if image.rank() != 4 || image.count() == 0 {
            image = self.tensor_of(&shape, None);
            image = if self.random.bool() { self.pad_of(&image)? } else { image };
        }
        let [batch, channels, height, width] = image.shape[..] else { return None };
        let (taps, stride, dilation) =
            (self.random.usize(1..4), self.random.usize(1..3), self.random.usize(1..3));
        let places = |size: usize| Some(size.checked_sub((taps - 1) * dilation + 1)? / stride + 1);
        let attributes = format!(
            "{{strides = dense<{stride}> : vector<2xi64>, dilations = dense<{dilation}> : vector<2xi64>}}"
        );
        let filters = self.pick(&[1, 4, 6]);
        let (op, window, outputs) = match self.random.u8(..4) {
            0 => ("pooling_nchw_sum", vec![taps, taps], channels),
            1 => ("depthwise_conv_2d_nchw_chw", vec![channels, taps, taps], channels),
            _ => ("conv_2d_nchw_fchw", vec![filters, channels, taps, taps], filters),
        };
        let shape = [batch, outputs, places(height)?, places(width)?];
        self.product(&format!("{op} {attributes}"), &image, &window, &shape, channels * taps * taps)
    }

    /// Reads a tensor at subscripts that depend on another's elements, with an assertion.
    pub fn gather(&mut self) -> Option<Tensor> {
        let (table, keys) = (self.any_tensor(), self.any_tensor());
        (table.count() > 0).then_some(())?;
        let all: Vec<_> = (0..keys.rank()).collect();
        let output = along(Tensor { bound: table.bound, ..self.empty(&keys.shape, table.element) }, &all);
        let inputs = [along(keys, &all)];
        let mut results = self.generic(all.len(), &inputs, &[output], |writer, arguments| {
            let mut subscripts = Vec::new();
            for &size in &table.shape {
                let key = writer.term(&inputs, arguments, all.len());
                let (key, size) =
                    (writer.value(format!("arith.index_castui {key} : i32 to index")), writer.index(size));
                let subscript = writer.value(format!("arith.remui {key}, {size} : index"));
                if writer.one_in(4) {
                    let is_inside = writer.value(format!("arith.cmpi ult, {subscript}, {size} : index"));
                    writer.line(format!("cf.assert {is_inside}, \"outside\""));
                }
                subscripts.push(subscript);
            }
            vec![writer.value(format!(
                "tensor.extract {}[{}] : {}",
                table.name,
                list(subscripts),
                table.ty()
            ))]
        });
        Some(results.remove(0))
    }

    /// Writes only the diagonal of its result, or adds to elements that several iterations share.
    pub fn irregular(&mut self) -> Option<Tensor> {
        let source = self.any_tensor();
        let [rows, columns] = source.shape[..] else { return None };
        (source.count() > 0 && rows <= 40).then_some(())?;
        let (shape, subscripts) = self.pick(&[
            ([rows, rows], ["d0", "d0"]),
            ([rows, 2 * columns], ["d0", "d1 * 2"]),
            ([rows, columns], ["d0", "d1 floordiv 2"]),
        ]);
        let output = Operand {
            tensor: self.tensor_of(&shape, Some(I32)),
            subscripts: subscripts.map(String::from).into(),
        };
        let operands = [along(source, &[0, 1]), output];
        let mut results = self.generic(2, &operands[..1], &operands[1..], |writer, arguments| {
            vec![writer.term(&operands, arguments, 2)]
        });
        Some(results.remove(0))
    }

    /// Its result is not exact, so no op reads it.
    pub fn softmax(&mut self) -> Option<Tensor> {
        let source = self.any_tensor();
        let dimension = self.random.choice(0..source.rank())?;
        (source.element == F32 && source.shape[dimension] < 100).then_some(())?;
        let operand = typed(&[&source]);
        let name = self.value(format!(
            "linalg.softmax dimension({dimension}) ins({operand}) outs({operand}) -> {}",
            source.ty()
        ));
        self.ops += 1;
        Some(Tensor { name, ..source })
    }
}
