//! The HTML report in a real browser.

use std::fs;

use ptrace_tests::{Mpi, Scratch, is_root, run};

/// Uses the page as a reader would, and says on the console what it saw.
const READER: &str = r##"<script>
const headings = [...document.querySelectorAll("#ranks th")];
const firstRank = () => document.querySelector("#ranks td").textContent;
headings[0].click();
const descending = firstRank();
headings[0].click();
document.querySelector("#timeline rect:has(title)").dispatchEvent(new PointerEvent("pointermove", { bubbles: true }));
const paper = () => getComputedStyle(document.body).backgroundColor;
const before = paper();
document.getElementById("theme").click();
const tip = document.getElementById("tip").textContent.split(",")[0];
const fits = document.documentElement.scrollWidth <= innerWidth;
console.log(`sorted ${descending} ${firstRank()}; tip ${tip}; theme ${paper() !== before}; fits ${fits}`);
</script>"##;

#[test]
fn chromium_sorts_hovers_and_switches_themes_without_an_error() {
    let scratch = Scratch::default();
    run(&mut scratch.tracing(&Mpi::open_mpi().case(4, "traffic.c", "ring"))).success();
    run(&mut scratch.tool(&["report", "trace", "-o", "report.html"])).success();
    let page = fs::read_to_string(scratch.path("report.html")).unwrap();
    fs::write(scratch.path("read.html"), page + READER).unwrap();
    let browser = run(scratch
        .command(&[
            "chromium",
            "--headless",
            "--disable-gpu",
            "--user-data-dir=profile",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--enable-logging=stderr",
            "--window-size=1280,720",
            "--dump-dom",
            &format!("file://{}", scratch.path("read.html").display()),
        ])
        .args(is_root().then_some("--no-sandbox")));
    // A blocked request or a script's error would be a line of its own.
    let console: Vec<_> = browser.stderr.lines().filter(|line| line.contains(":CONSOLE")).collect();
    assert_eq!(console.len(), 1, "{}", browser.stderr);
    assert!(console[0].contains("sorted 3 0; tip Rank 0; theme true; fits true"), "{}", console[0]);
}
