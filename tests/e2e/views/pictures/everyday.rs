//! What a new user does with a deep graph, in both files, both browsers and both sizes of window.

use harness::{Browser, Engine, Need, Scratch, Screen, needs};
use serde_json::{Value, json};

use super::{Stacks, assert_says, boxes, the_box};

const LOWER_BOUND: &str = "std::map<int, long, std::less<int> >::lower_bound(int const&) const";
const HOSTILE: &str = "</script><img src=x onerror=alert(1)>]]>&zoom=#%";

fn long_name() -> String {
    format!("ns::visit<{}int>(int)", "std::pair<long, std::vector<char> >, ".repeat(100))
}

/// 1,000 samples under 60 frames of start-up, of which `hot` has 370 under five callers. The later
/// recording has twice as many of `parse`, and a new function that moves the others.
fn record(scratch: &Scratch, name: &str, is_later: bool) {
    let mut stacks = Stacks::create(scratch, name);
    let mut add = |names: &[&str], count| {
        let start_up = (0..60).map(|depth| format!("start{depth}"));
        stacks.add(&Vec::from_iter(start_up.chain(names.iter().map(|&it| it.into()))), count);
    };
    for (caller, count) in [("a", 80), ("b", 75), ("c", 75), ("d", 70), ("e", 70)] {
        add(&["serve", caller, "hot"], count);
    }
    add(&["serve", "parse", "scan", LOWER_BOUND], if is_later { 500 } else { 250 });
    add(&["serve", &long_name()], 180);
    add(&["serve", HOSTILE], 140);
    add(&["serve", "[gzip+0x4a20]"], 10);
    add(&[vec!["serve"], ["down", "up"].repeat(50), vec!["needle"]].concat(), 50);
    add(&["serve", "added"], if is_later { 750 } else { 0 });
    stacks.finish();
}

fn use_both_files(engine: Engine, screen: Screen) {
    let scratch = Scratch::new();
    record(&scratch, "old.data", false);
    record(&scratch, "new.data", true);
    let browser = &mut Browser::start(&scratch, engine, screen);
    for file in ["graph.svg", "graph.html"] {
        let draw = |flags: &str| {
            let command = scratch.perf_cli("flamegraph -o").args([file, "--title", HOSTILE]);
            command.words(flags).succeeds();
        };
        draw("-i old.data");
        let opened = browser.open(file);
        assert_eq!(opened["windowWidth"], if screen == Screen::Phone { 390 } else { 1366 });
        opening(&opened);
        zooming(browser, &opened);
        searching(browser, file);
        by_keyboard(browser, file);
        let link = linking(browser, file);

        draw("-i new.data");
        assert_eq!(the_box(&browser.open(&link), "parse")["classes"], json!(["frame", "chosen"]));
        assert_says(&browser.open(&link), "name", "parse");
        assert_says(
            &browser.open(&format!("{file}#zoom=gone&path=AAA")),
            "status",
            "gone is not in this view",
        );
        assert_says(&browser.open(&format!("{file}#zoom=scan&path=AAA")), "name", "scan");

        draw("-i old.data --reverse --inverted");
        let reversed = browser.open(file);
        assert!(the_box(&reversed, "all")["y"].as_f64() < the_box(&reversed, "hot")["y"].as_f64());
        let seen = browser.point(&the_box(&reversed, "hot"));
        assert_says(&seen, "figures", "37.00% self · 37.00% total");
        assert!(!seen["figures"].to_string().contains("ends here"), "{seen}");

        scratch.perf_cli("diff old.data new.data --flamegraph").arg(file).succeeds();
        let compared = browser.open(file);
        assert_eq!(the_box(&compared, "added")["fill"], "#ec7560");
        let seen = browser.point(&the_box(&compared, "parse"));
        let measured = "before 250.00 ms (25.00%) · after 500.00 ms (25.00%) · +0.00 points";
        assert_says(&seen, "figures", measured);
    }
}

fn opening(opened: &Value) {
    assert_eq!([&opened["isTall"], &opened["isTidy"]], [true, true], "{opened}");
    assert!(boxes(opened, "start0").is_empty() && boxes(opened, "parse").len() == 1, "{opened}");
    assert_eq!(opened["title"], HOSTILE);
    assert_says(opened, "summary", "1,000 samples · 1.00 s on a CPU (cpu-clock)");
    assert_says(opened, "name", "hot");
    assert_says(opened, "figures", "37.00% self · 37.00% total");
}

fn zooming(browser: &mut Browser, opened: &Value) {
    let once = browser.click(&the_box(opened, "parse"));
    assert_eq!(the_box(&once, "parse")["width"], the_box(&once, "serve")["width"]);
    assert!(boxes(&once, "hot").is_empty());
    let twice = browser.click(&the_box(&once, "scan"));
    assert_eq!(the_box(&twice, "parse")["classes"], json!(["ancestor"]));
    assert_eq!(browser.back()["boxes"], once["boxes"]);
    assert_eq!(browser.back()["boxes"], opened["boxes"]);

    browser.click(&the_box(opened, "parse"));
    // That is whole rows, with a pointer and with touch.
    let scrolled =
        browser.call(json!(["evaluate", "document.querySelector('#graph').scrollTop += 18 * 26"]));
    assert!(boxes(&scrolled, "parse").is_empty() && !boxes(&scrolled, "ancestor").is_empty());
    assert_eq!(browser.press("Escape")["boxes"], opened["boxes"]);
    assert_eq!(browser.back()["boxes"], scrolled["boxes"]);
}

fn searching(browser: &mut Browser, file: &str) {
    browser.open(file);
    let mut search = |text: &str| browser.type_into("#search", text);
    for (text, status, count) in [
        ("map::lower_bound", "Matched 25.00% of all", 1),
        ("hot", "Matched 37.00% of all, 37.00% self", 5),
        ("^(a|b)$", "Matched 15.50% of all", 2),
        ("[gzip]", "Matched 1.00% of all", 1),
        ("[xz]", "No name matches", 0),
        ("hot(", "no valid expression", 0),
        ("</script>", "Matched 14.00% of all", 1),
    ] {
        let seen = search(text);
        assert_says(&seen, "status", status);
        assert_eq!(boxes(&seen, "match").len(), count, "{text}");
    }
    // The second is a hundred rows from the first.
    let seen = search("needle|lower_b");
    assert_eq!(boxes(&seen, "match").len(), 1);
    let seen = browser.press("Enter Enter");
    assert_says(&seen, "status", "2 of 2");
    assert_eq!(the_box(&seen, "match"), the_box(&seen, "cursor"));
    assert_eq!(seen["name"], "needle");

    let found = browser.type_into("#search", "visit");
    let seen = browser.point(&the_box(&found, "match"));
    assert_says(&seen, "figures", "This box: 18.00% of all · 180.00 ms · 180 samples");
    assert_says(&seen, "figures", "18.00% self");
    assert_eq!([&seen["name"], &seen["isTidy"]], [&json!("ns::visit"), &json!(true)]);
}

fn by_keyboard(browser: &mut Browser, file: &str) {
    browser.open(file);
    let seen = browser.press("/ s e r v e Enter ArrowDown ArrowUp");
    assert_eq!(the_box(&seen, "cursor")["text"], "parse");
    let zoomed = browser.press("Enter");
    assert_eq!(the_box(&zoomed, "cursor")["width"], the_box(&zoomed, "serve")["width"]);
    let seen = browser.press("Backspace ArrowUp ArrowLeft ArrowRight");
    assert_eq!(the_box(&seen, "cursor")["text"], "parse");
    assert!(the_box(&seen, "cursor")["width"].as_f64() < the_box(&seen, "serve")["width"].as_f64());

    let seen = browser.open(file);
    assert_eq!(boxes(&browser.press("ArrowUp"), "cursor").len(), 1, "{seen}");
}

/// Gives a link to a zoom and a search.
fn linking(browser: &mut Browser, file: &str) -> String {
    let opened = browser.open(file);
    browser.type_into("#search", "</scr");
    let found = browser.type_into("#search", HOSTILE);
    let odd = browser.click(&the_box(&found, "match"));
    let seen = browser.open(odd["address"].as_str().unwrap());
    assert_eq!([&seen["boxes"], &seen["name"]], [&odd["boxes"], &json!(HOSTILE)]);

    browser.open(file);
    browser.click(&the_box(&opened, "parse"));
    let sent = browser.type_into("#search", "scan");
    let back = browser.back();
    assert_eq!((&back["search"], boxes(&back, "ancestor").len()), (&json!("scan"), 0));
    let link = sent["address"].as_str().unwrap();
    assert_eq!(browser.open(link)["boxes"], sent["boxes"]);
    assert_eq!(the_box(&sent, "match")["text"], "scan");
    link.to_owned()
}

#[test]
fn chromium_on_a_laptop() {
    needs!(Need::Browsers);
    use_both_files(Engine::Chromium, Screen::Laptop);
}

#[test]
fn chromium_on_a_phone() {
    needs!(Need::Browsers);
    use_both_files(Engine::Chromium, Screen::Phone);
}

#[test]
fn firefox_on_a_laptop() {
    needs!(Need::Browsers);
    use_both_files(Engine::Firefox, Screen::Laptop);
}

#[test]
fn firefox_on_a_phone() {
    needs!(Need::Browsers);
    use_both_files(Engine::Firefox, Screen::Phone);
}

#[test]
fn a_page_turns_folds_sorts_and_compares() {
    needs!(Need::Browsers);
    let scratch = Scratch::new();
    record(&scratch, "old.data", false);
    record(&scratch, "new.data", true);
    scratch.perf_cli("flamegraph -i old.data -o graph.html").succeeds();
    scratch.perf_cli("diff old.data new.data --flamegraph diff.HTML").succeeds();
    let first_row =
        |seen: &Value| {
            Vec::from_iter(
                seen["functions"][1].as_array().unwrap().iter().map(|cell| {
                    cell.as_str().unwrap().lines().next().unwrap_or_default().to_owned()
                }),
            )
        };
    for (engine, screen) in [(Engine::Firefox, Screen::Laptop), (Engine::Chromium, Screen::Phone)] {
        let browser = &mut Browser::start(&scratch, engine, screen);
        browser.open("graph.html#search=needle");
        browser.click_on("#recursion");
        let seen = browser.open("graph.html#recursion=folded&zoom=down");
        assert_eq!(["down", "up", "needle"].map(|name| boxes(&seen, name).len()), [1, 1, 1]);

        browser.open("graph.html");
        let seen = browser.call(json!(["select", "#direction", "bottom-up"]));
        assert_eq!(["hot", "a", "e"].map(|name| boxes(&seen, name).len()), [1, 1, 1]);

        let seen = browser.open("graph.html#tab=table");
        assert_eq!(first_row(&seen), ["37.00%", "37.00%", "hot"]);
        assert_eq!(first_row(&browser.click_on("th [data-key=total]"))[1], "100.00%");
        assert_eq!(first_row(&browser.click_on("th [data-key=name]"))[2], HOSTILE);
        browser.click_on("th [data-key=self]");
        browser.click_on("#functions td button");
        let seen = browser.click_on("[data-tab=function]");
        let shares = Vec::from_iter(seen["callers"].as_array().unwrap().iter().map(|row| &row[0]));
        assert_eq!(shares, ["8.00%", "7.50%", "7.50%", "7.00%", "7.00%"]);
        // A stack counts once, however often it has the call.
        let seen = browser.open("graph.html#tab=function&function=up");
        assert_eq!(
            [&seen["callers"][0][0], &seen["callees"][0][0], &seen["callees"][1][0]],
            ["5.00%"; 3]
        );
        assert_eq!(seen["lines"], json!([]));
        assert_eq!(
            browser.open("graph.html#tab=function")["lines"],
            json!([["100.00%", "app.py:1", ""]])
        );

        assert_eq!(
            first_row(&browser.open("diff.HTML#tab=table")),
            ["+37.50", "", "37.50%", "+37.50", "added"]
        );
        let seen = browser.call(json!(["select", "#side", "before"]));
        assert_eq!(first_row(&seen), ["37.00%", "37.00%", "hot"]);
        assert_says(&browser.call(json!(["select", "#side", "after"])), "summary", "2,000 samples");
    }
    let browser = &mut Browser::start(&scratch, Engine::Chromium, Screen::Laptop);
    assert_eq!(browser.open("graph.html")["background"], "rgb(255, 255, 255)");
    let dark =
        json!(["emulateMediaFeatures", [{ "name": "prefers-color-scheme", "value": "dark" }]]);
    assert_eq!(browser.call(dark)["background"], "rgb(21, 24, 29)");
}
