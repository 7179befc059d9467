use super::*;

/// The HTML that GitHub's own parser makes, with raw HTML let through so that any would show.
fn html(profile: &Profile) -> Option<String> {
    let arguments = ["--unsafe", "-e", "table", "-e", "strikethrough", "-e", "autolink"];
    run_tool("cmark-gfm", &arguments, &bytes(profile, Format::Markdown))
}

#[test]
fn a_pass_is_a_row_and_empty_columns_are_left_out() {
    let markdown = text(&small(), Format::Markdown);
    let scopes = "\
## Scopes

| Name | Calls | Time | Share | Self | FLOPs |
| :-- | --: | --: | --: | --: | --: |
| `load` | 1 | 32.0µs | 51% | 32.0µs | not counted |
";
    for part in [
        scopes,
        "- **Time:** 63.0µs in ",
        "- **Slowest:** `Net.blocks.0`, 22.0µs of its own (35%)\n",
        "| `Net.blocks.0` | `Block` | backward | 1 | 16.0µs | 25% |",
    ] {
        assert!(markdown.contains(part), "{markdown}");
    }
}

#[test]
fn other_threads_bytes_are_said_to_be_theirs() {
    let markdown = text(&crate::sections::beside_a_loader(54_000_000), Format::Markdown);
    for part in ["54.0MB from threads with no open call", "**Held by:** other threads 54.0MB, `Net` 2.00MB."]
    {
        assert!(markdown.contains(part), "{markdown}");
    }
}

#[test]
fn github_reads_the_tables_of_a_real_model() {
    let Some(html) = html(&crate::models::bert()) else { return };
    assert_eq!((html.matches("<table>").count(), html.matches("<tr>").count()), (2, 1 + 139 + 1 + 7));
}

#[test]
fn names_stay_in_their_cells_and_make_no_markup() {
    let Some(html) = html(&hostile()) else { return };
    for name in HOSTILE_NAMES {
        let escapes = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;")];
        let name = escapes.iter().fold(spelled_out(name), |name, (raw, entity)| name.replace(raw, entity));
        // As a layer, its kind, an operation and a scope.
        assert_eq!(html.matches(&format!("><code>{name}</code></td>")).count(), 4, "{name} in {html}");
    }
    assert_only_our_markup(&html);
}

#[test]
fn a_training_job_has_its_own_sections() {
    let markdown = text(&crate::job::in_training(small()), Format::Markdown);
    for part in [
        "- **Rate:** 3.20k samples a second\n",
        "| `optimizer` | 4.00ms | 20% |\n",
        "| `eval` | 2 | 60.0ms | 80.0µs |",
        "| `Net` gradients | 1 | 2 | 8 | 25% | 0 | 0 |\n",
        "- **Held by:** `Net.blocks.0` (backward) 6.00MB, no layer 2.00MB\n",
    ] {
        assert!(markdown.contains(part), "{part} in {markdown}");
    }
    html(&crate::job::hostile_job()).inspect(|html| assert_only_our_markup(html));
}

fn assert_only_our_markup(html: &str) {
    let ours =
        ["h1", "h2", "p", "pre", "ul", "li", "strong", "code", "table", "thead", "tbody", "tr", "th", "td"];
    for tag in
        html.split('<').skip(1).map(|tag| tag.trim_start_matches('/').split([' ', '>']).next().unwrap())
    {
        assert!(ours.contains(&tag), "{tag} in {html}");
    }
    assert_eq!(html.matches("<h1>").count(), 1);
}
