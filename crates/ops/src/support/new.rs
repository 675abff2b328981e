//! An op that is being described.

use super::view::{Definition, Groups, OPERAND_SIZES, OpView, RESULT_SIZES};
use smallvec::SmallVec;
use std::marker::PhantomData;
use warpbound_ir::{Attr, Block, Builder, Context, NamedAttr, Op, Type, Value};

/// An op of kind `T` that is being described. It has a method for each optional part, which takes
/// the part or an `Option` of it; [`Self::build`] or [`Self::value`] then creates the op.
#[must_use]
pub struct New<'a, T> {
    parts: Parts<'a>,
    kind: PhantomData<T>,
}

/// Apart from [`New`], so that the code which creates an op exists once.
struct Parts<'a> {
    at: Builder<'a>,
    operands: SmallVec<[Member<Value<'a>>; 4]>,
    results: SmallVec<[Member<Type<'a>>; 2]>,
    attrs: SmallVec<[NamedAttr<'a>; 4]>,
    properties: Vec<NamedAttr<'a>>,
    successors: SmallVec<[Block<'a>; 2]>,
    regions: usize,
}

/// An operand or a result's type. Groups may be given in any order.
struct Member<T> {
    group: usize,
    item: T,
}

impl<'a, T: OpView<'a>> New<'a, T> {
    /// Sets an attribute by its name: one that is discardable, or was copied from another op.
    pub fn attr(mut self, name: &'a str, value: Attr<'a>) -> Self {
        self.parts.set_attr(NamedAttr { name, value });
        self
    }

    /// Sets attributes by their names.
    pub fn attrs(mut self, attrs: impl IntoIterator<Item = NamedAttr<'a>>) -> Self {
        attrs.into_iter().for_each(|attr| self.parts.set_attr(attr));
        self
    }

    /// Creates the op.
    pub fn build(self) -> T {
        T::unchecked(self.parts.create(T::DEFINITION))
    }

    /// Creates the op, and gives its first result.
    pub fn value(self) -> Value<'a> {
        self.parts.create(T::DEFINITION).result(0)
    }

    pub(crate) fn start(at: Builder<'a>) -> Self {
        let parts = Parts {
            at,
            operands: SmallVec::new(),
            results: SmallVec::new(),
            attrs: SmallVec::new(),
            properties: Vec::new(),
            successors: SmallVec::new(),
            regions: 0,
        };
        Self { parts, kind: PhantomData }
    }

    pub(crate) fn context(&self) -> Context<'a> {
        self.parts.at.context
    }

    pub(crate) fn add_operands(mut self, group: usize, values: &[Value<'a>]) -> Self {
        self.parts.operands.extend(members(group, values));
        self
    }

    pub(crate) fn add_results(mut self, group: usize, types: &[Type<'a>]) -> Self {
        self.parts.results.extend(members(group, types));
        self
    }

    pub(crate) fn add_property(mut self, name: &'a str, value: Attr<'a>) -> Self {
        self.parts.properties.push(NamedAttr { name, value });
        self
    }

    pub(crate) fn add_successors(mut self, blocks: &[Block<'a>]) -> Self {
        self.parts.successors.extend_from_slice(blocks);
        self
    }

    pub(crate) fn add_regions(mut self, count: usize) -> Self {
        self.parts.regions += count;
        self
    }
}

fn members<T: Copy>(group: usize, items: &[T]) -> impl Iterator<Item = Member<T>> {
    items.iter().map(move |&item| Member { group, item })
}

fn group_sizes<T>(groups: &Groups, members: &[Member<T>]) -> Vec<i32> {
    let mut sizes = vec![0; groups.arities.len()];
    for member in members {
        sizes[member.group] += 1;
    }
    sizes
}

impl<'a> Parts<'a> {
    fn set_attr(&mut self, attr: NamedAttr<'a>) {
        self.attrs.retain(|earlier| earlier.name != attr.name);
        self.attrs.push(attr);
    }

    fn create(mut self, definition: &Definition) -> Op<'a> {
        let context = self.at.context;
        if definition.operands.has_size_attribute {
            let sizes = group_sizes(&definition.operands, &self.operands);
            self.set_attr(NamedAttr { name: OPERAND_SIZES, value: context.i32s(&sizes) });
        }
        if definition.results.has_size_attribute {
            let sizes = group_sizes(&definition.results, &self.results);
            self.set_attr(NamedAttr { name: RESULT_SIZES, value: context.i32s(&sizes) });
        }
        // The sorts are stable, so each group keeps its order.
        self.operands.sort_by_key(|member| member.group);
        self.results.sort_by_key(|member| member.group);
        let operands: SmallVec<[Value<'a>; 4]> = self.operands.iter().map(|member| member.item).collect();
        let op = self
            .at
            .op(definition.name, &operands)
            .results(self.results.iter().map(|member| member.item))
            .attrs(self.attrs)
            .successors(&self.successors)
            .regions(self.regions)
            .build();
        for property in self.properties {
            op.set_property(property.name, property.value);
        }
        op
    }
}
