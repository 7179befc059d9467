use std::{fs, io};

use profiler_report::Callee;

use super::*;

#[test]
fn formats_parse_from_their_names() {
    let names = ["json", "msgpack", "csv", "markdown", "html", "folded", "dot", "pprof", "prometheus"];
    for name in names {
        assert_eq!(name.parse::<Format>().unwrap().to_string(), name);
    }
    let message = "xml".parse::<Format>().unwrap_err().to_string();
    assert!(message.contains("\"xml\"") && names.iter().all(|name| message.contains(name)), "{message}");
}

#[test]
fn a_file_gets_what_a_writer_gets_and_replaces_the_old_one() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("out");
    for format in formats() {
        Report::new(small()).export_to(format, &path).unwrap();
        let written = fs::read(&path).unwrap();
        assert_eq!(written, bytes(&small(), format), "{format}");
        assert_eq!(String::from_utf8(written).is_err(), format.is_binary(), "{format}");
    }
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
}

#[test]
fn a_format_without_its_feature_names_the_feature_and_writes_nothing() {
    let dir = tempfile::tempdir().unwrap();
    for &format in Format::ALL.iter().filter(|&&format| format != Format::Trace) {
        let path = dir.path().join(format.extension());
        let result = Report::new(small()).export_to(format, &path);
        assert_eq!(path.exists(), formats().any(|built| built == format));
        if !path.exists() {
            let error = result.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Unsupported);
            assert!(error.to_string().contains(&format!("`layer-profiler/{format}` feature")), "{error}");
        }
    }
}

#[test]
fn a_bad_path_is_named_with_the_format() {
    let dir = tempfile::tempdir().unwrap();
    for path in [dir.path().join("missing/out.csv"), dir.path().into()] {
        let message = Report::new(small()).export_to(Format::Csv, &path).unwrap_err().to_string();
        assert!(message.starts_with(&format!("cannot export the profile as csv to {}: ", path.display())));
    }
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
}

#[test]
fn a_closed_pipe_keeps_its_kind() {
    struct Closed;
    impl Write for Closed {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            Err(ErrorKind::BrokenPipe.into())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    for report in [small(), crate::models::bert()].map(Report::new) {
        for format in formats() {
            assert_eq!(report.export(format, Closed).unwrap_err().kind(), ErrorKind::BrokenPipe, "{format}");
        }
    }
}

#[cfg(unix)]
#[test]
fn a_link_and_permissions_outlast_an_export() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let dir = tempfile::tempdir().unwrap();
    let (file, link) = (dir.path().join("file"), dir.path().join("link"));
    fs::write(&file, "old").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&file, &link).unwrap();
    Report::new(small()).export_to(Format::Csv, &link).unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read(&file).unwrap(), bytes(&small(), Format::Csv));
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
}

#[cfg(unix)]
#[test]
fn a_named_pipe_is_written_to_and_not_replaced() {
    let dir = tempfile::tempdir().unwrap();
    let pipe = dir.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let reader = std::thread::spawn({
        let pipe = pipe.clone();
        || fs::read(pipe).unwrap()
    });
    Report::new(small()).export_to(Format::Folded, &pipe).unwrap();
    assert!(!pipe.is_file());
    assert_eq!(reader.join().unwrap(), bytes(&small(), Format::Folded));
}

#[test]
fn the_call_graph_has_an_edge_for_each_caller_and_direction() {
    let report = Report::new(small());
    let graph = report.call_graph();
    let edges: Vec<_> = graph
        .iter()
        .map(|edge| (edge.caller.map(|layer| &*layer.path), edge.callee.name(), edge.backward, edge.total_ns))
        .collect();
    let expected = [
        (None, "Net", false, 7_000),
        (None, "Net", true, 24_000),
        (Some("Net"), "Net.blocks.0", false, 6_000),
        (Some("Net"), "Net.blocks.0", true, 16_000),
        (Some("Net.blocks.0"), "matmul", false, 4_000),
        (None, "load", false, 32_000),
    ];
    assert_eq!(edges, expected);
    assert!(matches!((graph[4].callee, graph[5].callee), (Callee::Op(_), Callee::Scope(_))));
}
