//! The command line that the programs of pretrained models share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process;

use anyhow::{Context, Result};
use lexopt::{Arg, Parser, ValueExt};

use crate::hub::Repository;

const DEFAULT_RUNS: NonZeroUsize = NonZeroUsize::new(10).unwrap();

/// What the user asked for.
pub struct Options {
    weights: Option<PathBuf>,
    /// How many times to run the model.
    pub runs: NonZeroUsize,
    /// The arguments that are not options.
    pub values: Vec<String>,
}

impl Options {
    /// Reads the command line. It ends the program after `--help` or a mistake, which includes a
    /// number of values that `accepts` refuses.
    pub fn parse(usage: &str, accepts: fn(usize) -> bool) -> Self {
        let help = format!(
            "Usage: {usage}\n\n  \
             --weights FOLDER  Read the model from this folder, and not from the Hugging Face hub\n  \
             --runs COUNT      Run the model this many times (default {DEFAULT_RUNS})"
        );
        let mistake = match Self::read(Parser::from_env(), &help) {
            Ok(options) if accepts(options.values.len()) => return options,
            Ok(_) => "wrong number of arguments".into(),
            Err(error) => error,
        };
        eprintln!("error: {mistake}\n\n{help}");
        process::exit(2)
    }

    fn read(mut parser: Parser, help: &str) -> Result<Self, lexopt::Error> {
        let mut options = Self { weights: None, runs: DEFAULT_RUNS, values: Vec::new() };
        while let Some(argument) = parser.next()? {
            match argument {
                Arg::Long("weights") => options.weights = Some(parser.value()?.into()),
                Arg::Long("runs") => options.runs = parser.value()?.parse()?,
                Arg::Long("help") | Arg::Short('h') => {
                    println!("{help}");
                    process::exit(0)
                }
                Arg::Value(value) => options.values.push(value.string()?),
                _ => return Err(argument.unexpected()),
            }
        }
        Ok(options)
    }

    /// The folder that the user named, or else that of `repository` in the hub's cache.
    pub fn folder(&self, repository: Repository) -> Result<PathBuf> {
        let Repository { name, files } = repository;
        let advice =
            || format!("cannot fetch {name}; `--weights FOLDER` reads {} from disk", files.join(" and "));
        self.weights.clone().map_or_else(|| repository.fetch().with_context(advice), Ok)
    }
}
