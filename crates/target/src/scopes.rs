//! The scopes of atomics and fences, which each vendor's back end names in its own way.

use crate::{Target, Vendor};

/// The narrowest scope of a chip that holds the one `written`, which may have either vendor's name. The empty
/// name is the whole system. `None` if neither vendor has such a scope.
pub fn sync_scope(target: Target, written: &str) -> Option<&str> {
    // AMD's scopes with this suffix order one address space only, which is less.
    let stem = written.trim_end_matches("one-as").trim_end_matches('-');
    let has_clusters = target.limits().cluster_total.is_some();
    let on_nvidia = match stem {
        "singlethread" | "wavefront" | "workgroup" | "block" => "block",
        "cluster" if has_clusters => "cluster",
        "agent" | "cluster" | "device" => "device",
        "" => "",
        _ => return None,
    };
    Some(match (target.vendor(), stem) {
        (Vendor::Nvidia, _) => on_nvidia,
        (Vendor::Amd, "block") => "workgroup",
        (Vendor::Amd, "device") => "agent",
        (Vendor::Amd, _) => written,
    })
}
