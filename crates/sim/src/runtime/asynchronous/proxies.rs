//! Bulk copies and `wgmma` read shared memory through the *async proxy*, which sees a plain store only after
//! a proxy fence. Any thread that is ordered after the store may run that fence.

use crate::{
    error::FaultKind,
    memory::Span,
    runtime::{
        machine::{Culprit, Machine, Step},
        races::Event,
    },
    tables::{Role, SiteId},
};

impl Machine {
    pub(super) fn fence_proxies(&mut self, thread: usize) {
        if self.settings.finds_races {
            self.races.arrive(&mut self.asynchronous.proxy_fences, thread, true);
        }
    }

    /// It is a fault unless a fence has followed each plain store among the last `writes` to a span.
    pub(super) fn check_proxy_fence(&self, span: Span, writes: &[Event], site: SiteId) -> Step<()> {
        let is_plain =
            |write: &&Event| write.site().is_some_and(|site| !matches!(self.role(site), Role::Async(_)));
        let is_fenced =
            |write: &&Event| self.races.precedes_arrival(**write, &self.asynchronous.proxy_fences);
        let Some(store) = writes.iter().filter(is_plain).find(|write| !is_fenced(write)) else {
            return Ok(());
        };
        let message = format!(
            "asynchronous read at byte {} of {}: no proxy fence separates it from the write by {}; \
             put an nvvm.fence.proxy of kind async.shared after that write",
            span.start,
            self.describe(span.id),
            self.name_thread(store.thread(), self.current),
        );
        Err(self.blame(
            Culprit { thread: self.current, site, other_site: store.site() },
            FaultKind::Race,
            message,
        ))
    }
}
