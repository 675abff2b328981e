//! The plugin in stock's `mlir-opt`, and its C API from C and C++.

use crate::{
    files,
    support::{files_under, root, shell, trial},
};
use anyhow::{Result, anyhow, ensure};
use libtest_mimic::Trial;
use regex::Regex;
use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

pub const FILE: &str = "libwarpbound_plugin.so";

pub fn tests() -> Vec<Trial> {
    let mut tests = vec![
        trial("plugin::it_holds_no_copy_of_mlir", it_holds_no_copy_of_mlir),
        trial("plugin::it_exports_what_the_header_declares", it_exports_what_the_header_declares),
        trial("plugin::it_lowers_as_our_tool_does", it_lowers_as_our_tool_does),
        trial("plugin::either_flag_is_enough_for_passes", either_flag_is_enough_for_passes),
        trial("plugin::the_c_api_works_from_c", the_c_api_works_from_c),
        trial("plugin::a_program_of_gcc_shares_our_traits", a_program_of_gcc_shares_our_traits),
        trial("plugin::a_static_mlir_is_refused", a_static_mlir_is_refused),
        trial("plugin::the_example_builds_and_runs", the_example_builds_and_runs),
    ];
    for path in files_under("tests/files", "mlir") {
        let name = files::name_of(&path);
        if let Some(script) = files::script_of(&path).ok().filter(|script| uses_only_passes(script)) {
            tests.push(trial(format!("plugin::{name}"), move || under_mlir_opt(&script)));
        }
    }
    tests.into_iter().map(|test| test.with_ignored_flag(!can_be_built())).collect()
}

/// Without a shared MLIR there can be no plugin.
pub fn can_be_built() -> bool {
    llvm("lib/libMLIR.so").exists()
}

/// A path in the installed LLVM.
fn llvm(path: &str) -> PathBuf {
    Path::new(warpbound::internal::LLVM_BIN).with_file_name(path)
}

/// The plugin, which is built beside the tools and from the same objects when it is first needed.
pub fn library() -> Result<PathBuf> {
    static BUILT: LazyLock<Result<PathBuf, String>> =
        LazyLock::new(|| build().map_err(|error| format!("{error:#}")));
    BUILT.clone().map_err(|message| anyhow!(message))
}

fn build() -> Result<PathBuf> {
    let profile = if cfg!(debug_assertions) { "dev" } else { "release" };
    let mut cargo = Command::new(env!("CARGO"));
    let output =
        cargo.args(["build", "-p", "warpbound-plugin", "--profile", profile]).current_dir(root()).output()?;
    ensure!(
        output.status.success(),
        "the plugin does not build:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(Path::new(env!("CARGO_BIN_EXE_warpbound")).with_file_name(FILE))
}

/// Runs a script in an empty folder, with `$plugin` for the library, `$root` for the project and `$llvm` for LLVM.
fn with_plugin(script: &str) -> Result<String> {
    let [plugin, root, llvm] = [library()?, root().into(), llvm("")].map(|path| path.display().to_string());
    shell(&format!("plugin='{plugin}' root='{root}' llvm='{llvm}'\n{script}"), tempfile::tempdir()?.path())
}

fn uses_only_passes(script: &str) -> bool {
    script.contains("warpbound-opt") && !script.contains("warpbound ")
}

const STOCK: &str = r#"mlir-opt --load-dialect-plugin="$plugin" --load-pass-plugin="$plugin""#;

fn under_mlir_opt(script: &str) -> Result<()> {
    with_plugin(&script.replace("warpbound-opt", STOCK)).map(drop)
}

/// Weak symbols are inline functions, of which every user of MLIR's headers has its own.
fn it_holds_no_copy_of_mlir() -> Result<()> {
    let strong = |arguments: &str| -> Result<BTreeSet<String>> {
        let listed = with_plugin(&format!("llvm-nm --defined-only --no-sort --format=posix {arguments}"))?;
        let name = |line: &str| {
            let (name, rest) = line.split_once(' ')?;
            let is_of_llvm = name.contains("mlir") || name.to_lowercase().contains("llvm");
            (is_of_llvm && rest.starts_with(['T', 't', 'B', 'b', 'D', 'd']))
                .then(|| name.split('@').next().map(String::from))?
        };
        Ok(listed.lines().filter_map(name).collect())
    };
    let ours = strong(r#""$plugin""#)?;
    let theirs = strong(r#"--dynamic "$llvm/lib/libMLIR.so" "$llvm/lib/libLLVM.so""#)?;
    ensure!(
        ours.contains("mlirOperationCreate") && theirs.contains("LLVMContextCreate"),
        "a list is not whole"
    );
    let twice: Vec<_> = ours.intersection(&theirs).take(10).collect();
    ensure!(twice.is_empty(), "the plugin has its own {twice:?}");
    Ok(())
}

/// The plugin's build holds the types and signatures to the header.
fn it_exports_what_the_header_declares() -> Result<()> {
    let header = fs::read_to_string(root().join("plugin/include/warpbound.h"))?;
    let function = Regex::new(r"(?m)^\w.*?(warpbound\w+)\(")?;
    let mut declared: BTreeSet<_> =
        function.captures_iter(&header).map(|found| found[1].to_owned()).collect();
    declared.extend(["mlirGetDialectPluginInfo".into(), "mlirGetPassPluginInfo".into()]);
    let exported = with_plugin(r#"llvm-nm --dynamic --defined-only --just-symbol-name "$plugin""#)?;
    // Rust exports all that C++ calls back, and those names start with `wb`.
    let exported: BTreeSet<_> =
        exported.lines().filter(|name| !name.starts_with("wb")).map(String::from).collect();
    ensure!(exported == declared, "it exports {exported:?}, but the header has {declared:?}");
    Ok(())
}

fn it_lowers_as_our_tool_does() -> Result<()> {
    with_plugin(&format!(
        r#"same() {{ warpbound-opt "$@" > ours.mlir; {STOCK} "$@" | cmp - ours.mlir; }}
        for chip in sm_90 gfx942; do
            same "$root/examples/transpose.mlir" --wb-lower=chip=$chip
            same "$root/examples/lanes/compact.mlir" --canonicalize --wb-lower=chip=$chip --cse
            same "$root/examples/bias_relu.mlir" "--pass-pipeline=builtin.module(wb-lower{{chip=$chip offload}})"
        done
        script=--transform-preload-library=transform-library-paths=$root/examples/matmul/schedule.mlir
        same "$root/examples/matmul/matmul.mlir" "$script" --wb-transform-interpreter --wb-lower=chip=sm_80"#
    ))
    .map(drop)
}

fn either_flag_is_enough_for_passes() -> Result<()> {
    let printed = with_plugin(
        r#"for kind in pass dialect; do
            mlir-opt --load-$kind-plugin="$plugin" "$root/examples/transpose.mlir" --wb-lower=chip=sm_90 | grep -c reqntid
        done
        mlir-opt --load-pass-plugin="$plugin" --help | grep -c -e '--wb-map-forall  '"#,
    )?;
    ensure!(printed == "1\n1\n1\n", "{printed}");
    Ok(())
}

fn the_c_api_works_from_c() -> Result<()> {
    with_plugin(
        r#"cc -std=c11 -Wall -Wextra -Werror -pthread -isystem "$llvm/include" -I "$root/plugin/include" \
            "$root/tests/suite/plugin/caller.c" "$plugin" -Wl,-rpath,"$(dirname "$plugin")" -o caller
        ./caller"#,
    )
    .map(drop)
}

fn a_program_of_gcc_shares_our_traits() -> Result<()> {
    with_plugin(
        r#"g++ -std=c++17 -isystem "$llvm/include" -I "$root/plugin/include" "$root/tests/suite/plugin/other_compiler.cpp" \
            -L "$llvm/lib" -lMLIR -lLLVM "$plugin" -Wl,-rpath,"$llvm/lib:$(dirname "$plugin")" -o program
        warpbound compile "$root/examples/transpose.mlir" --chip sm_90 -o expected
        ./program < "$root/examples/transpose.mlir" | cmp - expected"#,
    )
    .map(drop)
}

/// Whether the plugin sees the program's symbols or not.
fn a_static_mlir_is_refused() -> Result<()> {
    with_plugin(
        r#"echo 'int main() { return warpboundRegisterContext(mlirContextCreate()) ? 0 : 3; }' |
            cc -include warpbound.h -isystem "$llvm/include" -I "$root/plugin/include" -x c -c - -o program.o
        for hidden in none ALL; do
            c++ -fuse-ld=lld program.o -Wl,--exclude-libs=$hidden -L "$llvm/lib" -lMLIR{CAPIIR,IR,Support} \
                -lMLIR{Parser,AsmParser,Bytecode{Reader,Writer,OpInterface}} -lLLVM{Support,Demangle} -lz -lzstd \
                "$plugin" -Wl,-rpath,"$(dirname "$plugin")" -o program
            ./program 2> errors || echo "status $?" >> errors
            grep -c -e 'its own copy of MLIR' -e 'status 3' errors | grep -cx 2
        done"#,
    )
    .map(drop)
}

fn the_example_builds_and_runs() -> Result<()> {
    with_plugin(
        r#"cmake -S "$root/examples/embedding" -B . -DMLIR_DIR="$llvm/lib/cmake/mlir" -DWARPBOUND_LIBRARY="$plugin"
        cmake --build .
        for file in transpose.mlir lanes/scan.mlir; do
            ./embedding "$root/examples/$file" '--chip gfx942' > code 2> manifest
            warpbound-opt "$root/examples/$file" --wb-optimize-indices --cse --mlir-print-debuginfo |
                warpbound compile --chip gfx942 --manifest expected | cmp - code
            cmp expected manifest
        done
        not ./embedding "$root/examples/transpose.mlir" '--chip sm_90 --block 2048' 2> errors
        grep -c 'transpose.mlir:.*error: .*2048' errors"#,
    )
    .map(drop)
}
