//! Takes out of a profile what says who ran it and where. Whatever is meant for sharing is written
//! from a [`Redacted`] profile.

mod fields;
pub(crate) mod paths;

use std::ops::Deref;

use profiler_model::profile::Profile;

use self::fields::{Field, each_text};

/// Names of accounts, hosts and jobs that point at no one, and that models and advice use as words.
const COMMON_NAMES: &str = "admin app cpu cuda data default dev eval gpu home localhost main model none root run \
    runner src test train user";
/// A private word this long is no part of another by chance, so it goes wherever it is, in any case.
const DISTINCTIVE_LENGTH: usize = 8;
/// A shorter number is more likely an index or a count than a job's id.
const FEWEST_DIGITS: usize = 4;

/// A profile without host names, job ids, GPU UUIDs, user names, paths below a home folder and sketches.
pub(crate) struct Redacted(Profile);

impl Redacted {
    pub(crate) fn new(profile: &Profile) -> Self {
        let mut profile = profile.clone();
        let mut redactor = Redactor::default();
        redactor.learn_from(&mut profile);
        profile.run.host = None;
        profile.run.job = None;
        // A small tensor, such as a prompt's ids, can be worked out from its sketch.
        profile.weights.clear();
        profile.sketched_calls.clear();
        for gpu in &mut profile.system.gpus {
            gpu.uuid = None;
        }
        for member in profile.merged.iter_mut().flat_map(|merged| &mut merged.members) {
            member.host = None;
            // A rank's folder may be named after a job whose id the merged profile does not have.
            if let Some(rank) = member.rank {
                member.name = format!("rank {rank}");
            }
        }
        each_text(&mut profile, &mut |field, text| match field {
            Field::Name => redactor.name(text),
            Field::Prose => redactor.prose(text),
            Field::Source => redactor.source(text),
        });
        Self(profile)
    }
}

impl Deref for Redacted {
    type Target = Profile;

    fn deref(&self) -> &Profile {
        &self.0
    }
}

/// What is private in some profiles, for taking it out of any text.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Redactor {
    /// Each private word with what stands in for it, the longest first.
    words: Vec<(String, &'static str)>,
    users: Vec<String>,
    /// Each name that was changed, before and after.
    renamed: Vec<(String, String)>,
}

impl Redactor {
    #[cfg(feature = "runs")]
    pub(crate) fn of(profiles: &[&Profile]) -> Self {
        let mut redactor = Self::default();
        for &profile in profiles {
            redactor.learn_from(&mut profile.clone());
        }
        redactor
    }

    /// The profile is not changed, but there is only one walk over its texts.
    fn learn_from(&mut self, profile: &mut Profile) {
        self.learn_host(profile.run.host.as_deref());
        for member in profile.merged.iter().flat_map(|merged| &merged.members) {
            self.learn_host(member.host.as_deref());
        }
        self.learn(profile.run.job.as_deref().unwrap_or_default(), "(job)");
        for gpu in &profile.system.gpus {
            let uuid = gpu.uuid.as_deref().unwrap_or_default();
            self.learn(uuid, "(GPU id)");
            self.learn(uuid.trim_start_matches("GPU-"), "(GPU id)");
        }
        // A profile does not record its user. Its paths tell, and so does the account that exports it.
        for variable in ["USER", "LOGNAME", "USERNAME", "HOME", "USERPROFILE"] {
            let value = std::env::var(variable).unwrap_or_default();
            self.learn_user(paths::components(&value).last().unwrap_or(&""));
        }
        each_text(profile, &mut |field, text| {
            if field == Field::Source {
                return self.learn_user(paths::owner_of_source(text));
            }
            for path in paths::private_in(text, &[]) {
                self.learn_user(paths::owner(&text[path]));
            }
            for uuid in gpu_uuids(text) {
                self.learn(uuid, "(GPU id)");
            }
        });
    }

    fn learn_host(&mut self, host: Option<&str>) {
        let host = host.unwrap_or_default();
        self.learn(host, "(host)");
        if let Some((without_domain, _)) = host.split_once('.') {
            self.learn(without_domain, "(host)");
        }
    }

    fn learn_user(&mut self, user: &str) {
        if !user.is_empty() && !self.users.iter().any(|known| known == user) {
            self.users.push(user.into());
            self.learn(user, "(user)");
        }
    }

    fn learn(&mut self, word: &str, stand_in: &'static str) {
        let shortest = if word.bytes().all(|byte| byte.is_ascii_digit()) { FEWEST_DIGITS } else { 2 };
        let is_common = COMMON_NAMES.split(' ').any(|common| common == word);
        if word.len() >= shortest && !is_common && !self.words.iter().any(|(known, _)| known == word) {
            let place = self.words.partition_point(|(known, _)| known.len() >= word.len());
            self.words.insert(place, (word.into(), stand_in));
        }
    }

    /// Names that differed still differ afterwards, so that two rows do not become one.
    pub(crate) fn name(&mut self, name: &mut String) {
        let original = name.clone();
        self.prose(name);
        if *name == original {
            return;
        }
        let earlier = self.renamed.iter().filter(|(_, after)| after == name);
        let namesakes = earlier.take_while(|(before, _)| *before != original).count();
        if !self.renamed.iter().any(|(before, _)| *before == original) {
            self.renamed.push((original, name.clone()));
        }
        if namesakes > 0 {
            *name += &format!(" ({})", namesakes + 1);
        }
    }

    pub(crate) fn source(&self, file: &mut String) {
        *file = paths::shareable_source(file, &self.users);
        self.words(file);
    }

    pub(crate) fn prose(&self, text: &mut String) {
        for path in paths::private_in(text, &self.users).into_iter().rev() {
            let stand_in = paths::in_download(&text[path.clone()]).unwrap_or_else(|| "(path)".into());
            text.replace_range(path, &stand_in);
        }
        self.words(text);
    }

    fn words(&self, text: &mut String) {
        let mut at = 0;
        while at < text.len() {
            match self.words.iter().find(|(word, _)| is_at(word, text.as_bytes(), at)) {
                Some((word, stand_in)) => {
                    text.replace_range(at..at + word.len(), stand_in);
                    at += stand_in.len();
                }
                None => at += 1,
            }
        }
    }
}

/// A `Diff` or an `Outcome` that is printed for debugging shows nothing of it.
impl std::fmt::Debug for Redactor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Redactor")
    }
}

fn is_at(word: &str, text: &[u8], at: usize) -> bool {
    let word = word.as_bytes();
    let Some(found) = text.get(at..at + word.len()) else { return false };
    if word.len() >= DISTINCTIVE_LENGTH {
        return found.eq_ignore_ascii_case(word);
    }
    let continues = |outside: Option<&u8>, inside: &u8| {
        outside.is_some_and(|outside| {
            outside.is_ascii_alphanumeric() && outside.is_ascii_digit() == inside.is_ascii_digit()
        })
    };
    found == word
        && !continues(text[..at].last(), &word[0])
        && !continues(text.get(at + word.len()), &word[word.len() - 1])
}

/// The UUIDs as NVIDIA writes them. A merged profile lists no GPUs, but keeps its runs' texts.
fn gpu_uuids(text: &str) -> Vec<&str> {
    const LENGTH: usize = "GPU-".len() + 36;
    let mut found = Vec::new();
    for prefix in ["GPU-", "MIG-"] {
        for (start, _) in text.match_indices(prefix) {
            let Some(uuid) = text.get(start..start + LENGTH) else { continue };
            if uuid.bytes().skip(prefix.len()).all(|byte| byte.is_ascii_hexdigit() || byte == b'-') {
                found.push(uuid);
            }
        }
    }
    found
}
