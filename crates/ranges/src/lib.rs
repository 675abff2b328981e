//! Internal to Warpbound: integer ranges and symbolic index expressions
