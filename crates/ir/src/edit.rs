//! What lasts as long as an edit: the erased ops, and what has been parsed and printed.

mod aside;

pub(crate) use aside::aside;

use crate::{Attr, Block, Context, Op, ffi::call};
use mlir_sys::{MlirBlock, MlirOperation};
use rustc_hash::FxHashMap;
use std::{cell::RefCell, ffi::c_void, rc::Rc};

#[derive(Default)]
struct Edit {
    erased_ops: Vec<MlirOperation>,
    erased_blocks: Vec<MlirBlock>,
    parsed: FxHashMap<Parser, FxHashMap<String, *const c_void>>,
    /// By the attribute's address.
    texts: FxHashMap<*const c_void, Rc<str>>,
}

/// What a text spells.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Parsed {
    Type,
    Attr,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Parser {
    context: *const c_void,
    kind: Parsed,
}

thread_local! {
    /// The edits under way, outermost first.
    static EDITS: RefCell<Vec<Edit>> = const { RefCell::new(Vec::new()) };
}

// Handles of an outer edit may be erased during an inner one, so the outermost frees them all.
pub(crate) fn bury(op: Op<'_>) {
    EDITS.with_borrow_mut(|edits| edits[0].erased_ops.push(op.raw));
}

pub(crate) fn bury_block(block: Block<'_>) {
    EDITS.with_borrow_mut(|edits| edits[0].erased_blocks.push(block.raw));
}

/// Calls `parse` unless this edit has parsed `text` before.
pub(crate) fn remembered_parse(
    context: Context<'_>,
    kind: Parsed,
    text: &str,
    parse: impl FnOnce() -> *const c_void,
) -> *const c_void {
    let parser = Parser { context: context.raw.ptr.cast_const(), kind };
    if let Some(known) = EDITS.with_borrow(|edits| edits.last()?.parsed.get(&parser)?.get(text).copied()) {
        return known;
    }
    let new = parse();
    with_innermost(|edit| _ = edit.parsed.entry(parser).or_default().insert(text.to_owned(), new));
    new
}

/// Calls `print` unless this edit has printed `attr` before.
pub(crate) fn remembered_text(attr: Attr<'_>, print: impl FnOnce() -> String) -> Rc<str> {
    if let Some(known) = EDITS.with_borrow(|edits| edits.last()?.texts.get(&attr.raw.ptr).cloned()) {
        return known;
    }
    let new = Rc::<str>::from(print());
    with_innermost(|edit| _ = edit.texts.insert(attr.raw.ptr, new.clone()));
    new
}

fn with_innermost(change: impl FnOnce(&mut Edit)) {
    EDITS.with_borrow_mut(|edits| edits.last_mut().map(change));
}

/// Marks the extent of an edit.
pub(crate) struct Editing(());

impl Editing {
    pub(crate) fn begin() -> Self {
        EDITS.with_borrow_mut(|edits| edits.push(Edit::default()));
        Self(())
    }
}

impl Drop for Editing {
    fn drop(&mut self) {
        let Some(edit) = EDITS.with_borrow_mut(Vec::pop) else { return };
        // A use that was left behind becomes a null operand, which the verifier reports.
        edit.erased_ops.iter().for_each(|&op| call!(wbOperationDropUses(op)));
        edit.erased_blocks.iter().for_each(|&block| call!(wbBlockDropUses(block)));
        edit.erased_ops.iter().for_each(|&op| call!(mlirOperationDestroy(op)));
        edit.erased_blocks.iter().for_each(|&block| call!(mlirBlockDestroy(block)));
    }
}

/// MLIR and our passes recurse once for each level of nesting, whatever thread calls them.
pub(crate) fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    const LEAST_BYTES: usize = 6 << 20;
    const NEW_STACK_BYTES: usize = 64 << 20;
    stacker::maybe_grow(LEAST_BYTES, NEW_STACK_BYTES, work)
}
