//! What a row is for, as far as its category or the words of its name tell.

use profiler_model::profile::{Op, OpCategory};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Data,
    Transfer,
    Communication,
    Waiting,
    Copying,
}

const DATA: &str = "data dataset dataloader load loader loading read fetch prefetch collate augment \
    augmentation preprocess preprocessing tokenize tokenise tokenizer io nextbatch getbatch";
/// What is loaded once, and is not the data of a step.
const NOT_DATA: &str = "weights model checkpoint parallel";
const TRANSFER: &str = "upload download h2d d2h todevice tohost togpu tocpu";
const COMMUNICATION: &str =
    "allreduce allgather reducescatter alltoall nccl mpi send recv comm communication";
const WAITING: &str = "wait waiting lock mutex barrier sync synchronize synchronise sleep";
const ATTENTION: &str = "attention attn mha sdpa";

const READ_BACKS: &str = "to_scalar to_vec0 to_vec1 to_vec2 to_vec3 into_scalar into_data to_data";
/// These are listed as copies, but they are the model's own work.
const LOOK_UPS: [&str; 6] = ["index_select", "gather", "select", "embedding", "upsample", "interpolate"];

impl Purpose {
    pub const ALL: [Self; 5] =
        [Self::Data, Self::Transfer, Self::Communication, Self::Waiting, Self::Copying];

    pub fn of_name(name: &str) -> Option<Self> {
        let words = words(name);
        let says = |list| any_in(&words, list);
        let found = [
            (says(COMMUNICATION), Self::Communication),
            (says(TRANSFER), Self::Transfer),
            (says(DATA) && !says(NOT_DATA), Self::Data),
            (says(WAITING), Self::Waiting),
        ];
        found.into_iter().find_map(|(applies, purpose)| applies.then_some(purpose))
    }

    pub fn of_op(op: &Op, any_accelerator: bool) -> Option<Self> {
        match op.category {
            OpCategory::Transfer => Some(Self::Transfer),
            OpCategory::Copy if LOOK_UPS.iter().any(|start| op.name.starts_with(start)) => None,
            OpCategory::Copy | OpCategory::Cast => Some(Self::Copying),
            _ if READ_BACKS.split(' ').any(|name| name == op.name) => {
                Some(if any_accelerator { Self::Transfer } else { Self::Copying })
            }
            OpCategory::Other => Self::of_name(&op.name),
            _ => None,
        }
    }
}

pub(super) fn names_attention(name: &str) -> bool {
    any_in(&words(name), ATTENTION)
}

/// Two words in a row count as one too, so `all_reduce` and `AllReduce` match `allreduce`.
fn any_in(words: &[String], list: &str) -> bool {
    let is_pair = |entry: &str, pair: &[String]| entry.strip_prefix(&pair[0]) == Some(&pair[1]);
    list.split(' ').any(|entry| {
        words.iter().any(|word| word == entry) || words.windows(2).any(|pair| is_pair(entry, pair))
    })
}

/// In lower case, split at punctuation and where a capital follows a small letter.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut after_small) = (String::with_capacity(name.len()), false);
    for character in name.chars() {
        if after_small && character.is_uppercase() {
            spaced.push(' ');
        }
        after_small = character.is_lowercase();
        spaced.push(if character.is_alphanumeric() { character.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(Into::into).collect()
}
