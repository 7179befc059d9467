//! What a row is for, as far as its category or the words of its name tell.

use profiler_model::profile::OpCategory;

use crate::rows::Callee;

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
        found.iter().find_map(|&(applies, purpose)| applies.then_some(purpose))
    }

    /// Of an operation or a scope.
    pub fn of(callee: Callee, any_accelerator: bool) -> Option<Self> {
        let Callee::Op(op) = callee else { return Self::of_name(callee.name()) };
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
#[inline(never)]
fn any_in(words: &[String], list: &str) -> bool {
    let mut previous = "";
    for word in words {
        for entry in list.split(' ') {
            if entry == word || entry.strip_prefix(previous) == Some(word) {
                return true;
            }
        }
        previous = word;
    }
    false
}

/// In lower case, split at punctuation and where a capital follows a small letter.
#[inline(never)]
fn words(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut previous = ' ';
    for character in name.chars() {
        if character.is_alphanumeric() {
            if !previous.is_alphanumeric() || (previous.is_lowercase() && character.is_uppercase()) {
                words.push(String::new());
            }
            if let Some(word) = words.last_mut() {
                word.push(character.to_ascii_lowercase());
            }
        }
        previous = character;
    }
    words
}
