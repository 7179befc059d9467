//! Each mistake gives one error, at its token. `TRYBUILD=overwrite` renews the expected output.

#[test]
fn a_mistake_gives_one_error_at_its_token() {
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}
