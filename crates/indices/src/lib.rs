//! Internal to Warpbound: rewrites index arithmetic by its ranges
