//! Internal to Warpbound: maps scf.forall to a launch
