# What the scripts share.

# One set of features for every run with profiling on, so that dependencies are built once.
ON=enabled,burn,candle,ndarray,msgpack,pprof,runs,train/profile,candle-models/profile,user/profile,jobs/profile
SUITE=(--workspace --exclude stress --features "$ON")
# The adapters for older versions. Those of candle take long to build.
OLDER=candle-08,candle-09,candle-010,ndarray-016

# The crates outside the workspace. They share its target folder, and so the builds of common dependencies.
BURN=(--manifest-path examples/burn-cnn/Cargo.toml --target-dir target)
BENCHES=(--manifest-path benches/Cargo.toml --target-dir target)

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

step() {
    local start=$SECONDS
    echo "--- $*"
    "$@"
    echo "--- took $((SECONDS - start)) s"
}

# A missing tool skips its check, except where scripts/install-test-tools has run.
missing() {
    echo "--- skipped: there is no $1; scripts/install-test-tools installs it" >&2
    [ -z "${PROFILER_TEST_TOOLS:-}" ] || exit 1
}

PYTHON_TOOLS=$PWD/target/python-tools
# An environment with torch, for the recorder's tests.
TORCH=$PWD/target/torch

OLDEST_RUST=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
OLDEST_RUST_FOLDER=$PWD/target/rust-$OLDEST_RUST

# Prints the name of rustup's toolchain of that version, and fails if it has none.
oldest_toolchain() {
    rustup toolchain list 2>/dev/null | cut -d' ' -f1 | grep -m1 "^$OLDEST_RUST[.-]"
}
