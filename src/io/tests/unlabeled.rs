//! Reading word lists and queries.

use super::fixture::*;
use crate::io::limits::MAX_LINE_BYTES;
use crate::io::*;
use crate::task::{Item, TaskSpec};

#[test]
fn word_lists_keep_their_order_and_skip_invalid_entries() {
    let directory = TestDirectory::new();
    let read_items = |text: &str, task| {
        let items =
            read_unlabeled(&directory.write_file("list", text), &ReadOptions::default(), &Layout::standard(task));
        items.unwrap().queries.iter().map(|query| format_item(&query.item)).collect::<Vec<_>>()
    };
    let (long_word, long_line) = ("a".repeat(MAX_SYMBOLS + 1), "a".repeat(3 * MAX_LINE_BYTES));
    let noisy_list = format!("the 90\n{long_word} 8\n1,000 7\n{long_line} 6\nice cream 5\n\u{200E}\n\"a 4\n");
    assert_eq!(read_items(&noisy_list, TaskSpec::G2P), ["the|", "1,000|", "ice cream|", "\"a|"]);
    assert_eq!(read_items("word\nice cream\nroute 66\n", TaskSpec::G2P), ["word|", "ice cream|", "route 66|"]);
    assert_eq!(read_items("the,90\nof,8\n", TaskSpec::G2P), ["the|", "of|"]);
    assert_eq!(read_items("ox\tN;PL\nax\tN;SG\n", TaskSpec::INFLECTION), ["ox|N PL", "ax|N SG"]);
}

#[test]
fn skipped_entries_are_counted_and_the_first_is_named() {
    let directory = TestDirectory::new();
    let read_list = |text: String| {
        read_unlabeled(&directory.write_file("list", text), &ReadOptions::default(), &Layout::standard(TaskSpec::G2P))
    };
    let (long_word, long_line) = ("a".repeat(MAX_SYMBOLS + 1), "a".repeat(3 * MAX_LINE_BYTES));
    let list = read_list(format!("ox\n\n{long_word}\nax\n{long_line}\n#NAME?\n")).unwrap();
    assert_eq!((list.queries.len(), list.skipped_count), (2, 3));
    let message = list.first_error.unwrap().to_string();
    assert!(message.contains("list, line 3: ") && message.contains("256 symbols"), "{message}");
    assert!(matches!(read_list(long_word).unwrap_err().get_kind(), Some(ParseErrorKind::TooManySymbols(_))));
}

/// Returns the reference layout, the file contents and the expected items of each case.
fn create_query_cases() -> Vec<(Layout, &'static str, Vec<&'static str>)> {
    let (inflection, g2p) = (Layout::standard(TaskSpec::INFLECTION), Layout::standard(TaskSpec::G2P));
    let dictionary = Layout { separator: Separator::Space, ..g2p.clone() };
    let ox = "ox|N PL";
    vec![
        (inflection.clone(), "ox\tN;PL\n\nox\t\tN;PL\nox\toxen\tN;PL\nox\tox\tN;PL\n", vec![ox; 4]),
        (inflection.clone(), "ox\tN;PL\toxen\n", vec![ox]),
        (inflection.clone(), "ox N;PL\n", vec![ox]),
        (inflection.clone(), ",,\nox,,N;PL\n", vec![ox]),
        (inflection.clone(), "tags,lemma\nN;PL,ox\n", vec![ox]),
        (inflection.clone(), "NATO\tplural\n", vec!["NATO|plural"]),
        (inflection.clone(), "=1+1\tN;PL\n", vec!["=1+1|N PL"]),
        (inflection, "go\t\t3\n", vec!["go|3"]),
        (
            g2p.clone(),
            "a\n\nword\na\n007\n1,000\nu s a\n#\n",
            vec!["a|", "word|", "a|", "007|", "1,000|", "u s a|", "#|"],
        ),
        (g2p.clone(), "ox\to k s\nice cream\t\n12\tt w e l v\n", vec!["ox|", "ice cream|", "12|"]),
        (g2p, "ox,o k s\n", vec!["ox|"]),
        (dictionary.clone(), "new york\nox\nice cream\n", vec!["new york|", "ox|", "ice cream|"]),
        (dictionary, "ox(2) AA1 K S\nax\n", vec!["ox|", "ax|"]),
    ]
}

#[test]
fn queries_are_read_with_or_without_targets() {
    for (layout, text, items) in create_query_cases() {
        assert_eq!(read_query_items(text, &layout), items, "{text:?}");
    }
}

#[cfg(unix)]
#[test]
fn pipe_yields_each_query_before_the_next_is_written() {
    use std::io::Write;
    use std::os::fd::AsRawFd;
    use std::path::PathBuf;
    use std::sync::mpsc;
    use std::time::Duration;

    for (layout, text, items) in create_query_cases() {
        let (pipe_reader, mut pipe_writer) = std::io::pipe().unwrap();
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            let path = PathBuf::from(format!("/dev/fd/{}", pipe_reader.as_raw_fd()));
            let mut queries = read_queries(Some(&path), &ReadOptions::default(), &layout).unwrap();
            queries.try_for_each(|query| sender.send(format_item(&query.unwrap().item)))
        });
        let mut items = items.into_iter();
        for line in text.split_inclusive('\n') {
            pipe_writer.write_all(line.as_bytes()).unwrap();
            if !["\n", ",,\n", "tags,lemma\n"].contains(&line) {
                let query = receiver.recv_timeout(Duration::from_secs(20));
                assert_eq!(query.ok().as_deref(), items.next(), "{line:?}");
            }
        }
    }
}

#[test]
fn spreadsheet_word_list_may_have_a_header() {
    let directory = TestDirectory::new();
    for text in ["Word\nox\n", "word,gloss\nox,a beast\n"] {
        let items = read_unlabeled(
            &directory.write_file("list.csv", text),
            &ReadOptions::default(),
            &Layout::standard(TaskSpec::G2P),
        );
        assert_eq!(items.unwrap().queries, [Item::new("ox", "").into()]);
    }
}

/// Returns the sources of `text` read from a file and from a pipe, or `None` where the end of a word is ambiguous.
#[cfg(unix)]
fn read_from_file_and_pipe(text: &str, columns: &str, layout: &Layout) -> [Option<String>; 2] {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    let (pipe_reader, mut pipe_writer) = std::io::pipe().unwrap();
    pipe_writer.write_all(text.as_bytes()).unwrap();
    drop(pipe_writer);
    let directory = TestDirectory::new();
    let options = ReadOptions { columns: columns.parse().ok(), ..ReadOptions::default() };
    [directory.write_file("words", text), format!("/dev/fd/{}", pipe_reader.as_raw_fd()).into()].map(|path| {
        let sources = read_queries(Some(&path), &options, layout)
            .and_then(|queries| queries.map(|query| Ok(query?.source)).collect::<Result<Vec<_>, _>>());
        let assert_ambiguous = |error: &FileError| {
            assert!(matches!(error.get_kind(), Some(ParseErrorKind::AmbiguousWordEnd(_))), "{error}");
        };
        sources.inspect_err(assert_ambiguous).ok().map(|sources| sources.join("|"))
    })
}

#[cfg(unix)]
#[test]
fn pipe_yields_the_same_words_as_a_file_or_an_error() {
    let tabbed = Layout::standard(TaskSpec::G2P);
    let dictionary = Layout { separator: Separator::Space, ..tabbed.clone() };
    let joined = Layout { phones: Phones::Joined, ..dictionary.clone() };
    for layout in [&tabbed, &dictionary, &joined] {
        for (text, columns, expected) in [
            ("ox\nroute 66\nax\n", "", Some("ox|route 66|ax")),
            ("ox\nais krim\nax\n", "", Some("ox|ais krim|ax")),
            ("route 66\t90\nox\t8\n", "", Some("route 66|ox")),
            ("route 66\t\n", "", Some("route 66")),
            ("route 66\nvitamin c\n", "word", Some("route 66|vitamin c")),
            ("the 90\nice cream 8\n", "word,skip", Some("the|ice cream")),
            ("the,90\nof,8\n", "word,skip", Some("the|of")),
            ("ox o k s\nax aks\n", "word,phones", Some("ox|ax")),
            ("the 90\nof 8\n", "", Some("the|of")),
            ("the 90\nof 8\nox 3\nax 2\nice cream 1\n", "", Some("the|of|ox|ax|ice cream")),
            ("route 66\nox\nax\n", "", Some("route 66|ox|ax")),
            ("route 66\n", "", None),
            ("route 66\napollo 11\nox\n", "", None),
        ] {
            let results = read_from_file_and_pipe(text, columns, layout);
            assert_eq!(results.each_ref().map(Option::as_deref), [expected; 2], "{text:?} {layout:?}");
        }
    }
    for (text, layout, expected) in [
        ("the,90\nof,8\n", &tabbed, "the|of"),
        ("ox o k s\nax a k s\n", &tabbed, "ox|ax"),
        ("ais krim\nox\nax\n", &joined, "ais krim|ox|ax"),
    ] {
        assert_eq!(read_from_file_and_pipe(text, "", layout), [Some(expected.into()), None], "{text:?}");
    }
}
