//! Tells the runtime of each use of a buffer that may need a copy.
//!
//! A need gets no request of its own while an earlier one holds. The request for a need in a loop is
//! made before the loop, unless something in the loop would end it.

use super::{
    contacts::{Contact, Extent, Need},
    families::Class,
    holdings::{Holding, Holdings, Touch},
    reader::Program,
};
use crate::{
    buffers::{is_inner_view, is_unranked},
    requests::{Request, Requests, WHOLE},
    sites::is_site,
};
use rustc_hash::{FxHashMap, FxHashSet};
use warpbound_ir::{Block, Builder, Op, Region, Value};
use warpbound_ops::{OpKind, prelude::*};
use warpbound_runtime::{Access, Side};

/// Each copy costs a wait, so a block that needs more single elements of a buffer asks for all of it.
const MOST_SINGLE_ELEMENTS: usize = 4;

pub fn announce_uses<'a>(function: Op<'a>, program: &Program<'a>, requests: &mut Requests<'a>) {
    let mut announcer =
        Announcer { program, requests, holdings: Holdings::default(), single_elements: FxHashMap::default() };
    let pace = if program.called.contains(&function) { Pace::Unknown } else { Pace::Once };
    announcer.visit_region(function.region(0), &pace);
}

/// How often code runs, beside the launches around it.
enum Pace {
    Once,
    /// Once in each turn of a loop that has these touches.
    Beside(FxHashSet<Touch>),
    Unknown,
}

impl Pace {
    /// Whether fetching single elements costs no more copies than there are launches.
    fn suits_single_elements(&self, touch: Touch) -> bool {
        match self {
            Self::Once => true,
            Self::Beside(touches) => touch.rivals().any(|rival| touches.contains(&rival)),
            Self::Unknown => false,
        }
    }
}

/// A buffer that a need's own is a view of, or that buffer itself.
#[derive(Clone, Copy)]
struct Source<'a> {
    buffer: Value<'a>,
    /// Whether the need may reach beyond its elements.
    is_whole: bool,
}

/// Nearest first.
fn sources<'a>(need: &Need<'a>) -> Vec<Source<'a>> {
    let own = Source { buffer: need.buffer, is_whole: need.extent == Extent::Whole };
    let viewed = |view: &Source<'a>| {
        let op = view.buffer.producer().filter(|_| view.buffer.position() == 0)?;
        let buffer = op.view_source().filter(|source| !is_unranked(source.ty()))?;
        Some(Source { buffer, is_whole: view.is_whole || !is_inner_view(op) })
    };
    std::iter::successors(Some(own), viewed).collect()
}

fn runs_regions_at_most_once(op: Op<'_>) -> bool {
    use OpKind::*;
    matches!(op.kind(), AffineIf | MemrefAllocaScope | ScfExecuteRegion | ScfIf | ScfIndexSwitch)
}

struct Announcer<'a, 'p> {
    program: &'p Program<'a>,
    requests: &'p mut Requests<'a>,
    holdings: Holdings<'a>,
    /// How many each block has asked for, of each buffer.
    single_elements: FxHashMap<(Block<'a>, Value<'a>), usize>,
}

impl<'a, 'p> Announcer<'a, 'p> {
    /// The blocks after the first may run in any order and any number of times, like a loop's body.
    fn visit_region(&mut self, region: Region<'a>, pace: &Pace) {
        let blocks = region.blocks();
        let Some((&entry, others)) = blocks.split_first() else { return };
        self.holdings.open.insert(entry);
        self.visit_block(entry, pace);
        if let Some(branch) = entry.terminator().filter(|_| !others.is_empty()) {
            let inside: Vec<_> = others.iter().flat_map(|block| block.ops()).flat_map(Op::all).collect();
            self.enter_loop(branch, &inside, others);
            for &block in others {
                self.holdings.open.insert(block);
                self.visit_block(block, &Pace::Unknown);
                self.holdings.open.remove(&block);
            }
        }
        self.holdings.open.remove(&entry);
    }

    fn visit_block(&mut self, block: Block<'a>, pace: &Pace) {
        for op in block.ops() {
            self.visit_contacts(op, pace);
            if op.region_count() == 0 || is_site(op) {
                continue;
            }
            let mut own_pace = None;
            if !runs_regions_at_most_once(op) {
                let blocks: Vec<_> = op.blocks().collect();
                own_pace = Some(Pace::Beside(self.enter_loop(op, &op.all(), &blocks)));
            }
            for region in op.regions() {
                self.visit_region(region, own_pace.as_ref().unwrap_or(pace));
            }
        }
    }

    fn contacts_of(&self, op: Op<'a>) -> &'p [Contact<'a>] {
        self.program.contacts.get(&op).map_or(&[], Vec::as_slice)
    }

    /// Those that the runtime must hear of.
    fn needs_of(&self, op: Op<'a>) -> impl Iterator<Item = &'p Need<'a>> + use<'a, 'p> {
        let families = &self.program.families;
        self.contacts_of(op).iter().filter_map(|contact| match contact {
            Contact::Needs(need) if families.of(need.buffer).is_announced() => Some(need),
            _ => None,
        })
    }

    fn touch_of(&self, need: &Need<'a>) -> Touch {
        Touch { class: self.program.families.of(need.buffer).class(), side: need.side, writes: need.writes() }
    }

    fn touches_of(&self, op: Op<'a>) -> Vec<Touch> {
        let mut touches = Vec::new();
        for contact in self.contacts_of(op) {
            let (class, writes) = match *contact {
                Contact::Needs(ref need) => {
                    touches.push(self.touch_of(need));
                    continue;
                }
                Contact::EitherSide { buffer: Some(buffer), writes } => {
                    (self.program.families.of(buffer).class(), writes)
                }
                Contact::EitherSide { buffer: None, writes } if self.program.has_hidden_buffers => {
                    (Class::Foreign, writes)
                }
                Contact::EitherSide { buffer: None, .. } => continue,
            };
            touches.extend([Side::Host, Side::Device].map(|side| Touch { class, side, writes }));
        }
        touches
    }

    /// Makes, just before `start`, the requests that hold through all turns of the code `inside`
    /// these blocks. Gives all its touches.
    fn enter_loop(&mut self, start: Op<'a>, inside: &[Op<'a>], blocks: &[Block<'a>]) -> FxHashSet<Touch> {
        let touches: FxHashSet<_> = inside.iter().flat_map(|&op| self.touches_of(op)).collect();
        // The code of one turn comes before that of the next.
        touches.iter().for_each(|&touch| self.holdings.note(touch));

        let inner_blocks = inside.iter().flat_map(|op| op.blocks());
        let own_blocks: FxHashSet<_> = blocks.iter().copied().chain(inner_blocks).collect();
        let is_outside =
            |source: &Source<'a>| source.buffer.block().is_some_and(|block| !own_blocks.contains(&block));
        let mut needs: Vec<_> = inside.iter().flat_map(|&op| self.needs_of(op)).collect();
        // A request to write serves reads too.
        needs.sort_by_key(|need| !need.writes());
        for need in needs {
            let touch = self.touch_of(need);
            if touch.rivals().any(|rival| touches.contains(&rival)) || self.held(need).is_some() {
                continue;
            }
            if let Some(source) = sources(need).into_iter().find(is_outside) {
                // The loop may have no turn, so it is not known to overwrite anything.
                self.request(start, source, touch, if touch.writes { Access::Update } else { Access::Read });
            }
        }
        touches
    }

    fn visit_contacts(&mut self, op: Op<'a>, pace: &Pace) {
        let mut needs: Vec<_> = self.needs_of(op).collect();
        // What is overwritten may overlap what is read, which must be copied first.
        needs.sort_by_key(|need| match need.access {
            Access::Update => 0,
            Access::Read => 1,
            Access::Overwrite => 2,
        });
        for need in needs {
            if self.held(need).is_none() {
                self.announce(op, need, pace);
            }
            if !need.operands.is_empty() {
                let name = self.name_on_device(op, need);
                need.operands.iter().for_each(|operand| operand.set(name));
            }
        }
        for touch in self.touches_of(op) {
            self.holdings.note(touch);
        }
    }

    /// How many views lie between a need's buffer and the nearest source that is held, and that one's name.
    fn held(&self, need: &Need<'a>) -> Option<(usize, Value<'a>)> {
        let touch = self.touch_of(need);
        let name = |source: &Source<'a>| self.holdings.find(source.buffer, touch, source.is_whole);
        sources(need).iter().enumerate().find_map(|(views, source)| Some((views, name(source)?)))
    }

    /// Makes again, of the device's name for a held source, the views that lead to a need's buffer.
    fn name_on_device(&self, user: Op<'a>, need: &Need<'a>) -> Value<'a> {
        let (views, mut name) = self.held(need).expect("a need that has been announced");
        let sources = sources(need);
        for step in sources[..=views].windows(2).rev() {
            let [view, source] = [step[0].buffer, step[1].buffer];
            let copy = Builder::before(user).copy(view.producer().expect("the op of a view"));
            let position = copy.operands().iter().position(|&operand| operand == source);
            copy.set_operand(position.expect("a view's source among its operands"), name);
            name = copy.result(0);
        }
        name
    }

    fn announce(&mut self, user: Op<'a>, need: &Need<'a>, pace: &Pace) {
        let touch = self.touch_of(need);
        let sources = sources(need);
        match &need.extent {
            Extent::View => self.request(user, sources[0], touch, need.access),
            // Only the outermost is sure to begin inside the allocation.
            Extent::Whole => self.request(user, sources[sources.len() - 1], touch, need.access),
            Extent::Element(indices)
                if pace.suits_single_elements(touch) && self.take_single_element(user, need) =>
            {
                let operands = [&[need.buffer], &indices[..]].concat();
                self.requests.make(Builder::before(user), Request::Use(need.side, need.access), &operands);
            }
            Extent::Element(_) => {
                self.request(
                    user,
                    sources[0],
                    touch,
                    if touch.writes { Access::Update } else { Access::Read },
                );
            }
        }
    }

    fn take_single_element(&mut self, user: Op<'a>, need: &Need<'a>) -> bool {
        let Some(block) = user.block() else { return false };
        let taken = self.single_elements.entry((block, need.buffer)).or_default();
        *taken += 1;
        *taken <= MOST_SINGLE_ELEMENTS
    }

    fn request(
        &mut self,
        user: Op<'a>,
        Source { buffer, is_whole }: Source<'a>,
        touch: Touch,
        access: Access,
    ) {
        let call = self.requests.make(Builder::before(user), Request::Use(touch.side, access), &[buffer]);
        if is_whole {
            call.set_attr(WHOLE, call.context().unit());
        }
        let name = call.results().pop().unwrap_or(buffer);
        let block = user.block().expect("an op in a block");
        self.holdings.hold(buffer, Holding { touch, is_whole, block, name });
    }
}
