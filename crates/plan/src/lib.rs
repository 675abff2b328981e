//! Internal to Warpbound: plans a launch for a loop nest
