//! Compiles the C++ that fills a gap in LLVM's C API.

fn main() {
    warpbound_build::Mlir::find().compile("warpbound_llvm", &["cpp/gate.cpp"]);
}
