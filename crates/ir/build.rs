//! Compiles the C++ that fills gaps in MLIR's C API.

fn main() {
    warpbound_build::Mlir::find()
        .compile("warpbound_ir", &["cpp/frontend.cpp", "cpp/ir.cpp", "cpp/passes.cpp"]);
}
