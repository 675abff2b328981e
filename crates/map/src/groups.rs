//! Between the planner's units and the groups of threads in the table of meanings.

use warpbound_ops::Group;
use warpbound_plan::Unit;

/// No loop is mapped to clusters, so a cluster asks of each of its blocks what a block does.
pub fn unit_of_group(group: Group) -> Unit {
    match group {
        Group::Thread => Unit::Thread,
        Group::Warp => Unit::Warp,
        Group::Warpgroup => Unit::Warpgroup,
        Group::Block | Group::Cluster => Unit::Block,
    }
}

/// The threads of a unit.
pub fn group_of_unit(unit: Unit) -> Group {
    match unit {
        Unit::Thread => Group::Thread,
        Unit::Warp => Group::Warp,
        Unit::Warpgroup => Group::Warpgroup,
        Unit::Block => Group::Block,
    }
}
