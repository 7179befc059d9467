//! The findings and the critical path.

use std::io::{self, Write};

use profiler_model::profile::{Finding, Profile};

use super::{prose, span};
use crate::document::printable;
use crate::terminal::findings::{all_clear, grades, path_caption, place, severity};
use crate::units::{percent, time};

pub(super) fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    if !profile.findings.is_empty() {
        writeln!(out, "\n## Findings")?;
    } else if let Some(text) = all_clear(profile) {
        writeln!(out, "\n## Findings\n\n{}", prose(&text))?;
    }
    for (number, finding) in (1..).zip(&profile.findings) {
        write_finding(number, finding, out)?;
    }

    let Some(path) = &profile.critical_path else { return Ok(()) };
    writeln!(out, "\n## Critical path\n\nIt is {}.\n", path_caption(path))?;
    let figures = |ns, share| prose(&format!("{} ({})", time(ns), percent(share)));
    for stage in &path.stages {
        writeln!(out, "- {} {}", span(&stage.name), figures(stage.total_ns, stage.share))?;
        for link in &stage.chain {
            writeln!(out, "  - {} {}", span(&link.name), figures(link.total_ns, link.share))?;
        }
    }
    Ok(())
}

fn write_finding(number: usize, finding: &Finding, out: &mut dyn Write) -> io::Result<()> {
    let heading = format!("{number}. {} ({})", finding.title, severity(finding.severity));
    let places: Vec<_> = finding.path.iter().cloned().chain(place(finding)).map(|name| span(&name)).collect();
    let places = if places.is_empty() { String::new() } else { format!(" in {}", places.join(", ")) };
    writeln!(out, "\n**{}**{places}: {}", prose(&heading), prose(&finding.message))?;
    let Some(recommendation) = &finding.recommendation else { return Ok(()) };
    writeln!(out, "\n{} ({}.)", prose(&recommendation.advice), prose(&grades(recommendation)))?;
    if let Some(example) = &recommendation.example {
        writeln!(out)?;
        // No text can end an indented block, as it could a fenced one.
        example.lines().try_for_each(|line| writeln!(out, "    {}", printable(line.into())))?;
    }
    Ok(())
}
