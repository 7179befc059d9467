# What scripts/test and scripts/lint share.

# One set of features for every run with profiling on, so that dependencies are built once.
ON=enabled,candle,ndarray,msgpack,pprof,runs,train/profile,candle-models/profile,user/profile

step() {
    local start=$SECONDS
    echo "--- $*"
    "$@"
    echo "--- took $((SECONDS - start)) s"
}
