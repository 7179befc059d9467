//! Says what stood between the profiler and a GPU's true times.

use super::Circumstances;
use crate::device::{self, Nvtx, cupti};
use crate::tally::Ledger;
use profiler_model::Device;
use profiler_model::adapters::Framework;
use profiler_model::profile::{Note, NoteKind};

/// The way by which the program drives a GPU, if the tensors that would show it could not be read.
pub(super) fn hidden_api(ledger: &Ledger, circumstances: &Circumstances) -> Option<&'static str> {
    if circumstances.options.device_wait.is_some() || ledger.activity.method.is_some() {
        return None;
    }
    let signatures = ledger.rows.values().flat_map(|sums| &sums.signatures);
    let mut shows_tensors = false;
    for device in signatures.filter_map(|seen| seen.words()).flat_map(|words| words.devices()) {
        if device != Device::Cpu {
            return None;
        }
        shows_tensors = true;
    }
    let is_hidden = !ledger.rows.is_empty() && (!shows_tensors || Framework::has_unread_tensors());
    is_hidden.then(device::gpu_api_in_use).flatten()
}

pub(super) fn notes(ledger: &Ledger, circumstances: &Circumstances) -> impl Iterator<Item = Note> {
    let settings = circumstances.settings();
    let hidden = circumstances.hidden_gpu_api.map(|api| {
        format!(
            "The program uses {api}, and no tensor that the profiler could read says where it lives. So no device was \
             waited for, and any time may be only that of a launch. Turn on the framework's adapter and shapes, or \
             see `profiler::set_device_wait`."
        )
    });
    let no_cupti = cupti::failure().filter(|_| settings.device_time == Some(true));
    let cost = ledger.devices.cost_of_waiting.filter(|_| no_cupti.is_none()).map(|(device, cost)| {
        format!(
            "The profiler waited for {device} at both ends of each layer. The host could not work ahead, so the program \
             ran slower, and small layers seem larger than they are. {cost}"
        )
    });
    let no_nvtx = Nvtx::failure().filter(|_| settings.nvtx);
    [
        (NoteKind::DeviceWait, hidden),
        (NoteKind::DeviceWait, cost),
        (
            NoteKind::DeviceTime,
            no_cupti.map(|cause| format!("Kernels are not timed, since CUPTI cannot be used: {cause}.")),
        ),
        (
            NoteKind::Gpu,
            no_nvtx.map(|cause| format!("There are no ranges, since NVTX cannot be used: {cause}.")),
        ),
    ]
    .into_iter()
    .filter_map(|(kind, message)| Some(Note::new(kind, message?)))
}
