//! Tools that know only floats write a count as `10.0` or `1e1`.

use profiler_model::profile::Profile;
use serde_json::Value;

pub(super) fn mend(mut file: Value) -> Option<Profile> {
    let mut pending = vec![&mut file];
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => pending.extend(fields.values_mut()),
            Value::Number(number) if number.is_f64() => {
                let float = number.as_f64()?;
                if float as i64 as f64 == float {
                    *number = (float as i64).into();
                }
            }
            _ => {}
        }
    }
    serde_json::from_value(file).ok()
}
