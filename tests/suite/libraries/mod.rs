//! Compiled libraries, called from C: on the mocks of both drivers, and on a driver that runs code.

mod corpus;

use crate::{
    mocks,
    support::{bash, root, shell, trial},
};
use anyhow::{Result, anyhow, ensure};
use libtest_mimic::Trial;
use std::{
    fs,
    path::{Path, PathBuf},
    sync::OnceLock,
};

/// How main.c is built for one mock.
struct Driver {
    name: &'static str,
    chip: &'static str,
    /// One that cannot run its code.
    other_chip: &'static str,
    flags: &'static str,
    /// The folder that has the library and the program.
    built: OnceLock<Result<PathBuf, String>>,
}

static CUDA: Driver = Driver {
    name: "cuda",
    chip: "sm_90",
    other_chip: "sm_86",
    flags: "-l:libcuda.so.1",
    built: OnceLock::new(),
};
static HIP: Driver = Driver {
    name: "hip",
    chip: "gfx942",
    other_chip: "gfx1100",
    flags: "-DHIP -l:libamdhip64.so.6",
    built: OnceLock::new(),
};

type Test = fn(&Driver) -> Result<()>;

pub fn tests() -> Vec<Trial> {
    let for_both: [(&str, Test); 12] = [
        ("host_memory_is_copied_and_code_is_loaded_once", host_memory_is_copied_and_code_is_loaded_once),
        ("device_memory_is_only_launched_on", device_memory_is_only_launched_on),
        ("results_are_on_the_side_of_the_arguments", |driver| driver.run("results", "").map(drop)),
        ("weights_are_uploaded_once", weights_are_uploaded_once),
        ("each_parameter_has_its_bytes", each_parameter_has_its_bytes),
        ("values_of_each_kind_pass", values_of_each_kind_pass),
        ("threads_share_one_module", threads_share_one_module),
        ("a_call_works_in_the_current_context", a_call_works_in_the_current_context),
        ("failures_are_explained_and_leak_nothing", |driver| driver.run("failures", "").map(drop)),
        ("idle_memory_makes_room", |driver| driver.run("little_memory", "MOCK_MEMORY=1000000").map(drop)),
        ("a_wrong_chip_is_refused", a_wrong_chip_is_refused),
        ("an_error_in_stocks_interface_ends_the_process", an_error_in_stocks_interface_ends_the_process),
    ];
    let mut trials = corpus::tests();
    for (name, test) in for_both {
        for driver in [&CUDA, &HIP] {
            trials.push(trial(format!("libraries::{}::{name}", driver.name), move || test(driver)));
        }
    }
    trials.push(trial(
        "libraries::cuda::a_context_with_an_old_handle_is_new",
        a_context_with_an_old_handle_is_new,
    ));
    trials.push(trial("libraries::cuda::opt_ins_are_made_once", opt_ins_are_made_once));
    trials.push(trial("libraries::cuda::no_write_to_a_global_is_lost", no_write_to_a_global_is_lost));
    trials.push(trial("libraries::cuda::the_driver_encodes_tensor_maps", the_driver_encodes_tensor_maps));
    let has_gpu = ["/dev/nvidiactl", "/dev/kfd"].iter().any(|device| Path::new(device).exists());
    let missing = trial("libraries::a_missing_driver_is_explained", a_missing_driver_is_explained);
    trials.push(missing.with_ignored_flag(has_gpu));
    trials
}

fn sources() -> PathBuf {
    root().join("tests/suite/libraries")
}

/// What a program did.
struct Run {
    status: Option<i32>,
    /// Both its streams.
    printed: String,
    /// The mock's, which has a line for each call.
    log: String,
}

impl Run {
    /// Runs a command on the mocks.
    fn of(command: &str, folder: &Path) -> Result<Self> {
        let log = tempfile::NamedTempFile::new()?;
        let mocks = mocks::folder().display();
        let output = bash(
            &format!("LD_LIBRARY_PATH='{mocks}':. MOCK_LOG='{}' {command}", log.path().display()),
            folder,
        )?;
        let printed = String::from_utf8([output.stdout, output.stderr].concat())?;
        Ok(Self { status: output.status.code(), printed, log: fs::read_to_string(log)? })
    }

    fn succeeded_and_left_nothing(self) -> Result<Self> {
        ensure!(
            self.status == Some(0) && self.printed.contains("mock: 0 resources left"),
            "{}",
            self.printed
        );
        Ok(self)
    }

    fn lines(&self, start: &str) -> Vec<&str> {
        self.log.lines().filter(|line| line.starts_with(start)).collect()
    }

    /// The first word of each call.
    fn calls(&self) -> String {
        self.log.lines().filter_map(|line| line.split(' ').next()).collect::<Vec<_>>().join(" ")
    }
}

impl Driver {
    fn build(&self) -> Result<PathBuf> {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("libraries").join(self.name);
        fs::create_dir_all(&folder)?;
        let Self { chip, flags, .. } = self;
        let (sources, mocks) = (sources(), mocks::folder());
        let (sources, mocks) = (sources.display(), mocks.display());
        let script = format!(
            "warpbound compile '{sources}/program.mlir' --chip {chip} --emit lib -o libprogram.so --header program.h
             clang -fsyntax-only -Wall -Wextra -pedantic -Werror -x c++ program.h
             cc -std=c11 -Wall -Wextra -Werror -pthread -I. '{sources}/main.c' -L. -L'{mocks}' -lprogram {flags} -o main"
        );
        shell(&script, &folder)?;
        Ok(folder)
    }

    fn attempt(&self, case: &str, variables: &str) -> Result<Run> {
        let built = self.built.get_or_init(|| self.build().map_err(|error| format!("{error:#}")));
        Run::of(&format!("{variables} ./main {case}"), built.as_ref().map_err(|error| anyhow!("{error}"))?)
    }

    fn run(&self, case: &str, variables: &str) -> Result<Run> {
        self.attempt(case, variables)?.succeeded_and_left_nothing()
    }
}

fn host_memory_is_copied_and_code_is_loaded_once(driver: &Driver) -> Result<()> {
    let calls = driver.run("host_memory", "")?.calls();
    let again = "upload launch download wait";
    ensure!(
        calls.starts_with(&format!("load allocate upload find launch download wait {again} {again} ")),
        "{calls}"
    );
    Ok(())
}

/// The program itself allocates, uploads and downloads once.
fn device_memory_is_only_launched_on(driver: &Driver) -> Result<()> {
    let run = driver.run("device_memory", "")?;
    ensure!(
        run.calls().starts_with("allocate upload load find launch launch launch download "),
        "{}",
        run.log
    );
    ensure!(run.lines("launch").iter().all(|line| line.contains("stream 0x50")), "{}", run.log);
    Ok(())
}

fn weights_are_uploaded_once(driver: &Driver) -> Result<()> {
    let run = driver.run("weights", "")?;
    ensure!(run.lines("upload 4000").len() == 1 && run.lines("launch").len() == 3, "{}", run.log);
    Ok(())
}

/// The mock takes each one's place and size from the code. Its first allocation is at 2^60 + 2^32.
fn each_parameter_has_its_bytes(driver: &Driver) -> Result<()> {
    let run = driver.run("parameters", "")?;
    let expected = "launch mixed grid 1,2,3 block 3,2,1 cluster 1,1,1 shared 0 stream 0x50 parameters \
        0:fe 8:000000000000f03f 16:003c 20:04030201 24:0605 28:000000c0 \
        32:0400000001000010 40:0400000001000010 48:0000000000000000 \
        56:0700000000000000 64:0300000000000000 72:0900000000000000 80:0100000000000000";
    ensure!(run.lines("launch") == [expected], "{}", run.log);
    Ok(())
}

fn values_of_each_kind_pass(driver: &Driver) -> Result<()> {
    let run = driver.run("values", "")?;
    ensure!(run.printed.starts_with("42\n"), "{}", run.printed);
    Ok(())
}

fn threads_share_one_module(driver: &Driver) -> Result<()> {
    let run = driver.run("threads", "")?;
    ensure!(run.lines("load").len() == 1 && run.lines("upload 4000").len() == 1, "{:?}", run.lines("load"));
    Ok(())
}

fn a_call_works_in_the_current_context(driver: &Driver) -> Result<()> {
    let run = driver.run("contexts", "")?;
    ensure!(
        run.lines("load") == ["load into context 1 of GPU 0", "load into context 2 of GPU 1"],
        "{}",
        run.log
    );
    Ok(())
}

/// What was in a context goes with it, which the mock does not count.
fn a_context_with_an_old_handle_is_new() -> Result<()> {
    let run = CUDA.attempt("destroyed_context", "")?;
    ensure!(run.status == Some(0) && run.lines("load").len() == 2, "{}{}", run.printed, run.log);
    ensure!(run.lines("unload").is_empty() && run.lines("free").is_empty(), "{}", run.log);
    Ok(())
}

fn a_wrong_chip_is_refused(driver: &Driver) -> Result<()> {
    let run = driver.run("wrong_chip", &format!("MOCK_CHIP={}", driver.other_chip))?;
    ensure!(run.log.is_empty(), "{}", run.log);
    Ok(())
}

fn an_error_in_stocks_interface_ends_the_process(driver: &Driver) -> Result<()> {
    let run = driver.attempt("stock_failure", "")?;
    ensure!(run.status == Some(1) && run.printed.contains("the host is not content"), "{}", run.printed);
    Ok(())
}

fn opt_ins_are_made_once() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let program = "
        #include \"opt_ins.h\"
        int main(void) {
          int32_t x = 0;
          int status = wb_call_launch(0, &x, 2, 0) || wb_call_launch(0, &x, 16, 100000) || wb_call_launch(0, &x, 16, 70000)
            || wb_call_launch(0, &x, 3, 0) != WB_ILLEGAL_LAUNCH || wb_call_launch(0, &x, 1, 300000) != WB_ILLEGAL_LAUNCH;
          wb_unload_launch();
          return status;
        }";
    fs::write(folder.path().join("main.c"), program)?;
    let source = sources().join("opt_ins.mlir");
    let compile = format!(
        "warpbound compile '{}' --chip sm_90 --emit lib -o libopt.so --header opt_ins.h",
        source.display()
    );
    shell(&format!("{compile}\ncc main.c -L. -lopt"), folder.path())?;

    let run = Run::of("./a.out", folder.path())?.succeeded_and_left_nothing()?;
    let opt_ins = ["attribute 8 of recursive is 100000", "attribute 14 of recursive is 1"];
    ensure!(run.lines("attribute") == opt_ins && run.lines("stack").len() == 1, "{}", run.log);
    let launches = run.lines("launch");
    ensure!(launches.len() == 3 && launches[0].contains("cluster 2,1,1 shared 0"), "{}", run.log);
    ensure!(launches[2].contains("cluster 16,1,1 shared 70000"), "{}", run.log);
    Ok(())
}

/// A global is copied back even if it is also an argument that is only read. A nested call is refused.
fn no_write_to_a_global_is_lost() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let program = "
        #include \"globals.h\"
        static float x[4];
        static int nested;
        void callback(void) { nested = wb_call_add(0, x); }
        int main(void) {
          wb_memref_1d_f32 total;
          _mlir_ciface_total_so_far(&total);
          int status = wb_call_add(0, total.aligned) || wb_call_call_back(0) || nested == WB_SUCCESS;
          wb_unload_add();
          return status;
        }";
    fs::write(folder.path().join("main.c"), program)?;
    let source = sources().join("globals.mlir");
    let compile = format!(
        "warpbound compile '{}' --chip sm_90 --emit lib -o libglobals.so --header globals.h",
        source.display()
    );
    shell(&format!("{compile}\ncc main.c -L. -lglobals -rdynamic"), folder.path())?;

    let run = Run::of("./a.out", folder.path())?.succeeded_and_left_nothing()?;
    ensure!(run.lines("launch").len() == 1 && run.lines("download").len() == 1, "{}", run.log);
    Ok(())
}

/// Once for both launches. The tensor goes to the device and back, although no launch names it.
fn the_driver_encodes_tensor_maps() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let program = "
        #include \"twice.h\"
        static _Alignas(16) int32_t matrix[20 * 48] = {[52] = 5};
        int main(void) {
          int status = wb_call_twice(0, matrix, 10) || matrix[52] != 7 || wb_call_twice(0, matrix, 0) == WB_SUCCESS;
          wb_unload_twice();
          return status;
        }";
    fs::write(folder.path().join("main.c"), program)?;
    let source = format!("'{}' --chip sm_90", sources().join("tensor_map.mlir").display());
    let compile = format!("warpbound compile {source} --emit lib -o libtwice.so --header twice.h");
    shell(&format!("{compile}\ncc main.c -L. -ltwice"), folder.path())?;

    let map = "map type 3 interleave 0 swizzle 3 promotion 1 fill 0, 32 of 40, 8 of 10 by 192";
    let called = Run::of("./a.out", folder.path())?.succeeded_and_left_nothing()?;
    ensure!(called.lines("map") == [map], "{}", called.log);
    let command = format!("warpbound run {source} --device cuda --args =5,10");
    let run = Run::of(&command, folder.path())?.succeeded_and_left_nothing()?;
    ensure!(run.lines("map") == [map] && run.printed.contains("min 5, max 7"), "{}{}", run.printed, run.log);
    Ok(())
}

fn a_missing_driver_is_explained() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let examples = root().join("examples/calling");
    for (chip, advice) in [("sm_90", "install NVIDIA's driver"), ("gfx942", "install ROCm")] {
        let script = format!(
            "warpbound compile '{0}/axpy.mlir' --chip {chip} --emit lib -o libaxpy.so --header axpy.h
             cc -I. '{0}/axpy.c' -L. -laxpy
             LD_LIBRARY_PATH=. not ./a.out 2>&1",
            examples.display()
        );
        let printed = shell(&script, folder.path())?;
        ensure!(printed.contains(advice), "{printed}");
    }
    Ok(())
}
