//! Reads host code into families and contacts.

use super::{
    contacts::{Contact, Extent, Need},
    families::{Families, Member, Trait},
    is_public,
};
use crate::{
    buffers::{allocates_memref, is_buffer, is_dense, is_only_compared},
    requests::Request,
    sites::{Captured, captured_buffers, is_shared_global, is_site},
    survey::{Survey, usage_on_device},
    tensor_maps::{READ_ONLY, Taker, takers},
};
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_analysis::{
    branches::argument_of,
    calls::{CallGraph, direct_callee},
    effects::Summaries,
    escapes::op_ended_by,
    usage::Usage,
};
use warpbound_ir::{Block, Op, Symbols, Use, Value};
use warpbound_ops::{OpKind, Typed, gpu, memref, nvgpu, prelude::*};
use warpbound_runtime::{Access, Service, Side};

/// What is known of a module's host code.
pub struct Program<'a> {
    pub families: Families<'a>,
    pub contacts: FxHashMap<Op<'a>, Vec<Contact<'a>>>,
    /// The ops that give host memory its first name: allocations, and references to globals.
    pub origins: Vec<Op<'a>>,
    pub frees: Vec<memref::Dealloc<'a>>,
    /// Those between dense buffers, which either side can do.
    pub copies: Vec<memref::Copy<'a>>,
    /// The ops that create a tensor map through which no kernel stores.
    pub read_only_maps: Vec<Op<'a>>,
    /// The operands that become [`Self::receivers`], or the results of their function.
    pub handed_on: FxHashSet<Use<'a>>,
    /// The values that a buffer is handed to: by a region, a choice or a return.
    pub receivers: Vec<Value<'a>>,
    /// The functions that the module calls.
    pub called: FxHashSet<Op<'a>>,
    /// Whether a function can reach a foreign buffer that it is not given.
    pub has_hidden_buffers: bool,
}

impl<'a> Program<'a> {
    pub fn read(module: Op<'a>, functions: &[Op<'a>], survey: &Survey) -> Self {
        let program = Self {
            families: Families::new(),
            contacts: FxHashMap::default(),
            origins: Vec::new(),
            frees: Vec::new(),
            copies: Vec::new(),
            read_only_maps: Vec::new(),
            handed_on: FxHashSet::default(),
            receivers: Vec::new(),
            called: FxHashSet::default(),
            has_hidden_buffers: false,
        };
        let mut reader = Reader {
            program,
            survey,
            symbols: Symbols::of(module),
            functions: functions.iter().copied().collect(),
            summaries: Summaries::default(),
            launches: Vec::new(),
            has_lost_maps: false,
        };
        let graph = CallGraph::of(module);
        for &function in functions {
            let position = function.symbol_name().and_then(|name| graph.position(name));
            reader.read_function(function, position.is_none_or(|position| graph.is_address_taken(position)));
        }
        reader.finish()
    }

    /// The memrefs that are allocated on the heap or on the stack.
    pub fn allocations(&self) -> impl Iterator<Item = Value<'a>> {
        self.origins.iter().filter(|&&origin| allocates_memref(origin)).map(|origin| origin.result(0))
    }
}

/// Whether a function is one of `mlir-runner`'s, which only read and keep nothing.
pub fn is_utility(name: &str) -> bool {
    Service::named(name).or_else(|| Service::named(&format!("_mlir_ciface_{name}"))).is_some()
}

struct Reader<'a, 's> {
    program: Program<'a>,
    survey: &'s Survey,
    symbols: Symbols<'a>,
    /// Those that are placed.
    functions: FxHashSet<Op<'a>>,
    summaries: Summaries<'a>,
    /// The launches and sites so far.
    launches: Vec<Op<'a>>,
    /// Whether any of those may take a tensor map that is not seen to go there.
    has_lost_maps: bool,
}

fn buffer_operands(op: Op<'_>) -> Vec<Use<'_>> {
    let all = (0..op.operand_count()).map(|position| Use { user: op, position });
    all.filter(|operand| is_buffer(operand.value())).collect()
}

fn buffer_results(op: Op<'_>) -> Vec<Value<'_>> {
    op.results().into_iter().filter(|&result| is_buffer(result)).collect()
}

impl<'a> Reader<'a, '_> {
    fn read_function(&mut self, function: Op<'a>, is_address_taken: bool) {
        for parameter in function.body().arguments().into_iter().filter(|&parameter| is_buffer(parameter)) {
            if is_address_taken {
                self.lose(parameter);
            } else if is_public(function) {
                self.mark(parameter, Trait::Foreign);
            }
        }
        function.walk_while(&mut |op| {
            if is_site(op) {
                self.read_site(op);
                return false;
            }
            if op_ended_by(op) == Some(function) && op.successors().is_empty() {
                self.read_return(op, function, is_address_taken);
            } else if op != function {
                self.read_op(op);
            }
            true
        });
    }

    fn finish(mut self) -> Program<'a> {
        if self.has_lost_maps {
            for launch in std::mem::take(&mut self.launches) {
                self.add(launch, Contact::EitherSide { buffer: None, writes: true });
            }
        }
        // A buffer that the host does not touch is best kept where its copies come from or go to.
        let Program { families, copies, .. } = &mut self.program;
        for copy in copies.iter().chain(copies.iter().rev()) {
            let ends = [copy.source(), copy.target()];
            if ends.iter().any(|&end| families.of(end).has(Trait::OnDevice)) {
                for end in ends {
                    if !families.of(end).has(Trait::OnHost) {
                        families.add(end, Trait::OnDevice);
                    }
                }
            }
        }
        self.program
    }

    fn read_op(&mut self, op: Op<'a>) {
        match op.typed() {
            Typed::MemrefAlloc(_) | Typed::MemrefAlloca(_) | Typed::LlvmAlloca(_) => {
                self.program.origins.push(op)
            }
            Typed::MemrefGetGlobal(get) if is_shared_global(get.result()) => {}
            Typed::MemrefGetGlobal(get) => self.read_global(op, get.name()),
            Typed::LlvmMlirAddressof(address) => self.read_global(op, address.global_name()),
            Typed::GpuAlloc(alloc) => {
                self.mark(
                    alloc.memref(),
                    if alloc.host_shared() { Trait::Shared } else { Trait::OnlyOnDevice },
                );
                self.mark(alloc.memref(), Trait::Uncountable);
            }
            Typed::MemrefDealloc(free) => {
                self.program.frees.push(free);
                self.read_free(free.memref());
            }
            Typed::GpuDealloc(free) => self.mark(free.memref(), Trait::FreedIndirectly),
            Typed::MemrefCopy(copy) if is_dense(copy.source()) && is_dense(copy.target()) => {
                self.program.copies.push(copy);
                self.transfer(op, copy.source(), false);
                self.transfer(op, copy.target(), true);
            }
            Typed::GpuMemcpy(copy) => {
                self.transfer(op, copy.src(), false);
                self.transfer(op, copy.dst(), true);
            }
            Typed::GpuMemset(fill) => self.transfer(op, fill.dst(), true),
            Typed::GpuHostRegister(_) | Typed::GpuHostUnregister(_) => {
                // The device's name for the memory changes, as if by a write.
                self.add(op, Contact::EitherSide { buffer: Some(op.operand(0)), writes: true });
                self.mark(op.operand(0), Trait::Shared);
                self.mark(op.operand(0), Trait::OnHost);
            }
            Typed::GpuLaunchFunc(launch) => self.read_launch(launch),
            Typed::NvgpuTmaCreateDescriptor(create) => self.read_tensor_map(create),
            Typed::MemrefLoad(load) if !is_buffer(load.result()) => {
                self.use_element(op, load.memref(), load.indices(), Access::Read);
            }
            Typed::MemrefStore(store) if !is_buffer(store.value()) => {
                self.use_element(op, store.memref(), store.indices(), Access::Overwrite);
            }
            Typed::MemrefDim(_) | Typed::MemrefRank(_) | Typed::LlvmIcmp(_) => {}
            Typed::MemrefExtractAlignedPointerAsIndex(_) | Typed::LlvmPtrtoint(_) => {
                // Both copies of a buffer are aligned alike, and overlap the same others.
                if !is_only_compared(op.result(0)) {
                    self.read_unknown(op);
                }
            }
            _ if op.callee().is_some() => self.read_call(op),
            _ if !op.successors().is_empty() => self.read_branch(op),
            // The op around it has read what becomes of its operands.
            _ if op_ended_by(op).is_some() => {
                let lost = buffer_operands(op)
                    .into_iter()
                    .filter(|operand| !self.program.handed_on.contains(operand));
                lost.collect::<Vec<_>>().into_iter().for_each(|operand| self.lose(operand.value()));
            }
            _ if op.region_count() > 0 => self.read_regions(op),
            _ => self.read_plain(op),
        }
    }

    fn read_global(&mut self, reference: Op<'a>, name: &str) {
        let Some(global) = self.symbols.get(name) else { return };
        let is_constant = match global.typed() {
            Typed::MemrefGlobal(global) => global.constant(),
            Typed::LlvmMlirGlobal(global) => global.constant(),
            _ => return,
        };
        self.program.origins.push(reference);
        if !is_constant {
            // Each reference is to the same memory, and any may be the one that kernels use.
            self.program.families.join(reference.result(0), Member::Global(global));
            self.mark(reference.result(0), Trait::Foreign);
            self.program.has_hidden_buffers = true;
        }
    }

    fn read_free(&mut self, buffer: Value<'a>) {
        let is_direct = buffer.viewed().produced_by::<memref::Alloc>().is_some();
        self.mark(buffer, if is_direct { Trait::Freed } else { Trait::FreedIndirectly });
    }

    fn read_tensor_map(&mut self, create: nvgpu::TmaCreateDescriptor<'a>) {
        let tensor = create.tensor();
        // Placed code may have been edited.
        create.remove_attr(READ_ONLY);
        self.mark(tensor, Trait::OnDevice);
        // The tensor is needed after the last op that names it.
        self.mark(tensor, Trait::FreedIndirectly);
        let Some(takers) = takers(create.tensor_map(), self.survey, &mut self.summaries) else {
            self.has_lost_maps = true;
            return self.lose(tensor);
        };
        let is_written = takers.iter().any(|taker| taker.usage.writes);
        for Taker { op, .. } in takers {
            self.transfer(op, tensor, is_written);
        }
        if !is_written {
            self.program.read_only_maps.push(*create);
        }
    }

    fn read_site(&mut self, site: Op<'a>) {
        self.launches.push(site);
        for Captured { buffer, uses } in captured_buffers(site) {
            let usage = usage_on_device(&uses, &mut self.summaries);
            self.use_on_device(site, buffer, usage, uses);
        }
    }

    fn read_launch(&mut self, launch: gpu::LaunchFunc<'a>) {
        self.launches.push(*launch);
        for (operand, usage) in launch.kernel_operands_uses().into_iter().zip(self.survey.of_launch(launch)) {
            if is_buffer(operand.value()) {
                self.use_on_device(*launch, operand.value(), usage, vec![operand]);
            }
        }
    }

    fn read_return(&mut self, end: Op<'a>, function: Op<'a>, is_address_taken: bool) {
        for operand in buffer_operands(end) {
            self.hand_on(operand, Member::Result(function, operand.position));
            if is_address_taken {
                self.lose(operand.value());
            }
        }
    }

    fn read_call(&mut self, call: Op<'a>) {
        match Request::of(call) {
            Some(Request::Overwrites) => return self.read_overwrite(call),
            Some(_) => return self.mark(call.operand(0), Trait::FreedIndirectly),
            None => {}
        }
        let Some(callee) = self.symbols.callee(call).filter(|callee| self.functions.contains(callee)) else {
            return self.read_foreign_call(call);
        };
        self.program.called.insert(callee);
        self.add(call, Contact::EitherSide { buffer: None, writes: true });
        let parameters = callee.body().arguments();
        for operand in buffer_operands(call) {
            let parameter = parameters.get(operand.position).map_or(Member::Unknown, |&value| value.into());
            self.program.families.join(operand.value(), parameter);
            self.add(call, Contact::EitherSide { buffer: Some(operand.value()), writes: true });
        }
        for result in buffer_results(call) {
            self.program.families.join(result, Member::Result(callee, result.position()));
            self.receive(result);
        }
    }

    /// A call of code that is not placed, or of whichever function a value is.
    fn read_foreign_call(&mut self, call: Op<'a>) {
        let name = direct_callee(call);
        if name.is_some_and(is_utility) {
            return buffer_operands(call)
                .into_iter()
                .for_each(|operand| self.use_on_host(operand, Usage::READ));
        }
        if name.is_none() {
            self.add(call, Contact::EitherSide { buffer: None, writes: true });
        }
        self.read_unknown(call);
    }

    fn read_overwrite(&mut self, marker: Op<'a>) {
        for (position, buffer) in marker.operands().into_iter().enumerate() {
            let access = if position == 0 { Access::Overwrite } else { Access::Read };
            let need =
                Need { buffer, side: Side::Device, access, extent: Extent::View, operands: Vec::new() };
            self.need(marker, need);
        }
    }

    fn read_branch(&mut self, branch: Op<'a>) {
        for operand in buffer_operands(branch) {
            self.hand_on(operand, argument_of(operand).map_or(Member::Unknown, Member::from));
            self.mark(operand.value(), Trait::Carried);
            self.mark(operand.value(), Trait::Uncountable);
        }
    }

    fn read_regions(&mut self, op: Op<'a>) {
        let mut reached = FxHashSet::default();
        for flow in op.flows().into_iter().filter(|flow| is_buffer(flow.to)) {
            self.hand_on(flow.from, flow.to.into());
            reached.insert(flow.to);
        }
        let entries = op.regions().filter_map(|region| region.entry());
        for value in op.results().into_iter().chain(entries.flat_map(Block::arguments)) {
            if reached.contains(&value) {
                self.receive(value);
            } else if is_buffer(value) {
                self.lose(value);
            }
        }
        for operand in buffer_operands(op) {
            if !self.program.handed_on.contains(&operand) {
                self.read_access(operand);
            }
        }
    }

    fn read_plain(&mut self, op: Op<'a>) {
        let operands = buffer_operands(op);
        let results = buffer_results(op);
        if let Some(source) = op.view_source().filter(|_| !results.is_empty()) {
            self.program.families.join(source, results[0]);
            // A reshape reads its shape.
            let others = operands.into_iter().filter(|operand| operand.value() != source);
            return others.for_each(|operand| self.use_on_host(operand, Usage::READ));
        }
        if let (OpKind::ArithSelect, &[result]) = (op.kind(), &results[..]) {
            operands.into_iter().for_each(|operand| self.program.families.join(operand.value(), result));
            return self.receive(result);
        }
        operands.into_iter().for_each(|operand| self.read_access(operand));
        results.into_iter().for_each(|result| self.lose(result));
    }

    fn read_access(&mut self, operand: Use<'a>) {
        let declared = Usage::declared(operand).filter(|usage| usage.touches());
        self.use_on_host(operand, declared.unwrap_or(Usage::ANY));
        // An operand that is not accessed is stored, converted or the like.
        if declared.is_none() {
            self.lose(operand.value());
        }
    }

    fn read_unknown(&mut self, op: Op<'a>) {
        for operand in buffer_operands(op) {
            self.use_on_host(operand, Usage::ANY);
            self.lose(operand.value());
        }
        buffer_results(op).into_iter().for_each(|result| self.lose(result));
    }

    fn mark(&mut self, buffer: Value<'a>, new: Trait) {
        self.program.families.add(buffer, new);
    }

    fn lose(&mut self, buffer: Value<'a>) {
        self.program.families.join(buffer, Member::Unknown);
        self.program.has_hidden_buffers = true;
    }

    fn hand_on(&mut self, operand: Use<'a>, receiver: Member<'a>) {
        self.program.families.join(operand.value(), receiver);
        self.program.handed_on.insert(operand);
        if operand.value().ty().memref().is_none() {
            self.mark(operand.value(), Trait::Uncountable);
        }
    }

    fn receive(&mut self, receiver: Value<'a>) {
        self.program.receivers.push(receiver);
        self.mark(receiver, Trait::Carried);
        if receiver.ty().memref().is_none() {
            self.mark(receiver, Trait::Uncountable);
        }
    }

    fn add(&mut self, op: Op<'a>, contact: Contact<'a>) {
        self.program.contacts.entry(op).or_default().push(contact);
    }

    fn transfer(&mut self, op: Op<'a>, buffer: Value<'a>, writes: bool) {
        self.add(op, Contact::EitherSide { buffer: Some(buffer), writes });
        if writes {
            self.mark(buffer, Trait::Written);
        }
    }

    fn need(&mut self, op: Op<'a>, need: Need<'a>) {
        self.mark(need.buffer, if need.side == Side::Host { Trait::OnHost } else { Trait::OnDevice });
        if need.writes() {
            self.mark(need.buffer, Trait::Written);
        }
        self.add(op, Contact::Needs(need));
    }

    fn use_on_host(&mut self, operand: Use<'a>, usage: Usage) {
        if let Some(need) = Need::new(operand.value(), Side::Host, usage) {
            self.need(operand.user, need);
        }
    }

    fn use_element(&mut self, op: Op<'a>, buffer: Value<'a>, indices: Vec<Value<'a>>, access: Access) {
        let extent = Extent::Element(indices);
        self.need(op, Need { buffer, side: Side::Host, access, extent, operands: Vec::new() });
    }

    fn use_on_device(&mut self, op: Op<'a>, buffer: Value<'a>, usage: Usage, operands: Vec<Use<'a>>) {
        if let Some(need) = Need::new(buffer, Side::Device, usage) {
            self.need(op, Need { operands, ..need });
        }
    }
}
