//! Reading and changing ops.

use crate::{
    Attr, Block, Context, Diagnostic, Location, NamedAttr, Region, Value, edit,
    ffi::{call, checked, handle, owned_by_context, printable, string_ref},
};
use mlir_sys::MlirOperation;

handle! {
    /// An operation.
    Op(MlirOperation)
}
printable!(Op, mlirOperationPrint);

impl<'a> Op<'a> {
    /// Its full name, such as `scf.forall`.
    pub fn name(self) -> &'a str {
        let name = call!(mlirOperationGetName(self.raw));
        owned_by_context(call!(mlirIdentifierStr(name)))
    }

    /// The part of its name before the first dot.
    pub fn dialect_name(self) -> &'a str {
        self.name().split('.').next().unwrap_or_default()
    }

    /// The context that owns its types.
    pub fn context(self) -> Context<'a> {
        Context::expect(call!(mlirOperationGetContext(self.raw)))
    }

    /// Where it came from.
    pub fn location(self) -> Location<'a> {
        Location::expect(call!(mlirOperationGetLocation(self.raw)))
    }

    /// Attaches metadata, such as a debug scope, to its location.
    pub fn add_to_location(self, metadata: Attr<'a>) {
        let fused = call!(mlirLocationFusedGet(self.context().raw, 1, &self.location().raw, metadata.raw));
        call!(mlirOperationSetLocation(self.raw, fused));
    }

    /// An error at its location, not yet reported.
    pub fn error(self, message: impl Into<String>) -> Diagnostic<'a> {
        self.location().error(message)
    }

    /// How many operands it has.
    pub fn operand_count(self) -> usize {
        call!(mlirOperationGetNumOperands(self.raw)) as usize
    }

    /// One operand.
    #[track_caller]
    pub fn operand(self, index: usize) -> Value<'a> {
        let index = checked(index, self.operand_count() as isize);
        Value::expect(call!(mlirOperationGetOperand(self.raw, index)))
    }

    /// All operands.
    pub fn operands(self) -> Vec<Value<'a>> {
        (0..self.operand_count()).map(|i| self.operand(i)).collect()
    }

    /// Replaces one operand.
    #[track_caller]
    pub fn set_operand(self, index: usize, value: Value<'a>) {
        let index = checked(index, self.operand_count() as isize);
        call!(mlirOperationSetOperand(self.raw, index, value.raw));
    }

    /// How many results it has.
    pub fn result_count(self) -> usize {
        call!(mlirOperationGetNumResults(self.raw)) as usize
    }

    /// One result.
    #[track_caller]
    pub fn result(self, index: usize) -> Value<'a> {
        let index = checked(index, self.result_count() as isize);
        Value::expect(call!(mlirOperationGetResult(self.raw, index)))
    }

    /// All results.
    pub fn results(self) -> Vec<Value<'a>> {
        (0..self.result_count()).map(|i| self.result(i)).collect()
    }

    /// Whether any result is used.
    pub fn is_used(self) -> bool {
        (0..self.result_count()).any(|i| self.result(i).is_used())
    }

    /// An inherent or discardable attribute.
    pub fn attr(self, name: &str) -> Option<Attr<'a>> {
        Attr::wrap(call!(mlirOperationGetAttributeByName(self.raw, string_ref(name))))
    }

    /// Whether it has an attribute.
    pub fn has(self, name: &str) -> bool {
        self.attr(name).is_some()
    }

    /// An integer attribute.
    pub fn int(self, name: &str) -> Option<i64> {
        self.attr(name)?.int()
    }

    /// A dense integer array attribute.
    pub fn ints(self, name: &str) -> Option<Vec<i64>> {
        self.attr(name)?.ints()
    }

    /// A string attribute.
    pub fn string(self, name: &str) -> Option<&'a str> {
        self.attr(name)?.string()
    }

    /// The attributes that its definition does not declare.
    pub fn discardable_attrs(self) -> Vec<NamedAttr<'a>> {
        let count = call!(mlirOperationGetNumDiscardableAttributes(self.raw));
        (0..count)
            .map(|i| NamedAttr::read(call!(mlirOperationGetDiscardableAttribute(self.raw, i))))
            .collect()
    }

    /// The attributes and properties that its definition declares.
    pub fn properties(self) -> Vec<NamedAttr<'a>> {
        Attr::wrap(call!(wbOperationProperties(self.raw))).map(Attr::entries).unwrap_or_default()
    }

    /// A property that is not stored as an attribute, such as LLVM's `overflowFlags`.
    pub fn property(self, name: &str) -> Option<Attr<'a>> {
        Attr::wrap(call!(wbOperationProperties(self.raw)))?.get(name)
    }

    /// Sets an inherent or discardable attribute.
    pub fn set_attr(self, name: &str, attr: Attr<'a>) {
        call!(mlirOperationSetAttributeByName(self.raw, string_ref(name), attr.raw));
    }

    /// Sets a property that is not stored as an attribute, such as LLVM's `overflowFlags`.
    #[track_caller]
    pub fn set_property(self, name: &'a str, attr: Attr<'a>) {
        let mut properties = self.properties();
        properties.retain(|other| other.name != name);
        properties.push(NamedAttr { name, value: attr });
        let properties = self.context().dictionary(&properties);
        assert!(call!(wbOperationSetProperties(self.raw, properties.raw)), "bad property {name}");
    }

    /// Removes an attribute, if it is there.
    pub fn remove_attr(self, name: &str) {
        call!(mlirOperationRemoveAttributeByName(self.raw, string_ref(name)));
    }

    /// How many regions it has.
    pub fn region_count(self) -> usize {
        call!(mlirOperationGetNumRegions(self.raw)) as usize
    }

    /// One region.
    #[track_caller]
    pub fn region(self, index: usize) -> Region<'a> {
        let index = checked(index, self.region_count() as isize);
        Region::expect(call!(mlirOperationGetRegion(self.raw, index)))
    }

    /// All regions.
    pub fn regions(self) -> impl Iterator<Item = Region<'a>> {
        (0..self.region_count()).map(move |i| self.region(i))
    }

    /// The blocks of all its regions.
    pub fn blocks(self) -> impl Iterator<Item = Block<'a>> {
        self.regions().flat_map(Region::blocks)
    }

    /// The entry block of its first region.
    #[track_caller]
    pub fn body(self) -> Block<'a> {
        self.region(0).entry().expect("a body")
    }

    /// The blocks that it branches to.
    pub fn successors(self) -> Vec<Block<'a>> {
        let count = call!(mlirOperationGetNumSuccessors(self.raw));
        (0..count).map(|i| Block::expect(call!(mlirOperationGetSuccessor(self.raw, i)))).collect()
    }

    /// The block that holds it.
    pub fn block(self) -> Option<Block<'a>> {
        Block::wrap(call!(mlirOperationGetBlock(self.raw)))
    }

    /// The op that holds it.
    pub fn parent(self) -> Option<Self> {
        Self::wrap(call!(mlirOperationGetParentOperation(self.raw)))
    }

    /// The ops that hold it, innermost first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |op| op.parent())
    }

    /// Whether `other` is this op or lies inside it.
    pub fn contains(self, other: Self) -> bool {
        self == other || other.ancestors().any(|op| op == self)
    }

    /// The next op of its block.
    pub fn next(self) -> Option<Self> {
        self.block().and_then(|_| Self::wrap(call!(mlirOperationGetNextInBlock(self.raw))))
    }

    /// Visits it and the ops inside, outermost first, entering those for which `visit` is true.
    /// `visit` must not move or erase ops.
    pub fn walk_while(self, visit: &mut impl FnMut(Self) -> bool) {
        if visit(self) {
            for block in self.blocks() {
                std::iter::successors(block.first(), |op| op.next()).for_each(|op| op.walk_while(visit));
            }
        }
    }

    /// It and every op inside, outermost first.
    pub fn all(self) -> Vec<Self> {
        self.find(|_| true)
    }

    /// It and the ops inside that pass a test, outermost first.
    pub fn find(self, mut test: impl FnMut(Self) -> bool) -> Vec<Self> {
        let mut found = Vec::new();
        self.walk_while(&mut |op| {
            found.extend(test(op).then_some(op));
            true
        });
        found
    }

    /// It and the ops inside that pass a test, without looking into those.
    pub fn find_outermost(self, mut test: impl FnMut(Self) -> bool) -> Vec<Self> {
        let mut found = Vec::new();
        self.walk_while(&mut |op| {
            let passes = test(op);
            found.extend(passes.then_some(op));
            !passes
        });
        found
    }

    /// Whether it or any op inside passes a test.
    pub fn any(self, mut test: impl FnMut(Self) -> bool) -> bool {
        let mut found = false;
        self.walk_while(&mut |op| {
            found = found || test(op);
            !found
        });
        found
    }

    pub(crate) fn detach(self) {
        assert!(self.block().is_some(), "an op that was erased, or the root, cannot move");
        call!(mlirOperationRemoveFromParent(self.raw));
    }

    /// Moves it to just before `other`.
    pub fn move_before(self, other: Self) {
        let block = other.block().expect("an op in a block");
        if self != other {
            self.detach();
            call!(mlirBlockInsertOwnedOperationBefore(block.raw, other.raw, self.raw));
        }
    }

    /// Removes it. Its results must have no users by the time the edit ends.
    pub fn erase(self) {
        self.detach();
        call!(wbOperationDropReferences(self.raw));
        edit::bury(self);
    }

    /// Makes its users use `values`, and removes it.
    pub fn replace_with(self, values: &[Value<'a>]) {
        assert_eq!(self.result_count(), values.len(), "replacing {}", self.name());
        self.results().iter().zip(values).for_each(|(old, &new)| old.replace_with(new));
        self.erase();
    }
}
