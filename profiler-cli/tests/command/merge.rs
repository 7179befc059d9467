use crate::support::{Project, parse, profile};

fn two_jobs() -> Project {
    let project = Project::new();
    for (second, job, rank, head_ms) in
        [(1, "old", 0, 2), (2, "new", 0, 2), (3, "new", 1, 8), (4, "new", 2, 2)]
    {
        let mut profile = profile(head_ms);
        profile["run"] = serde_json::json!({ "job": job, "rank": rank });
        project.save(second, profile);
    }
    project
}

#[test]
fn merge_saves_one_job_and_names_its_straggler() {
    let project = two_jobs();
    project.says("merge profiles --job new --output job.json", 0, "Straggler: rank 1");
    assert_eq!(parse(&project.read("job.json"))["layers"][2]["forward"]["total_ns"], 120_000_000);
    project.says("show job.json", 0, "It loses the most in Net.head.");
    project.says("merge profiles --output job.csv", 2, "give a .json or .msgpack file");
    project.says("merge profiles --job none", 2, "no run of the job \"none\"");
}

#[test]
fn no_run_counts_twice() {
    let project = two_jobs();
    project.says("merge profiles", 0, "different jobs");
    project.says("merge profiles --output again.msgpack", 0, "left out 1");
    project.says("show again.msgpack", 0, "across 4 runs");
    project.says("merge profiles ./profiles", 2, "given twice");
}
