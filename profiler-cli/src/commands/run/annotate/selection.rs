//! Decides which functions are annotated.

use anyhow::{Result, bail};
use glob::Pattern;
use profiler_syntax::Role;
use syn::{Block, Signature};

use super::AnnotatedPackage;

pub struct Selection<'a> {
    pub extra: &'a [Pattern],
    pub skipped: &'a [Pattern],
}

impl Selection<'_> {
    /// `name` is the function's whole path, and `owner` the type of its `impl` block.
    pub fn role_of(
        &self,
        name: &str,
        owner: Option<&str>,
        signature: &Signature,
        body: &Block,
    ) -> Option<Role> {
        if signature.constness.is_some() || self.skips(name) {
            None
        } else if self.extra.iter().any(|pattern| matches(pattern, name)) {
            Some(Role::Pass)
        } else {
            Role::of(owner, &mut signature.clone(), &mut body.clone())
        }
    }

    pub fn skips(&self, name: &str) -> bool {
        self.skipped.iter().any(|pattern| matches(pattern, name))
    }

    /// Fails before the build where it is plain that the user would not get what they asked for.
    pub fn check(&self, annotated: &[AnnotatedPackage<'_>]) -> Result<()> {
        let names: Vec<_> = annotated.iter().flat_map(AnnotatedPackage::names).collect();
        if let Some(pattern) =
            self.extra.iter().find(|pattern| !names.iter().any(|name| matches(pattern, name)))
        {
            bail!(
                "--function {pattern} matches no function that can be annotated. Write NAME, TYPE::NAME or \
                 MODULE::NAME, and name the function's crate with --crate"
            );
        }
        if let Some(empty) = annotated.iter().find(|package| package.names().next().is_none()) {
            bail!(
                "{} has no function named forward* or backward*, and none that works on tensors. Name the \
                 crate that holds the model with --crate, or name its functions with --function PATTERN",
                empty.package.name
            );
        }
        Ok(())
    }
}

impl AnnotatedPackage<'_> {
    /// Those of the functions that are recorded.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.files.iter().flat_map(|file| &file.sites).filter(|site| site.is_recorded).map(|site| &*site.name)
    }
}

/// A pattern without `::` is for the function's own name, and each `::` takes in one more step of its path.
fn matches(pattern: &Pattern, name: &str) -> bool {
    let steps = pattern.as_str().matches("::").count();
    let start = name.rmatch_indices("::").nth(steps).map_or(0, |(at, _)| at + 2);
    let longer = name[..start].match_indices("::").map(|(at, _)| at + 2).chain([0]).filter(|_| steps > 0);
    longer.chain([start]).any(|start| pattern.matches(&name[start..]))
}
