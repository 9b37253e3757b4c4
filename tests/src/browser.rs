//! A real browser, which a test uses as a person would: by pointer, finger and key.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::need::Need;
use crate::peer::puppeteer_prefix;
use crate::scratch::Scratch;
use crate::workspace::workspace_dir;

/// Which browser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// Debian's `chromium`.
    Chromium,
    /// Debian's `firefox-esr`.
    Firefox,
}

/// The size of its window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Screen {
    /// 1366 by 680.
    Laptop,
    /// 390 by 750. Chromium also has a phone's touch and scaling.
    Phone,
}

/// It ends on drop.
#[derive(Debug)]
pub struct Browser {
    driver: Child,
    answers: BufReader<ChildStdout>,
    folder: PathBuf,
    has_touch: bool,
}

impl Browser {
    /// Starts one that opens the files of `scratch`.
    pub fn start(scratch: &Scratch, engine: Engine, screen: Screen) -> Self {
        let launch = match engine {
            Engine::Firefox => {
                json!({ "browser": "firefox", "executablePath": "/usr/bin/firefox-esr" })
            }
            Engine::Chromium => {
                // As root, it starts only without its sandbox.
                let flags = ["--disable-gpu", "--disable-quic"].into_iter();
                let flags = flags.chain(Need::Root.is_met().then_some("--no-sandbox"));
                json!({ "executablePath": "/usr/bin/chromium", "args": Vec::from_iter(flags) })
            }
        };
        let has_touch = (engine, screen) == (Engine::Chromium, Screen::Phone);
        let (width, height) = if screen == Screen::Phone { (390, 750) } else { (1366, 680) };
        let viewport = json!({ "width": width, "height": height, "isMobile": has_touch, "hasTouch": has_touch });
        let folder = scratch.path("");
        let mut driver = Command::new("node")
            .arg(workspace_dir().join("tests/src/browser/driver.js"))
            .arg(puppeteer_prefix().join("node_modules/puppeteer-core"))
            .args([launch.to_string(), viewport.to_string()])
            .envs([("HOME", &folder), ("TMPDIR", &folder)])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("node is installed");
        let answers = BufReader::new(driver.stdout.take().expect("it is piped"));
        Self { driver, answers, folder, has_touch }
    }

    /// Calls a method of Puppeteer's page, such as `mouse.move`, and gives what `driver.js` then
    /// sees. A script's error fails the test.
    #[track_caller]
    pub fn call(&mut self, method_and_arguments: Value) -> Value {
        let commands = self.driver.stdin.as_mut().expect("it is piped");
        writeln!(commands, "{method_and_arguments}").expect("the driver runs");
        let mut line = String::new();
        self.answers.read_line(&mut line).expect("the driver runs");
        assert!(!line.is_empty(), "the driver failed at {method_and_arguments}");
        let seen: Value = serde_json::from_str(&line).expect("the driver writes JSON");
        assert_eq!(seen["errors"], json!([]), "after {method_and_arguments}");
        seen
    }

    /// Opens a file as in a new tab. `address` is its name or a whole URL, with any fragment.
    #[track_caller]
    pub fn open(&mut self, address: &str) -> Value {
        let folder = format!("file://{}", self.folder.display());
        self.call(json!(["goto", "about:blank"]));
        self.call(json!(["goto", format!("{folder}{}", address.trim_start_matches(&folder))]))
    }

    /// Clicks or taps a box of what was seen.
    #[track_caller]
    pub fn click(&mut self, place: &Value) -> Value {
        let method = if self.has_touch { "touchscreen.tap" } else { "mouse.click" };
        let seen = self.call(json!([method, place["x"], place["y"]]));
        if self.has_touch { seen } else { self.call(json!(["mouse.move", 1, 1])) }
    }

    /// Clicks or taps the first element that a CSS selector finds.
    #[track_caller]
    pub fn click_on(&mut self, selector: &str) -> Value {
        self.call(json!([if self.has_touch { "tap" } else { "click" }, selector]))
    }

    /// Points at a box, which a finger does by tapping it.
    #[track_caller]
    pub fn point(&mut self, place: &Value) -> Value {
        let method = if self.has_touch { "touchscreen.tap" } else { "mouse.move" };
        self.call(json!([method, place["x"], place["y"]]))
    }

    /// Presses these keys, and gives what is seen after the last.
    #[track_caller]
    pub fn press(&mut self, keys: &str) -> Value {
        let seen = keys.split(' ').map(|key| self.call(json!(["keyboard.press", key])));
        Vec::from_iter(seen).pop().expect("there is a key")
    }

    /// Replaces what is in the field that a CSS selector finds.
    #[track_caller]
    pub fn type_into(&mut self, selector: &str, text: &str) -> Value {
        let field = format!("document.querySelector({})", json!(selector));
        self.call(json!(["evaluate", format!("{field}.focus(); {field}.select()")]));
        self.call(json!(["keyboard.type", text]))
    }

    /// Presses Back.
    #[track_caller]
    pub fn back(&mut self) -> Value {
        let back = "new Promise((done) => { onpopstate = () => done(); history.back(); })";
        self.call(json!(["evaluate", back]))
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // This first closes its input, at whose end it closes the browser.
        _ = self.driver.wait();
    }
}
