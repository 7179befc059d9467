use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread::{self, JoinHandle};

use super::*;

const MODEL: Repository = Repository { name: "owner/model", files: &["weights"] };
const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const WHOLE_FILE: &str = "200 OK\r\ncontent-length: 5\r\n\r\nwhole";

fn redirect(commit: &str) -> String {
    format!("302 Found\r\nx-repo-commit: {commit}\r\nlocation: /storage\r\ncontent-length: 0\r\n\r\n")
}

/// A hub that gives these answers in order, and then returns the requests that it got.
fn serve(cache: &Path, answers: Vec<String>) -> (Hub, JoinHandle<Vec<String>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    let answer = move |answer: String| {
        let (mut stream, _) = listener.accept().unwrap();
        let lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        write!(stream, "HTTP/1.1 {}", answer.replacen("\r\n", "\r\nconnection: close\r\n", 1)).unwrap();
        request[0].trim_end_matches(" HTTP/1.1").to_owned()
    };
    let server = thread::spawn(|| answers.into_iter().map(answer).collect());
    (Hub { endpoint, cache: cache.into(), offline: false }, server)
}

fn failure(hub: &Hub) -> String {
    format!("{:#}", hub.fetch(MODEL).unwrap_err())
}

#[test]
fn a_file_is_downloaded_once_into_the_standard_layout() {
    let cache = tempfile::tempdir().unwrap();
    let (hub, server) = serve(cache.path(), vec![redirect(COMMIT), redirect(COMMIT), WHOLE_FILE.into()]);
    let folder = hub.fetch(MODEL).unwrap();

    let root = cache.path().join("models--owner--model");
    assert_eq!(folder, root.join("snapshots").join(COMMIT));
    assert_eq!(fs::read_to_string(folder.join("weights")).unwrap(), "whole");
    assert_eq!(fs::read_to_string(root.join("refs/main")).unwrap(), COMMIT);
    let pinned = format!("GET /owner/model/resolve/{COMMIT}/weights");
    assert_eq!(server.join().unwrap(), ["HEAD /owner/model/resolve/main/weights", &pinned, "GET /storage"]);
    assert_eq!(Hub { offline: true, ..hub }.fetch(MODEL).unwrap(), folder);
}

#[test]
fn a_broken_download_leaves_no_file() {
    let cache = tempfile::tempdir().unwrap();
    let (hub, _) = serve(cache.path(), vec![redirect(COMMIT), WHOLE_FILE.replace("whole", "wh")]);
    assert!(failure(&hub).starts_with(&format!("cannot download {}/owner/model", hub.endpoint)));
    let folder = cache.path().join("models--owner--model/snapshots").join(COMMIT);
    assert_eq!(fs::read_dir(folder).unwrap().count(), 0);
}

#[test]
fn errors_name_their_cause() {
    let cache = tempfile::tempdir().unwrap();
    let not_found = "404 Not Found\r\ncontent-length: 0\r\n\r\n";
    let (hub, _) = serve(cache.path(), vec![not_found.into(), redirect("../elsewhere")]);
    assert!(failure(&hub).ends_with("/resolve/main/weights: http status: 404"));
    assert!(failure(&hub).ends_with("it is not a Hugging Face hub"));
    assert!(failure(&Hub { offline: true, ..hub }).ends_with("HF_HUB_OFFLINE is set"));
}

#[test]
fn the_standard_variables_are_followed() {
    let with = |set: &[(&str, &str)]| {
        let variable =
            |name: &str| set.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).into());
        Hub::from_variables(variable).unwrap()
    };
    let folders = [("HF_HUB_CACHE", "a"), ("HF_HOME", "b"), ("XDG_CACHE_HOME", "c")];
    assert_eq!(with(&folders).cache, Path::new("a"));
    assert_eq!(with(&folders[1..]).cache, Path::new("b/hub"));
    assert_eq!(with(&folders[2..]).cache, Path::new("c/huggingface/hub"));
    assert!(!with(&[("HF_HOME", "b"), ("HF_HUB_OFFLINE", "0")]).offline);

    let mirror =
        with(&[("HF_HOME", "b"), ("HF_ENDPOINT", "https://mirror.test/"), ("HF_HUB_OFFLINE", "True")]);
    assert_eq!((mirror.endpoint.as_str(), mirror.offline), ("https://mirror.test", true));
}
