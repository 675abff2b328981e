//! Buffers, and the ops that read and write them.

use super::{Generator, Scope, Unit, expressions::Number};

/// A memref of one dimension.
#[derive(Clone)]
pub struct Buffer {
    pub name: String,
    pub ty: String,
    pub element: &'static str,
    /// Empty, or a comma and a memory space.
    pub space: &'static str,
}

/// Consecutive cells of a buffer.
#[derive(Clone)]
pub struct Region {
    pub buffer: Buffer,
    /// The first cell, unless it is 0.
    pub base: Option<String>,
    pub size: i64,
}

const WORKGROUP: &str = ", #gpu.address_space<workgroup>";
const PRIVATE: &str = ", #gpu.address_space<private>";

impl Buffer {
    pub fn new(name: &str, size: Option<i64>, element: &'static str, space: &'static str) -> Self {
        let size = size.map_or("?".into(), |size| size.to_string());
        Self { name: name.into(), ty: format!("memref<{size}x{element}{space}>"), element, space }
    }

    /// The operands and type of a load.
    pub fn at(&self, index: &str) -> String {
        format!("{}[{index}] : {}", self.name, self.ty)
    }
}

impl Generator {
    fn owned(&mut self, scope: &Scope) -> Region {
        self.choices.pick(&scope.owned)
    }

    fn any_region(&mut self, scope: &Scope) -> Region {
        self.choices.pick(&[&scope.owned[..], &scope.readable[..]].concat())
    }

    /// The index of the first of `length` cells of a region.
    fn cell(&mut self, scope: &Scope, region: &Region, length: i64) -> String {
        let places = region.size - length + 1;
        let offset = match self.choices.between(0, 2) {
            0 if places == 1 && region.base.is_some() => return region.base.clone().unwrap_or_default(),
            0 => self.constant(0),
            _ => self.below(scope, places),
        };
        match &region.base {
            Some(base) => self.value(format!("arith.addi {base}, {offset} : index")),
            None => offset.name,
        }
    }

    pub(super) fn define_loaded(&mut self, scope: &mut Scope, value: &str, element: &str) {
        let name = self.value(format!("arith.index_cast {value} : {element} to index"));
        scope.define(match element {
            "i32" => Number::new(name, i32::MIN.into(), i32::MAX.into()),
            _ => Number::any(name),
        });
    }

    pub(super) fn stored_value(&mut self, scope: &mut Scope, buffer: &Buffer) -> String {
        let mut digest = self.digest(scope);
        if buffer.element != "i64" {
            let bits = self.constant(32);
            let high = self.value(format!("arith.shrui {digest}, {bits} : index"));
            digest = self.value(format!("arith.addi {digest}, {high} : index"));
        }
        self.value(format!("arith.index_cast {digest} : index to {}", buffer.element))
    }

    pub(super) fn load_from(&mut self, scope: &mut Scope, region: &Region) {
        let cell = self.cell(scope, region, 1);
        let value = self.value(format!("memref.load {}", region.buffer.at(&cell)));
        self.define_loaded(scope, &value, region.buffer.element);
    }

    pub(super) fn load(&mut self, scope: &mut Scope) {
        let region = self.any_region(scope);
        self.load_from(scope, &region);
    }

    pub(super) fn update(&mut self, scope: &mut Scope) {
        let region = self.owned(scope);
        let (cell, element) = (self.cell(scope, &region, 1), region.buffer.element);
        let (place, mut value) = (region.buffer.at(&cell), self.stored_value(scope, &region.buffer));
        if !self.choices.chance(15) {
            let (old, factor) = (
                self.value(format!("memref.load {place}")),
                self.value(format!("arith.constant 31 : {element}")),
            );
            let scaled = self.value(format!("arith.muli {old}, {factor} : {element}"));
            value = self.value(format!("arith.addi {scaled}, {value} : {element}"));
        }
        self.line(format!("memref.store {value}, {place}"));
    }

    pub(super) fn read_input(&mut self, scope: &mut Scope) {
        let ty = self.input_type.clone();
        let indices = [(0, 13), (1, 37)].map(|(dimension, size)| {
            if !self.choices.chance(30) {
                return self.below(scope, size).name;
            }
            let (dimension, number) = (self.constant(dimension), self.number(scope));
            let size = self.value(format!("memref.dim %in, {dimension} : {ty}"));
            self.value(format!("arith.remui {number}, {size} : index"))
        });
        let value = self.value(format!("memref.load %in[{}] : {ty}", indices.join(", ")));
        let name = self.value(format!("arith.index_cast {value} : i32 to index"));
        scope.define(Number::new(name, 0, 255));
    }

    /// No other iteration touches the cell, so the result is determined and can be used.
    pub(super) fn owned_atomic(&mut self, scope: &mut Scope) {
        let region = self.owned(scope);
        let (cell, value) = (self.cell(scope, &region, 1), self.stored_value(scope, &region.buffer));
        let (Buffer { name, ty, element, .. }, kind) =
            (&region.buffer, self.choices.pick(&["addi", "maxs", "ori", "assign"]));
        let old = self.value(format!(
            "memref.atomic_rmw {kind} {value}, {name}[{cell}] : ({element}, {ty}) -> {element}"
        ));
        self.define_loaded(scope, &old, element);
    }

    pub(super) fn shared_atomic(&mut self, scope: &mut Scope) {
        let counters = Buffer::new("%counters", Some(4), "i64", "");
        let (cell, value) = (self.below(scope, 4), self.stored_value(scope, &counters));
        self.value(format!(
            "memref.atomic_rmw addi {value}, %counters[{cell}] : (i64, {}) -> i64",
            counters.ty
        ));
    }

    /// A view of `size` cells of a region.
    pub(super) fn view(&mut self, scope: &Scope, region: &Region, size: i64) -> Buffer {
        let (offset, Buffer { name, ty: whole, element, space }) =
            (self.cell(scope, region, size), &region.buffer);
        let ty = format!("memref<{size}x{element}, strided<[1], offset: ?>{space}>");
        Buffer {
            name: self.value(format!("memref.subview {name}[{offset}] [{size}] [1] : {whole} to {ty}")),
            ty,
            element,
            space,
        }
    }

    /// From here on, a region is reached through a view.
    pub(super) fn subview(&mut self, scope: &mut Scope) {
        let index = self.choices.between(0, scope.owned.len() as i64 - 1) as usize;
        let region = &scope.owned[index];
        scope.owned[index] =
            Region { buffer: self.view(scope, region, region.size), base: None, size: region.size };
    }

    /// A linalg op or a copy, over a few cells.
    pub(super) fn bulk(&mut self, scope: &mut Scope) {
        let index = self.choices.between(0, scope.owned.len() as i64 - 1) as usize;
        let (mut sources, region) =
            ([&scope.owned[..], &scope.readable[..]].concat(), scope.owned[index].clone());
        let (size, element) = (self.choices.between(1, region.size.min(6)), region.buffer.element);
        sources.remove(index);
        sources.retain(|source| source.size >= size && source.buffer.element == element);
        let Buffer { name, ty, .. } = self.view(scope, &region, size);
        if !sources.is_empty() && self.choices.chance(60) {
            let source = self.choices.pick(&sources);
            let Buffer { name: from, ty: from_type, .. } = self.view(scope, &source, size);
            let text = match self.choices.between(0, 2) {
                0 => format!("linalg.copy ins({from} : {from_type}) outs({name} : {ty})"),
                1 => format!("memref.copy {from}, {name} : {from_type} to {ty}"),
                _ => format!("linalg.add ins({from}, {name} : {from_type}, {ty}) outs({name} : {ty})"),
            };
            return self.line(text);
        }
        let value = self.stored_value(scope, &region.buffer);
        if self.choices.chance(50) {
            return self.line(format!("linalg.fill ins({value} : {element}) outs({name} : {ty})"));
        }
        let (traits, old) =
            (r#"indexing_maps = [affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]"#, self.name());
        self.line(format!("linalg.generic {{{traits}}} outs({name} : {ty}) {{"));
        self.line(format!("^bb0({old}: {element}):"));
        let sum = self.value(format!("arith.addi {old}, {value} : {element}"));
        self.line(format!("linalg.yield {sum} : {element}"));
        self.line("}");
    }

    /// Transfers four cells, of which some may lie beyond the view.
    pub(super) fn vector(&mut self, scope: &mut Scope) {
        let region = self.owned(scope);
        let size = (4 - self.choices.between(0, 2)).min(region.size);
        let Buffer { name, ty, element, .. } = self.view(scope, &region, size);
        let (zero, value) = (self.constant(0), self.stored_value(scope, &region.buffer));
        let (vector, bounds) =
            (format!("vector<4x{element}>"), if size == 4 { " {in_bounds = [true]}" } else { "" });
        let old =
            self.value(format!("vector.transfer_read {name}[{zero}], {value}{bounds} : {ty}, {vector}"));
        let spread = self.value(format!("vector.broadcast {value} : {element} to {vector}"));
        let new = self.value(format!("arith.addi {old}, {spread} : {vector}"));
        self.line(format!("vector.transfer_write {new}, {name}[{zero}]{bounds} : {vector}, {ty}"));
        let sum = self.value(format!("vector.reduction <add>, {old} : {vector} into {element}"));
        self.define_loaded(scope, &sum, element);
    }

    /// A buffer of this iteration: made, filled, used, and read back.
    pub(super) fn buffer(&mut self, scope: &mut Scope) {
        self.buffers_left -= 1;
        let (most, spaces): (i64, &[&str]) = match scope.unit {
            _ if scope.in_helper => (4, &[""]),
            _ if scope.is_hand_written => (5, &["", PRIVATE]),
            None => (40, &[""]),
            Some(Unit::Block) => (300, &[WORKGROUP, "", WORKGROUP, "", PRIVATE]),
            Some(Unit::Warpgroup) => (140, &[WORKGROUP, ""]),
            Some(Unit::Warp) => (70, &[WORKGROUP, "", WORKGROUP, "", PRIVATE]),
            Some(Unit::Lane | Unit::Thread) => (5, &["", PRIVATE, "", PRIVATE, WORKGROUP]),
        };
        let size = self.choices.between(1, most.min(20_000 / scope.runs));
        let (element, space) = (self.choices.pick(&["i64", "i32"]), self.choices.pick(spaces));
        let on_stack = scope.unit.is_some() && self.choices.chance(35);
        let dynamic_size = (!scope.in_helper && self.choices.chance(12)).then(|| {
            let extra = self.below(scope, 5);
            self.value(format!("affine.min affine_map<(d0) -> (d0 + {size}, {})>({extra})", size + 2))
        });
        let buffer = Buffer::new(&self.name(), dynamic_size.is_none().then_some(size), element, space);
        let Buffer { name, ty, .. } = buffer.clone();
        let op = if on_stack { "memref.alloca" } else { "memref.alloc" };
        let allocated = if dynamic_size.is_none() && self.choices.chance(20) {
            self.view_of_new_bytes(op, &buffer, size)
        } else {
            self.line(format!("{name} = {op}({}) : {ty}", dynamic_size.unwrap_or_default()));
            buffer.clone()
        };

        let (region, mut inner) = (Region { buffer, base: None, size }, scope.inner(1));
        let is_wide = scope.allows_foralls
            && scope.runs <= 600
            && matches!(scope.unit, Some(Unit::Block | Unit::Warpgroup | Unit::Warp));
        if is_wide && !self.choices.chance(15) {
            self.initialize_in_parallel(scope, &region);
        } else {
            let value = self.stored_value(scope, &region.buffer);
            self.line(format!("linalg.fill ins({value} : {element}) outs({name} : {ty})"));
        }
        inner.owned.push(region.clone());
        self.statements(&mut inner, 65);
        inner.readable.extend(inner.owned.pop());
        if is_wide && self.choices.chance(80) {
            self.forall_reading(&mut inner, &[region]);
        } else {
            self.load_from(&mut inner, &region);
            self.update(&mut inner);
        }
        if !on_stack && self.choices.chance(50) {
            self.line(format!("memref.dealloc {} : {}", allocated.name, allocated.ty));
        }
    }
}
