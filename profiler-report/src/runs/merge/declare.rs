//! Turns a table of fields and their rules into code.

/// Implements `Merge` for each record, and `Keyed` for one with a `key`. A `before` function sees both
/// records whole, for the fields that depend on others. `beside` names the fields whose rules that
/// function takes from another table.
macro_rules! merge_table {
    ($($record:ident $(key($($key:ident: $key_type:ty),+))? $(before($before:path))? $(beside($others:expr))? {
        $($field:ident: $rule:path,)*
    })*) => {
        $(
            impl Merge for $record {
                fn merge(&mut self, other: Self) {
                    $(let mut other = other; $before(self, &mut other);)?
                    $($rule(&mut self.$field, other.$field);)*
                }
            }

            $(impl Keyed for $record {
                type Key<'a> = ($(&'a $key_type,)+);

                fn key(&self) -> Self::Key<'_> {
                    ($(&self.$key,)+)
                }
            })?
        )*

        #[test]
        fn every_field_has_a_rule() {
            $(super::declare::assert_ruled($record::default(), &[&[$(stringify!($field)),*][..], $({ use profiler_model::stats::Stats; $others })?].concat());)*
        }
    };
}
pub(super) use merge_table;

/// Finds a record's fields in what `Debug` prints.
#[cfg(test)]
#[track_caller]
pub(super) fn assert_ruled(record: impl std::fmt::Debug, ruled: &[&str]) {
    let printed = format!("{record:#?}");
    let fields = printed.lines().filter_map(|line| Some(line.strip_prefix("    ")?.split_once(':')?.0));
    let fields: Vec<_> = fields.filter(|field| !field.starts_with(' ')).collect();
    assert!(fields.len() >= ruled.len(), "the fields were not all found in {printed}");
    let unruled: Vec<_> = fields.iter().filter(|field| !ruled.contains(field)).collect();
    let name = printed.split(' ').next().unwrap();
    assert!(unruled.is_empty(), "give {unruled:?} of {name} a rule, if only `dropped`");
}
