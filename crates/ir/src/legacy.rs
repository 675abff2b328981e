//! TEMPORARY: the untyped API, until every caller has moved to `warpbound-ops`. Do not add callers.
#![allow(missing_docs, clippy::all)]
use crate::*;

pub fn old_capture<T>(
    context: melior::ContextRef<'_>,
    work: impl FnOnce() -> T,
) -> (T, Vec<captured::Diagnostic>) {
    let captured = capture(context, work);
    (captured.result, captured.diagnostics)
}
fn pairs<'a>(list: Vec<NamedAttr<'a>>) -> Vec<(&'a str, Attr<'a>)> {
    list.into_iter().map(|entry| (entry.name, entry.value)).collect()
}
impl<'a> Attr<'a> {
    pub fn old_symbol_path(self) -> Option<(&'a str, &'a str)> {
        self.symbol_path().map(|p| (p.root, p.leaf))
    }
    pub fn old_entries(self) -> Vec<(&'a str, Self)> {
        pairs(self.entries())
    }
    pub fn old_affine_map(self) -> Option<(usize, Vec<AffineExpr<'a>>)> {
        self.affine_map().map(|m| (m.dimensions, m.results))
    }
    pub fn old_keyword(self) -> String {
        self.to_string().trim_end_matches('>').rsplit(['<', ' ']).next().unwrap_or_default().to_owned()
    }
}
impl<'a> Context<'a> {
    pub fn old_load(self, names: &[&str]) {
        self.load_named(names)
    }
    pub fn old_dictionary(self, entries: &[(&str, Attr<'a>)]) -> Attr<'a> {
        let entries: Vec<_> = entries
            .iter()
            .map(|&(name, value)| NamedAttr { name: self.string(name).string().unwrap(), value })
            .collect();
        self.dictionary(&entries)
    }
}
impl<'a> Op<'a> {
    pub fn old_dialect(self) -> &'a str {
        self.dialect_name()
    }
    pub fn old_operand_groups(self) -> Vec<Vec<Value<'a>>> {
        let mut operands = self.operands().into_iter();
        let sizes = self.ints("operandSegmentSizes").unwrap_or_default();
        sizes.iter().map(|&size| operands.by_ref().take(size as usize).collect()).collect()
    }
    pub fn old_discardable_attrs(self) -> Vec<(&'a str, Attr<'a>)> {
        pairs(self.discardable_attrs())
    }
    pub fn old_properties(self) -> Vec<(&'a str, Attr<'a>)> {
        pairs(self.properties())
    }
    pub fn old_atomic_product(self) -> Option<&'static str> {
        match (self.name() == "memref.atomic_rmw").then(|| self.int("kind"))?? {
            12 => Some("arith.mulf"),
            13 => Some("arith.muli"),
            _ => None,
        }
    }
}
impl<'a> Value<'a> {
    pub fn old_produced_by(self, name: &str) -> Option<Op<'a>> {
        self.producer().filter(|op| op.name() == name)
    }
    pub fn old_uses(self) -> Vec<(Op<'a>, usize)> {
        self.uses().into_iter().map(|u| (u.user, u.position)).collect()
    }
}
impl<'a> Type<'a> {
    pub fn old_vector(self) -> Option<(Vec<i64>, Self)> {
        self.vector().map(|v| (v.shape, v.element))
    }
    pub fn old_layout(self) -> Option<(u64, u64)> {
        self.layout().map(|l| (l.bytes, l.alignment))
    }
    pub fn old_member(self, index: u64) -> Option<(Self, u64)> {
        self.member(index).map(|m| (m.ty, m.offset))
    }
    pub fn old_signature(self) -> Option<(Vec<Self>, Vec<Self>)> {
        self.signature().map(|s| (s.inputs, s.results))
    }
}
impl MemRef<'_> {
    pub fn old_strides(&self) -> Option<(Vec<i64>, i64)> {
        self.strided_layout().map(|l| (l.strides, l.offset))
    }
}
impl<'a> Builder<'a> {
    pub fn old_grouped<'n>(self, name: &'n str, groups: &[&[Value<'a>]]) -> NewOp<'a, 'n> {
        let sizes: Vec<_> = groups.iter().map(|group| group.len() as i32).collect();
        self.op(name, &groups.concat()).attr("operandSegmentSizes", self.context.i32s(&sizes))
    }
    pub fn old_binary(self, name: &str, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        self.op(name, &[left, right]).value(left.ty())
    }
    pub fn old_with_constant(self, name: &str, left: Value<'a>, right: i64) -> Value<'a> {
        self.old_binary(
            name,
            left,
            self.op("arith.constant", &[]).attr("value", left.ty().attr(right)).value(left.ty()),
        )
    }
    pub fn old_cast(self, name: &str, value: Value<'a>, ty: Type<'a>) -> Value<'a> {
        if value.ty() == ty { value } else { self.op(name, &[value]).value(ty) }
    }
}
impl<'a> NewOp<'a, '_> {
    pub fn old_attrs<'k>(self, attrs: impl IntoIterator<Item = (&'k str, Attr<'a>)>) -> Self {
        attrs.into_iter().fold(self, |op, (name, attr)| op.attr(name, attr))
    }
}
