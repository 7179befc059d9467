# What scripts/test and scripts/lint share.

# One set of features for every run with profiling on, so that dependencies are built once.
ON=enabled,burn,candle,ndarray,msgpack,pprof,runs,train/profile,candle-models/profile,user/profile,jobs/profile

# The crates outside the workspace. They share its target folder, and so the builds of common dependencies.
BURN=(--manifest-path examples/burn-cnn/Cargo.toml --target-dir target)
BENCHES=(--manifest-path benches/Cargo.toml --target-dir target)

step() {
    local start=$SECONDS
    echo "--- $*"
    "$@"
    echo "--- took $((SECONDS - start)) s"
}
