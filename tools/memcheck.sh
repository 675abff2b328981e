#!/bin/sh
# Runs the test suite, and each tool that it starts, under valgrind. Arguments go to the suite.
set -eu
cd "$(dirname "$0")/.."
command -v valgrind >/dev/null || { echo "Install valgrind first" >&2; exit 1; }
cargo build --release
built=$(realpath "${CARGO_TARGET_DIR:-target}/release")
work=$built/memcheck
rm -rf "$work"
mkdir -p "$work/logs"

# Reports go to files, since many tests expect a tool to fail.
cat >"$work/checked" <<END
#!/bin/sh
exec valgrind --quiet --max-stackframe=1048576 --child-silent-after-fork=yes \\
    --suppressions="$PWD/tools/memcheck.supp" --log-file="$work/logs/%p" "\$@"
END
for tool in warpbound warpbound-opt; do
    printf '#!/bin/sh\nexec "%s" "%s" "$@"\n' "$work/checked" "$built/$tool" >"$work/$tool"
done
chmod +x "$work/checked" "$work"/warpbound*

# The skipped test starts 46,000 coroutines in three threads, which takes valgrind too long.
status=0
WARPBOUND_TOOLS=$work cargo --config "target.'cfg(unix)'.runner='$work/checked'" \
    test --release --test suite -- --skip runs_from_many_threads "$@" || status=$?
echo "$(find "$work/logs" -type f | wc -l) processes ran under valgrind"
reports=$(grep -rlE 'Invalid |uninitialised|Mismatched |overlap in' "$work/logs" || true)
[ -z "$reports" ] || { printf 'Memory errors are in:\n%s\n' "$reports" >&2; exit 1; }
exit $status
