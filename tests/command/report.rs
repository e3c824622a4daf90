//! `wordchoir report`, and its rendering in a browser.

use std::process::Command;

use crate::{TestDirectory, is_installed};

const HTML_PAYLOAD: &str = "<img/src=x/onerror=document.title=1>";

/// A report on Hebrew letters, in which one dev item is markup.
fn create_report() -> TestDirectory {
    let directory = TestDirectory::new();
    let hebrew = |letter: char| {
        char::from_u32(0x5D0 + u32::from(letter) % 27).filter(|_| letter.is_lowercase()).unwrap_or(letter)
    };
    let rows = |file| directory.read(file).chars().map(hebrew).collect::<String>();
    directory.write("train.tsv", rows("inflection-train.tsv"));
    directory.write(
        "dev.tsv",
        rows("inflection-test.tsv").split_inclusive('\n').take(30).collect::<String>()
            + &format!("{HTML_PAYLOAD}\t{HTML_PAYLOAD}!\tN;NOM;SG\n"),
    );
    directory.run("train --train train.tsv --dev dev.tsv --config small.toml --set member.steps=60 --out run");
    assert_eq!(directory.run("report run").0, "run/report.html\n");
    directory
}

#[test]
fn report_error_count_matches_evaluate() {
    let directory = create_report();
    let error_count = 31.0 * (1.0 - directory.evaluate_run("run", "dev.tsv")["accuracy"].as_f64().unwrap() / 100.0);
    let page = directory.read("run/report.html");
    assert!(page.contains(&format!("Of {error_count:.0} incorrect predictions")) && page.contains("<mark>"));
    assert!(!page.contains("<img") && !page.contains("http:") && !page.contains("NaN"));
    directory.assert_fails("report run --output run/gold.json --force", "part of the run");

    directory.run("train --train train.tsv --config single --set member.steps=1 --set dev_items=0 --out no_dev");
    directory.run("report no_dev");
    assert!(directory.read("no_dev/report.html").contains("unknown, with too few"));
}

#[test]
fn chromium_shows_right_to_left_words_and_keeps_text_as_text() {
    if !is_installed("chromium") {
        return;
    }
    let directory = create_report();
    // The page forbids scripts, so a copy is made that lets this one measure it.
    let probe = r#"<script>
        const words = [...document.querySelectorAll("td.text > bdi")];
        const hasDirection = direction => words.filter(word => getComputedStyle(word).direction == direction).length > 0;
        const lines = [...document.querySelectorAll("polyline")];
        const isDrawn = lines.length > 0 && lines.every(line => line.getBBox().width > 0);
        const isLiteral = words.some(word => word.textContent.startsWith("<img"));
        document.title = ["seen", hasDirection("rtl"), hasDirection("ltr"), isDrawn, isLiteral, document.images.length];
    </script>"#;
    directory.write("probed.html", directory.read("run/report.html").replace("Content-Security-Policy", "") + probe);
    let is_root = Command::new("id").arg("-u").output().unwrap().stdout == b"0\n";
    let dom = Command::new("chromium")
        .args(["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--dump-dom"])
        .args(["--disable-component-update", "--disable-sync", "--disable-quic"])
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", directory.get_path("profile").display()))
        .arg(format!("file://{}", directory.get_path("probed.html").display()))
        .output();
    let dom = String::from_utf8(dom.unwrap().stdout).unwrap();
    assert!(dom.contains("<title>seen,true,true,true,true,0</title>"), "{dom:.600}");
}
