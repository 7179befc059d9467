//! Which of NVML's GPUs CUDA gives this process, and under which number.

use profiler_model::profile::Gpu;

/// Sets each `cuda_index` that is certain. `variable` reads the environment.
pub fn number(gpus: &mut [Gpu], variable: impl Fn(&str) -> Option<String>) {
    // NVML counts along the bus. CUDA puts the fastest first unless it is told otherwise, and leaves out a GPU
    // that cannot be opened, which has no name here.
    let is_by_bus = variable("CUDA_DEVICE_ORDER").is_some_and(|order| order == "PCI_BUS_ID");
    let is_same_order =
        gpus.iter().all(|gpu| !gpu.name.is_empty() && (is_by_bus || gpu.name == gpus[0].name));
    let all = || Vec::from_iter((0..gpus.len()).map(|index| index.to_string())).join(",");
    let visible = variable("CUDA_VISIBLE_DEVICES").unwrap_or_else(all);
    for (entry, cuda_index) in visible.split(',').map(str::trim).zip(0..) {
        let has_uuid = |gpu: &Gpu| {
            entry.starts_with("GPU-") && gpu.uuid.as_ref().is_some_and(|id| id.starts_with(entry))
        };
        let position = match entry.parse::<usize>() {
            Ok(index) if index < gpus.len() => is_same_order.then_some(index),
            // A slice of some GPU.
            _ if entry.starts_with("MIG-") => None,
            _ if gpus.iter().filter(|gpu| has_uuid(gpu)).count() == 1 => gpus.iter().position(has_uuid),
            // CUDA reads no further than the first entry that names no GPU.
            _ => break,
        };
        if let Some(position) = position {
            gpus[position].cuda_index.get_or_insert(cuda_index);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(names: [&str; 3], variables: &[(&str, &str)]) -> [Option<u32>; 3] {
        let gpu = |index: usize| {
            record!(Gpu {
                name: names[index].into(),
                uuid: Some(["GPU-a1", "GPU-a2", "GPU-b3"][index].into())
            })
        };
        let mut gpus = [0, 1, 2].map(gpu);
        number(&mut gpus, |name| {
            variables.iter().find(|(key, _)| *key == name).map(|(_, text)| text.to_string())
        });
        gpus.map(|gpu| gpu.cuda_index)
    }

    #[test]
    fn alike_gpus_are_counted_as_the_variable_lists_them() {
        assert_eq!(numbers(["H100"; 3], &[]), [Some(0), Some(1), Some(2)]);
        for (visible, expected) in [
            ("2, 0", [Some(1), None, Some(0)]),
            ("", [None; 3]),
            ("1,-1,0", [None, Some(0), None]),
            ("7,0", [None; 3]),
            ("GPU-b,GPU-a1", [Some(1), None, Some(0)]),
            ("GPU-a", [None; 3]),
            ("MIG-c4", [None; 3]),
        ] {
            assert_eq!(numbers(["H100"; 3], &[("CUDA_VISIBLE_DEVICES", visible)]), expected, "{visible}");
        }
    }

    #[test]
    fn unlike_gpus_need_a_uuid_or_the_order_of_the_bus() {
        let (mixed, by_bus) = (["T4", "H100", "T4"], ("CUDA_DEVICE_ORDER", "PCI_BUS_ID"));
        assert_eq!(numbers(mixed, &[]), [None; 3]);
        assert_eq!(numbers(mixed, &[("CUDA_VISIBLE_DEVICES", "0,GPU-b3")]), [None, None, Some(1)]);
        assert_eq!(numbers(mixed, &[("CUDA_VISIBLE_DEVICES", "1"), by_bus]), [None, Some(0), None]);
        assert_eq!(numbers(["", "T4", "T4"], &[by_bus]), [None; 3]);
    }
}
