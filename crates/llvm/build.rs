//! Compiles the C++ that fills gaps in the C APIs of LLVM and MLIR.

fn main() {
    warpbound_build::Mlir::find()
        .compile("warpbound_llvm", &["cpp/foreign.cpp", "cpp/gate.cpp", "cpp/importer.cpp"]);
}
